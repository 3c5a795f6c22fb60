"""Tests the Haystack adapter beyond the standard suites, beside InMemoryDocumentStore."""

import copy
import datetime
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from framework_data import HOSTILE_STRINGS, RICH_METADATA, TEXTS, assert_identical, embed_text
from haystack import Document, Pipeline
from haystack.components.retrievers import InMemoryEmbeddingRetriever
from haystack.dataclasses import ByteStream, SparseEmbedding
from haystack.document_stores.errors import DocumentStoreError, DuplicateDocumentError
from haystack.document_stores.in_memory import InMemoryDocumentStore
from haystack.document_stores.types import DuplicatePolicy
from haystack.errors import FilterError
from haystack.utils import Secret
from haystack.utils.filters import document_matches_filter
from nearwell.haystack import (
    NearwellBM25Retriever,
    NearwellDocumentStore,
    NearwellEmbeddingRetriever,
    NearwellHybridRetriever,
)

DOCUMENTS = [
    Document(id=key, content=text, embedding=embed_text(text), meta={"length": len(text.split())})
    for key, text in TEXTS.items()
] + [Document(id="unembedded", content="XK42 manual")]

FILTER_DOCUMENTS = [
    Document(id=str(number), meta=meta)
    for number, meta in enumerate(
        [
            {"number": 1, "mixed": 1, "tags": ["a", "b"], "day": "2024-03-01", "name": "a"},
            {"number": 2.5, "mixed": "1", "tags": ["a"], "day": "2024-03-01T00:00:00Z"},
            {"number": 2**60, "mixed": True, "tags": [], "day": datetime.datetime(2024, 5, 1)},
            {"number": None, "mixed": ["1"], "tags": "a", "flag": False, "name": "03/01/2024"},
            {"mixed": {"number": 1}, "tags": ["b", "a"], "flag": True, "name": ""},
            {},
        ]
    )
]


def compare(field, operator, value):
    return {"field": field, "operator": operator, "value": value}


def get_ids(documents):
    return [document.id for document in documents]


def get_scores(output):
    return {document.id: document.score for document in output["documents"]}


@pytest.fixture
def empty_store(location):
    return NearwellDocumentStore(**location)


@pytest.fixture
def store(empty_store):
    empty_store.write_documents(DOCUMENTS)
    return empty_store


@pytest.fixture(scope="module")
def filter_store(server):
    store = NearwellDocumentStore("haystack-filters", address=server.address)
    store.write_documents(FILTER_DOCUMENTS)
    return store


def assert_matches_reference(store, filters):
    expected = [each for each in FILTER_DOCUMENTS if document_matches_filter(filters, each)]
    assert store.filter_documents(filters) == expected, filters


@pytest.mark.parametrize(
    "field",
    ["id", "number", "meta.mixed.number"]
    + [f"meta.{key}" for key in ("mixed", "tags", "day", "name", "flag", "missing", "Number")],
)
def test_equality_matches_reference(filter_store, field):
    values = [None, 1, 1.0, 2**60, True, "1", "a", "", "2024-03-01", "03/01/2024"]
    values += [datetime.datetime(2024, 5, 1), [], ["a"], ["a", "b"], {"number": 1}]
    for value in values:
        for operator in ("==", "!="):
            assert_matches_reference(filter_store, compare(field, operator, value))
    for operands in ([], values, values[1:8], values[4::2]):
        for operator in ("in", "not in"):
            assert_matches_reference(filter_store, compare(field, operator, operands))


@pytest.mark.parametrize("operator", ["<", "<=", ">", ">="])
def test_range_matches_reference(filter_store, operator):
    for field, bound in [
        *(("meta.number", bound) for bound in (None, 1, 2.5, 2**60 - 1, True)),
        *(("meta.day", bound) for bound in ("2024-04-01", datetime.datetime(2024, 5, 1))),
        ("meta.flag", False),
        ("meta.missing", 1),
        ("meta.Number", 1),
    ]:
        assert_matches_reference(filter_store, compare(field, operator, bound))


