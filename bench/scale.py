"""Benchmarks collections larger than memory, scaling with size, and latency during an import."""

import json
import random
import subprocess
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import harness
import numpy as np
import sample_data
from harness import DATA, Server, Targets, measure_seconds, save_npy, start_temp_server
from sample_data import Matrix
from scipy.spatial.distance import cdist

MIB = 1 << 20


def run_without_output(server: Server, *arguments: object) -> None:
    subprocess.run(server.build_command(*arguments), check=True, stdout=subprocess.DEVNULL)


def write_jsonl(name: str, texts: list[str]) -> Path:
    """Writes `texts`, each with one low-cardinality attribute and one unique attribute."""
    rows = ({"text": text, "shelf": i % 100, "code": f"c{i}"} for i, text in enumerate(texts))
    return harness.write_lines(f"{name}.jsonl", map(json.dumps, rows))


def generate_names(count: int) -> list[str]:
    words = sample_data.load_dictionary("english", "american-english-insane").items
    rng = random.Random(sample_data.REPORTED_SEED)
    return [" ".join(rng.choices(words, k=3)) for _ in range(count)]


def measure_peak_memory(
    server: Server, metric: str, items: Path, queries: Path, memory: int
) -> list[str]:
    """Imports `items` as the collection "big", and returns the peak RSS of each command."""
    server.run("import", "queries", queries, "--metric", metric)
    row = [f"`{metric}`, {items.stat().st_size // MIB:,} MiB in {memory}"]
    commands: list[tuple[object, ...]] = [
        ("import", "big", items, "--metric", metric),
        ("search", "big", "--queries", queries),
        ("search", "big", "--queries", queries, "--filter", 'shelf = 3 OR code = "c5"'),
        ("join", "big", "queries", "--radius", 0),
        ("export", "big"),
        ("optimize", "big"),
    ]
    for arguments in commands:
        server.read_and_reset_peak_rss()
        run_without_output(server, *arguments)
        peak = server.read_and_reset_peak_rss() / MIB
        row.append(f"{peak:.0f} MiB" + ("" if peak <= 1.5 * memory else " **over**"))
    return row


def compute_nearest_distances(items: Path, queries: Matrix) -> Matrix:
    stored = np.load(items, mmap_mode="r")
    chunks = (cdist(queries, stored[i : i + 100_000]) for i in range(0, len(stored), 100_000))
    best: Matrix = np.sort(np.hstack([np.partition(chunk, 10)[:, :10] for chunk in chunks]))[:, :10]
    return best


def benchmark_larger_than_memory(targets: Targets) -> list[list[str]]:
    items, queries = sample_data.generate_warped_images(2_000_000)
    ground_truth = compute_nearest_distances(items, queries[:50])
    query_path, scan_query_path = save_npy("queries", queries[:200]), save_npy("few", queries[:5])
    with start_temp_server(memory="256MiB") as server:
        rows = [measure_peak_memory(server, "l2", items, query_path, 256)]
        optimized = harness.time_search("unary", server.address, "big", query_path, "--rounds", 3)
        server.run("drop", "big")
        server.run("import", "big", items, "--metric", "l2")
        imported = harness.time_search("unary", server.address, "big", query_path, "--rounds", 3)
        peak = server.read_and_reset_peak_rss() / MIB
        server.run("drop", "big")
        unsketched = ("--index", "scan", "--option", "sketches=false")
        server.run("import", "scan", items, "--metric", "l2", *unsketched)
        scan = harness.time_search("unary", server.address, "scan", scan_query_path, "--rounds", 1)
    for workload, timing in (("as imported", imported), ("optimized", optimized)):
        np.testing.assert_allclose(timing.distances[:50], ground_truth, rtol=1e-12)
        workload = f"2,000,000 x 256 in 256 MiB, {workload}"
        targets.check_speedup(workload, timing.micros / 1e3, "A scan", scan.micros / 1e3, 10, "ms")
    targets.check_ratio("Peak memory, importing and searching", peak, "`--memory`", 256, 1.5, "MiB")

    documents = sample_data.blend_sections(sample_data.load_kernel_sections(), 710_000)
    with start_temp_server(memory="128MiB") as server:
        files = write_jsonl("items", documents), write_jsonl("queries", documents[:20])
        return [*rows, measure_peak_memory(server, "tfidf", *files, 128)]


