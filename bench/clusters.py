"""Benchmarks and verifies joins and clustering against Faiss, scikit-learn and RapidFuzz."""

import json
import random
import subprocess
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

import faiss
import harness
import numpy as np
import rapidfuzz
import sample_data
import scipy
import sklearn
from harness import Server, Targets, measure_seconds
from numpy.typing import NDArray
from sample_data import WORK, Matrix
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

Labels = NDArray[np.int64]
OUTPUT = WORK / "output.jsonl"


def time_command(server: Server, *arguments: object, rounds: int = 3) -> float:
    """Returns the median seconds that the command takes, and writes its results to OUTPUT."""

    def run() -> None:
        with OUTPUT.open("w") as file:
            command = server.build_command(*arguments, "--format", "jsonl")
            subprocess.run(command, check=True, stdout=file, stderr=subprocess.DEVNULL)

    return measure_seconds(run, rounds)


def read_output() -> Iterator[dict[str, str | int]]:
    with OUTPUT.open() as file:
        yield from map(json.loads, file)


def read_labels() -> Labels:
    members = sorted((int(member["id"]), int(member["cluster"])) for member in read_output())
    return np.array([cluster for _, cluster in members])


def assert_same_partition(actual: Labels, expected: Labels) -> None:
    assert len(set(zip(actual, expected, strict=True))) == len(set(actual)) == len(set(expected))


def import_vectors(server: Server, name: str, items: Matrix) -> None:
    server.run("import", name, harness.save_npy("items", items), "--metric", "l2")


def find_mutual_knn_components(items: Matrix, candidates: Labels, k: int) -> Labels:
    """Labels the components of the mutual k-NN graph.

    Faiss rounds its distances, so `candidates` are reranked in float64.
    """
    rows, columns = [], []
    for row, candidate_ids in enumerate(candidates):
        others = candidate_ids[candidate_ids != row]
        squared_distances = np.square(items[others].astype(np.float64) - items[row]).sum(axis=1)
        neighbours = others[squared_distances < np.sort(squared_distances)[k]]
        rows += [row] * len(neighbours)
        columns += list(neighbours)
    shape = (len(items), len(items))
    graph = scipy.sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), shape)
    cluster_labels: Labels = scipy.sparse.csgraph.connected_components(graph.multiply(graph.T))[1]
    return cluster_labels


def benchmark_single_cluster(
    server: Server, name: str, flags: tuple[object, ...], full_run_seconds: float
) -> list[str]:
    """Times `cluster --of` on the cluster whose size is closest to 100.

    OUTPUT must hold the result of a full run with the same `flags`.
    """
    cluster_labels = read_labels()
    cluster, size = min(Counter(cluster_labels).items(), key=lambda pair: abs(pair[1] - 100))
    members = np.flatnonzero(cluster_labels == cluster)
    # Interleave many runs, because the startup time varies by more than the search takes.
    commands = [("list",), ("cluster", name, *flags, "--of", members[0])]
    times = [[time_command(server, *command, rounds=1) for command in commands] for _ in range(101)]
    startup_seconds, nearwell_seconds = np.median(times, axis=0)
    assert sorted(int(member["id"]) for member in read_output()) == list(members)
    fraction = (nearwell_seconds - startup_seconds) / full_run_seconds
    return [
        f"{name}, `{' '.join(map(str, flags))}`",
        str(size),
        f"{harness.format_number(full_run_seconds * 1e3)} ms",
        f"{harness.format_number(nearwell_seconds * 1e3)} ms "
        f"({nearwell_seconds / full_run_seconds:.2%})",
        f"{harness.format_number((nearwell_seconds - startup_seconds) * 1e3)} ms "
        f"({fraction:.2%})" + ("" if fraction < 0.01 else " **missed**"),
    ]


def benchmark_vectors(server: Server, targets: Targets) -> list[list[str]]:
    fashion, places = sample_data.load_fashion().items, sample_data.load_coordinates()
    import_vectors(server, "fashion", fashion)
    import_vectors(server, "places", places)

    flat, faiss_neighbours = faiss.IndexFlatL2(fashion.shape[1]), []
    flat.add(fashion)
    baseline_seconds = measure_seconds(lambda: faiss_neighbours.append(flat.search(fashion, 16)[1]))
    nearwell_seconds = time_command(server, "cluster", "fashion", "-k", 10)
    assert_same_partition(
        read_labels(), find_mutual_knn_components(fashion, faiss_neighbours[0], 10)
    )
    targets.check_speedup(
        "fashion, mutual 10-NN", nearwell_seconds, "Faiss flat, batched", baseline_seconds, 5, "s"
    )
    single_cluster_rows = [
        benchmark_single_cluster(
            server, "fashion", ("-k", 4), time_command(server, "cluster", "fashion", "-k", 4)
        )
    ]

    for name, items, radius, target in [
        ("fashion", fashion, 800, 4),
        ("places", places, 0.1, 2),
        ("places", places, 0.5, 2),
    ]:
        dbscan, rounds = DBSCAN(eps=radius, min_samples=1), 1 if name == "fashion" else 5
        baseline_seconds = measure_seconds(partial(dbscan.fit, items), rounds)
        nearwell_seconds = time_command(server, "cluster", name, "--radius", radius, rounds=5)
        assert_same_partition(read_labels(), dbscan.labels_)
        targets.check_speedup(
            f"{name}, radius {radius}", nearwell_seconds, "DBSCAN", baseline_seconds, target, "s"
        )
        single_cluster_rows.append(
            benchmark_single_cluster(server, name, ("--radius", radius), nearwell_seconds)
        )
    return single_cluster_rows


