"""Compares the pages and seeks of exact 10-NN under each cell bound, a scan and a VA-file."""

from dataclasses import dataclass, field
from pathlib import Path

import harness
import numpy as np
import sample_data
from harness import Server, Targets, Timing
from matplotlib import pyplot as plt
from sample_data import WORK, Matrix, Vectors
from scipy.spatial.distance import cdist
from va_file import VaFile, count_original_pages

BOUNDS = ("hyperplane", "reduced", "sphere", "box")
CELL_COUNTS = (16, 64, 256, 1024)
BIT_WIDTHS = (2, 3, 4, 6, 8)
QUERY_COUNT = 40

Cost = tuple[float, float]  # Pages and seeks.


@dataclass
class Panel:
    """The results for one data set and one metric."""

    title: str
    scan_pages: int
    default: Cost = (0, 0)
    bounds: dict[str, list[Cost]] = field(default_factory=dict)  # Parallel to CELL_COUNTS.
    va_file: list[Cost] = field(default_factory=list)  # Parallel to BIT_WIDTHS.

    def format_cost(self, cost: Cost) -> str:
        return f"{cost[0] / self.scan_pages:.1%}, {cost[1]:,.0f}"


def load_thumbnails() -> Vectors:
    path, queries = sample_data.generate_warped_images(200_000, side=8)
    return Vectors("thumbnails", "l2", np.load(path), queries)


def measure_panel(server: Server, data: Vectors, weights: Matrix | None) -> Panel:
    metric = (
        ("l2",) if weights is None else ("mahalanobis", "--weights", ",".join(map(str, weights)))
    )
    scales = np.ones(1, np.float32) if weights is None else np.sqrt(weights)
    items, queries = data.items * scales, data.queries[:QUERY_COUNT] * scales
    ground_truth = np.sort(np.partition(cdist(queries, items), 10)[:, :10])
    np.save(WORK / "queries.npy", data.queries[:QUERY_COUNT])

    def measure_cost(*flags: object) -> Cost:
        server.run("import", "trial", WORK / "items.npy", "--metric", *metric, *flags)
        timing: Timing = harness.time_search(
            "unary", server.address, "trial", WORK / "queries.npy", "--rounds", 1
        )
        server.run("drop", "trial")
        np.testing.assert_allclose(timing.distances, ground_truth, rtol=1e-5)
        return timing.pages, timing.seeks

    shape = f"{len(items):,} x {items.shape[1]}"
    panel = Panel(
        f"{data.name} ({shape}), {metric[0]}", count_original_pages(items), measure_cost()
    )
    for bound in BOUNDS:
        options = ("--index", "voronoi", "--option", "sketches=false", "--option", f"bound={bound}")
        panel.bounds[bound] = [
            measure_cost(*options, "--option", f"cells={cells}") for cells in CELL_COUNTS
        ]
    for bits in BIT_WIDTHS:
        va_index = VaFile(items, bits)
        costs = [
            va_index.count_io(query, row[-1])
            for query, row in zip(queries[:20], ground_truth, strict=False)
        ]
        panel.va_file.append(tuple(np.mean(costs, axis=0)))
    return panel


def plot_panels(panels: list[Panel], path: Path) -> None:
    figure, grid = plt.subplots(len(panels) // 2, 2, figsize=(11, 12), layout="constrained")
    for axes, panel in zip(grid.flat, panels, strict=True):
        curves = [(bound, costs, CELL_COUNTS, "o-") for bound, costs in panel.bounds.items()]
        for name, costs, labels, style in [*curves, ("VA-file", panel.va_file, BIT_WIDTHS, "s--")]:
            pages, seeks = zip(*costs, strict=True)
            axes.plot(seeks, pages, style, label=name, markersize=4)
            for label, x, y in zip(labels, seeks, pages, strict=True):
                if name in ("hyperplane", "VA-file"):
                    axes.annotate(str(label), (x, y), (3, -10), textcoords="offset points", size=8)
        axes.plot(1, panel.scan_pages, "kD", label="scan")
        axes.plot(*panel.default[::-1], "k*", markersize=13, label="default (sketches on)")
        axes.set(title=panel.title, xscale="log", yscale="log", xlabel="seeks", ylabel="pages")
        axes.grid(alpha=0.3, which="both")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=7)
    figure.savefig(path, dpi=80)


def format_tables(panels: list[Panel]) -> str:
    targets, fashion = Targets(), panels[0]
    originals = ("The originals", fashion.scan_pages)
    targets.check_ratio("fashion, default settings", fashion.default[0], *originals, 0.03, "pages")
    for i, cells in list(enumerate(CELL_COUNTS))[2:]:
        baseline_pages = min(fashion.bounds[bound][i][0] for bound in ("sphere", "box"))
        workload = f"fashion, no sketches, `hyperplane`, {cells:,} cells"
        hyperplane_pages = fashion.bounds["hyperplane"][i][0]
        targets.check_ratio(
            workload,
            hyperplane_pages,
            "The better of `sphere` and `box`",
            baseline_pages,
            0.5,
            "pages",
        )
    rows = [
        [
            panel.title,
            f"{panel.scan_pages:,}",
            *(panel.format_cost(panel.bounds[bound][-1]) for bound in BOUNDS),
            panel.format_cost(best := min(panel.va_file))
            + f" ({BIT_WIDTHS[panel.va_file.index(best)]} bits)",
            panel.format_cost(panel.default),
        ]
        for panel in panels
    ]
    header = ["Data", "Scan", *(f"`{bound}`" for bound in BOUNDS), "VA-file", "Default"]
    return harness.format_table(header, rows) + "\n" + targets.format_table()


def run(server: Server, directory: Path) -> str:
    panels = []
    for data in (sample_data.load_fashion(), sample_data.load_glove(), load_thumbnails()):
        np.save(WORK / "items.npy", data.items)
        variances = data.items.var(axis=0, dtype=np.float64)
        weights = (1 / (variances + 0.01 * variances.mean())).astype(np.float32)
        panels += [measure_panel(server, data, None), measure_panel(server, data, weights)]
    plot_panels(panels, directory / "bounds.png")
    return format_tables(panels)
