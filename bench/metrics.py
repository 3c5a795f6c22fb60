"""Benchmarks damerau, jaro_winkler and haversine against peers, which verify every timed result."""

import time
from functools import partial

import harness
import numpy as np
import sample_data
from harness import DATA, Targets, measure_seconds
from rapidfuzz.distance import DamerauLevenshtein, JaroWinkler
from rapidfuzz.process import cdist
from sklearn.neighbors import BallTree

EARTH_RADIUS = 6_371_008.8
# RapidFuzz rounds differently, so a pair this near to the radius may fall on either side of it.
TOLERANCE = 1e-6


def benchmark_strings(targets: Targets) -> None:
    data = sample_data.load_dictionary("english", "american-english-insane")
    items = harness.write_lines("items.txt", data.items)
    queries = data.queries[:128]
    path = harness.write_lines("queries.txt", queries)
    for metric, scorer, radius, target in (
        ("damerau", DamerauLevenshtein.distance, 2, 100),
        ("jaro_winkler", JaroWinkler.distance, 0.1, 30),
    ):
        with harness.start_temp_server() as server:
            server.run("import", "c", items, "--metric", metric)
        options = ("--field", "text", "--radius", radius, "--min-seconds", 1)
        timing = harness.time_search("engine", DATA, "c", path, *options)
        margin = 0 if isinstance(radius, int) else TOLERANCE
        start = time.perf_counter()
        matrix = cdist(queries, data.items, scorer=scorer, score_cutoff=radius + margin, workers=1)
        seconds = time.perf_counter() - start
        for row, ids, distances in zip(matrix, timing.ids, timing.distances, strict=True):
            assert {*np.flatnonzero(row <= radius - margin)} <= {*ids}
            np.testing.assert_allclose(row[ids], distances, atol=TOLERANCE)
        workload = f"english, `{metric}` within {radius}"
        targets.check_speedup(
            workload, timing.micros, "cdist", 1e6 * seconds / len(queries), target
        )


def benchmark_places(targets: Targets) -> None:
    longitudes, latitudes = sample_data.load_coordinates().T
    places = np.random.default_rng(1).permutation(np.column_stack([latitudes, longitudes]))
    items, queries = places[2000:], places[:2000]
    with harness.start_temp_server() as server:
        server.run("import", "c", harness.save_npy("items", items), "--metric", "haversine")
    path = harness.save_npy("queries", queries)
    timing = harness.time_search("engine", DATA, "c", path, "--min-seconds", 1)
    tree = BallTree(np.radians(items, dtype=np.float64), metric="haversine")
    search = partial(tree.query, np.radians(queries, dtype=np.float64), 10)
    np.testing.assert_allclose(timing.distances, EARTH_RADIUS * search()[0], atol=1e-3)
    peer_micros = 1e6 * measure_seconds(search, rounds=5) / len(queries)
    workload = f"{len(items):,} places, `haversine` 10-NN"
    targets.check_speedup(workload, timing.micros, "BallTree", peer_micros, 3)


def main() -> None:
    targets = Targets()
    benchmark_strings(targets)
    benchmark_places(targets)
    targets.print()


if __name__ == "__main__":
    main()
