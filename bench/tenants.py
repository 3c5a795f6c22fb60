"""Benchmarks many collections in one server: isolation, idle cost, drops and disk writes."""

import os
import statistics
import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import harness
import nearwell
import numpy as np
from harness import DATA, Server, Targets, measure_seconds, start_server, start_temp_server
from sample_data import REPORTED_SEED, Matrix

RNG = np.random.default_rng(REPORTED_SEED)


def generate_vectors(row_count: int, dimension: int) -> Matrix:
    return RNG.standard_normal((row_count, dimension), np.float32)


def read_cpu_seconds(server: Server) -> float:
    fields = Path(f"/proc/{server.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def read_written_bytes(server: Server) -> int:
    return int(Path(f"/proc/{server.pid}/io").read_text().split("wchar:")[1].split()[0])


def wait_until_writes_stop(server: Server) -> None:
    activity = None
    while activity != (
        activity := (read_written_bytes(server) >> 16, int(read_cpu_seconds(server)))
    ):
        time.sleep(4)


def measure_millis_while(condition: Callable[[], bool], function: Callable[[], object]) -> float:
    """Returns the median duration of `function`, called repeatedly while `condition` holds."""
    times: list[float] = []
    while not times or condition():
        times.append(1e3 * measure_seconds(function))
        time.sleep(0.05)
    return statistics.median(times)


def benchmark_isolation(targets: Targets) -> None:
    rows = harness.save_npy("three", generate_vectors(3, 8))
    with start_temp_server() as server, nearwell.Client(server.address) as client:
        large, small = client.create("large", "l2"), client.create("small", "l2")
        large.upsert(generate_vectors(400_000, 256))
        large.optimize()
        numbers = count()
        workloads: dict[str, Callable[[], object]] = {
            "A three-row import": lambda: server.run(
                "import", f"c{next(numbers)}", rows, "--metric", "l2"
            ),
            "A one-item upsert": lambda: small.upsert(generate_vectors(1, 8), [next(numbers)]),
        }
        for name, workload in workloads.items():
            timer = threading.Timer(2, int)
            timer.start()
            idle_millis = measure_millis_while(timer.is_alive, workload)
            optimizer = threading.Thread(target=large.optimize)
            optimizer.start()
            time.sleep(0.2)
            busy_millis = measure_millis_while(optimizer.is_alive, workload)
            optimizer.join()
            label = f"{name} during another collection's optimize"
            targets.check_ratio(label, busy_millis, "Idle", idle_millis, 3, "ms")


def measure_drop_millis(collection_count: int) -> tuple[float, float]:
    """Returns the mean time of a drop, and the idle server's use of a core in percent."""
    with start_temp_server() as server, nearwell.Client(server.address) as client:
        collections = [client.create(f"c{i}", "l2") for i in range(collection_count)]
        for collection in collections:
            collection.upsert(generate_vectors(20, 32))
        wait_until_writes_stop(server)
        start_seconds = read_cpu_seconds(server)
        time.sleep(10)
        idle_percent = 10 * (read_cpu_seconds(server) - start_seconds)
        dropped = collections[:: collection_count // 10]
        return 1e3 * statistics.mean(measure_seconds(c.drop) for c in dropped), idle_percent


def start_and_stop_server() -> None:
    with start_server(DATA, threads=2):
        pass


def benchmark_collection_count(targets: Targets) -> None:
    few_millis, _ = measure_drop_millis(100)
    few_start_millis = 1e3 * measure_seconds(start_and_stop_server, rounds=3)
    many_millis, idle_percent = measure_drop_millis(10_000)
    many_start_millis = 1e3 * measure_seconds(start_and_stop_server, rounds=3)
    check = partial(targets.check_ratio, baseline="Among 100", unit="ms")
    check("A drop among 10,000 collections", many_millis, baseline_value=few_millis, target=3)
    check("A restart with 10,000", many_start_millis, baseline_value=few_start_millis, target=10)
    targets.check_ratio("Idle CPU with 10,000", idle_percent, "A core", 100, 0.005, "%")


def measure_written_megabytes(collection_count: int) -> float:
    """Returns what the server writes to store 1 GB, sent in turn to each collection."""
    with start_temp_server() as server, nearwell.Client(server.address) as client:
        collections = [client.create(f"c{i}", "l2") for i in range(collection_count)]
        for batch in range(10_000):
            ids = range(100 * batch, 100 * batch + 100)
            collections[batch % collection_count].upsert(generate_vectors(100, 250), ids)
        wait_until_writes_stop(server)
        return read_written_bytes(server) / 1e6


def benchmark_write_amplification(targets: Targets) -> None:
    one, many = measure_written_megabytes(1), measure_written_megabytes(1000)
    targets.check_ratio("Writes for 1 GB in 1,000 collections", many, "In one", one, 2, "MB")


def main() -> None:
    targets = Targets()
    benchmark_isolation(targets)
    benchmark_collection_count(targets)
    benchmark_write_amplification(targets)
    targets.print()


if __name__ == "__main__":
    main()
