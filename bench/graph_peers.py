"""Builds approximate indexes of other libraries, and searches them on one thread."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import faiss
import numpy as np
import rabitqlib
import scann
from harness import measure_seconds
from numpy.typing import NDArray
from sample_data import WORK, Matrix

K = 10
Ids = NDArray[np.int64]


@dataclass(frozen=True)
class Peer:
    """`search` takes the queries and an effort, which is at least `min_effort`."""

    name: str
    search: Callable[[Matrix, int], Ids]
    min_effort: int
    build_seconds: float = 0
    index_bytes: int = 0


def build_symphony(items: Matrix, bit_count: int) -> Peer:
    """`bit_count` is the precision of the stored vectors, which also gives the distances."""
    index = rabitqlib.SymqgIndex(items.shape[1], nbits=bit_count, seed=1)
    seconds = measure_seconds(partial(index.add, items, num_threads=2))
    index.save(path := WORK / "symphony.index")
    index_bytes = path.stat().st_size
    path.unlink()
    return Peer(
        "SymphonyQG" if bit_count == 32 else f"SymphonyQG, {bit_count} bits",
        lambda queries, effort: index.search(queries, K, effort, num_threads=1)[0],
        K,
        seconds,
        index_bytes,
    )


def build_faiss(items: Matrix) -> Peer:
    cell_count, dimension = int(2 * len(items) ** 0.5), items.shape[1]
    index = faiss.index_factory(dimension, f"IVF{cell_count},PQ{dimension // 2}x4fs,RFlat")
    faiss.omp_set_num_threads(2)
    index.train(items[: 40 * cell_count])
    index.add(items)

    def search(queries: Matrix, effort: int) -> Ids:
        faiss.omp_set_num_threads(1)
        faiss.extract_index_ivf(index).nprobe = effort
        index.k_factor = min(4 + effort // 4, 40)
        return np.asarray(index.search(queries, K)[1])

    return Peer("Faiss IVF-PQ FastScan", search, 1)


def build_scann(items: Matrix, is_normalized: bool) -> Peer:
    distance = "dot_product" if is_normalized else "squared_l2"
    leaf_count = int(2 * len(items) ** 0.5)
    builder = scann.scann_ops_pybind.builder(items, K, distance)
    builder = builder.tree(leaf_count, 1, training_sample_size=40 * leaf_count)
    threshold = 0.2 if is_normalized else float("nan")
    searcher = builder.score_ah(2, anisotropic_quantization_threshold=threshold).reorder(K).build()

    def search(queries: Matrix, effort: int) -> Ids:
        ids = searcher.search_batched(queries, K, min(20 + effort, 100), effort)[0]
        return np.asarray(ids, np.int64)

    return Peer("ScaNN", search, 1)
