"""Tests the LlamaIndex vector store through VectorStoreIndex, beside SimpleVectorStore."""

import copy
import pickle

import nearwell
import pytest
from framework_data import (
    HOSTILE_STRINGS,
    RICH_METADATA,
    TEXTS,
    assert_identical,
    compute_cosine,
    embed_text,
)
from llama_index.core import Document, StorageContext, VectorStoreIndex
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.node_parser import TokenTextSplitter
from llama_index.core.schema import (
    ImageNode,
    IndexNode,
    MediaResource,
    Node,
    NodeRelationship,
    RelatedNodeInfo,
    TextNode,
)
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters, VectorStoreQuery
from llama_index.core.vector_stores.utils import build_metadata_filter_fn
from nearwell.llama_index import NearwellVectorStore

# The default tokenizers take seconds to load.
SPLITTER = TokenTextSplitter(chunk_size=60, chunk_overlap=0, tokenizer=str.split)
FILTER_METADATA = {
    "0": {"number": 1, "mixed": 1, "tags": ["py", "go"], "name": "python", "sizes": [1, 2]},
    "1": {"number": 2.5, "mixed": "1", "tags": ["python"], "name": "py", "day": "2024-03-01"},
    "2": {"number": 2**60, "mixed": True, "tags": [], "name": "", "day": "2024-05-01"},
    "3": {"number": None, "mixed": [1], "tags": "numpy go", "flag": False, "sizes": []},
    "4": {"a.b": 1, "a": {"b": 2}, "flag": True, "sizes": [2]},
    "5": {},
}


class WordCounts(BaseEmbedding):
    def _get_text_embedding(self, text):
        return embed_text(text)

    _get_query_embedding = _get_text_embedding

    async def _aget_query_embedding(self, query):
        return embed_text(query)


def create_index(store, **options):
    documents = [
        Document(id_=key, text=text, metadata={"name": key.upper(), "length": len(text.split())})
        for key, text in TEXTS.items()
    ]
    return VectorStoreIndex.from_documents(
        documents,
        StorageContext.from_defaults(vector_store=store),
        embed_model=WordCounts(),
        transformations=[SPLITTER],
        **options,
    )


def open_index(store):
    return VectorStoreIndex.from_vector_store(store, WordCounts(), transformations=[SPLITTER])


def create_filters(key, operator, value=None):
    return MetadataFilters(filters=[MetadataFilter(key=key, operator=operator, value=value)])


def get_scores(index, query="wing", mode="default", **options):
    options = {"similarity_top_k": 10, "vector_store_query_mode": mode} | options
    hits = index.as_retriever(**options).retrieve(query)
    return {hit.node.ref_doc_id: hit.score for hit in hits}


def get_ids(nodes):
    return [node.node_id for node in nodes]


@pytest.fixture
def store(location):
    return NearwellVectorStore(**location)


@pytest.fixture
def index(store):
    return create_index(store)


@pytest.fixture(scope="module")
def filter_store(server):
    store = NearwellVectorStore("llama-index-filters", address=server.address)
    store.add([TextNode(id_=key, metadata=metadata) for key, metadata in FILTER_METADATA.items()])
    return store


def test_empty_store_has_no_hits(store):
    index = open_index(store)
    assert store.add([]) == store.get_nodes() == []
    for mode in ("default", "hybrid", "text_search", "mmr"):
        assert get_scores(index, mode=mode) == {}


def test_reopened_index_scores_by_cosine(index, location):
    reopened = open_index(NearwellVectorStore(**location))
    scores = get_scores(reopened, "wing flutter")
    assert list(scores) == ["flutter", "repeat", "engine", "runway", "fuel"]
    assert scores == pytest.approx(
        {key: compute_cosine("wing flutter", text) for key, text in TEXTS.items()}
    )


def test_hybrid_search_weighs_embedding_and_text(index):
    query = "wing XK42"
    by_vector, by_text = get_scores(index, query), get_scores(index, query, "text_search")
    assert (next(iter(by_vector)), next(iter(by_text))) == ("repeat", "fuel")
    assert get_scores(index, query, "hybrid", alpha=0.25) == pytest.approx(
        {key: 0.25 * by_vector[key] + 0.75 * by_text.get(key, 0) for key in TEXTS}
    )
    assert list(get_scores(index, query, "sparse", sparse_top_k=1)) == ["fuel"]
    options = {"alpha": 0, "hybrid_top_k": 1, "vector_store_kwargs": {"fusion": "rrf"}}
    assert get_scores(index, query, "hybrid", **options) == {"fuel": pytest.approx(1)}


@pytest.mark.parametrize("threshold", [0.3, 0.9])
def test_mmr_matches_reference(index, threshold):
    options = {"similarity_top_k": 2, "vector_store_kwargs": {"mmr_threshold": threshold}}
    expected = get_scores(create_index(None), "wing flutter", "mmr", **options)
    assert get_scores(index, "wing flutter", "mmr", **options) == pytest.approx(expected)


