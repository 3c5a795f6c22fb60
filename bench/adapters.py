"""Benchmarks the framework adapters beside the plain client, on the same stored data.

Embeddings are precomputed, and both sides get them as the lists that frameworks pass around. The
plain client reads the ids, texts, attributes and distances that the adapter turns into documents.
"""

import os
import random
import statistics
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

# The frameworks read these when they are imported.
os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"
os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"

import harness
import haystack
import nearwell
import nearwell.haystack
import nearwell.langchain
import nearwell.llama_index
import passages
import sample_data
from harness import Targets, measure_seconds
from haystack.document_stores.types import DuplicatePolicy
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from llama_index.core.schema import NodeRelationship, RelatedNodeInfo, TextNode
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters, VectorStoreQuery
from llama_index.core.vector_stores.types import VectorStoreQueryMode

TARGET_RATIO = 1.2
COLLECTION_SIZES = (100_000, 100)
ADD_COUNT, ADD_ROUND_COUNT = 5000, 7
QUERY_COUNT, QUERY_ROUND_COUNT, K = 100, 5, 10
YEAR = 2021

Vector = list[float]
# This takes a text or None, an embedding and whether to filter by YEAR, and returns the hits' ids.
Search = Callable[[str | None, Vector, bool], Sequence[str | None]]


@dataclass(frozen=True)
class Chunk:
    id: str
    text: str
    embedding: Vector
    metadata: dict[str, Any]


@dataclass(frozen=True)
class Adapter:
    """A store, with a function that converts chunks to its documents, and those that it runs."""

    convert: Callable[[Chunk], Any]
    add: Callable[[list[Any]], object]
    search: Search


class PrecomputedEmbeddings(Embeddings):
    def __init__(self) -> None:
        self.vectors: dict[str, Vector] = {}

    def embed_query(self, text: str) -> Vector:
        return self.vectors[text]

    def embed_documents(self, texts: list[str]) -> list[Vector]:
        return [self.vectors[text] for text in texts]


def open_langchain(address: str, name: str) -> Adapter:
    model = PrecomputedEmbeddings()
    store = nearwell.langchain.NearwellVectorStore(model, name, address=address)

    def convert(chunk: Chunk) -> Document:
        model.vectors[chunk.text] = chunk.embedding
        return Document(chunk.text, id=chunk.id, metadata=chunk.metadata)

    def search(text: str | None, embedding: Vector, is_filtered: bool) -> list[str | None]:
        model.vectors[text or ""] = embedding
        hits = store.similarity_search_with_score(
            text or "",
            K,
            mode="hybrid" if text else "vector",
            filter={"year": YEAR} if is_filtered else None,
        )
        return [document.id for document, _ in hits]

    return Adapter(convert, store.add_documents, search)


def open_llama_index(address: str, name: str) -> Adapter:
    store = nearwell.llama_index.NearwellVectorStore(name, address=address)
    filters = MetadataFilters(filters=[MetadataFilter(key="year", value=YEAR)])

    def convert(chunk: Chunk) -> TextNode:
        """Returns a node with the relationships that a node parser gives it."""
        related = RelatedNodeInfo(node_id=chunk.id, metadata=chunk.metadata, hash="0" * 64)
        names = (NodeRelationship.SOURCE, NodeRelationship.PREVIOUS, NodeRelationship.NEXT)
        return TextNode(
            id_=chunk.id,
            text=chunk.text,
            embedding=chunk.embedding,
            metadata=chunk.metadata,
            relationships=dict.fromkeys(names, related),
            start_char_idx=0,
            end_char_idx=len(chunk.text),
        )

    def search(text: str | None, embedding: Vector, is_filtered: bool) -> list[str]:
        mode = VectorStoreQueryMode.HYBRID if text else VectorStoreQueryMode.DEFAULT
        query = VectorStoreQuery(
            embedding, K, query_str=text, mode=mode, filters=filters if is_filtered else None
        )
        return store.query(query).ids or []

    return Adapter(convert, store.add, search)


def open_haystack(address: str, name: str, policy: DuplicatePolicy) -> Adapter:
    store = nearwell.haystack.NearwellDocumentStore(name, address=address)
    by_embedding = nearwell.haystack.NearwellEmbeddingRetriever(store, top_k=K)
    hybrid = nearwell.haystack.NearwellHybridRetriever(store, top_k=K)

    def convert(chunk: Chunk) -> haystack.Document:
        return haystack.Document(
            id=chunk.id, content=chunk.text, meta=chunk.metadata, embedding=chunk.embedding
        )

    def search(text: str | None, embedding: Vector, is_filtered: bool) -> list[str]:
        filters = {"field": "meta.year", "operator": "==", "value": YEAR} if is_filtered else None
        output = (
            hybrid.run(text, embedding, filters) if text else by_embedding.run(embedding, filters)
        )
        return [document.id for document in output["documents"]]

    return Adapter(convert, partial(store.write_documents, policy=policy), search)


