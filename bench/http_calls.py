"""Times one search at a time over HTTP, beside the same search over gRPC."""

from collections import defaultdict
from pathlib import Path

import harness
import sample_data
from harness import Server, Targets, Timing

REPETITIONS = 7


def compare_transports(
    targets: Targets, server: Server, workload: str, queries: Path, *options: object
) -> None:
    timings: dict[str, list[Timing]] = defaultdict(list)
    for _ in range(REPETITIONS):
        for mode, address in ("unary", server.address), ("http", server.http_address):
            timing = harness.time_search(mode, address, "c", queries, "--rounds", 1, *options)
            timings[mode].append(timing)
    grpc, http = map(harness.get_median_timing, timings.values())
    if (http.ids, http.distances) != (grpc.ids, grpc.distances):
        raise RuntimeError(f"{workload}: the answers over HTTP differ from those over gRPC")
    targets.check_ratio(workload, http.micros, "gRPC", grpc.micros, 1.3)


def main() -> None:
    targets = Targets()
    for name, item_count, k in (
        ("minilm", 300, 10),
        ("mpnet", 300, 10),
        ("minilm", 300, 100),
        ("minilm", 200_000, 10),
    ):
        data = sample_data.load_embeddings(name)
        items = data.items[:item_count]
        queries = harness.save_npy("queries", data.queries[:300])
        with harness.start_temp_server(http=True) as server:
            server.run("import", "c", harness.save_npy("items", items), "--metric", "cosine")
            workload = f"{k}-NN among {len(items):,} x {items.shape[1]}"
            compare_transports(targets, server, workload, queries, "-k", k)

    words = Path("/usr/share/dict/american-english-insane")
    misspellings = (word[1:] + "e" for word in words.read_text().splitlines()[::2000])
    queries = harness.write_lines("queries.txt", misspellings)
    with harness.start_temp_server(http=True) as server:
        server.run("import", "c", words, "--metric", "edit")
        options = ("--field", "text", "--radius", 1)
        compare_transports(targets, server, "english within 1 edit", queries, *options)
    targets.print()


if __name__ == "__main__":
    main()
