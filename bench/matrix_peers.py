"""The third-party libraries beside each search of the matrix. Each runs on one thread.

A peer's time covers only its search: its queries are encoded beforehand, and its results are
converted afterwards.
"""

import bisect
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import faiss
import graph_peers
import matrix_data as data
import numpy as np
from FPSim2.FPSim2lib import GenericSearch
from graphs import compute_recall
from harness import discard_output
from keyword_peers import Pisa, Tantivy
from matrix_cells import HYBRID, Cell
from matrix_data import Dataset, Objects
from metrics import EARTH_RADIUS
from rapidfuzz.distance import DamerauLevenshtein, JaroWinkler, Levenshtein
from rapidfuzz.process import cdist
from scipy.spatial import KDTree
from scores import search_with_scipy
from sklearn.feature_extraction.text import TfidfVectorizer

# By default, Faiss uses BLAS only for batches of more coordinates than the matrix's have.
faiss.cvar.distance_compute_blas_threshold = 20

# The hits that a peer fetches to group or to rank them. RRF's default depth is the same.
_CANDIDATE_COUNT = 100


@dataclass(frozen=True)
class PeerResult:
    micros: float  # Per query.
    distances: Any = None  # Each query's k smallest, if they are comparable with Nearwell's.


# Maps the name of each peer to a function that runs all queries once.
Peers = dict[str, Callable[[], PeerResult]]


def _time_batch(
    cell: Cell, search: Callable[[], Any], to_distances: Callable[[Any], Any] | None = None
) -> Callable[[], PeerResult]:
    def run() -> PeerResult:
        start = time.perf_counter()
        result = search()
        micros = 1e6 * (time.perf_counter() - start) / cell.query_count
        return PeerResult(micros, to_distances(result) if to_distances and cell.k else None)

    return run


def _normalize(vectors: Objects) -> Objects:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _make_faiss_flat(cell: Cell, items: Objects, queries: Objects) -> Peers:
    if cell.metric == "cosine":
        items, queries = _normalize(items), _normalize(queries)
    if cell.metric == "mahalanobis" or "weights" in cell.request:
        scales = np.sqrt(data.make_weights(items.shape[1]), dtype="f")
        items, queries = items * scales, queries * scales
    if cell.options.get("dtype") == "float16":
        items = items.astype(np.float16).astype(np.float32)
    if expression := cell.request.get("filter"):
        items = items[data.make_attributes(items)["percentile"] < int(expression.split()[-1])]
    metric, to_distances = {
        "l1": (faiss.METRIC_L1, lambda result: result[0]),
        "dot": (faiss.METRIC_INNER_PRODUCT, lambda result: -result[0]),
        "cosine": (faiss.METRIC_INNER_PRODUCT, lambda result: 1 - result[0]),
    }.get(cell.metric, (faiss.METRIC_L2, lambda result: np.sqrt(np.maximum(result[0], 0))))
    index = faiss.IndexFlat(items.shape[1], metric)
    index.add(items)
    if "group_by" in cell.request:
        return {"Faiss flat": _time_batch(cell, partial(index.search, queries, _CANDIDATE_COUNT))}
    search = partial(index.search, queries, cell.k or 1)
    return {"Faiss flat": _time_batch(cell, search, to_distances)}


def _make_vector_peers(cell: Cell, items: Objects, queries: Objects) -> Peers:
    if items.shape[1] > 3:
        return _make_faiss_flat(cell, items, queries)
    search = partial(KDTree(items).query, queries, cell.k, p=1 if cell.metric == "l1" else 2)
    return {"SciPy k-d tree": _time_batch(cell, search, lambda result: result[0])}


def _make_spherical_tree(cell: Cell, items: Objects, queries: Objects) -> Peers:
    """Chords rank as arcs do, and a k-d tree of them is faster than a ball tree of arcs."""

    def to_unit_vectors(places: Objects) -> Objects:
        latitude, longitude = np.radians(places, dtype=np.float64).T
        radius = np.cos(latitude)
        return np.c_[radius * np.cos(longitude), radius * np.sin(longitude), np.sin(latitude)]

    search = partial(KDTree(to_unit_vectors(items)).query, to_unit_vectors(queries), cell.k)
    run = _time_batch(cell, search, lambda result: 2 * EARTH_RADIUS * np.arcsin(result[0] / 2))
    return {"SciPy k-d tree": run}


def _make_faiss_binary(cell: Cell, items: Objects, queries: Objects) -> Peers:
    index = faiss.IndexBinaryFlat(8 * items.shape[1])
    index.add(items)
    search = partial(index.search, queries, cell.k)
    return {"Faiss binary flat": _time_batch(cell, search, lambda result: result[0])}