def search_directly(
    collection: nearwell.Collection, text: str | None, embedding: Vector, is_filtered: bool
) -> list[str]:
    filter = f"year = {YEAR}" if is_filtered else None
    if text:
        query: dict[str, Any] = {"embedding": embedding, "text": text}
        answer = collection.search(query, k=K, filter=filter)
    else:
        answer = collection.search(embedding, field="embedding", k=K, filter=filter)
    rows = zip(answer.ids, answer.fields["text"], answer.attributes, answer.distances, strict=True)
    return [row[0] for row in rows]


def create_chunks(count: int, vectors: sample_data.Matrix) -> list[Chunk]:
    generator = random.Random(0)
    return [
        Chunk(
            f"{generator.getrandbits(128):032x}",
            f"{text} {row}",
            vectors[row].tolist(),
            {
                "source": f"manuals/{row // 50}.pdf",
                "page": row % 50,
                "year": generator.randrange(2016, 2026),
                "author": f"author {generator.randrange(100)}",
                "tags": generator.sample(["net", "fs", "mm", "usb", "gpu"], 2),
            },
        )
        for row, text in enumerate(passages.generate_passages(count))
    ]


def create_collection(client: nearwell.Client, name: str) -> nearwell.Collection:
    return client.create(name, fields={"embedding": "cosine", "text": "bm25"})


def time_add(client: nearwell.Client, adapter: Adapter, chunks: list[Chunk]) -> list[float]:
    """Returns the seconds of the adapter and of the plain client, each with an empty collection."""
    documents = list(map(adapter.convert, chunks))
    collection = create_collection(client, "items")
    adapter.add(documents)
    stored = collection.export()
    assert stored.ids == [chunk.id for chunk in chunks]
    objects = {
        "embedding": [chunk.embedding for chunk in chunks],
        "text": [chunk.text for chunk in chunks],
    }
    calls: tuple[Callable[[], object], ...] = (
        partial(adapter.add, documents),
        partial(collection.upsert, objects, stored.ids, stored.attributes),
    )
    times: list[list[float]] = [[], []]
    for _ in range(ADD_ROUND_COUNT):
        for call, call_times in zip(calls, times, strict=True):
            collection.drop()
            create_collection(client, "items")
            call_times.append(measure_seconds(call))
    collection.drop()
    return list(map(statistics.median, times))


def time_searches(searches: Sequence[Search], queries: Sequence[Any]) -> list[float]:
    """Checks that `searches` agree, and returns the mean of each one's median time per query."""
    for query in queries:
        first, *others = (search(*query) for search in searches)
        assert first and all(ids == first for ids in others)
    times: list[list[list[float]]] = [[[] for _ in queries] for _ in searches]
    for _ in range(QUERY_ROUND_COUNT):
        for search, search_times in zip(searches, times, strict=True):
            for query, query_times in zip(queries, search_times, strict=True):
                query_times.append(measure_seconds(partial(search, *query)))
    return [statistics.mean(map(statistics.median, search_times)) for search_times in times]


def main() -> None:
    dataset, targets = sample_data.load_embeddings("minilm"), Targets()
    chunks = create_chunks(max(COLLECTION_SIZES), dataset.items)
    texts = passages.generate_short_queries(QUERY_COUNT, sample_data.REPORTED_SEED)
    embeddings = dataset.queries[:QUERY_COUNT].tolist()
    workloads: dict[str, Sequence[Any]] = {
        "search": [(None, embedding, False) for embedding in embeddings],
        "filtered search": [(None, embedding, True) for embedding in embeddings],
        "hybrid search": [(*pair, False) for pair in zip(texts, embeddings, strict=True)],
    }
    frameworks: dict[str, Callable[[str, str], Adapter]] = {
        "LangChain": open_langchain,
        "LlamaIndex": open_llama_index,
        "Haystack": partial(open_haystack, policy=DuplicatePolicy.OVERWRITE),
    }
    with (
        tempfile.TemporaryDirectory() as directory,
        harness.start_server(Path(directory), threads=2) as server,
        nearwell.Client(server.address) as client,
    ):

        def check_ratio(workload: str, seconds: Sequence[float], scale: float, unit: str) -> None:
            adapter_time, client_time = (scale * each for each in seconds)
            targets.check_ratio(workload, adapter_time, "Client", client_time, TARGET_RATIO, unit)

        checked_writer = {"Haystack, FAIL": partial(open_haystack, policy=DuplicatePolicy.FAIL)}
        for name, open_adapter in (frameworks | checked_writer).items():
            seconds = time_add(client, open_adapter(server.address, "items"), chunks[:ADD_COUNT])
            check_ratio(f"{name}: add {ADD_COUNT:,}", seconds, 1e3, "ms")
        for size in COLLECTION_SIZES:
            for name, open_adapter in frameworks.items():
                collection = create_collection(client, "items")
                adapter = open_adapter(server.address, "items")
                for start in range(0, size, ADD_COUNT):
                    batch = chunks[start : min(start + ADD_COUNT, size)]
                    adapter.add(list(map(adapter.convert, batch)))
                collection.optimize()
                searches = (adapter.search, partial(search_directly, collection))
                for workload, queries in workloads.items():
                    seconds = time_searches(searches, queries)
                    check_ratio(f"{name}: {workload} of {size:,}", seconds, 1e6, "us")
                collection.drop()
    print("### Framework adapters\n")
    targets.print()


if __name__ == "__main__":
    main()