def test_date_without_zone_is_in_utc(filter_store):
    filters = compare("meta.day", "==", "2024-03-01T09:00:00+09:00")
    assert get_ids(filter_store.filter_documents(filters)) == ["0", "1"]


@pytest.mark.parametrize("operator", ["AND", "OR", "NOT"])
def test_logic_matches_reference(filter_store, operator):
    refused, accepted = compare("number", "!=", "1"), compare("name", "==", "a")
    nested = {"operator": "NOT", "conditions": [refused, compare("tags", "==", [])]}
    for conditions in ([], [refused], [refused, accepted], [accepted, nested]):
        assert_matches_reference(filter_store, {"operator": operator, "conditions": conditions})


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        (compare("meta.name", "like", "a"), "the operator is 'like'"),
        ({"operator": "XOR", "conditions": []}, "the logical operator is 'XOR'"),
        (compare("content", "==", "a"), "cannot filter on the field 'content'"),
        (compare("meta.name", ">", 1), "name has only strings"),
        (compare("meta.name", ">", "a"), "ISO 8601"),
        ("name = 'a'", "must be a dict"),
    ],
)
def test_bad_filter_is_refused(filter_store, filters, message):
    with pytest.raises(FilterError, match=message):
        filter_store.filter_documents(filters)


def test_hostile_keys_and_values_stay_text(empty_store):
    documents = [Document(id=f"{text}!", meta={text: text}) for text in HOSTILE_STRINGS]
    empty_store.write_documents(documents)
    for text, document in zip(HOSTILE_STRINGS, documents, strict=True):
        filters = compare(f"meta.{text}", "==", text)
        assert empty_store.filter_documents(compare("id", "in", [document.id])) == [document]
        assert empty_store.update_by_filter(filters, {text: 1}) == 1
        assert empty_store.delete_by_filter(compare(f"meta.{text}", "==", 1)) == 1
    assert empty_store.count_documents() == 0


def test_documents_round_trip(empty_store):
    documents = [
        Document(content="wing", meta=copy.deepcopy(RICH_METADATA), embedding=[0.5, 1.0]),
        Document(content=""),
        Document(id="nothing"),
        Document(
            blob=ByteStream(b"\x00\xff", {"page": 1.0}, "image/png"),
            sparse_embedding=SparseEmbedding([1, 9], [0.1, 2.0]),
            multivector_embedding=[[0.1], [0.2]],
            score=0.0,
        ),
    ]
    empty_store.write_documents(documents)
    assert empty_store.filter_documents() == documents
    assert_identical(empty_store.filter_documents()[0].meta, RICH_METADATA)


def test_update_replaces_types_and_keeps_other_keys(empty_store):
    empty_store.write_documents([Document(id="a", meta={"x": 1.0, "y": 1, "text": 1.0, "z": 1.0})])
    changes = {"x": 2, "y": 2.0, "text": 2}
    assert empty_store.update_by_filter(compare("id", "==", "a"), changes) == 1
    assert_identical(empty_store.filter_documents()[0].meta, changes | {"z": 1.0})


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (Document(blob=ByteStream(bytes(70_000))), "attributes.*65536"),
        (Document(embedding=[1.0]), "dimension"),
        (Document(id="a", meta={"key": object()}), "document 'a'.*unsupported type"),
        (Document(blob=ByteStream(b"", {"key": object()})), "unsupported type"),
    ],
)
def test_bad_document_is_refused(store, document, message):
    with pytest.raises(DocumentStoreError, match=message):
        store.write_documents([document])


@pytest.mark.parametrize(
    ("embeddings", "message"),
    [
        ([[1.0], [1.0, 2.0]], "equal length"),
        ([[1e300]], "magnitude"),
        ([["1"]], "vectors of numbers"),
        ([[]], "shape"),
        ([[0.0]], "zero"),
    ],
)
def test_bad_embeddings_are_refused(empty_store, embeddings, message):
    with pytest.raises(DocumentStoreError, match=message):
        empty_store.write_documents([Document(embedding=each) for each in embeddings])


