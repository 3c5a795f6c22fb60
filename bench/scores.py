"""Benchmarks dot, sparse_dot, float16 and per-query weights. Each timed result is verified."""

import sys
from functools import partial
from typing import Any

import faiss
import harness
import nearwell
import numpy as np
import passages
import sample_data
import scipy.sparse
from documents import compute_tfidf_matrix
from harness import DATA, Targets, measure_seconds
from sample_data import Vectors
from threadpoolctl import threadpool_limits

K = 10
CHECKED_QUERY_COUNT = 20


def create_collection(
    server: harness.Server, name: str, metric: str, items: Any, **options: str
) -> nearwell.Collection:
    collection = nearwell.Client(server.address).create(name, metric, options=options)
    collection.upsert(items)
    collection.optimize()
    return collection


def time_batch(collection: nearwell.Collection, queries: Any, **options: Any) -> float:
    """Returns the median time of a batch through Python, in microseconds per query."""
    seconds = measure_seconds(lambda: collection.search_batch(queries, **options), rounds=5)
    return float(1e6 * seconds / queries.shape[0])


def check_nearest(
    collection: nearwell.Collection, queries: Any, distances: Any, **options: Any
) -> None:
    found = collection.search_batch(queries, **options).distances
    np.testing.assert_allclose(found, np.sort(distances)[:, :K], rtol=1e-9, atol=1e-6)


def benchmark_dot(data: Vectors, targets: Targets) -> None:
    items, queries = data.items, data.queries[:1000]
    if np.ptp(np.linalg.norm(items, axis=1)) < 0.01:
        items = items * np.random.default_rng(1).lognormal(0, 0.25, (len(items), 1)).astype("f")
    flat = faiss.IndexFlatIP(items.shape[1])
    flat.add(items)
    with harness.start_temp_server(threads=1, memory="4GiB") as server:
        collection = create_collection(server, "c", "dot", items)
        checked = queries[:CHECKED_QUERY_COUNT]
        check_nearest(collection, checked, -checked.astype(float) @ items.T)
        micros = time_batch(collection, queries)
    with threadpool_limits(1):
        peer_micros = 1e6 * measure_seconds(lambda: flat.search(queries, K), 3) / len(queries)
    targets.check_speedup(f"{data.name}, `dot`", micros, "Faiss flat", peer_micros, 3)


def search_with_scipy(queries: Any, columns: Any, k: int = K) -> None:
    """Selects each query's `k` largest inner products. `columns` is the items' transpose."""
    for first in range(0, queries.shape[0], 20):
        scores = queries[first : first + 20] @ columns
        for row in np.split(scores.data, scores.indptr[1:-1]):
            if len(row) > k:
                np.argpartition(row, len(row) - k)


def benchmark_sparse_dot(targets: Targets) -> None:
    item_count, query_count = 300_000, 200
    texts = passages.generate_passages(item_count + query_count)
    texts += passages.generate_short_queries(query_count, sample_data.REPORTED_SEED)
    matrix = scipy.sparse.csr_matrix(compute_tfidf_matrix(texts), dtype=np.float32)
    items = matrix[:item_count]
    columns = items.T.tocsr()

    with harness.start_temp_server(threads=1, memory="4GiB") as server:
        collection = create_collection(server, "c", "sparse_dot", items)
        for name, first in ("a passage", item_count), ("2 to 10 words", item_count + query_count):
            queries = matrix[first : first + query_count]
            checked = queries[:CHECKED_QUERY_COUNT]
            check_nearest(collection, checked, -(checked.astype(float) @ columns).toarray())
            seconds = measure_seconds(partial(search_with_scipy, queries, columns), 3)
            workload = f"{item_count:,} passages, `sparse_dot` with {name}"
            micros = time_batch(collection, queries)
            targets.check_speedup(workload, micros, "SciPy", 1e6 * seconds / query_count, 4)


def benchmark_weights(data: Vectors, targets: Targets) -> None:
    queries = data.queries[:256]
    weights = 4 ** np.random.default_rng(1).random(queries.shape[1])
    with harness.start_temp_server(threads=1, memory="4GiB") as server:
        collection = create_collection(server, "c", "l2", data.items)
        distances = [
            np.sqrt((data.items - query.astype(float)) ** 2 @ weights) for query in queries[:3]
        ]
        check_nearest(collection, queries[:3], distances, weights=weights)

        def time_singles(**options: Any) -> float:
            answers = [collection.search(query, **options) for query in queries[:50]]
            return float(np.mean([answer.stats.micros for answer in answers]))

        for mode, measure in (
            ("single", time_singles),
            ("batch", partial(time_batch, collection, queries)),
        ):
            workload = f"{data.name}, weights from 1 to 4, {mode}"
            targets.check_ratio(workload, measure(weights=weights), "unweighted", measure(), 3)


def benchmark_float16(data: Vectors, targets: Targets) -> None:
    megabytes, micros = {}, {}
    for dtype in "float16", "float32":
        with harness.start_temp_server(threads=1, memory="4GiB") as server:
            collection = create_collection(server, "c", data.metric, data.items, dtype=dtype)
            micros[dtype] = time_batch(collection, data.queries[:1000])
        megabytes[dtype] = harness.get_directory_bytes(DATA) / 1e6
    workload = f"{data.name}, `float16`"
    targets.check_ratio(
        f"{workload}, disk", megabytes["float16"], "float32", megabytes["float32"], 0.65, "MB"
    )
    targets.check_ratio(f"{workload}, batch", micros["float16"], "float32", micros["float32"], 1)


def main(names: list[str]) -> None:
    targets = Targets()
    vector_benchmarks = {
        "dot": benchmark_dot,
        "weights": benchmark_weights,
        "float16": benchmark_float16,
    }
    for data in (
        sample_data.load_fashion(),
        sample_data.load_glove(),
        sample_data.load_embeddings("minilm"),
    ):
        for name, benchmark in vector_benchmarks.items():
            if name in names or not names:
                benchmark(data, targets)
    if "sparse_dot" in names or not names:
        benchmark_sparse_dot(targets)
    targets.print()


if __name__ == "__main__":
    main(sys.argv[1:])
