"""Benchmarks 10-NN with filters of several selectivities against unfiltered searches."""

import json
from collections.abc import Sequence

import harness
import numpy as np
import sample_data
from harness import DATA, Targets

SELECTIVITIES = (0.5, 0.1, 0.01, 0.0001)


def benchmark_filters(
    name: str,
    metric: str,
    field: str,
    items: Sequence[object],
    queries: Sequence[object],
    targets: Targets,
) -> None:
    ranks = np.random.default_rng(1).permutation(len(items)).tolist()
    rows = [json.dumps({"id": i, field: item, "rank": ranks[i]}) for i, item in enumerate(items)]
    query_path = harness.write_lines("queries.jsonl", map(json.dumps, queries))
    limits = {selectivity: round(selectivity * len(items)) for selectivity in (1, *SELECTIVITIES)}
    with harness.start_temp_server() as server:
        # A collection of only the matching items provides each filter's expected results.
        for selectivity, limit in limits.items():
            matches = (row for row, rank in zip(rows, ranks, strict=True) if rank < limit)
            server.run(
                "import",
                selectivity,
                harness.write_lines("items.jsonl", matches),
                "--metric",
                metric,
            )

    def search(selectivity: float, *options: object) -> harness.Timing:
        return harness.time_search(
            "engine", DATA, selectivity, query_path, "--field", field, *options
        )

    unfiltered = search(1)
    for selectivity in SELECTIVITIES:
        timing = search(1, "--filter", f"rank < {limits[selectivity]}")
        expected = search(selectivity, "--rounds", 1)
        assert (timing.ids, timing.distances) == (expected.ids, expected.distances)
        targets.check_ratio(
            f"{name}, {100 * selectivity:g}% pass",
            timing.micros,
            "unfiltered",
            unfiltered.micros,
            1.5,
        )


def main() -> None:
    targets = Targets()
    fashion = sample_data.load_fashion()
    pixels = [rows.astype(int).tolist() for rows in (fashion.items, fashion.queries[:1000])]
    benchmark_filters("fashion", "l2", "vector", pixels[0], pixels[1], targets)
    english = sample_data.load_dictionary("english", "american-english-insane")
    benchmark_filters(
        "english", "edit", "text", english.items, sample_data.add_typos(english.queries), targets
    )
    print("### Filters\n")
    targets.print()


if __name__ == "__main__":
    main()
