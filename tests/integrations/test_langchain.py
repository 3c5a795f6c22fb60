"""Tests the LangChain vector store, with LangChain's standard suite and beyond it."""

import asyncio
import copy
import math

import nearwell
import numpy as np
import pytest
from framework_data import (
    RICH_METADATA,
    TEXTS,
    assert_identical,
    compute_cosine,
    embed_text,
)
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding, Embeddings
from langchain_core.indexing import InMemoryRecordManager, index
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_tests.integration_tests import VectorStoreIntegrationTests
from nearwell.langchain import NearwellVectorStore


class WordCounts(Embeddings):
    def embed_query(self, text):
        return embed_text(text)

    def embed_documents(self, texts):
        return list(map(embed_text, texts))


def create_store(location, **settings):
    metadatas = [{"length": len(text.split())} for text in TEXTS.values()]
    return NearwellVectorStore.from_texts(
        list(TEXTS.values()), WordCounts(), metadatas, ids=list(TEXTS), **location, **settings
    )


def get_ids(documents):
    return [document.id for document in documents]


def find_ids(store, filter=None):
    return sorted(get_ids(store.similarity_search("wing", k=100, filter=filter)))


@pytest.fixture
def store(location):
    return create_store(location)


@pytest.fixture
def empty_store(location):
    return NearwellVectorStore(WordCounts(), **location)


class TestStandardSuite(VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self, location):
        return NearwellVectorStore(self.get_embeddings(), **location)


def test_scores_are_distances_and_relevances_are_similarities(store):
    for document, distance in store.similarity_search_with_score("wing fuel", k=5):
        assert 1 - distance == pytest.approx(compute_cosine("wing fuel", document.page_content))
    for document, relevance in store.similarity_search_with_relevance_scores("wing", k=5):
        assert relevance == pytest.approx(compute_cosine("wing", document.page_content))
    retriever = store.as_retriever(
        search_type="similarity_score_threshold", search_kwargs={"score_threshold": 0.9}
    )
    assert get_ids(retriever.invoke("wing flutter")) == ["flutter", "repeat"]


@pytest.mark.parametrize("metric", ["cosine", "dot", "l2"])
@pytest.mark.parametrize("mode", ["vector", "text", "hybrid"])
def test_relevances_descend_from_one_to_zero(location, metric, mode):
    store = create_store(location, metric=metric, mode=mode)
    hits = store.similarity_search_with_relevance_scores("wing flutter", k=5)
    relevances = [relevance for _, relevance in hits]
    assert relevances == sorted(relevances, reverse=True)
    assert 1 >= relevances[0] > relevances[-1] >= 0
    assert hits[0][0].id in ("flutter", "repeat")


def test_hybrid_search_weighs_embedding_and_text(store):
    def get_relevances(**options):
        hits = store.similarity_search_with_relevance_scores("wing XK42", k=5, **options)
        return {document.id: relevance for document, relevance in hits}

    by_vector, by_text = get_relevances(), get_relevances(mode="text")
    assert (next(iter(by_vector)), next(iter(by_text))) == ("repeat", "fuel")
    assert "runway" not in by_text
    assert get_relevances(mode="hybrid", alpha=0.25) == pytest.approx(
        {key: 0.25 * by_vector[key] + 0.75 * by_text.get(key, 0) for key in TEXTS}
    )
    assert get_relevances(mode="hybrid", alpha=1) == pytest.approx(by_vector)
    assert next(iter(get_relevances(mode="hybrid", fusion="rrf", alpha=0))) == "fuel"


def test_blank_query_and_zero_k_are_not_errors(store):
    assert store.similarity_search(" ", mode="text") == []
    assert len(store.similarity_search("", mode="hybrid")) == 4
    assert store.similarity_search("wing", k=0) == []


@pytest.mark.parametrize("lambda_mult", [0, 0.3, 0.7, 1])
async def test_mmr_selects_as_langchain_does(location, lambda_mult):
    texts, model = [f"text {number}" for number in range(60)], DeterministicFakeEmbedding(size=8)
    store = await NearwellVectorStore.afrom_texts(texts, model, ids=texts, **location)
    options = {"k": 6, "fetch_k": 25, "lambda_mult": lambda_mult}
    reference = InMemoryVectorStore.from_texts(texts, model, ids=texts)
    expected, vector = (
        reference.max_marginal_relevance_search("q", **options),
        model.embed_query("q"),
    )
    assert store.max_marginal_relevance_search("q", **options) == expected
    assert store.max_marginal_relevance_search_by_vector(vector, **options) == expected
    assert await store.amax_marginal_relevance_search("q", **options) == expected
    assert await store.amax_marginal_relevance_search_by_vector(vector, **options) == expected


def test_hybrid_mmr_skips_near_duplicate(store):
    options = {"k": 2, "mode": "hybrid", "filter": {"length": {"$ne": 4}}}
    assert set(get_ids(store.similarity_search("wing flutter", **options))) == {"flutter", "repeat"}
    diverse = store.max_marginal_relevance_search("wing flutter", lambda_mult=0.2, **options)
    assert diverse[1].id == "runway"


@pytest.mark.parametrize(
    ("method", "query"),
    [
        ("similarity_search", "wing"),
        ("similarity_search_with_score", "wing"),
        ("similarity_search_with_relevance_scores", "wing"),
        ("similarity_search_by_vector", embed_text("wing")),
    ],
)
def test_async_search_equals_blocking_search_on_any_loop(store, method, query):
    options = {"k": 2, "mode": "hybrid", "filter": {"length": {"$in": [2, "two"]}}}
    expected = getattr(store, method)(query, **options)
    assert len(expected) == 2
    for _ in range(2):
        assert asyncio.run(getattr(store, f"a{method}")(query, **options)) == expected