def test_empty_selection_changes_nothing(store):
    store.delete_documents([])
    assert store.delete_by_filter(compare("id", "in", [])) == 0
    for filters in (None, {}, {"operator": "AND", "conditions": []}, compare("length", "!=", "2")):
        with pytest.raises(FilterError, match="every document"):
            store.delete_by_filter(filters)
        with pytest.raises(FilterError, match="every document"):
            store.update_by_filter(filters, {"length": 0})
    assert store.filter_documents() == DOCUMENTS


def test_recreation_keeps_settings_and_frees_dimension(client, location):
    embedding = {"metric": "l2", "index": "scan", "options": {"dtype": "float16"}}
    fields = {"embedding": embedding, "text": {"metric": "bm25", "options": {"b": 0.5}}}
    client.create(location["collection"], fields=fields)
    store = NearwellDocumentStore(**location)
    store.write_documents(DOCUMENTS)
    store.delete_all_documents(recreate_collection=True)
    store.write_documents([Document(embedding=[1.0])])
    assert client.create(location["collection"], fields=fields, exist_ok=True).count() == 1


def test_policies_apply_to_ids_repeated_in_one_call(empty_store):
    first, last = Document(id="a", content="first"), Document(id="a", content="last")
    with pytest.raises(DuplicateDocumentError):
        empty_store.write_documents([first, last])
    assert empty_store.write_documents([first, last], DuplicatePolicy.SKIP) == 1
    assert empty_store.filter_documents() == [first]
    assert empty_store.write_documents([first, last], DuplicatePolicy.OVERWRITE) == 2
    assert empty_store.filter_documents() == [last]


def test_duplicate_in_later_batch_keeps_earlier_batches(empty_store):
    embedding = [1.0] * 4096  # About 250 of these fill a batch.
    documents = [Document(id=str(number), embedding=embedding) for number in range(900)]
    empty_store.write_documents([Document(id=key, content="old") for key in ("600", "899")])
    with pytest.raises(DuplicateDocumentError, match="'600' already exists") as raised:
        empty_store.write_documents(documents)
    stored_count = empty_store.count_documents() - 2
    assert 0 < stored_count <= 600
    assert f"The first {stored_count} documents" in str(raised.value)
    empty_store.delete_documents([str(number) for number in range(stored_count)])
    assert empty_store.write_documents(documents, DuplicatePolicy.SKIP) == 898
    stored = empty_store.filter_documents()
    assert len(stored) == 900
    assert [document.id for document in stored if document.content == "old"] == ["600", "899"]


def test_skips_duplicates_with_integer_ids(empty_store):
    documents = [Document(id=number) for number in range(1, 10_001)]
    assert empty_store.write_documents(documents[::2], DuplicatePolicy.SKIP) == 5000
    assert empty_store.write_documents(documents, DuplicatePolicy.SKIP) == 5000
    assert empty_store.count_documents() == 10_000


def test_concurrent_skipping_writers_store_each_document_once(empty_store):
    def write_documents(first_number):
        documents = [Document(id=str(number)) for number in range(first_number, 1500)]
        return empty_store.write_documents(documents, DuplicatePolicy.SKIP)

    with ThreadPoolExecutor() as executor:
        assert sum(executor.map(write_documents, (0, 100, 200, 300))) == 1500
    assert empty_store.count_documents() == 1500


@pytest.mark.parametrize("scale_score", [False, True])
@pytest.mark.parametrize(("metric", "function"), [("cosine", "cosine"), ("dot", "dot_product")])
def test_embedding_scores_match_reference(location, metric, function, scale_score):
    stores = {
        NearwellEmbeddingRetriever: NearwellDocumentStore(**location, metric=metric),
        InMemoryEmbeddingRetriever: InMemoryDocumentStore(embedding_similarity_function=function),
    }
    outputs = []
    for retriever_type, store in stores.items():
        store.write_documents(DOCUMENTS)
        retriever = retriever_type(store, scale_score=scale_score, return_embedding=True)
        outputs.append(retriever.run(embed_text("wing flutter flutter engine fuel fuel fuel fuel")))
    actual, expected = outputs
    assert get_scores(actual) == pytest.approx(get_scores(expected))
    assert [replace(each, score=None) for each in actual["documents"]] == [
        replace(each, score=None) for each in expected["documents"]
    ]


