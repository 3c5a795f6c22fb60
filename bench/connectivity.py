"""Measures the k and the ball size at which uniform points in the unit cube form one cluster.

The fits are the constants of core/cluster/connectivity.cc.
"""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import harness
import numpy as np
from harness import Server
from numpy.typing import NDArray
from sample_data import WORK
from scipy.spatial.distance import cdist

DIMENSIONS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32)
RUN_COUNTS = {250: 20, 1000: 20, 4000: 12, 16_000: 6}  # Keyed by point count.
PAPER_K = {2: 7.3, 3: 7.9, 4: 9.0, 5: 10.3, 6: 11.9, 7: 13.2, 8: 14.6}
PAPER_BALL = {2: 4.37, 3: 5.07, 4: 5.51, 5: 6.05, 6: 6.22, 7: 8.03, 8: 7.78, 10: 10.32}


@dataclass(frozen=True)
class Fit:
    base: float
    slope: float
    deviation: float

    @staticmethod
    def from_samples(sizes: list[int], thresholds: list[float]) -> "Fit":
        slope, base = np.polyfit(np.log(sizes), thresholds, 1)
        return Fit(base, slope, float(np.std(thresholds - base - slope * np.log(sizes), ddof=2)))

    def format_cells(self, paper: float | None) -> list[str]:
        return [
            f"{self.base:.2f} + {self.slope:.2f} ln n",
            f"{self.deviation:.2f}",
            f"{self.base + self.slope * math.log(1000):.1f}",
            "" if paper is None else str(paper),
        ]


def find_connectivity_threshold(
    server: Server, flag: str, start: float, growth_factor: float, point_count: int
) -> float:
    """Returns the `flag` value of the first hierarchy level with one component.

    The upper limit begins at `start`, and is multiplied by `growth_factor` until there is such a
    level.
    """
    while True:
        value = min(round(start), 1000) if flag == "k" else start
        option = "-k" if flag == "k" else "--radius"
        lines = server.run("cluster", "cube", option, value, "--hierarchy", "--format", "jsonl")
        for level in map(json.loads, lines.splitlines()):
            if level["largest"] == point_count:
                return float(level[flag])
        start *= growth_factor


def measure_thresholds(server: Server, points: NDArray[np.float32]) -> tuple[float, float]:
    count, dimension = points.shape
    np.save(WORK / "cube.npy", points)
    server.run("import", "cube", WORK / "cube.npy", "--metric", "l2")
    k = find_connectivity_threshold(server, "k", 20 + 3 * dimension, 2, count)
    distances = cdist(points[:250], points)
    initial_radius = float(np.median(np.partition(distances, 30, axis=1)[:, 30]))
    radius = find_connectivity_threshold(
        server, "radius", initial_radius, 2 ** (1 / dimension), count
    )
    server.run("drop", "cube")
    return k, float((distances <= radius).sum(axis=1).mean() - 1)


def run(server: Server, _plot_directory: Path) -> str:
    rng, rows = np.random.default_rng(1), []
    sizes = [size for size, runs in RUN_COUNTS.items() for _ in range(runs)]
    for dimension in DIMENSIONS:
        runs = [measure_thresholds(server, rng.random((n, dimension), np.float32)) for n in sizes]
        k, ball = (Fit.from_samples(sizes, list(column)) for column in zip(*runs, strict=True))
        cells = [
            *k.format_cells(PAPER_K.get(dimension)),
            *ball.format_cells(PAPER_BALL.get(dimension)),
        ]
        rows.append([str(dimension), *cells])
    columns = ["Deviation", "At n = 1,000", "The paper's"]
    return harness.format_table(
        ["Dimensions", "Connecting k", *columns, "Ball size", *columns], rows
    )
