"""The searches of the timing matrix. Each variant differs from its base cell in one factor."""

from dataclasses import dataclass, field, replace
from typing import Any

import matrix_data as data
from harness import HAS_AVX512
from matrix_data import QUERY_COUNT, VECTORS, Dataset, Objects

HYBRID = "hybrid"  # Replaces the metric of a collection with the fields of `data.HYBRID_FIELDS`.


@dataclass(frozen=True)
class Cell:
    metric: str
    label: str
    data: Dataset
    item_count: int = 100_000
    index: str = "auto"
    options: dict[str, str] = field(default_factory=dict)  # Those of the collection.
    request: dict[str, Any] = field(default_factory=dict)  # Fields of SearchBatchRequest.
    simd: str | None = None
    is_churned: bool = False  # Filled by many small writes and deletes, and never optimized.
    rivals: tuple[str, ...] = ()  # Other indexes, which must give the same answers.
    query_count: int = QUERY_COUNT  # Lower where a query is slow.
    is_quick: bool = False  # Whether the `quick` subset includes this cell.

    @property
    def name(self) -> str:
        return f"{self.metric}, {self.label}"

    @property
    def k(self) -> int | None:
        return None if "radius" in self.request else self.request.get("k", 10)

    @property
    def is_exact(self) -> bool:
        return not self.request.keys() & {"quota", "target_recall"}

    def split_data(self) -> tuple[Objects, Objects]:
        return self.data.split(self.item_count, self.query_count)


def _vary(base: Cell, *variations: tuple[str, dict[str, Any]]) -> list[Cell]:
    variants = (replace(base, label=label, **changes) for label, changes in variations)
    return [replace(base, is_quick=True), *variants]


def _set_request(label: str, **request: object) -> tuple[str, dict[str, Any]]:
    return label, {"request": request}


def _set_dimension(dimension: int, *rivals: str) -> tuple[str, dict[str, Any]]:
    dataset = data.make_embedding_dataset(dimension)
    return f"{dimension:,} dimensions", {"data": dataset, "rivals": rivals}


def _duplicate_items(dataset: Dataset) -> tuple[str, dict[str, Any]]:
    return "100 different items", {"data": data.make_duplicate_dataset(dataset)}


_SCAN = ("scan",)
_SMALL = ("1,000 items", {"item_count": 1000})
_MILLION = ("a million items", {"item_count": 1_000_000, "rivals": ()})
_LARGE_K = _set_request("k = 1,000", k=1000)
_CHURNED = ("after small writes", {"is_churned": True})
# Without AVX-512, this variant would repeat its base cell.
_AVX2 = [("AVX2", {"simd": "avx2"})] if HAS_AVX512 else []
_NGRAMS = {"tokenizer": "ngram"}

