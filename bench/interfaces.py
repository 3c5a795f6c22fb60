"""Benchmarks the file readers' throughput, and the Python client against the CLI."""

import json
import resource
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import nearwell
import numpy as np
import pandas as pd
import sample_data
from harness import Server, Targets, format_number, measure_seconds, print_table, start_server

ROUNDS = 5
MIN_MB_PER_SECOND = 100


def generate_tables() -> Iterator[tuple[str, str, pd.DataFrame]]:
    rng = np.random.default_rng(0)
    pixels = sample_data.load_fashion().items[:30_000].astype(np.uint8)
    yield "fashion, integers", "l2", pd.DataFrame({"vector": pixels.tolist()})
    vectors = rng.standard_normal((30_000, 384)).round(7)
    yield "384 floats", "l2", pd.DataFrame({"vector": vectors.tolist()})
    words = Path("/usr/share/dict/american-english-insane").read_text().split()
    texts = [
        " ".join(words[i] for i in row) for row in rng.integers(len(words), size=(20_000, 200))
    ]
    yield "Documents of 200 words", "tfidf", pd.DataFrame({"text": texts})
    yield "Words", "edit", pd.DataFrame({"text": words})
    years = rng.integers(1900, 2030, len(words))
    yield (
        "Words with two attributes",
        "edit",
        pd.DataFrame({"text": words, "year": years, "lang": "en"}),
    )
    random_ids = [f"{number:016x}" for number in rng.integers(2**63, size=len(words))]
    yield "Words with random ids", "edit", pd.DataFrame({"text": words}, index=random_ids)


def save_table(frame: pd.DataFrame, path: Path) -> None:
    if path.suffix == ".jsonl":
        frame.reset_index(names="id").to_json(path, orient="records", lines=True)
    else:
        flattened = (
            pd.DataFrame(frame["vector"].tolist()).add_prefix("v") if "vector" in frame else frame
        )
        flattened.to_csv(path, index_label="id")


def measure_import_cpu_seconds(server: Server, path: Path, metric: str) -> float:
    """Returns the CLI's CPU seconds for a whole import: parsing, checking ids and sending."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = server.build_command("import", "read", path, "--metric", metric, "--index", "scan")
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    server.run("drop", "read", "--yes")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_readers(server: Server, directory: Path) -> None:
    rows = []
    for name, metric, frame in generate_tables():
        cells = [name]
        for path in directory / "rows.csv", directory / "rows.jsonl":
            save_table(frame, path)
            cpu_seconds = statistics.median(
                measure_import_cpu_seconds(server, path, metric) for _ in range(3)
            )
            speed = path.stat().st_size / 1e6 / cpu_seconds
            missed = "" if speed >= MIN_MB_PER_SECOND else " **missed**"
            cells.append(
                f"{format_number(speed)} MB/s{missed}, "
                f"{format_number(len(frame) / cpu_seconds / 1e3)}k rows/s"
            )
        rows.append(cells)
    print_table(["Rows", "CSV", "JSON Lines"], rows)


def time_interleaved(
    time_subject: Callable[[], float], time_baseline: Callable[[], float]
) -> tuple[float, float]:
    times = [(time_subject(), time_baseline()) for _ in range(ROUNDS)]
    return statistics.median(t[0] for t in times), statistics.median(t[1] for t in times)


def time_python(server: Server, directory: Path) -> None:
    fashion = sample_data.load_fashion()
    items, queries = directory / "items.npy", directory / "queries.npy"
    np.save(items, fashion.items)
    np.save(queries, fashion.queries)
    client = nearwell.Client(server.address)

    def python_import() -> None:
        collection = client.create("p", "l2")
        collection.upsert(np.load(items, mmap_mode="r"))
        collection.optimize(new_items_only=True)

    def time_on_empty_server(function: Callable[[], object]) -> float:
        for description in client.collections():
            client.collection(description.collection).drop()
        return measure_seconds(function)

    targets = Targets()
    command_import = partial(server.run, "import", "p", items, "--metric", "l2")
    python_seconds, command_seconds = time_interleaved(
        partial(time_on_empty_server, python_import), partial(time_on_empty_server, command_import)
    )
    targets.check_ratio(
        "Import fashion from Python", python_seconds, "The command", command_seconds, 1.2, "s"
    )

    def python_search() -> list[list[str]]:
        answers = client.collection("p").search_batch(np.load(queries), k=10)
        assert answers.distances.shape == answers.ids.shape
        return list(answers.ids.tolist())

    search = ("search", "p", "--queries", queries, "--format", "jsonl")
    printed = map(json.loads, server.run(*search).splitlines())
    assert python_search() == [[hit["id"] for hit in answer["hits"]] for answer in printed]
    command_search = partial(
        subprocess.run, server.build_command(*search), stdout=subprocess.DEVNULL
    )
    python_seconds, command_seconds = time_interleaved(
        partial(measure_seconds, python_search), partial(measure_seconds, command_search)
    )
    targets.check_ratio(
        "Search it in a batch",
        1e3 * python_seconds,
        "The command",
        1e3 * command_seconds,
        1.2,
        "ms",
    )
    targets.print()


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as directory,
        start_server(Path(directory, "data"), threads=2) as server,
    ):
        time_python(server, Path(directory))
        time_readers(server, Path(directory))


if __name__ == "__main__":
    main()
