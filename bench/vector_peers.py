"""Computes the ground truth of exact vector search, and times its peers."""

from collections.abc import Callable

import faiss
import numpy as np
from harness import Timing, measure_seconds
from numpy.typing import NDArray
from sample_data import Matrix, Vectors
from threadpoolctl import threadpool_limits


def normalize_rows(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


class GroundTruth:
    """Computes the expected results by brute force in float64."""

    def __init__(self, data: Vectors) -> None:
        self._cosine = data.metric == "cosine"
        self._items, self._queries = data.items.astype(np.float64), data.queries.astype(np.float64)
        if self._cosine:
            self._items, self._queries = normalize_rows(self._items), normalize_rows(self._queries)
        self._norms = (self._items**2).sum(axis=1)

    def compute_nearest_distances(self, k: int) -> NDArray[np.float64]:
        """Returns the `k` smallest distances from each query, in ascending order."""
        parts = []
        for queries in np.array_split(self._queries, len(self._queries) // 100):
            squared_distances = (
                self._norms - 2 * queries @ self._items.T + (queries**2).sum(axis=1)[:, None]
            )
            parts.append(np.sort(np.partition(squared_distances, k, axis=1)[:, :k], axis=1))
        return self._to_distances(np.maximum(np.concatenate(parts), 0))

    def check(self, timing: Timing, expected: list[NDArray[np.float64]]) -> None:
        """Asserts that hits are distinct, and their distances match the vectors and `expected`."""
        assert len(timing.ids) == len(expected)
        for query, ids, distances, expected_distances in zip(
            self._queries, timing.ids, timing.distances, expected, strict=False
        ):
            assert len(set(ids)) == len(ids) == len(expected_distances)
            direct = self._to_distances(((self._items[ids] - query) ** 2).sum(axis=1))
            np.testing.assert_allclose(distances, direct, rtol=1e-9, atol=1e-12)
            np.testing.assert_allclose(distances, expected_distances, rtol=1e-9, atol=1e-12)

    def _to_distances(self, squared_distances: NDArray[np.float64]) -> NDArray[np.float64]:
        return squared_distances / 2 if self._cosine else np.sqrt(squared_distances)


def _measure_micros(function: Callable[[], object], query_count: int) -> float:
    with threadpool_limits(1):
        return 1e6 * measure_seconds(function) / query_count


class ExactPeers:
    """Times exact peers on one thread, in microseconds per query."""

    def __init__(self, data: Vectors) -> None:
        self._items: Matrix = data.items.copy()
        self._queries: Matrix = data.queries.copy()
        if data.metric == "cosine":
            faiss.normalize_L2(self._items)
            faiss.normalize_L2(self._queries)
        index_type = faiss.IndexFlatIP if data.metric == "cosine" else faiss.IndexFlatL2
        self._flat = index_type(self._items.shape[1])
        self._flat.add(self._items)
        self._panorama: faiss.Index | None = None

    def time_flat_batch(self, k: int) -> float:
        return _measure_micros(lambda: self._flat.search(self._queries, k), len(self._queries))

    def time_flat_single(self, k: int) -> float:
        sample = self._queries[:100]
        return _measure_micros(lambda: [self._flat.search(q[None], k) for q in sample], len(sample))

    def time_panorama(self, k: int) -> float:
        """Times Faiss's Panorama, which prunes by principal components one query at a time."""
        if self._panorama is None:
            dimension = self._items.shape[1]
            self._panorama = faiss.index_factory(dimension, f"PCA{dimension},FlatL2Panorama8_512")
            self._panorama.train(self._items[:50_000])
            self._panorama.add(self._items)
        index, sample = self._panorama, self._queries[:100]
        return _measure_micros(lambda: index.search(sample, k), len(sample))

    def time_blas_scan(self, k: int) -> float:
        """Times one float32 matrix-vector product for each query, with a partial sort."""
        sample, half_norms = self._queries[:50], (self._items**2).sum(axis=1) / 2
        return _measure_micros(
            lambda: [np.argpartition(half_norms - self._items @ q, k) for q in sample], len(sample)
        )
