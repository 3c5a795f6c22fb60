"""Compares a cluster of three nodes with one process, and measures it under failures.

Arguments: any of `million`, `small`, `writers` and `failures`, by default all. All processes share
the machine's cores, so work is compared by CPU time. That of etcd and MinIO is shown apart.
"""

import os
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median

import harness
import nearwell
import numpy as np
import sample_data
from distributed_cluster import Cluster, wait_until
from harness import BIN, Server, Targets, format_number, measure_seconds
from sample_data import WORK, Vectors
from vector_peers import GroundTruth

MEMORY = "4GiB"
S3_DELAY_MS = 50
REPETITIONS = 5


def generate_million_embeddings() -> Vectors:
    """Returns minilm and four reflections of it, each in a random half of its principal axes.

    A reflection has the same mean, covariance and distances, and is no copy of the original.
    """
    data, rng = sample_data.load_embeddings("minilm"), np.random.default_rng(1)
    mean = data.items.mean(axis=0)
    axes = np.linalg.eigh(np.cov(data.items.T))[1].astype(np.float32)
    coordinates = (data.items - mean) @ axes
    signs = rng.choice([-1, 1], size=(4, len(mean))).astype(np.float32)
    items = np.concatenate([data.items, *((coordinates * row) @ axes.T + mean for row in signs)])
    return Vectors("minilm x5", data.metric, rng.permutation(items), data.queries[:500])


def read_cpu_seconds(pids: Iterable[int]) -> np.ndarray:
    """Returns the user and system time of each process."""
    rows = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
    return np.array([int(row[11]) + int(row[12]) for row in rows]) / os.sysconf("SC_CLK_TCK")


def measure_cpu_seconds(pids: list[int], function: Callable[[], object]) -> np.ndarray:
    start = read_cpu_seconds(pids)
    function()
    return np.asarray(read_cpu_seconds(pids) - start)


def wait_until_idle(pids: list[int]) -> None:
    while measure_cpu_seconds(pids, partial(time.sleep, 2)).sum() > 0.1:
        pass


