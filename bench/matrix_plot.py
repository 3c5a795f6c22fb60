"""Plots the speed of each search of the matrix as a multiple of its peer's."""

from pathlib import Path

from matplotlib import pyplot
from matrix_cells import Cell


def plot_speedups(speedups: list[tuple[Cell, float]], path: Path) -> None:
    """Draws a row for each metric, and lists its searches that are slower than their peers."""
    metrics = list(dict.fromkeys(cell.metric for cell, _ in speedups))
    losses = sorted((pair for pair in speedups if pair[1] < 1), key=lambda pair: pair[1])
    figure, axis = pyplot.subplots(figsize=(10, 1 + 0.28 * len(metrics)), layout="constrained")
    for cell, speedup in speedups:
        if speedup >= 1:
            axis.plot(speedup, metrics.index(cell.metric), "o", color="tab:blue", alpha=0.6)
    for cell, speedup in losses:
        label = f"{speedup:.2f}x  {cell.name}".replace("`", "")
        axis.plot(speedup, metrics.index(cell.metric), "o", color="tab:red", alpha=0.6, label=label)
    if losses:
        figure.legend(
            loc="outside right upper", title="Slower than the peer", fontsize=8, frameon=False
        )
    axis.axvline(1, color="black", linewidth=0.8)
    axis.set_yticks(range(len(metrics)), metrics)
    axis.set(xscale="log", ylim=(len(metrics) - 0.5, -0.5))
    axis.set_xlabel("Speed of a batch, as a multiple of the fastest peer's")
    axis.xaxis.set_major_formatter("{x:g}x")
    axis.grid(alpha=0.2)
    figure.savefig(path, dpi=100)