def test_documents_round_trip(empty_store):
    documents = [
        Document(text, id=f"id {text!r}", metadata=copy.deepcopy(RICH_METADATA))
        for text in ("wing", "", " \n", "  padded\x00 ")
    ]
    ids = empty_store.add_documents(documents)
    assert empty_store.get_by_ids(ids) == documents
    for document in documents + empty_store.similarity_search("wing"):
        assert_identical(document.metadata, RICH_METADATA)


def test_nan_and_numpy_values_round_trip(empty_store):
    ids = empty_store.add_texts(["wing"], [{"nan": math.nan, "n": np.int8(3), "v": np.ones(1)}])
    [document] = empty_store.get_by_ids(ids)
    assert math.isnan(document.metadata.pop("nan"))
    assert_identical(document.metadata, {"n": 3, "v": [1.0]})


def test_client_sees_and_updates_plain_attributes(empty_store, client, location):
    empty_store.add_texts(["wing"], [{"page": 1, "rating": 2.0}], ids=["a"])
    assert client.collection(location["collection"]).update(
        filter="page = 1 AND rating = 2", set={"rating": "good"}
    )
    assert empty_store.get_by_ids(["a"])[0].metadata == {"page": 1, "rating": "good"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metadatas": [{"key": object()}]}, "document 'a': the metadata key 'key'.*unsupported"),
        ({"metadatas": [{"key": {1: 2}}]}, "the key 1 is not a string"),
        ({"metadatas": [{"key": "x" * 70_000}]}, "attributes.*65536"),
        ({"metadatas": [{}, {}]}, "2 metadatas for 1 texts"),
        ({"ids": ["x" * 513]}, "512"),
        ({"texts": "w"}, "single string"),
    ],
)
def test_bad_document_is_refused(empty_store, arguments, message):
    with pytest.raises(nearwell.InvalidArgument, match=message):
        empty_store.add_texts(**{"texts": ["wing"], "ids": ["a"]} | arguments)
    assert find_ids(empty_store) == []


def test_last_document_with_repeated_id_remains(empty_store):
    assert empty_store.add_texts(["wing", "fuel"], ids=["a", "a"]) == ["a", "a"]
    assert empty_store.similarity_search("wing") == [Document("fuel", id="a")]


async def test_delete_never_removes_everything_by_omission(store):
    store.delete([])
    store.delete([], filter={"length": 2})
    store.delete(filter={"length": {"$in": []}})
    for filter in (None, {}, {"$and": []}, {"length": {"$ne": "2"}}, {"lenght": {"$ne": 2}}):
        with pytest.raises(nearwell.InvalidArgument):
            store.delete(filter=filter)
    with pytest.raises(TypeError, match="where"):
        store.delete(["fuel"], where={"length": 2})
    assert find_ids(store) == sorted(TEXTS)
    store.delete(["flutter", "fuel"], filter={"length": 2})
    await store.adelete(filter={"length": {"$gt": 4}})
    assert find_ids(store) == ["engine", "fuel", "runway"]
    await store.aclear()
    assert find_ids(store) == []


def test_clear_deletes_several_pages(empty_store):
    empty_store.add_texts(["wing"] * 4500)
    empty_store.clear()
    assert find_ids(empty_store) == []


def test_indexing_api_replaces_changed_source(empty_store):
    manager = InMemoryRecordManager("test")
    for text in ("wing", "fuel"):
        documents = [Document(text, metadata={"source": "a.txt"})]
        index(documents, manager, empty_store, cleanup="full", key_encoder="sha256")
    assert [each.page_content for each in empty_store.similarity_search("wing")] == ["fuel"]


def test_settings_are_checked_against_existing_collection(client, location):
    create_store(location, metric="l2", text_options={"language": "english", "b": 0.5})
    reopened = NearwellVectorStore(WordCounts(), **location, text_options={"b": 0.5})
    assert get_ids(reopened.similarity_search("runways", mode="text")) == ["runway"]
    for settings in ({"metric": "cosine"}, {"text_options": {"language": "german"}}):
        with pytest.raises(nearwell.FailedPrecondition, match=location["collection"]):
            find_ids(NearwellVectorStore(WordCounts(), **location, **settings))
    client.create("plain", "cosine")
    with pytest.raises(nearwell.FailedPrecondition, match="expected only 'embedding'"):
        find_ids(NearwellVectorStore(WordCounts(), "plain", address=location["address"]))


@pytest.mark.parametrize(
    ("options", "error_type"),
    [
        ({"filters": {}}, TypeError),
        ({"mode": "sparse"}, ValueError),
        ({"mode": "hybrid", "alpha": 2}, ValueError),
        ({"k": -1}, ValueError),
        ({"target_recall": 2}, ValueError),
    ],
)
def test_bad_search_option_is_refused(store, options, error_type):
    with pytest.raises(error_type):
        store.similarity_search("wing", **options)


async def test_read_only_token_searches_and_closed_store_reconnects(secured_server):
    location = {"collection": "langchain", "address": secured_server.address}
    create_store(location, token="write-secret")
    reader = NearwellVectorStore(WordCounts(), **location, token="read-secret")
    for _ in range(2):
        assert find_ids(reader) == sorted(TEXTS)
        with pytest.raises(nearwell.PermissionDenied):
            await reader.adelete(["fuel"])
        await reader.aclose()