@contextmanager
def start_cluster() -> Iterator[Cluster]:
    """Starts three nodes, whose every S3 request is delayed."""
    with Cluster(0, ["--threads", 2, "--memory", MEMORY], parent_directory=WORK) as cluster:
        upstream = cluster.s3_endpoint.removeprefix("http://")
        command = [str(BIN / "nearwell-s3-proxy"), upstream, str(S3_DELAY_MS)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as proxy:
            try:
                assert proxy.stdout is not None
                cluster.s3_endpoint = "http://" + proxy.stdout.readline().strip()
                for _ in range(3):
                    cluster.add_node()
                yield cluster
            finally:
                proxy.kill()


def wait_until_warm(addresses: list[str]) -> None:
    """Waits until the nodes at `addresses` are the only ones, and have just their own shards."""

    def is_warm() -> bool:
        nodes = client.nodes("c")
        return len(nodes) == len(addresses) and all(
            node.state == "serving"
            and node.warm_shards
            and node.warm_shards == node.assigned_shards
            and not node.lag
            for node in nodes
        )

    with nearwell.Client(addresses) as client:
        wait_until(is_warm, "warm nodes", timeout=600)


def count_requests(cluster: Cluster, service: str) -> float:
    running_nodes = [node for node in cluster.nodes if node.is_running]
    return sum(node.read_metric(f"nearwell_{service}_requests_total") for node in running_nodes)


def count_allocated_bytes(directory: Path) -> int:
    return sum(512 * file.stat().st_blocks for file in directory.rglob("*"))


def measure_import(server: Server, pids: list[int], path: Path) -> tuple[float, np.ndarray]:
    """Returns the seconds of an import, and the CPU seconds up to the end of its last merge."""
    start = read_cpu_seconds(pids)
    seconds = measure_seconds(lambda: server.run("import", "c", path, "--metric", "cosine"))
    wait_until_idle(pids)
    return seconds, read_cpu_seconds(pids) - start


def compare_searches(data: Vectors, local: Server, cluster: Cluster, targets: Targets) -> None:
    queries, ground_truth = harness.save_npy("queries", data.queries), GroundTruth(data)
    expected = list(ground_truth.compute_nearest_distances(10))
    variants = {local.address: [local.pid], cluster.addresses[0]: [*cluster.pids, cluster.etcd.pid]}
    for mode in "unary", "batch":
        cpu_seconds, micros = defaultdict(list), defaultdict(list)
        for _ in range(1 + REPETITIONS):
            for address, pids in variants.items():
                start = read_cpu_seconds(pids)
                timing = harness.time_search(mode, address, "c", queries, "-k", 10, "--rounds", 1)
                cpu_seconds[address].append(read_cpu_seconds(pids) - start)
                micros[address].append(timing.micros)
                ground_truth.check(timing, expected)
        (local_cpu,), (*node_cpu, etcd_cpu) = (
            np.median(cpu_seconds[address][1:], axis=0) for address in variants
        )
        for name, seconds, target in ("all nodes", sum, 1.3), ("busiest node", max, 0.45):
            workload = f"Exact 10-NN, {mode}: CPU of {name}"
            targets.check_ratio(workload, seconds(node_cpu), "one process", local_cpu, target, "s")
        latencies = [format_number(median(micros[address][1:])) for address in variants]
        print(f"{mode}: {latencies} us a query, local and distributed; etcd CPU {etcd_cpu:.2f} s")


def measure_million(targets: Targets) -> None:
    data = generate_million_embeddings()
    path = harness.save_npy("items", data.items)
    with harness.start_temp_server(memory=MEMORY) as local, start_cluster() as cluster:
        local_seconds, (local_cpu,) = measure_import(local, [local.pid], path)
        coordinator = Server(cluster.addresses[0], cluster.pids[0])
        pids = [*cluster.pids, cluster.etcd.pid, cluster.minio.pid]
        seconds, (*node_cpu, etcd_cpu, minio_cpu) = measure_import(coordinator, pids, path)
        targets.check_ratio("Import: CPU", sum(node_cpu), "one process", local_cpu, 2, "s")
        print(
            f"Import: {local_seconds:.1f} s local, {seconds:.1f} s distributed;",
            f"CPU of nodes {np.round(node_cpu, 1)} s, etcd {etcd_cpu:.1f}, MinIO {minio_cpu:.1f};",
            f"{count_requests(cluster, 's3'):.0f} S3 and {count_requests(cluster, 'etcd'):.0f}",
            f"etcd requests; {cluster.measure_bucket_bytes() / 1e6:.0f} MB in the bucket",
        )
        wait_until_warm(cluster.addresses)
        cache_sizes = [count_allocated_bytes(node.directory) for node in cluster.nodes]
        print("MB in each node's cache:", *(size // 10**6 for size in cache_sizes))
        compare_searches(data, local, cluster, targets)

        request_count = count_requests(cluster, "s3")
        time.sleep(20)
        print(f"S3 requests in 20 idle seconds: {count_requests(cluster, 's3') - request_count:g}")

        for node in cluster.nodes:
            node.wipe()
        time.sleep(7)  # Their leases expire.
        takeover = measure_seconds(lambda: wait_until_warm([cluster.add_node().address]))
        assert count_allocated_bytes(cluster.nodes[-1].directory) > data.items.nbytes
        targets.check_ratio("An empty node takes over", takeover, "import", seconds, 0.25, "s")


def measure_small(_: Targets) -> None:
    """Prints the fixed cost of a search, on a collection that takes no time to scan."""
    data = sample_data.load_embeddings("minilm")
    items = harness.save_npy("items", data.items[:300])
    queries = harness.save_npy("queries", data.queries)
    with harness.start_temp_server() as local, start_cluster() as cluster:

        def measure(name: str, server: Server, pids: list[int], *flags: object) -> list[str]:
            server.run("import", name, items, "--metric", "cosine", *flags)
            time.sleep(2)
            start = read_cpu_seconds(pids)
            timing = harness.time_search("unary", server.address, name, queries, "--rounds", 4)
            # The program has two more rounds: one warms up, and one records the answers.
            cpu_micros = 1e6 * (read_cpu_seconds(pids) - start) / (6 * len(data.queries))
            return [name, format_number(timing.micros), ", ".join(map(format_number, cpu_micros))]

        coordinator = Server(cluster.addresses[0], cluster.pids[0])
        pids = [*cluster.pids, cluster.etcd.pid]
        harness.print_table(
            ["Collection", "Search, us", "CPU of each server and of etcd, us"],
            [
                measure("local", local, [local.pid]),
                measure("three-shards", coordinator, pids, "--shards", 3),
            ],
        )


def measure_writers(targets: Targets) -> None:
    with start_cluster() as cluster, nearwell.Client(cluster.addresses[0]) as client:
        client.create("c", "cosine").upsert(sample_data.load_embeddings("minilm").items[:20_000])
        micros = {}
        for client_count in 1, 64:
            flags = ["--clients", str(client_count), "--seconds", "20", "--write-every", "1"]
            command = [str(BIN / "nearwell-load"), cluster.addresses[0], "c", *flags]
            micros[client_count] = 1e6 / float(subprocess.check_output(command))
        targets.check_speedup("64 writers of single items", micros[64], "1 writer", micros[1], 25)


def measure_outage(cluster: Cluster, items: np.ndarray, disrupt: Callable[[], object]) -> list[str]:
    """Reads and writes during `disrupt`, and returns the reads, their failures and both pauses."""
    stop = threading.Event()

    def repeat(call: Callable[[nearwell.Collection, int], object]) -> tuple[int, int, float]:
        times, row = [time.monotonic()], 0
        with nearwell.Client(cluster.addresses, timeout=60) as client:
            collection = client.collection("c")
            while not stop.wait(0.005):
                with suppress(nearwell.Error):
                    call(collection, row % len(items))
                    times.append(time.monotonic())
                row += 1
        return row, row + 1 - len(times), float(np.diff([*times, time.monotonic()]).max())

    def search(collection: nearwell.Collection, row: int) -> None:
        assert collection.search(items[row], k=1).distances[0] < 1e-9

    with ThreadPoolExecutor() as executor:
        reads = executor.submit(repeat, search)
        writes = executor.submit(repeat, lambda c, row: c.upsert(items[row : row + 1], ids=[row]))
        try:
            time.sleep(2)
            disrupt()
        finally:
            stop.set()
    read_count, failure_count, read_pause = reads.result()
    return [str(read_count), str(failure_count), f"{read_pause:.2f}", f"{writes.result()[2]:.2f}"]


def measure_failures(_: Targets) -> None:
    items = sample_data.load_embeddings("minilm").items[:50_000]
    with start_cluster() as cluster, nearwell.Client(cluster.addresses) as client:
        client.create("c", "cosine").upsert(items)

        def lose_leader(is_frozen: bool) -> None:
            [address] = [node.address for node in client.nodes("c") if node.led_collections]
            leader = cluster.nodes[cluster.addresses.index(address)]
            leader.freeze() if is_frozen else leader.kill()
            time.sleep(15)
            leader.resume() if is_frozen else leader.start()

        def restart_all() -> None:
            for node in cluster.nodes:
                node.terminate()
                node.start()
                wait_until_warm(cluster.addresses)

        def run(name: str, disrupt: Callable[[], object]) -> list[str]:
            wait_until_warm(cluster.addresses)
            return [name, *measure_outage(cluster, items, disrupt)]

        harness.print_table(
            ["Event", "Reads", "Failed", "Longest pause of reads, s", "Of writes, s"],
            [
                run("The leader is killed", partial(lose_leader, is_frozen=False)),
                run("The leader is frozen", partial(lose_leader, is_frozen=True)),
                run("A rolling restart", restart_all),
            ],
        )


def main(names: list[str]) -> None:
    parts = {
        "million": measure_million,
        "small": measure_small,
        "writers": measure_writers,
        "failures": measure_failures,
    }
    targets = Targets()
    for name in names or parts:
        parts[name](targets)
    targets.print()


if __name__ == "__main__":
    main(sys.argv[1:])