def _make_fpsim2(cell: Cell, items: Objects, queries: Objects) -> Peers:
    """Calls FPSim2's kernel, whose rows hold an id, the words and their popcount."""

    def to_rows(bits: Objects) -> Objects:
        popcounts = np.bitwise_count(bits).sum(axis=1, dtype=np.uint64)
        return np.c_[np.arange(len(bits), dtype=np.uint64), bits.view(np.uint64), popcounts]

    rows, query_rows = to_rows(items), to_rows(queries)
    rows = rows[np.argsort(rows[:, -1])]
    threshold, tanimoto = 0, 0

    def search() -> list[Any]:
        return [
            GenericSearch(q, rows, threshold, cell.k, tanimoto, 0, len(rows)) for q in query_rows
        ]

    run = _time_batch(cell, search, lambda results: [np.sort(1 - r["coeff"]) for r in results])
    return {"FPSim2": run}


def _make_rapidfuzz(cell: Cell, items: Objects, queries: Objects) -> Peers:
    scorer = {"edit": Levenshtein, "damerau": DamerauLevenshtein, "jaro_winkler": JaroWinkler}
    options = {"scorer": scorer[cell.metric].distance, "score_cutoff": cell.request.get("radius")}

    def select_nearest(matrix: Any) -> Any:
        assert cell.k is not None
        return np.sort(np.partition(matrix, cell.k - 1)[:, : cell.k])

    return {
        "RapidFuzz": _time_batch(cell, partial(cdist, queries, items, **options), select_nearest)
    }


def _make_sparse_product(cell: Cell, items: Objects, queries: Objects) -> Peers:
    if cell.metric != "sparse_dot":
        # scikit-learn's terms and weights differ from Nearwell's, so only the time is comparable.
        options = {}
        if cell.options.get("tokenizer") == "ngram":
            options = {"analyzer": "char_wb", "ngram_range": (3, 3)}
        elif cell.metric == "morph" or cell.data is data.JAPANESE_MANUALS:
            options = {"analyzer": "char", "ngram_range": (2, 2)}
        vectorizer = TfidfVectorizer(dtype=np.float32, **options)
        items, queries = vectorizer.fit_transform(items), vectorizer.transform(queries)
    search = partial(search_with_scipy, queries, items.T.tocsr(), cell.k or 1)
    return {"SciPy sparse": _time_batch(cell, search)}


def _make_keyword_peers(cell: Cell, items: Objects, queries: Objects) -> Peers:
    with discard_output():
        tantivy, pisa = Tantivy(items), Pisa(items)

    @discard_output()
    def run_pisa() -> PeerResult:
        return PeerResult(pisa.time_searches(queries)[0])

    return {"Tantivy": lambda: PeerResult(tantivy.time_searches(queries)), "PISA": run_pisa}


def _make_hybrid_peers(cell: Cell, items: Objects, queries: Objects) -> Peers:
    """Times one search of each field, which is less than any fusion of them would take."""
    k = _CANDIDATE_COUNT if cell.request["fusion"] == "RRF" else cell.k
    vector_cell = replace(cell, metric="cosine", request={"k": k})
    [search_vectors] = _make_faiss_flat(
        vector_cell, items["embedding"], queries["embedding"]
    ).values()
    search_texts = partial(Tantivy(items["body"]).time_searches, queries["body"])
    return {"Faiss flat + Tantivy": lambda: PeerResult(search_vectors().micros + search_texts())}


def make_exact_peers(cell: Cell) -> Peers:
    factory = {
        "haversine": _make_spherical_tree,
        "hamming": _make_faiss_binary,
        "jaccard": _make_fpsim2,
        "bm25": _make_keyword_peers,
        HYBRID: _make_hybrid_peers,
        **dict.fromkeys(("edit", "damerau", "jaro_winkler"), _make_rapidfuzz),
        **dict.fromkeys(("tfidf", "morph", "sparse_dot"), _make_sparse_product),
    }.get(cell.metric, _make_vector_peers)
    return factory(cell, *cell.split_data())


@cache
def _build_graph(dataset: Dataset, item_count: int) -> graph_peers.Peer:
    return graph_peers.build_symphony(dataset.split(item_count)[0], 32)


def make_approximate_peers(cell: Cell, recall: float, expected_ids: list[list[int]]) -> Peers:
    """Returns SymphonyQG with the narrowest beam that reaches `recall`."""
    graph = _build_graph(cell.data, cell.item_count)
    search = partial(graph.search, cell.split_data()[1])
    efforts = range(graph.min_effort, 1000)
    index = bisect.bisect_left(
        efforts, recall, key=lambda e: compute_recall(search(e), expected_ids)
    )
    return {graph.name: _time_batch(cell, partial(search, graph.min_effort + index))}
