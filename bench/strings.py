"""Benchmarks edit-distance search against SymSpell and RapidFuzz, which verifies every result."""

import json
import random
from collections import defaultdict
from dataclasses import dataclass

import harness
import matrix_data
import numpy as np
import rapidfuzz
import sample_data
import symspell_peer
from harness import DATA, Targets, Timing, format_number, measure_seconds
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from sample_data import REPORTED_SEED, Strings

RADII = (1, 2, 3, 4)
RANGE_TARGETS = {"spanish": (300, 50, 20, 8), "english": (1500, 120, 30, 12)}
SYMSPELL_TARGETS = {"spanish": (None, None), "english": (1.2, 3)}
GENERAL_INDEXES = ("scan", "list_of_clusters", "gnat", "split_gnat")

Hits = list[list[tuple[float, str]]]


@dataclass(frozen=True)
class PeerResult:
    micros: float  # Per query.
    hits: Hits


def rapidfuzz_search(queries: list[str], items: list[str], radius: int | None) -> PeerResult:
    """Finds the items within `radius`, or the 10 nearest if it is None. Only cdist is timed."""
    matrices: list[NDArray[np.uint8]] = []

    def compute_matrix() -> None:
        matrices[:] = [
            cdist(
                queries,
                items,
                scorer=Levenshtein.distance,
                score_cutoff=radius,
                dtype=np.uint8,
                workers=1,
            )
        ]

    micros = (
        measure_seconds(compute_matrix, rounds=3 if len(items) < 100_000 else 1)
        / len(queries)
        * 1e6
    )
    hits = []
    for row in matrices[0]:
        cutoff = np.partition(row, 9)[9] if radius is None else radius
        neighbours = sorted((float(row[i]), str(i)) for i in np.flatnonzero(row <= cutoff))
        hits.append(neighbours[:10] if radius is None else neighbours)
    return PeerResult(micros, hits)


def time_and_verify(expected: Hits, *arguments: object) -> Timing:
    timing = harness.time_search(*arguments, "--field", "text", "--min-seconds", 1)
    actual = [
        list(zip(row, map(str, ids), strict=True))
        for row, ids in zip(timing.distances, timing.ids, strict=True)
    ]
    assert actual == expected, arguments
    return timing


def compare_with_symspell(
    data: Strings, radius: int, timing: Timing, target: float | None, targets: Targets
) -> None:
    for prefix_length in (symspell_peer.ADVISED_PREFIX_LENGTH, symspell_peer.MAX_PREFIX_LENGTH):
        peer = symspell_peer.time_lookups(data, radius, prefix_length)
        for ids, matches in zip(timing.ids, peer.matches, strict=True):
            assert {data.items[item_id] for item_id in ids} <= matches
        baseline = f"SymSpell, prefix {prefix_length}"
        targets.check_speedup(f"Radius {radius}", timing.micros, baseline, peer.micros, target)


def benchmark_dictionary(data: Strings) -> None:
    name, targets = data.name, Targets()
    items, queries = (
        harness.write_lines("items.txt", data.items),
        harness.write_lines("queries.txt", data.queries),
    )
    general = GENERAL_INDEXES if name == "spanish" else ()
    peers = {radius: rapidfuzz_search(data.queries, data.items, radius) for radius in RADII}
    with harness.start_temp_server(threads=1) as server:
        import_seconds = measure_seconds(
            lambda: server.run("import", name, items, "--metric", "edit")
        )
        segments = json.loads(server.run("describe", name, "--format", "jsonl"))["segments"]
        for index in general:
            server.run("import", index, items, "--metric", "edit", "--index", index)
        # Repeat the queries to amortize the call's setup time.
        repeated_queries = harness.write_lines("many.txt", 10 * data.queries)
        batches = {
            r: time_and_verify(
                10 * peers[r].hits, "batch", server.address, name, repeated_queries, "--radius", r
            )
            for r in (1, 2)
        }

    engine = {}
    for radius, target in zip(RADII, RANGE_TARGETS[name], strict=True):
        peer = peers[radius]
        engine[radius] = time_and_verify(
            peer.hits, "engine", DATA, name, queries, "--radius", radius
        )
        hits = sum(map(len, peer.hits)) / len(peer.hits)
        targets.check_speedup(
            f"Radius {radius} ({format_number(hits)} hits)",
            engine[radius].micros,
            "cdist",
            peer.micros,
            target,
        )
    for radius, symspell_target in enumerate(SYMSPELL_TARGETS[name], 1):
        compare_with_symspell(data, radius, engine[radius], symspell_target, targets)
    typos = sample_data.add_typos(data.queries)
    peer = rapidfuzz_search(typos, data.items, None)
    nearest = time_and_verify(
        peer.hits, "engine", DATA, name, harness.write_lines("typos.txt", typos), "-k", 10
    )
    targets.check_speedup("10-NN, misspelled queries", nearest.micros, "cdist", peer.micros, 15)
    if harness.HAS_AVX512:
        flags = ("--radius", 2, "--simd", "avx2")
        avx2 = time_and_verify(peers[2].hits, "engine", DATA, name, queries, *flags)
        targets.check_speedup("AVX2 only: radius 2", avx2.micros, "cdist", peers[2].micros, None)
    for index in general:
        times = {
            r: time_and_verify(peers[r].hits, "engine", DATA, index, queries, "--radius", r)
            for r in RADII
        }
        speedup_target = 3 if index in ("list_of_clusters", "split_gnat") else None
        targets.check_speedup(
            f"`{index}`, radius 2", times[2].micros, "cdist", peers[2].micros, speedup_target
        )
    for radius, batch in batches.items():
        max_overhead_micros = 3 + 0.2 * sum(map(len, batch.ids)) / len(batch.ids)
        overhead_micros = batch.micros - engine[radius].micros
        targets.check_ratio(
            f"Added by a gRPC batch, radius {radius}",
            overhead_micros,
            "3 us + 0.2 us a hit",
            max_overhead_micros,
            1,
        )
    if name == "english":
        targets.check_ratio(
            "Import, durable and indexed",
            import_seconds,
            "1,000 cdist queries",
            peers[2].micros / 1e3,
            1,
            "s",
        )
        index_bytes = sum(int(segment["bytes"]) for segment in segments)
        targets.check_ratio(
            "Index, with the words and ids", index_bytes / 1e6, "allowed", 64, 1, "MB"
        )
    print(f"### {name}: {len(data.items):,} words\n")
    targets.print()


