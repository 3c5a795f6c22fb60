"""Compares the `graph` index with approximate indexes at equal recall, and checks target recalls.

Usage: graphs.py [DATA_SET | growth | strings]...
"""

import json
import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import graph_peers
import harness
import matrix_data
import nearwell
import numpy as np
import sample_data
from graph_peers import Ids, Peer
from harness import DATA, Targets, Timing, measure_seconds
from matplotlib import pyplot
from sample_data import ROOT, Vectors

QUERY_COUNT, ROUND_COUNT = 1000, 3
RECALLS = (0.9, 0.99)
TARGET_RECALLS = (0.8, 0.9, 0.95, 0.98, 0.99, 0.998)
# The index, which names the collection, and the batch size of each of Nearwell's curves.
OWN_CURVES = {
    "graph": ("graph", 1),
    "graph, batch": ("graph", 512),
    "voronoi, batch": ("voronoi", 512),
}
LOADERS: dict[str, Callable[[], Vectors]] = {
    **{name: partial(sample_data.load_embeddings, name) for name in sample_data.EMBEDDINGS},
    "glove": sample_data.load_glove,
    "fashion": sample_data.load_fashion,
}


@dataclass
class Setting:
    """One point of a curve. `time_once` returns the microseconds per query."""

    recall: float
    time_once: Callable[[], float]
    micros: float = 0


def compute_recall(ids: Ids | list[list[int]], expected_ids: list[list[int]]) -> float:
    pairs = zip(ids, expected_ids, strict=True)
    return statistics.mean(len({*found} & {*expected}) / len(expected) for found, expected in pairs)


def sweep_peer(peer: Peer, data: Vectors, expected_ids: list[list[int]]) -> Iterator[Setting]:
    """Raises the effort until the recall is beyond the highest of RECALLS, or stops improving."""
    effort, recall, last_recall = peer.min_effort, 0.0, -1.0
    while recall <= max(RECALLS) and recall > last_recall + 1e-4:
        search = partial(peer.search, data.queries, effort)
        recall, last_recall = compute_recall(search(), expected_ids), recall
        if recall > 0.7:
            yield Setting(recall, partial(time_peer, search))
        effort += 1 + effort // 2


def time_peer(search: Callable[[], object]) -> float:
    return 1e6 * measure_seconds(search) / QUERY_COUNT


def interpolate_micros(curve: list[Setting], recall: float) -> float:
    """Returns the time at `recall`, which is at least that of the curve's first point."""
    miss_logs = [-np.log(1.0001 - setting.recall) for setting in curve]
    micros_logs = [np.log(setting.micros) for setting in curve]
    return float(np.exp(np.interp(-np.log(1.0001 - recall), miss_logs, micros_logs, right=np.inf)))


def import_items(data: Vectors) -> tuple[float, int]:
    """Returns the seconds that the graph takes to build, and its bytes without the vectors."""
    with harness.start_temp_server(memory="8GiB") as server:
        client = nearwell.Client(server.address)
        cells = client.create("voronoi", data.metric)
        cells.upsert(data.items[:5000])
        cells.optimize()
        # After this search, each build stores a calibration, which the timer then need not repeat.
        cells.search(data.queries[0], target_recall=0.9)
        ranks = np.random.default_rng(1).permutation(len(data.items)) / len(data.items)
        cells.upsert(data.items, range(len(data.items)), {"rank": ranks})
        cells.optimize()

        graph = client.create("graph", data.metric, index="graph")
        graph.upsert(data.items, attributes={"rank": ranks})
        seconds = measure_seconds(partial(graph.optimize, new_items_only=True))
        return seconds, sum(int(entry["index_bytes"]) for entry in graph.describe().segments)


def time_engine(collection: str, queries: Path, *options: object) -> Timing:
    return harness.time_search("engine", DATA, collection, queries, "--rounds", 1, *options)


def measure_achieved_recalls(data: Vectors, index: str) -> list[str]:
    """Returns the recalls under three targets: with no filter, and under each of three."""
    cells = []
    with harness.start_server(DATA, 2, "8GiB") as server:
        client = nearwell.Client(server.address)
        search = partial(client.collection(index).search_batch, data.queries)
        for share in (None, 0.5, 0.05, 0.001):
            expression = f"rank < {share}" if share else None
            expected_ids = search(filter=expression).ids.tolist()
            texts = []
            for target in (0.9, 0.95, 0.99):
                ids = search(filter=expression, target_recall=target).ids.tolist()
                recall, tolerance = compute_recall(ids, expected_ids), 0.02 if share else 0.01
                texts.append(
                    f"{recall:.3f}" + (" **missed**" if recall < target - tolerance else "")
                )
            cells.append(", ".join(texts))
    return cells