CELLS = [
    *_vary(
        Cell("l2", "100,000 x 384", VECTORS, rivals=_SCAN),
        _SMALL,
        ("10,000 items", {"item_count": 10_000}),
        _MILLION,
        _set_dimension(2, "scan", "gnat"),
        _set_dimension(16, "scan"),
        _set_dimension(1536),
        _set_request("k = 1", k=1),
        _set_request("k = 100", k=100),
        _LARGE_K,
        _set_request("radius 2.8", radius=2.8),
        _set_request("a filter that 33% pass", filter="percentile < 33"),
        _set_request("a filter that 1% pass", filter="percentile < 1"),
        _set_request("`group_by`", group_by="region"),
        (
            "per-query weights",
            {"request": {"weights": data.make_weights(384).tolist()}, "rivals": ()},
        ),
        ("`float16`", {"options": {"dtype": "float16"}, "rivals": ()}),
        _duplicate_items(VECTORS),
        _CHURNED,
        *_AVX2,
        ("a quota of 5,000", {"request": {"quota": 5000}, "rivals": ()}),
    ),
    *(
        Cell(
            "l2",
            f"`graph` of {item_count:,}, recall {recall}",
            VECTORS,
            item_count,
            "graph",
            request={"target_recall": recall},
        )
        for item_count in (100_000, 10_000)
        for recall in (0.9, 0.99)
    ),
    Cell("cosine", "100,000 x 384", VECTORS),
    Cell("mahalanobis", "100,000 x 384", VECTORS),
    *_vary(Cell("dot", "100,000 x 384", VECTORS), _SMALL),
    *_vary(
        Cell("l1", "100,000 x 384", VECTORS, query_count=64),
        _set_dimension(2, "scan"),
        _set_dimension(16, "gnat"),
    ),
    *_vary(Cell("haversine", "100,000 places", data.PLACES, rivals=_SCAN), _SMALL),
    *_vary(
        Cell("edit", "100,000 Ukrainian words", data.UKRAINIAN, rivals=_SCAN, query_count=128),
        _SMALL,
        ("a million items", {**_MILLION[1], "query_count": 64}),
        _set_request("k = 1", k=1),
        _LARGE_K,
        _set_request("radius 2", radius=2),
        ("Japanese words", {"data": data.JAPANESE_WORDS}),
        ("three words each", {"data": data.PHRASES, "query_count": 64}),
        ("DNA of 32 letters", {"data": data.SHORT_SEQUENCES, "query_count": 64}),
        (
            "5,000 DNA of 1,000 letters",
            {"data": data.SEQUENCES, "item_count": 5000, "query_count": 8, "rivals": ()},
        ),
        _duplicate_items(data.UKRAINIAN),
        _CHURNED,
        *_AVX2,
    ),
    *_vary(
        Cell("damerau", "100,000 Ukrainian words", data.UKRAINIAN, query_count=32),
        ("1,000 items", {"item_count": 1000, "query_count": QUERY_COUNT}),
    ),
    *_vary(
        Cell("jaro_winkler", "100,000 Ukrainian words", data.UKRAINIAN, query_count=128), _SMALL
    ),
    Cell("morph", "100,000 Ukrainian words", data.UKRAINIAN, rivals=_SCAN, query_count=64),
    *_vary(
        Cell("tfidf", "15,000 Russian sayings", data.RUSSIAN_SAYINGS, 15_000, rivals=_SCAN),
        _SMALL,
        ("Japanese manuals", {"data": data.JAPANESE_MANUALS}),
        _LARGE_K,
        _set_request("radius 0.5", radius=0.5),
        _duplicate_items(data.RUSSIAN_SAYINGS),
        _CHURNED,
    ),
    *(
        Cell(
            "tfidf",
            f"trigrams of {item_count:,} phrases",
            data.PHRASES,
            item_count,
            options=_NGRAMS,
            rivals=_SCAN,
            query_count=64,
        )
        for item_count in (100_000, 1000)
    ),
    *_vary(Cell("bm25", "100,000 definitions", data.DEFINITIONS, rivals=_SCAN), _SMALL),
    *_vary(Cell("sparse_dot", "100,000 definitions", data.TERM_WEIGHTS, rivals=_SCAN), _SMALL),
    *(
        Cell(
            HYBRID,
            f"`{fusion}` of {item_count:,}",
            data.HYBRID,
            item_count,
            request={"fusion": fusion},
            rivals=_SCAN,
            query_count=128,
        )
        for item_count in (100_000, 1000)
        for fusion in ("SUM", "RRF")
    ),
    *_vary(
        Cell("hamming", "100,000 x 256 bits", data.make_hash_dataset(256), rivals=_SCAN),
        ("64 bits", {"data": data.make_hash_dataset(64)}),
        _MILLION,
        _LARGE_K,
        *_AVX2,
    ),
    *_vary(Cell("jaccard", "100,000 x 1,024 bits", data.SPARSE_FINGERPRINTS, rivals=_SCAN), _SMALL),
]