async def test_hybrid_score_weighs_embedding_and_text(store):
    query, embedding = "wing XK42", embed_text("wing")
    by_vector = get_scores(await NearwellEmbeddingRetriever(store).run_async(embedding))
    by_text = get_scores(await NearwellBM25Retriever(store).run_async(query))
    assert next(iter(by_text)) == "unembedded"
    assert "runway" not in by_text
    retriever = NearwellHybridRetriever(store, alpha=0.25)
    output = retriever.run(query, embedding)
    assert get_scores(output) == pytest.approx(
        {
            key: 0.25 * by_vector.get(key, 0) + 0.75 * by_text.get(key, 0)
            for key in get_ids(DOCUMENTS)
        }
    )
    assert await retriever.run_async(query, embedding) == output


def test_mmr_skips_near_duplicate(store):
    embedding = embed_text("wing flutter")
    output = NearwellEmbeddingRetriever(store, top_k=2, mmr_lambda=0.3).run(embedding)
    assert get_ids(output["documents"]) == ["flutter", "fuel"]
    assert output["documents"][0].embedding is None
    output = NearwellHybridRetriever(store, top_k=2, mmr_lambda=0.3).run("flutter XK42", embedding)
    assert get_ids(output["documents"]) == ["flutter", "unembedded"]


@pytest.mark.parametrize(
    ("policy", "expected"), [("replace", {"engine", "repeat"}), ("merge", {"engine"})]
)
def test_filter_policy_combines_filters(store, policy, expected):
    filters = compare("meta.length", "==", 2)
    retriever = NearwellBM25Retriever(store, filters=filters, filter_policy=policy)
    assert get_scores(retriever.run("wing")).keys() == {"engine", "flutter"}
    assert get_scores(retriever.run("wing", compare("id", "!=", "flutter"))).keys() == expected
    assert len(retriever.run("wing", top_k=1)["documents"]) == 1


async def test_pipeline_round_trips_without_token(secured_server, monkeypatch):
    monkeypatch.setenv("TEST_TOKEN", "write-secret")
    store = NearwellDocumentStore(
        address=secured_server.address,
        token=Secret.from_env_var("TEST_TOKEN"),
        text_options={"language": "english"},
        client_options={"timeout": 30},
    )
    store.write_documents(DOCUMENTS)
    pipeline = Pipeline()
    pipeline.add_component("vector", NearwellEmbeddingRetriever(store, top_k=2, mmr_lambda=0.3))
    pipeline.add_component("text", NearwellBM25Retriever(store, filters=compare("length", "<", 3)))
    pipeline.add_component("hybrid", NearwellHybridRetriever(store, alpha=0.2, fusion="rrf"))
    assert "write-secret" not in pipeline.dumps()
    loaded = Pipeline.loads(pipeline.dumps(), allowed_modules=["nearwell.haystack"])
    assert loaded.to_dict() == pipeline.to_dict()
    inputs = {"query": "wings", "query_embedding": embed_text("wing")}
    expected = pipeline.run(inputs)
    assert [len(expected[name]["documents"]) for name in ("vector", "text", "hybrid")] == [2, 2, 5]
    assert loaded.run(inputs) == await loaded.run_async(inputs) == expected
    await loaded.close_async()


def test_literal_token_cannot_be_serialized(location):
    with pytest.raises(TypeError, match="Secret"):
        NearwellDocumentStore(**location, token="secret")
    with pytest.raises(ValueError, match="client_options"):
        NearwellDocumentStore(**location, client_options={"token": "secret"})
    with pytest.raises(ValueError, match="serialize"):
        NearwellDocumentStore(**location, token=Secret.from_token("secret")).to_dict()