def measure_curves(data: Vectors, targets: Targets) -> dict[str, list[Setting]]:
    build_seconds, index_bytes = import_items(data)
    path = harness.save_npy("queries", data.queries)
    # `bench/run vectors` verifies the exact search against brute force.
    expected_ids = time_engine("graph", path, "--tile", 512).ids

    def create_setting(collection: str, batch_size: int, target: float) -> Setting:
        run = partial(
            time_engine, collection, path, "--tile", batch_size, "--target-recall", target
        )
        return Setting(compute_recall(run().ids, expected_ids), lambda: run().micros)

    curves = {
        label: [create_setting(*arguments, target) for target in TARGET_RECALLS]
        for label, arguments in OWN_CURVES.items()
    }
    if is_normalized := data.metric == "cosine":
        items, queries = (
            rows / np.linalg.norm(rows, axis=1, keepdims=True)
            for rows in (data.items, data.queries)
        )
        data = replace(data, items=items, queries=queries)
    symphony = graph_peers.build_symphony(data.items, 32)
    for peer in (
        symphony,
        graph_peers.build_symphony(data.items, 8),
        graph_peers.build_faiss(data.items),
        graph_peers.build_scann(data.items, is_normalized),
    ):
        curves[peer.name] = list(sweep_peer(peer, data, expected_ids))
    settings = [setting for curve in curves.values() for setting in curve]
    rounds = [[setting.time_once() for setting in settings] for _ in range(ROUND_COUNT)]
    for setting, micros in zip(settings, np.median(rounds, axis=0), strict=True):
        setting.micros = micros

    for recall in RECALLS:
        times = {name: interpolate_micros(curve, recall) for name, curve in curves.items()}
        own_times = {label: times.pop(label) for label in OWN_CURVES}
        best = min(times, key=times.__getitem__)
        for label, micros in own_times.items():
            workload, target = f"{data.name}, {label}, {recall}", 2 if "batch" in label else 1.5
            targets.check_speedup(workload, micros, best, times[best], target)
    check = targets.check_ratio
    check(f"{data.name}, build", build_seconds, symphony.name, symphony.build_seconds, 1, "s")
    sizes = index_bytes / 2**20, symphony.name, symphony.index_bytes / 2**20
    check(f"{data.name}, index size", *sizes, 0.5, "MiB")
    return curves


def time_interleaved(*runs: Callable[[], Timing]) -> list[Timing]:
    rounds = [[run() for run in runs] for _ in range(ROUND_COUNT)]
    return [harness.get_median_timing(timings) for timings in zip(*rounds, strict=True)]


def measure_growth(targets: Targets) -> None:
    """Compares a million warped images with the first tenth of them."""
    items_path, queries = sample_data.generate_warped_images(1_000_000)
    items, path = np.load(items_path), harness.save_npy("queries", queries)
    counts = (len(items) // 10, len(items))
    with harness.start_temp_server(memory="12GiB") as server:
        for count in counts:
            collection = nearwell.Client(server.address).create(f"c{count}", "l2", index="graph")
            collection.upsert(items[:count])
            collection.optimize(new_items_only=True)
    runs = [partial(time_engine, f"c{count}", path, "--target-recall", 0.95) for count in counts]
    labels = []
    small, large = timings = time_interleaved(*runs)
    for count, timing in zip(counts, timings, strict=True):
        recall = compute_recall(timing.ids, time_engine(f"c{count}", path, "--tile", 512).ids)
        labels.append(f"{count:,} images, recall {recall:.3f}")
    targets.check_ratio(labels[1], large.micros, labels[0], small.micros, 2.5)


def measure_strings(targets: Targets) -> None:
    items, queries = matrix_data.PHRASES.split(100_000)
    with harness.start_temp_server() as server:
        collection = nearwell.Client(server.address).create("c", "edit", index="graph")
        collection.upsert(items)
        collection.optimize(new_items_only=True)
    path = harness.write_lines("queries.jsonl", map(json.dumps, queries))
    run = partial(time_engine, "c", path, "--field", "text")
    exact, approximate = time_interleaved(run, partial(run, "--target-recall", 0.95))
    # Any string at the tenth distance is a correct hit.
    recall = np.mean(np.array(approximate.distances) <= np.array(exact.distances)[:, -1:])
    workload = f"three-word strings, recall {recall:.3f}"
    targets.check_speedup(workload, approximate.micros, "exact", exact.micros, 10)


def compare_with_peers(names: list[str], targets: Targets) -> None:
    recall_rows = []
    figure, axes = pyplot.subplots(2, 3, figsize=(12, 7), layout="constrained")
    for axis, name in zip(axes.flat, names, strict=False):
        data = LOADERS[name]()
        data = replace(data, queries=data.queries[:QUERY_COUNT])
        for label, curve in measure_curves(data, targets).items():
            points = [(setting.recall, 1e6 / setting.micros) for setting in curve]
            style = (
                {"label": f"Nearwell {label}"}
                if label in OWN_CURVES
                else {"label": label, "linestyle": ":"}
            )
            axis.plot(*zip(*points, strict=True), marker=".", **style)
        recall_rows += [
            [name, index, *measure_achieved_recalls(data, index)] for index in ("graph", "voronoi")
        ]
        axis.set(title=name, xlabel="Recall of the 10 nearest", yscale="log", xlim=(0.85, 1.003))
        axis.set(ylabel="Queries a second")
        axis.grid(which="both", alpha=0.25)
    axes[-1, -1].axis("off")
    axes[-1, -1].legend(*axes[0, 0].get_legend_handles_labels(), loc="center")
    figure.savefig(ROOT / "docs" / "plots" / "graphs.png", dpi=100)
    header = ["Data", "Index", "No filter", "50% pass", "5% pass", "0.1% pass"]
    harness.print_table(header, recall_rows)


def main(names: list[str]) -> None:
    targets = Targets()
    if data_names := [name for name in names if name in LOADERS]:
        compare_with_peers(data_names, targets)
    if "growth" in names:
        measure_growth(targets)
    if "strings" in names:
        measure_strings(targets)
    targets.print()


if __name__ == "__main__":
    main(sys.argv[1:] or [*LOADERS, "growth", "strings"])
