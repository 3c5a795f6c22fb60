"""Benchmarks exact search on transformer embeddings and on heavy-tailed data.

Arguments: the names of the data sets, by default all. If NEARWELL_BASELINE names the `bin`
directory of another build, its single queries, import time and disk usage are compared too.
"""

import os
import shutil
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import harness
import nearwell
import sample_data
from harness import BIN, Server, Targets, measure_seconds
from sample_data import WORK, Vectors
from vector_peers import ExactPeers, GroundTruth

REPETITIONS = 3  # Per variant.
BASELINE_BIN = Path(path) if (path := os.environ.get("NEARWELL_BASELINE")) else None


class Benchmark:
    """Times the variants of one data set, in microseconds per query, and verifies their answers."""

    def __init__(self, data: Vectors) -> None:
        self.data, self.targets, self.peers = data, Targets(), ExactPeers(data)
        self._items = harness.save_npy("items", data.items)
        self._queries = harness.save_npy("queries", data.queries)
        self._ground_truth = GroundTruth(data)
        self._nearest = self._ground_truth.compute_nearest_distances(1000)

    def import_items(self, programs: Path, directory: Path) -> tuple[float, float]:
        """Returns the seconds that an import takes, and the megabytes that it stores."""
        shutil.rmtree(directory, ignore_errors=True)
        with harness.start_server(directory, threads=2, programs=programs) as server:
            arguments = ("import", "c", self._items, "--metric", self.data.metric)
            seconds = measure_seconds(lambda: server.run(*arguments))
        return seconds, harness.get_directory_bytes(directory) / 1e6

    def time_search(self, mode: str, target: object, k: int, programs: Path = BIN) -> float:
        arguments = (mode, target, "c", self._queries, "-k", k, "--rounds", 1)
        timing = harness.time_search(*arguments, programs=programs)
        self._ground_truth.check(timing, list(self._nearest[:, :k]))
        return timing.engine_micros if mode == "unary" else timing.micros

    def time_python_batch(self, server: Server) -> tuple[float, float]:
        """Returns the time of a batch with k = 1,000 and its arrays, and the engine's part."""
        with nearwell.Client(server.address) as client:
            collection, batches = client.collection("c"), []

            def search() -> object:
                batches.append(answers := collection.search_batch(self.data.queries, k=1000))
                return answers.ids, answers.distances

            micros = 1e6 * measure_seconds(search) / len(self.data.queries)
            return micros, statistics.mean(answer.stats.micros for answer in batches[0])


def time_unary_clients(server: Server) -> float:
    command = [str(BIN / "nearwell-load"), server.address, "c", "--clients", "32", "--seconds", "3"]
    return 1e6 / float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def measure_variants(benchmark: Benchmark, directory: Path, ks: list[int]) -> dict[str, float]:
    """Returns the median of each variant. The variants alternate, to even out noise."""
    samples: dict[str, list[float]] = defaultdict(list)

    def record(variant: str, measure: Callable[[], float]) -> None:
        samples[variant].append(measure())

    search, peers = benchmark.time_search, benchmark.peers
    for _ in range(REPETITIONS):
        record("single", partial(search, "engine", directory, 10))
        if BASELINE_BIN:
            record("baseline", partial(search, "engine", WORK / "baseline", 10, BASELINE_BIN))
        record("BLAS", partial(peers.time_blas_scan, 10))
        record("Panorama", partial(peers.time_panorama, 10))
        for threads in 1, 2:
            with harness.start_server(directory, threads) as server:
                record(f"unary {threads}", partial(search, "unary", server.address, 10))
                if threads == 2:
                    record("two-thread batch", partial(search, "batch", server.address, 10))
                    record("32 clients", partial(time_unary_clients, server))
                    continue
                for k in ks:
                    record(f"batch {k}", partial(search, "batch", server.address, k))
                    record(f"flat {k}", partial(peers.time_flat_batch, k))
                python_micros, engine_micros = benchmark.time_python_batch(server)
                samples["Python"].append(python_micros)
                samples["Python's engine"].append(engine_micros)
    return {variant: statistics.median(values) for variant, values in samples.items()}


def run_benchmark(data: Vectors, speedups_by_k: dict[int, float]) -> None:
    benchmark = Benchmark(data)
    targets = benchmark.targets
    seconds, megabytes = benchmark.import_items(BIN, harness.DATA)
    if BASELINE_BIN:
        baseline_seconds, baseline_megabytes = benchmark.import_items(
            BASELINE_BIN, WORK / "baseline"
        )
        targets.check_ratio("Import", seconds, "Baseline", baseline_seconds, 1, "s")
        targets.check_ratio("Disk", megabytes, "Baseline", baseline_megabytes, 1, "MB")
    micros = measure_variants(benchmark, harness.DATA, list(speedups_by_k))

    check_single = partial(targets.check_speedup, "10-NN, one at a time", micros["single"])
    if BASELINE_BIN:
        check_single("Baseline", micros["baseline"], 2)
    check_single("A BLAS scan", micros["BLAS"], 15 if data.name in sample_data.EMBEDDINGS else None)
    check_single("Faiss Panorama", micros["Panorama"], None)
    for k, target in speedups_by_k.items():
        peers = {"Faiss flat, batched": micros[f"flat {k}"]}
        if k == 10:
            peers["Faiss Panorama"] = micros["Panorama"]
        peer, peer_micros = min(peers.items(), key=lambda entry: entry[1])
        targets.check_speedup(
            f"{k:,}-NN, a batch through gRPC", micros[f"batch {k}"], peer, peer_micros, target
        )
    one_thread = micros["unary 1"]
    targets.check_speedup(
        "One query on two threads",
        micros["unary 2"],
        "One thread",
        one_thread,
        1.6 if one_thread > 1000 else None,
    )
    targets.check_speedup(
        "32 unary clients, two threads",
        micros["32 clients"],
        "One batch",
        micros["two-thread batch"],
        0.6,
    )
    targets.check_ratio(
        "1,000-NN, a batch from Python",
        micros["Python"],
        "Its engine",
        micros["Python's engine"],
        1.3,
    )
    print(f"### {data.name}: {len(data.items):,} x {data.items.shape[1]:,}, {data.metric}\n")
    targets.print()


def main(names: list[str]) -> None:
    for name in names or [*sample_data.EMBEDDINGS, "heavy-tailed"]:
        if name == "heavy-tailed":
            run_benchmark(sample_data.generate_heavy_tailed(), {30: 2})
        else:
            run_benchmark(sample_data.load_embeddings(name), {10: 5, 100: 2.5, 1000: 1.2})


if __name__ == "__main__":
    main(sys.argv[1:])