def benchmark_relative_radius(data: Strings, targets: Targets) -> None:
    """Uses a radius of a tenth of each query's length.

    cdist takes a single cutoff, so the queries are grouped by radius.
    """
    with harness.start_temp_server(threads=1) as server:
        server.run(
            "import", data.name, harness.write_lines("items.txt", data.items), "--metric", "edit"
        )
    by_radius = defaultdict(list)
    for query in data.queries:
        by_radius[round(len(query) / 10)].append(query)
    nearwell_micros = baseline_micros = 0.0
    for radius, queries in by_radius.items():
        peer = rapidfuzz_search(queries, data.items, radius)
        timing = time_and_verify(
            peer.hits,
            "engine",
            DATA,
            data.name,
            harness.write_lines("queries.txt", queries),
            "--radius",
            radius,
        )
        nearwell_micros += timing.micros * len(queries) / len(data.queries)
        baseline_micros += peer.micros * len(queries) / len(data.queries)
    targets.check_speedup(
        f"{data.name}, {len(data.items):,} strings", nearwell_micros, "cdist", baseline_micros, 20
    )


def benchmark_unrelated_strings(english: Strings) -> None:
    """Finds the nearest of 100,000 random strings, which are too far for any bound to prune."""
    count, query_count = 100_000, matrix_data.QUERY_COUNT
    rng = random.Random(REPORTED_SEED)
    total = count + query_count
    dna = ["".join(rng.choices("ACGT", k=rng.randint(28, 36))) for _ in range(total)]
    phrases = [" ".join(rng.choices(english.items, k=3)) for _ in range(total)]
    targets = Targets()
    for name, strings, target in (
        ("DNA of 28 to 36 letters", dna, 4),
        ("Three Ukrainian words", matrix_data.PHRASES.make(total), 8),
        ("Three English words", phrases, 8),
    ):
        items, queries = strings[query_count:], strings[:query_count]
        with harness.start_temp_server(threads=1) as server:
            server.run("import", "c", harness.write_lines("items.txt", items), "--metric", "edit")
        peer = rapidfuzz_search(queries, items, None)
        path = harness.write_lines("queries.txt", queries)
        timing = time_and_verify(peer.hits, "engine", DATA, "c", path, "-k", 10)
        targets.check_speedup(name, timing.micros, "cdist", peer.micros, target)
    print(f"### 10-NN among {count:,} random strings\n")
    targets.print()


def main() -> None:
    print(f"RapidFuzz {rapidfuzz.__version__}\n")
    benchmark_dictionary(sample_data.load_dictionary("spanish", "spanish"))
    english = sample_data.load_dictionary("english", "american-english-insane")
    benchmark_dictionary(english)
    benchmark_unrelated_strings(english)
    targets = Targets()
    for data in (sample_data.load_place_names(), sample_data.load_kernel_lines()):
        benchmark_relative_radius(data, targets)
    print("### A radius of a tenth of the query's length\n")
    targets.print()


if __name__ == "__main__":
    main()
