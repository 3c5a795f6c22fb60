"""Times and verifies one search of the matrix, beside its peers and its other variants."""

import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from graphs import compute_recall
from harness import Timing, format_number, get_median_timing, time_search
from matrix_cells import Cell
from matrix_collections import (
    MATRIX_DIRECTORY,
    encode_objects,
    get_index_names,
    get_variants,
    prepare_data_directory,
)
from matrix_peers import PeerResult, make_approximate_peers, make_exact_peers
from matrix_requests import encode_protobuf, generate_object_fields
from threadpoolctl import threadpool_limits

HEADER = [
    "Search",
    "Index",
    "One at a time, us",
    "In a batch, us",
    "Peer",
    "Its batch, us",
    "Speed",
]

# A search is repeated this often, but not once its runs have taken this long.
MAX_RUN_COUNT, MAX_SECONDS = 3, 4
# The maximum ratios of a search's time to that of another index, and of a more favourable variant.
MAX_INDEX_RATIO, MAX_VARIANT_RATIO = 1.2, 2
RECALL_TOLERANCE = 0.02


@dataclass(frozen=True)
class Times:
    """The engine's timings for single queries and for batches."""

    single: Timing
    batch: Timing

    def compute_max_ratio(self, other: "Times") -> float:
        return max(self.single.micros / other.single.micros, self.batch.micros / other.batch.micros)


@dataclass(frozen=True)
class SearchResult:
    columns: list[str]  # Those of HEADER after the first.
    speedup: float  # Of a batch, over the fastest peer.
    missed_targets: list[str]


def _time_engine(cell: Cell) -> Times:
    objects = cell.split_data()[1]
    encoded = encode_objects(cell, objects)
    queries = list(generate_object_fields(encoded, "text" if encoded is objects else "bits"))
    path = MATRIX_DIRECTORY / "request.binpb"
    path.write_bytes(encode_protobuf("SearchBatch", {"queries": queries, **cell.request}))
    arguments = ["engine", prepare_data_directory(cell), "c", path, "--rounds", 1]
    arguments += ["--min-seconds", 0.05, *(["--simd", cell.simd] if cell.simd else [])]
    return Times(*(time_search(*arguments, "--tile", size) for size in (1, len(queries))))


def _compare_variants(cell: Cell, variants: dict[str, Cell], times: Times) -> Iterator[str]:
    """Asserts that `variants` give the same answers, and yields the targets that `cell` misses."""
    for name, variant in variants.items():
        other = _time_engine(variant)
        assert other.single.ids == other.batch.ids == times.single.ids, f"{name} has other hits"
        max_ratio = MAX_VARIANT_RATIO if variant.index == cell.index else MAX_INDEX_RATIO
        ratio = times.compute_max_ratio(other)
        if ratio > max_ratio:
            # The variant has run only once, so a second pair of runs must confirm the miss.
            ratio = min(ratio, _time_engine(cell).compute_max_ratio(_time_engine(variant)))
        if ratio > max_ratio:
            yield f"{ratio:.2f}x the time of {name}"


def time_cell(cell: Cell) -> SearchResult:
    index_names, missed_targets = get_index_names(cell), []
    if cell.is_exact:
        peers = make_exact_peers(cell)
    else:
        expected_ids = _time_engine(replace(cell, request={})).batch.ids
        recall = compute_recall(_time_engine(cell).batch.ids, expected_ids)
        peers = make_approximate_peers(cell, recall, expected_ids)
        if recall < cell.request.get("target_recall", 0) - RECALL_TOLERANCE:
            missed_targets.append(f"a recall of {recall:.3f}")

    runs: list[Times] = []
    peer_runs: dict[str, list[PeerResult]] = {name: [] for name in peers}
    deadline = time.monotonic() + MAX_SECONDS
    while len(runs) < MAX_RUN_COUNT and time.monotonic() < deadline:
        runs.append(_time_engine(cell))
        with threadpool_limits(1):
            for name, run_peer in peers.items():
                peer_runs[name].append(run_peer())
    times = Times(
        get_median_timing(run.single for run in runs), get_median_timing(run.batch for run in runs)
    )
    peer_micros, peer = min(
        (statistics.median_high(run.micros for run in peer_runs[name]), name) for name in peers
    )

    if cell.is_exact:
        assert times.single.ids == times.batch.ids, "a batch has other hits"
        if (expected := peer_runs[peer][0].distances) is not None:
            np.testing.assert_allclose(times.batch.distances, expected, rtol=1e-3, atol=2e-3)
        else:
            assert "scan" in cell.rivals, "neither a peer nor a scan verifies the hits"
        variants = get_variants(cell)
        if not (cell.is_churned or cell.simd):
            variants.pop(index_names, None)  # It is the index that `auto` chose.
        missed_targets += _compare_variants(cell, variants, times)
    else:
        peer += f" at recall {recall:.3f}"
    speedup = peer_micros / times.batch.micros
    if speedup < 1:
        missed_targets.append(f"slower than {peer}")
    single, batch, peer_time, speed = map(
        format_number, (times.single.micros, times.batch.micros, peer_micros, speedup)
    )
    columns = [index_names, single, batch, peer, peer_time, f"{speed}x"]
    return SearchResult(columns, speedup, missed_targets)
