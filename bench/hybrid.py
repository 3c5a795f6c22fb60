"""Benchmarks and verifies exact hybrid search on sentences and their embeddings, beside LanceDB."""

import shutil
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import harness
import lancedb
import nearwell
import numpy as np
import passages
import pyarrow as pa
import sample_data
from harness import Targets, measure_seconds
from keywords import Bm25Reference
from lancedb.index import FTS, IvfPq
from nearwell import Clause
from sample_data import REPORTED_QUERIES, WORK, Matrix

QUERY_COUNT, ROUND_COUNT = 300, 3


class LanceDb:
    """Fuses an approximate vector search with BM25 by RRF, as LanceDB does by default."""

    def __init__(self, texts: list[str], vectors: Matrix) -> None:
        shutil.rmtree(directory := WORK / "lancedb", ignore_errors=True)
        rows = {
            "id": np.arange(len(texts)),
            "text": texts,
            "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]),
        }
        self._table = lancedb.connect(directory).create_table("passages", pa.table(rows))
        self._table.create_index("text", config=FTS(stem=False, remove_stop_words=False))
        self._table.create_index("vector", config=IvfPq(distance_type="cosine"))

    def search(self, text: str, vector: Matrix) -> object:
        query = self._table.search(query_type="hybrid").text(text).vector(vector)
        return query.distance_type("cosine").select(["id", "text"]).limit(10).to_arrow()


def check_answers(
    collection: nearwell.Collection,
    texts: list[str],
    vectors: Matrix,
    queries: Sequence[tuple[str, Matrix]],
) -> None:
    reference = Bm25Reference(texts)
    unit_vectors = vectors / np.linalg.norm(vectors.astype(np.float64), axis=1, keepdims=True)
    for text, vector in queries:
        cosines = unit_vectors @ vector / np.linalg.norm(vector.astype(np.float64))
        distances = reference.compute_distances(text) + 1 - cosines
        answer = collection.search([Clause("text", text), Clause("vector", vector)])
        np.testing.assert_allclose(answer.distances, np.sort(distances)[:10], atol=1e-9)
        np.testing.assert_allclose(
            answer.distances, distances[list(map(int, answer.ids))], atol=1e-9
        )


def time_alternately(*workloads: Sequence[Callable[[], float]]) -> list[float]:
    """Returns the mean result of each workload's calls, which are made in alternating runs."""
    run_length = 20
    totals = [0.0] * len(workloads)
    for start in [*range(0, QUERY_COUNT, run_length)] * ROUND_COUNT:
        for index, calls in enumerate(workloads):
            totals[index] += sum(call() for call in calls[start : start + run_length])
    return [total / (ROUND_COUNT * QUERY_COUNT) for total in totals]


def main() -> None:
    dataset, targets = sample_data.load_embeddings("minilm"), Targets()
    all_texts = list(map(passages.to_plain_words, passages.load_prose_passages()))
    first_item_row = 2 * REPORTED_QUERIES.start
    texts = all_texts[first_item_row:][: len(dataset.items)]
    query_texts = all_texts[:first_item_row][REPORTED_QUERIES]
    queries = list(zip(query_texts, dataset.queries, strict=True))[:QUERY_COUNT]
    fused_queries = [{"text": text, "vector": vector} for text, vector in queries]
    lance = LanceDb(texts, dataset.items)
    with harness.start_temp_server(threads=1, memory="4GiB") as server:
        client = nearwell.Client(server.address)
        collection = client.create("passages", fields={"text": "bm25", "vector": "cosine"})
        collection.upsert({"text": texts, "vector": dataset.items})
        collection.optimize()
        check_answers(collection, texts, dataset.items, queries)
        for text, vector in queries:
            lance.search(text, vector)

        def read_server_micros(query: Any) -> float:
            return collection.search(query).stats.micros

        text_micros, vector_micros, fused_micros = time_alternately(
            *(
                [partial(read_server_micros, query) for query in workload]
                for workload in (*zip(*queries, strict=True), fused_queries)
            )
        )
        seconds, lance_seconds = time_alternately(
            [partial(measure_seconds, partial(collection.search, q)) for q in fused_queries],
            [partial(measure_seconds, partial(lance.search, *query)) for query in queries],
        )
    targets.check_ratio(
        "Top 10, in the server", fused_micros, "Its two searches", text_micros + vector_micros, 1.5
    )
    targets.check_speedup("Top 10, from Python", 1e6 * seconds, "LanceDB", 1e6 * lance_seconds, 2)
    print("### Hybrid search\n")
    targets.print()


if __name__ == "__main__":
    main()
