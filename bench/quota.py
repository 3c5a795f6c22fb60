"""Compares recall and speed under a quota with the approximate indexes of Faiss and hnswlib."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.metadata import version

import faiss
import harness
import hnswlib
import numpy as np
import sample_data
from harness import DATA, Targets, measure_seconds
from matplotlib import pyplot
from numpy.typing import NDArray
from sample_data import ROOT, WORK, Matrix, Vectors
from threadpoolctl import threadpool_limits
from vector_peers import ExactPeers
from vectors import K

QUERY_COUNT = 2048
# Maps each recall to its target speedup over Faiss flat, per data set.
TARGETS = {"fashion": {0.99: 12}, "glove": {0.90: 16, 0.99: 4}}

Ids = NDArray[np.int64]
Curve = list[tuple[float, float]]  # Recall, and microseconds per query.


def compute_recall(result_ids: Ids | list[list[int]], ground_truth: Ids) -> float:
    return (
        sum(len(set(a) & set(b)) for a, b in zip(result_ids, ground_truth, strict=True))
        / ground_truth.size
    )


def sweep_parameter(
    search: Callable[[int], Ids], parameter_values: list[int], ground_truth: Ids
) -> Curve:
    with threadpool_limits(1):
        return [
            (
                compute_recall(search(value), ground_truth),
                measure_seconds(partial(search, value)) / len(ground_truth) * 1e6,
            )
            for value in parameter_values
        ]


def measure_peer_curves(items: Matrix, queries: Matrix, ground_truth: Ids) -> dict[str, Curve]:
    graph = hnswlib.Index("l2", items.shape[1])
    graph.init_index(len(items), M=16, ef_construction=100)
    graph.add_items(items)

    def search_graph(ef: int) -> Ids:
        graph.set_ef(ef)
        return np.asarray(graph.knn_query(queries, K, num_threads=1)[0])

    ivf_index = faiss.index_factory(items.shape[1], f"IVF{int(2 * len(items) ** 0.5)},Flat")
    ivf_index.train(items)
    ivf_index.add(items)

    def search_ivf(nprobe: int) -> Ids:
        ivf_index.nprobe = nprobe
        return np.asarray(ivf_index.search(queries, K)[1])

    return {
        f"hnswlib {version('hnswlib')}, M=16": sweep_parameter(
            search_graph, [10, 20, 40, 80, 160, 320, 640], ground_truth
        ),
        f"Faiss {faiss.__version__} IVF-Flat": sweep_parameter(
            search_ivf, [4, 8, 16, 32, 64, 128], ground_truth
        ),
    }


def measure_curves(data: Vectors, targets: Targets) -> dict[str, Curve]:
    peer = ExactPeers(data)
    flat_micros = float(np.median([peer.time_flat_batch(K) for _ in range(3)]))
    np.save(WORK / "items.npy", data.items)
    np.save(WORK / "batch.npy", data.queries)
    with harness.start_temp_server() as server:
        server.run("import", "c", WORK / "items.npy", "--metric", data.metric)
    search = partial(harness.time_search, "engine", DATA, "c", WORK / "batch.npy", "--tile", 512)
    exact = search()  # `bench/run vectors` verifies these results against brute force.
    ground_truth = np.array(exact.ids)

    nearwell_curve: Curve = []
    pending_targets, quota = dict(TARGETS[data.name]), len(data.items) / 64
    while pending_targets:
        quota *= 1.15
        timing = search("--quota", int(quota))
        nearwell_curve.append((compute_recall(timing.ids, ground_truth), timing.micros))
        for target_recall in [
            target_recall
            for target_recall in pending_targets
            if nearwell_curve[-1][0] >= target_recall
        ]:
            workload = (
                f"{data.name}, recall {nearwell_curve[-1][0]:.3f} at a quota of {int(quota):,}"
            )
            targets.check_speedup(
                workload,
                timing.micros,
                "Faiss flat batched",
                flat_micros,
                pending_targets.pop(target_recall),
            )

    items, queries = data.items.copy(), data.queries.copy()
    if data.metric == "cosine":
        faiss.normalize_L2(items)
        faiss.normalize_L2(queries)
    return {
        "Nearwell, by quota": [*nearwell_curve, (1, exact.micros)],
        **measure_peer_curves(items, queries, ground_truth),
    }


def main() -> None:
    targets = Targets()
    figure, axes = pyplot.subplots(1, 2, figsize=(10, 4), layout="constrained")
    for axis, data in zip(
        axes, (sample_data.load_fashion(), sample_data.load_glove()), strict=True
    ):
        for label, curve in measure_curves(
            replace(data, queries=data.queries[:QUERY_COUNT]), targets
        ).items():
            axis.plot(*zip(*curve, strict=True), marker=".", label=label)
        axis.set(
            title=data.name, xlabel="Recall of the 10 nearest", ylabel="Microseconds per query"
        )
        axis.set(yscale="log", xlim=(0.8, 1.003))
        axis.grid(which="both", alpha=0.25)
    axes[0].legend(loc="upper left")
    figure.savefig(ROOT / "docs" / "plots" / "recall.png", dpi=100)
    print("### Quotas\n")
    targets.print()


if __name__ == "__main__":
    main()
