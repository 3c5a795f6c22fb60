"""Benchmarks Arrow, Polars and Parquet data in the Python client, against NumPy and pandas."""

import statistics
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import nearwell
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from harness import Targets, measure_seconds, start_server

ROUNDS = 3
# The number of rows, their dimension, and whether they have attributes.
WORKLOADS = [(100_000, 384, False), (100_000, 32, True)]


def generate_table(row_count: int, dimension: int, has_attributes: bool) -> pa.Table:
    rng = np.random.default_rng(0)
    values = rng.standard_normal(row_count * dimension, np.float32)
    columns = {
        "id": [f"{number:016x}" for number in rng.integers(2**63, size=row_count)],
        "vector": pa.FixedSizeListArray.from_arrays(values, dimension),
    }
    if has_attributes:
        columns["year"] = rng.integers(1900, 2030, row_count)
        columns["score"] = rng.random(row_count)
        columns["lang"] = rng.choice(["en", "de", "ja"], row_count).tolist()
    return pa.table(columns)


def measure_interleaved(variants: Mapping[str, Callable[[], float]]) -> dict[str, float]:
    """Returns the median of the seconds that each variant reports, in milliseconds."""
    rounds = [{name: run() for name, run in variants.items()} for _ in range(ROUNDS)]
    return {name: 1000 * statistics.median(times[name] for times in rounds) for name in variants}


def check_table(actual: pa.Table, expected: pa.Table) -> None:
    if not actual.select(expected.column_names).cast(expected.schema).equals(expected):
        raise RuntimeError("the exported items differ from the upserted table")


def compare_upserts(
    client: nearwell.Client, table: pa.Table, path: Path, workload: str, targets: Targets
) -> None:
    def time_upsert(store_rows: Callable[[nearwell.Collection], object]) -> float:
        collection = client.create("upserted", "l2", index="scan")
        seconds = measure_seconds(partial(store_rows, collection))
        check_table(collection.export().to_arrow(), table)
        collection.drop()
        return seconds

    pq.write_table(table, path)
    frame, ids = pl.DataFrame(table), table["id"].to_pylist()
    matrix = frame["vector"].to_numpy()
    attributes = table.drop_columns(["id", "vector"]).to_pandas()
    variants: dict[str, Callable[[nearwell.Collection], object]] = {
        "NumPy": lambda collection: collection.upsert(matrix, ids, attributes),
        "Arrow": lambda collection: collection.upsert(table),
        "Polars": lambda collection: collection.upsert(frame),
        "Parquet": lambda collection: collection.upsert(path),
        "read_parquet": lambda collection: collection.upsert(pd.read_parquet(path)),
    }
    times = measure_interleaved({name: partial(time_upsert, run) for name, run in variants.items()})
    for name, baseline in [("Arrow", "NumPy"), ("Polars", "NumPy"), ("Parquet", "read_parquet")]:
        work = f"Upsert from {name}, {workload}"
        targets.check_ratio(work, times[name], baseline, times[baseline], 1.2, "ms")


def compare_exports(
    client: nearwell.Client, table: pa.Table, path: Path, workload: str, targets: Targets
) -> None:
    def time_export(write_file: Callable[[], object]) -> float:
        path.unlink()
        seconds = measure_seconds(write_file)
        check_table(pq.read_table(path), table)
        return seconds

    collection = client.create("exported", "l2", index="scan")
    collection.upsert(table)
    collection.optimize()
    variants: dict[str, Callable[[], object]] = {
        "streamed": lambda: collection.export_parquet(path),
        "pandas": lambda: collection.export().to_pandas().to_parquet(path),
    }
    times = measure_interleaved({name: partial(time_export, run) for name, run in variants.items()})
    work = f"Export to Parquet, {workload}"
    targets.check_ratio(
        work, times["streamed"], "to_pandas, to_parquet", times["pandas"], 1.2, "ms"
    )
    collection.drop()


def main() -> None:
    targets = Targets()
    with (
        tempfile.TemporaryDirectory() as directory,
        start_server(Path(directory, "data"), threads=2) as server,
        nearwell.Client(server.address) as client,
    ):
        path = Path(directory, "items.parquet")
        for row_count, dimension, has_attributes in WORKLOADS:
            table = generate_table(row_count, dimension, has_attributes)
            workload = f"{row_count:,} x {dimension}" + (", 3 attributes" if has_attributes else "")
            compare_upserts(client, table, path, workload, targets)
            compare_exports(client, table, path, workload, targets)
    targets.print()


if __name__ == "__main__":
    main()