def benchmark_strings(server: Server, targets: Targets) -> None:
    english = sample_data.load_dictionary("english", "american-english-insane")
    server.run(
        "import", "english", harness.write_lines("items.txt", english.items), "--metric", "edit"
    )
    query_indices = random.Random(sample_data.REPORTED_SEED).sample(range(len(english.items)), 500)
    for radius, target in [(1, 1000), (2, 100)]:
        start = time.perf_counter()
        distances = rapidfuzz.process.cdist(
            [english.items[i] for i in query_indices],
            english.items,
            scorer=rapidfuzz.distance.Levenshtein.distance,
            score_cutoff=radius,
            dtype=np.uint8,
        )
        baseline_seconds = (time.perf_counter() - start) * len(english.items) / len(query_indices)
        nearwell_seconds = time_command(server, "join", "english", "--radius", radius)
        neighbours: dict[int, list[int]] = {i: [i] for i in query_indices}
        pair_count = 0
        for pair in read_output():
            a, b, pair_count = int(pair["a"]), int(pair["b"]), pair_count + 1
            neighbours.get(a, []).append(b)
            neighbours.get(b, []).append(a)
        for i, row in zip(query_indices, distances, strict=True):
            assert sorted(neighbours[i]) == list(np.flatnonzero(row <= radius))
        workload = f"english, self-join at radius {radius} ({pair_count:,} pairs)"
        targets.check_speedup(
            workload, nearwell_seconds, "`cdist`, scaled up", baseline_seconds, target, "s"
        )


def generate_shape(name: str, count: int, seed: int) -> tuple[Matrix, Labels]:
    """Returns `count` points followed by 1% uniform noise, and the labels of the first `count`."""
    if name == "blobs":
        centres = [(0, 0), (12, 0), (0, 12), (12, 12), (24, 6)]
        points, true_labels = make_blobs(count, centers=centres, random_state=seed)
    elif name == "rings":
        points, true_labels = make_circles(count, noise=0.04, factor=0.5, random_state=seed)
    else:
        points, true_labels = make_moons(count, noise=0.05, random_state=seed)
    noise = np.random.default_rng(seed).uniform(points.min(0), points.max(0), (count // 100, 2))
    return np.vstack([points, noise]).astype(np.float32), true_labels


def evaluate_automatic_parameters(server: Server) -> list[list[str]]:
    rows = []
    for name in ("blobs", "rings", "moons"):
        for count in (10_000, 100_000):
            scores = defaultdict(list)
            for seed in range(100, 110):
                points, true_labels = generate_shape(name, count, seed)
                import_vectors(server, "shape", points)
                for flags in ((), ("--radius", "auto")):
                    time_command(server, "cluster", "shape", *flags, rounds=1)
                    scores[flags].append(adjusted_rand_score(true_labels, read_labels()[:count]))
                server.run("drop", "shape")
            row = [f"{name}, {count:,} points"]
            for values in scores.values():
                pass_count = sum(value >= 0.95 for value in values)
                row.append(
                    f"{pass_count} of 10 (least {min(values):.3f})"
                    + ("" if pass_count >= 9 else " **missed**")
                )
            rows.append(row)
    return rows


def main() -> None:
    print(f"Faiss {faiss.__version__}, scikit-learn {sklearn.__version__}\n")
    targets = Targets()
    with harness.start_temp_server(threads=1) as server, threadpool_limits(1):
        single_cluster_rows = benchmark_vectors(server, targets)
        benchmark_strings(server, targets)
        targets.print()
        header = ["`--of`", "Items", "The full run", "The command", "Less its start-up"]
        harness.print_table(header, single_cluster_rows)
        header = ["Seeds with an adjusted Rand index of 0.95", "By default", "`--radius auto`"]
        harness.print_table(header, evaluate_automatic_parameters(server))


if __name__ == "__main__":
    main()
