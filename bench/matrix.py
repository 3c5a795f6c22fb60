"""Times every metric, index and call beside its peers, on data that no other benchmark uses.

Usage: matrix.py [searches | quick | calls [small | large]] [KEYWORD...]

A row runs if its name contains every keyword. `quick` is the first search of most metrics. If
NEARWELL_REUSE is set, the searched collections are kept, and reused by later runs.
"""

import sys

from harness import generate_rows, print_table
from matrix_call_timing import time_calls
from matrix_cells import CELLS, Cell
from matrix_collections import MATRIX_DIRECTORY, delete_collections
from matrix_plot import plot_speedups
from matrix_searches import HEADER, time_cell
from sample_data import ROOT

CALL_ITEM_COUNTS = {"small": 1000, "large": 100_000}


def time_searches(cells: list[Cell], missed_targets: list[str], failures: list[str]) -> None:
    speedups = []

    def measure(index: int) -> list[str]:
        delete_collections(cells[index:] if index else [])
        cell = cells[index]
        result = time_cell(cell)
        speedups.append((cell, result.speedup))
        missed_targets.extend(f"{cell.name}: {target}" for target in result.missed_targets)
        return result.columns

    MATRIX_DIRECTORY.mkdir(exist_ok=True)
    indexes = {cell.name: index for index, cell in enumerate(cells)}
    print_table(HEADER, generate_rows(indexes, measure, failures))
    delete_collections([])
    if len(cells) == len(CELLS):
        plot_speedups(speedups, ROOT / "docs" / "plots" / "matrix.png")


def main(arguments: list[str]) -> int:
    selectors = {"searches", "quick", "calls", *CALL_ITEM_COUNTS}.intersection(arguments)
    keywords = [word for word in arguments if word not in selectors]
    cells = [
        cell
        for cell in CELLS
        if all(word in cell.name for word in keywords)
        and (cell.is_quick or "quick" not in selectors)
    ]
    missed_targets: list[str] = []
    failures: list[str] = []
    if cells and "calls" not in selectors:
        time_searches(cells, missed_targets, failures)
    if "calls" in selectors or not arguments:
        for size, item_count in CALL_ITEM_COUNTS.items():
            if size in selectors or selectors.isdisjoint(CALL_ITEM_COUNTS):
                time_calls(item_count, keywords, failures)
    for title, lines in ("Missed targets", missed_targets), ("Failures", failures):
        if lines:
            print(f"{title}:\n", *(f"- {line}" for line in lines), "", sep="\n")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
