"""Reproduces both papers' experiments, and writes the tables and plots of docs/evaluation.md."""

import sys

import bounds
import connectivity
import gnats
import harness
import zones
from sample_data import ROOT

OUTPUT_PATH = ROOT / "docs" / "evaluation.md"
EXPERIMENTS = {
    "bounds": bounds.run,
    "zones": zones.run,
    "gnats": gnats.run,
    "connectivity": connectivity.run,
}


def main() -> None:
    for name in sys.argv[1:] or EXPERIMENTS:
        with harness.start_temp_server() as server:
            tables = EXPERIMENTS[name](server, OUTPUT_PATH.parent / "plots")
        print(tables, flush=True)
        before, marker, rest = OUTPUT_PATH.read_text().partition(f"<!-- {name} -->\n")
        OUTPUT_PATH.write_text(before + marker + tables + rest[rest.index("<!-- end -->") :])


if __name__ == "__main__":
    main()
