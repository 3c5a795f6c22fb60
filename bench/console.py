"""Times the console's first page of a million-item collection, in Chromium with an empty cache."""

import json
import shutil
import statistics
import subprocess
from pathlib import Path

import numpy as np
from harness import DATA, Server, Targets, save_npy, start_server, start_temp_server, write_lines
from sample_data import REPORTED_SEED, ROOT

ITEM_COUNT = 1_000_000
PAGE_SIZE = 50
ROUND_COUNT = 7
LIMIT_MILLIS = 1000
BROWSER_SCRIPT = ROOT / "client" / "console" / "bench" / "first-page.ts"


def write_vectors() -> Path:
    rng = np.random.default_rng(REPORTED_SEED)
    return save_npy("console", rng.standard_normal((ITEM_COUNT, 128), dtype=np.float32))


def write_records() -> Path:
    rows = ({"text": f"item {i}", "year": 1900 + i % 125} for i in range(ITEM_COUNT))
    return write_lines("console.jsonl", map(json.dumps, rows))


def import_collections(server: Server) -> None:
    server.run("import", "vectors", write_vectors(), "--metric", "l2")
    server.run("import", "records", write_records(), "--field", "text:bm25")


def measure_page_millis(fragment: str, expected_ids: list[str]) -> list[float]:
    """Restarts the server, loads the page ROUND_COUNT times, and checks what it shows."""
    with start_server(DATA, threads=2, http=True) as server:
        url = f"http://{server.http_address}/#{fragment}"
        command = ["node", str(BROWSER_SCRIPT), url, str(ROUND_COUNT)]
        rounds = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    for result in rounds:
        assert result["ids"] == expected_ids, result["ids"]
        assert result["range"].endswith(f"{PAGE_SIZE} of {ITEM_COUNT:,}"), result["range"]
    return [result["milliseconds"] for result in rounds]


def main() -> None:
    with start_temp_server() as server:
        import_collections(server)
    ids = sorted(map(str, range(ITEM_COUNT)))
    ids_by_year = sorted(ids, key=lambda item_id: -(int(item_id) % 125))
    targets = Targets()
    for workload, fragment, expected_ids in [
        ("vectors", "collection=vectors", ids),
        ("records", "collection=records", ids),
        ("records by year", "collection=records&order_by=-year", ids_by_year),
    ]:
        first, *others = measure_page_millis(fragment, expected_ids[:PAGE_SIZE])
        for suffix, millis in [(", after a restart", first), ("", statistics.median(others))]:
            name = f"The console's first page of 1M {workload}{suffix}"
            targets.check_ratio(name, millis, "A second", LIMIT_MILLIS, 1, "ms")
    targets.print()
    shutil.rmtree(DATA)


if __name__ == "__main__":
    main()
