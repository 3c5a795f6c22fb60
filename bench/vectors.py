"""Benchmarks exact vector search against Faiss and pgvector, and verifies every timed result."""

import statistics
import time
from collections import defaultdict
from dataclasses import dataclass

import faiss
import harness
import numpy as np
import postgres
import sample_data
from harness import DATA, Targets, Timing, format_number, measure_seconds
from sample_data import Vectors
from threadpoolctl import threadpool_info
from vector_peers import ExactPeers, GroundTruth

K = 10

SINGLE_QUERIES = 1000  # The number of reported queries that are also run one at a time.


REPETITIONS = 5  # Per variant.


@dataclass
class Measurements:
    import_seconds: float
    restart_seconds: float
    disk_bytes: int
    resident_bytes: int
    searches: dict[str, Timing]
    other_micros: dict[str, float]  # Per query, for the variants that have no counters.


def measure_dataset(data: Vectors) -> Measurements:
    items, batch = harness.save_npy("items", data.items), harness.save_npy("batch", data.queries)
    singles = harness.save_npy("singles", data.queries[:SINGLE_QUERIES])

    ground_truth = GroundTruth(data)
    nearest = ground_truth.compute_nearest_distances(4000)
    # The radius that gives K hits a query on average, midway between two distances.
    flat = np.unique(np.sort(nearest[:SINGLE_QUERIES], axis=None)[K * SINGLE_QUERIES :])
    radius = flat[:2].mean()
    assert (nearest[:SINGLE_QUERIES, -1] > radius).all()

    name = data.name
    with harness.start_temp_server() as server:
        import_seconds = measure_seconds(
            lambda: server.run("import", name, items, "--metric", data.metric)
        )
        disk_bytes = harness.get_directory_bytes(DATA)
        harness.time_search("batch", server.address, name, batch)
        # An infinite radius reads every original, which loads all pages into the cache.
        server.run("search", name, "--id", 0, "--radius", "inf", "--format", "csv")
        time.sleep(2)  # The server takes a second to release that response's memory.
        resident_bytes = server.read_resident_bytes()
    start = time.perf_counter()
    with harness.start_server(DATA, threads=1) as server:
        server.run("search", name, "--id", 0)
        restart_seconds = time.perf_counter() - start

    searches: dict[str, list[Timing]] = defaultdict(list)
    other_micros: dict[str, list[float]] = defaultdict(list)

    def search(variant: str, mode: str, target: object, *arguments: object) -> None:
        timing = harness.time_search(
            mode, target, name, *arguments, "--rounds", 1, "--min-seconds", 1
        )
        rows = nearest[: len(timing.ids)]
        by_radius = "--radius" in arguments
        ground_truth.check(timing, [row[row <= radius] if by_radius else row[:K] for row in rows])
        searches[variant].append(timing)

    peer = ExactPeers(data)
    for _ in range(REPETITIONS):
        with harness.start_server(DATA, threads=2) as server:
            search("gRPC batch, two threads", "batch", server.address, batch)
        with harness.start_server(DATA, threads=1) as server:
            search("gRPC batch", "batch", server.address, batch)
            other_micros["Faiss batched"].append(peer.time_flat_batch(K))
            command = measure_seconds(
                lambda: server.run("search", name, "--queries", batch, "--format", "jsonl")
            )
            other_micros["command"].append(1e6 * command / len(data.queries))
            search("gRPC unary", "unary", server.address, singles)
        other_micros["empty call"].append(harness.time_empty_call(singles))
        other_micros["Faiss single"].append(peer.time_flat_single(K))
        search("engine", "engine", DATA, singles)
        search("engine, range", "engine", DATA, singles, "--radius", radius)
        if harness.HAS_AVX512:
            search("engine, AVX2", "engine", DATA, singles, "--simd", "avx2")
            search("engine batch, AVX2", "engine", DATA, batch, "--simd", "avx2", "--tile", 512)

    return Measurements(
        import_seconds,
        restart_seconds,
        disk_bytes,
        resident_bytes,
        {variant: harness.get_median_timing(timings) for variant, timings in searches.items()},
        {variant: statistics.median(micros) for variant, micros in other_micros.items()},
    )


def main() -> None:
    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    build = f"{blas['internal_api']} {blas['version']} ({blas.get('architecture')})"
    print(f"Faiss {faiss.__version__} on {build}\n")
    counter_rows = []
    for data in (sample_data.load_fashion(), sample_data.load_glove()):
        measurements = measure_dataset(data)
        batched, single = (
            measurements.other_micros["Faiss batched"],
            measurements.other_micros["Faiss single"],
        )
        micros = {variant: timing.micros for variant, timing in measurements.searches.items()}
        name, raw_mb, targets = data.name, data.items.nbytes / 1e6, Targets()
        if name == "fashion":
            targets.check_speedup(
                "Engine, one query at a time", micros["engine"], "Faiss batched", batched, 4
            )
        targets.check_speedup(
            "Engine, one query at a time",
            micros["engine"],
            "Faiss single",
            single,
            3 if name == "glove" else None,
        )
        targets.check_speedup(
            "Batch through gRPC",
            micros["gRPC batch"],
            "Faiss batched",
            batched,
            8 if name == "fashion" else 3,
        )
        targets.check_speedup(
            "`nearwell search --queries`",
            measurements.other_micros["command"],
            "Faiss batched",
            batched,
            None,
        )
        if harness.HAS_AVX512:
            single_micros, batch = micros["engine, AVX2"], micros["engine batch, AVX2"]
            targets.check_ratio(
                "AVX2 only: engine, one at a time", single_micros, "AVX-512", micros["engine"], 2
            )
            targets.check_ratio(
                "AVX2 only: engine, batch", batch, "AVX-512", micros["gRPC batch"], 2
            )
        targets.check_ratio(
            "Range, 10 hits on average", micros["engine, range"], "10-NN", micros["engine"], 1
        )
        unary = measurements.searches["gRPC unary"]
        targets.check_ratio(
            "Unary call, less engine time",
            unary.micros - unary.engine_micros,
            "empty call",
            measurements.other_micros["empty call"],
            1.3,
        )
        targets.check_speedup(
            "Batch on two threads",
            micros["gRPC batch, two threads"],
            "one thread",
            micros["gRPC batch"],
            1.8,
        )
        if name == "fashion":
            pgvector = postgres.time_load_and_index(data.items, threads=2)
            targets.check_speedup(
                "Import, two threads",
                measurements.import_seconds,
                "pgvector HNSW",
                pgvector,
                3,
                "s",
            )
        targets.check_ratio(
            "Restart to first answer",
            measurements.restart_seconds,
            "import",
            measurements.import_seconds,
            0.1,
            "s",
        )
        targets.check_ratio(
            "Disk", measurements.disk_bytes / 1e6, "raw float32", raw_mb, 2.75, "MB"
        )
        targets.check_ratio(
            "Resident memory, all pages cached",
            measurements.resident_bytes / 1e6,
            "raw float32",
            raw_mb,
            2,
            "MB",
        )
        print(f"### {name}: {len(data.items):,} x {data.items.shape[1]}, {data.metric}\n")
        targets.print()
        engine = measurements.searches["engine"]
        counter_rows.append(
            [
                name,
                format_number(engine.examined),
                format_number(engine.measured),
                format_number(engine.pages),
            ]
        )
    harness.print_table(["Per 10-NN query", "Examined", "Distances in full", "Pages"], counter_rows)


if __name__ == "__main__":
    main()
