"""Counts the distance computations of single and split GNATs on the Spanish dictionary."""

from pathlib import Path

import harness
import numpy as np
import sample_data
from harness import Server
from matplotlib import pyplot as plt
from sample_data import WORK

RADII = (1, 2, 3, 4)
ARITIES = (8, 16, 32, 64, 128, 256)
FRACTIONS = (0.1, 0.3, 0.5, 0.7, 0.9)
KERNEL_ARITIES = ((128, 128), (256, 256))


def count_examined(server: Server, index: str, **options: object) -> list[float]:
    """Returns the items examined per query for each of RADII.

    Callers pass leaf_size=1 to partition the tree completely, as in the paper.
    """
    flags = [part for key, value in options.items() for part in ("--option", f"{key}={value}")]
    server.run("import", "trial", WORK / "items.txt", "--metric", "edit", "--index", index, *flags)
    arguments = ("batch", server.address, "trial", WORK / "queries.txt", "--field", "text")
    counts = [harness.time_search(*arguments, "--radius", r, "--rounds", 1).examined for r in RADII]
    server.run("drop", "trial")
    return counts


def run(server: Server, directory: Path) -> str:
    spanish = sample_data.load_dictionary("spanish", "spanish")
    harness.write_lines("items.txt", spanish.items)
    harness.write_lines("queries.txt", spanish.queries)
    single = np.array(
        [count_examined(server, "gnat", arity=arity, leaf_size=1) for arity in ARITIES]
    )
    split = np.array(
        [
            np.min(
                [
                    count_examined(
                        server,
                        "split_gnat",
                        hard_fraction=fraction,
                        cutting_radius=2,
                        hard_arity=hard,
                        soft_arity=soft,
                        leaf_size=1,
                    )
                    for hard, soft in KERNEL_ARITIES
                ],
                axis=0,
            )
            for fraction in FRACTIONS
        ]
    ) / single.min(axis=0)

    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
    for i, radius in enumerate(RADII):
        left.plot(ARITIES, single[:, i], "o-", label=f"radius {radius}")
        right.plot(FRACTIONS, split[:, i], "o-")
    left.set(title="One GNAT", xscale="log", yscale="log", xlabel="arity", ylabel="distances")
    left.set_xticks(ARITIES, map(str, ARITIES))
    left.tick_params(axis="x", which="minor", bottom=False)
    right.set(
        title="Split GNAT", xlabel="hard kernel's fraction", ylabel="cost / the best single GNAT's"
    )
    right.axhline(1, color="black", linewidth=1)
    for axes in (left, right):
        axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=4)
    figure.savefig(directory / "gnats.png", dpi=80)

    rows = [
        *(
            [f"Arity {a}", *(f"{n:,.0f}" for n in row)]
            for a, row in zip(ARITIES, single, strict=True)
        ),
        *(
            [f"Split at {f}", *(f"{x:.2f}x" for x in row)]
            for f, row in zip(FRACTIONS, split, strict=True)
        ),
    ]
    return harness.format_table(["Distances a query", *(f"Radius {r}" for r in RADII)], rows)