def test_query_is_restricted_by_filters_and_ids(index, store):
    filters = create_filters("length", "==", 2)
    assert get_scores(index, filters=filters).keys() == {"flutter", "engine", "runway"}
    assert get_scores(index, filters=filters, doc_ids=["engine", "fuel"]).keys() == {"engine"}
    assert get_scores(index, filters=create_filters("ref_doc_id", "==", "fuel")).keys() == {"fuel"}
    node_ids = get_ids(store.get_nodes(filters=filters))[:2]
    result = store.query(VectorStoreQuery(embed_text("wing"), 5, node_ids=node_ids))
    assert set(result.ids) == set(get_ids(result.nodes)) == set(node_ids)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (VectorStoreQuery([1.0], mode="svm"), "the query mode is 'svm'"),
        (VectorStoreQuery(query_str="wing"), "needs query_embedding"),
        (VectorStoreQuery([1.0], mode="hybrid"), "needs query_str"),
        (VectorStoreQuery([1.0], mode="mmr", mmr_threshold=2), "from 0 to 1"),
        (VectorStoreQuery([1.0], filters=create_filters("name", "in", "py")), "needs a list"),
        (
            VectorStoreQuery([1.0], filters=create_filters("name", "text_match_insensitive", "P")),
            "TEXT_MATCH_INSENSITIVE is not supported",
        ),
    ],
)
def test_bad_query_is_refused(filter_store, query, message):
    with pytest.raises(nearwell.InvalidArgument, match=message):
        filter_store.query(query)


def test_update_and_delete_of_document_reach_all_its_nodes(index, store):
    index.insert(Document(id_="long", text="Wing and fuel. " * 50))
    assert len(store.get_nodes(filters=create_filters("doc_id", "==", "long"))) > 1
    index.update_ref_doc(Document(id_="long", text="runway"))
    index.delete_ref_doc("fuel")
    index.delete_ref_doc("absent")
    texts = {node.ref_doc_id: node.text for node in store.get_nodes()}
    assert texts == {key: text for key, text in TEXTS.items() if key != "fuel"} | {"long": "runway"}
    assert len(store.get_nodes()) == len(texts)


def test_delete_tells_apart_ids_that_are_equal_as_dates(store):
    index = open_index(store)
    for source_id in ("2024-03-01", "2024-03-01T00:00Z"):
        index.insert(Document(id_=source_id, text="wing"))
    index.delete_ref_doc("2024-03-01")
    assert list(get_scores(index)) == ["2024-03-01T00:00Z"]


def test_delete_never_removes_everything_by_omission(index, store):
    index.delete_nodes([])
    store.delete_nodes([], create_filters("length", "==", 2))
    for filters in (None, MetadataFilters(filters=[]), create_filters("length", "nin", [])):
        with pytest.raises(nearwell.InvalidArgument, match="every document"):
            store.delete_nodes(filters=filters)
    assert get_scores(index).keys() == TEXTS.keys()
    store.delete_nodes(filters=create_filters("length", "==", 2))
    assert get_scores(index).keys() == {"repeat", "fuel"}
    store.clear()
    assert get_scores(index) == {}


async def test_async_forms(store):
    index = open_index(store)
    for key, text in TEXTS.items():
        await index.ainsert(Document(id_=key, text=text, metadata={"length": len(text.split())}))
    for mode in ("default", "hybrid", "text_search", "mmr"):
        retriever = index.as_retriever(vector_store_query_mode=mode)
        assert await retriever.aretrieve("wing") == retriever.retrieve("wing") != []
    await index.adelete_ref_doc("fuel")
    await index.adelete_nodes(
        get_ids(await store.aget_nodes(None, create_filters("length", ">", 4)))
    )
    await store.adelete_nodes(filters=create_filters("doc_id", "==", "runway"))
    assert get_scores(index).keys() == {"flutter", "engine"}
    await store.aclear()
    assert await store.aget_nodes() == []
    await store.aclose()


def test_index_builds_on_its_own_event_loop(store):
    assert get_scores(create_index(store, use_async=True)).keys() == TEXTS.keys()


def assert_matches_reference(store, filters):
    matches = build_metadata_filter_fn(FILTER_METADATA.get, filters)
    assert get_ids(store.get_nodes(filters=filters)) == list(filter(matches, FILTER_METADATA))