def benchmark_scaling(targets: Targets) -> None:
    strings, documents = (
        generate_names(2_000_000),
        sample_data.blend_sections(sample_data.load_kernel_sections(), 200_000),
    )
    vectors, vector_queries = sample_data.generate_warped_images(2_000_000)
    for kind, metric, count in [
        ("vectors", "l2", 100_000),
        ("strings", "edit", 200_000),
        ("documents", "tfidf", 20_000),
    ]:
        imports, searches = [], []
        for size in (count, 10 * count):
            if kind == "vectors":
                items = save_npy("items", np.load(vectors, mmap_mode="r")[:size])
                queries, field = save_npy("queries", vector_queries[:200]), "vector"
            else:
                texts = strings if kind == "strings" else documents
                items = write_jsonl("items", texts[:size])
                queries, field = write_jsonl("queries", sample_data.add_typos(texts[:100])), "text"
            with start_temp_server() as server:
                imports.append(
                    measure_seconds(partial(server.run, "import", kind, items, "--metric", metric))
                )
            options = ("--field", field, "--rounds", 3)
            searches.append(harness.time_search("engine", DATA, kind, queries, *options).micros)
        baseline = f"{count:,} of them"
        targets.check_ratio(
            f"Importing {10 * count:,} {kind}", imports[1], baseline, imports[0], 13, "s"
        )
        targets.check_ratio(
            f"10-NN among {10 * count:,} {kind}", searches[1], baseline, searches[0], 10
        )


@contextmanager
def import_in_background(server: Server, collection: str, items: Path) -> Iterator[None]:
    """Imports `items` repeatedly with the same ids. `nice` simulates a separate client machine."""
    done = threading.Event()

    def run_import_loop() -> None:
        command = server.build_command("import", collection, items, "--metric", "l2", "--replace")
        while not done.is_set():
            subprocess.run(["nice", *command], check=True, stdout=subprocess.DEVNULL)

    with ThreadPoolExecutor() as pool:
        future = pool.submit(run_import_loop)
        try:
            yield
        finally:
            done.set()
            future.result()


def benchmark_latency(targets: Targets) -> None:
    fashion, (vectors, vector_queries) = (
        sample_data.load_fashion(),
        sample_data.generate_warped_images(2_000_000),
    )
    stored = np.load(vectors, mmap_mode="r")
    for name, items, imported_items, queries, rounds in [
        ("fashion", fashion.items, fashion.items, fashion.queries[:1000], 25),
        ("500,000 x 256", stored[:500_000], stored[-100_000:], vector_queries, 10),
    ]:
        with start_temp_server() as server:
            server.run("import", "searched", save_npy("items", items), "--metric", "l2")
            arguments = ("unary", server.address, "searched", save_npy("queries", queries))
            idle = harness.time_search(*arguments, "--rounds", rounds).p99
            for destination, collection in (("another collection", "other"), ("it", "searched")):
                with import_in_background(server, collection, save_npy("items", imported_items)):
                    busy = harness.time_search(*arguments, "--rounds", rounds).p99
                targets.check_ratio(
                    f"p99 of {name}, importing into {destination}", busy, "Idle", idle, 3
                )


def main() -> None:
    targets = Targets()
    rows = benchmark_larger_than_memory(targets)
    benchmark_scaling(targets)
    benchmark_latency(targets)
    targets.print()
    header = ["Peak resident memory", "Import", "Search", "Filter", "Join", "Export", "Optimize"]
    harness.print_table(header, rows)


if __name__ == "__main__":
    main()