@pytest.mark.parametrize(
    ("keys", "operators", "values"),
    [
        ("number mixed tags name flag a.b Name absent", "== !=", [None, 0, 1, "1", "py", [], [1]]),
        ("number mixed tags name flag Name absent", "in nin", [[], [1, 2**60], ["py", "1"]]),
        ("number a.b Number absent", "< <= > >=", [1, 2.5, 2**60 - 1]),
        ("name", "< <= > >=", ["py"]),
        ("day", "== < <= > >=", ["2024-03-01", "2024-04"]),
        ("tags name Tags absent", "contains", ["py", "go", "python", ""]),
        ("sizes", "contains", [2, "2"]),
        ("tags name absent", "any all", [[], ["py"], ["py", "go"], ["python", "rust"]]),
        ("sizes", "any all", [[1, 2], ["1"]]),
        ("name day absent", "text_match", ["yth", "-03-", "Y"]),
        ("number mixed tags name sizes flag a absent", "is_empty", [None]),
    ],
)
def test_filter_matches_reference(filter_store, keys, operators, values):
    for key in keys.split():
        for operator in operators.split():
            for value in values:
                assert_matches_reference(filter_store, create_filters(key, operator, value))


@pytest.mark.parametrize("condition", ["and", "or", "not", None])
def test_logic_matches_reference(filter_store, condition):
    entries = [
        MetadataFilter(key="name", value="py"),
        MetadataFilter(key="number", value=2, operator=">"),
        MetadataFilter(key="number", value="1", operator="!="),
    ]
    for count in range(len(entries) + 1):
        filters = MetadataFilters(filters=entries[:count], condition=condition)
        assert_matches_reference(filter_store, filters)


def test_filters_nest(filter_store):
    names = [create_filters("name", "==", name) for name in ("py", "python")]
    filters = [MetadataFilters(filters=names, condition="or"), create_filters("number", ">", 1)]
    assert get_ids(filter_store.get_nodes(filters=MetadataFilters(filters=filters))) == ["1"]


def test_hostile_keys_and_values_stay_text(store):
    for number, text in enumerate(HOSTILE_STRINGS):
        source = {NodeRelationship.SOURCE: RelatedNodeInfo(node_id=text)}
        store.add([TextNode(id_=str(number), metadata={text: text}, relationships=source)])
    for number, text in enumerate(HOSTILE_STRINGS):
        for operator in ("==", "text_match", "contains"):
            nodes = store.get_nodes(filters=create_filters(text, operator, text))
            assert get_ids(nodes) == [str(number)]
        store.delete(text)
        assert len(store.get_nodes()) == len(HOSTILE_STRINGS) - number - 1


def test_nodes_round_trip(store):
    text_node = TextNode(
        text="wing",
        embedding=[0.5, 1.0],
        metadata=copy.deepcopy(RICH_METADATA),
        excluded_llm_metadata_keys=["zebra"],
        metadata_separator="; ",
        text_template="{content}\n{metadata_str}",
        start_char_idx=0,
        relationships={
            NodeRelationship.SOURCE: Document(metadata=RICH_METADATA).as_related_node_info(),
            NodeRelationship.CHILD: [RelatedNodeInfo(node_id="child", metadata={"page": 1.0})],
        },
    )
    nodes = [
        text_node,
        TextNode(text=""),
        TextNode(text=" \n", metadata={"doc_id": "mine"}),
        ImageNode(text="caption", image_path="wing.png"),
        IndexNode(text="summary", index_id="other", obj=TextNode(text="target")),
        Document(text="document", metadata={"page": 1}),
        Node(image_resource=MediaResource(data=b"\x00\xff", mimetype="image/png")),
        Node(text_resource=MediaResource(text="")),
        *SPLITTER([Document(text="Wing and fuel. " * 50, metadata={"page": 1})]),
    ]
    stored = store.get_nodes(store.add(nodes))
    assert [(type(node), vars(node)) for node in stored] == [(type(n), vars(n)) for n in nodes]
    assert_identical(stored[0].metadata, RICH_METADATA)
    assert_identical(stored[0].source_node.metadata, RICH_METADATA)
    assert list(stored[0].metadata) == list(RICH_METADATA)


def test_reads_items_that_client_wrote(client, location, store):
    collection = client.create(location["collection"], fields={"embedding": "l2", "text": "bm25"})
    collection.upsert({"text": ["wing"], "embedding": [[3, 0]]}, ["a"], [{"page": 1}])
    result = store.query(VectorStoreQuery([0.0, 4.0]))
    assert result.nodes == [TextNode(id_="a", text="wing", metadata={"page": 1})]
    assert result.similarities == [pytest.approx(1 / (1 + 5))]


def test_token_is_used_but_not_serialized(secured_server):
    store = NearwellVectorStore(address=secured_server.address, token="write-secret")
    store.add([TextNode(id_="a")])
    assert "write-secret" not in store.to_json() + repr(store)
    restored = NearwellVectorStore.from_json(store.to_json(), token="read-secret")
    for each in (restored, pickle.loads(pickle.dumps(store)), store):
        assert get_ids(each.get_nodes()) == ["a"]
    with pytest.raises(ValueError, match="adress"):
        NearwellVectorStore(address=secured_server.address, adress="misspelled")
