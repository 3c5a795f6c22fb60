"""Reads an Arrow table or stream, a Polars frame or a Parquet file as tables of bounded size."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nearwell._arrow import exports_stream, is_instance, open_reader, pa, pq, to_arrow
from nearwell._errors import InvalidArgument

_TABLE_BYTES = 4 << 20
# A row's ids and attributes take far more memory as Python objects than in Arrow buffers.
_TABLE_ROWS = 16_384
# The size of a slice can include buffers that it shares, which would make its rows seem huge.
_MIN_SLICE_ROWS = 64
# The number of rows to request from a source that does not know their decoded size.
_READ_ROWS = 4096
_FILE_BUFFER_BYTES = 256 << 10


@dataclass(frozen=True)
class TableStream:
    """Consecutive parts of a table. `row_count` is None if only reading them all would show it."""

    schema: "pa.Schema"
    parts: "Iterable[pa.Table | pa.RecordBatch]"
    row_count: int | None

    def __iter__(self) -> "Iterator[pa.Table]":
        """Yields tables of a few megabytes. An empty stream gives one empty table."""
        tables = resize_tables(self.parts, _TABLE_BYTES, _TABLE_ROWS)
        first_table = next(tables, None)
        yield self.create_empty_table() if first_table is None else first_table
        del first_table
        yield from tables

    def create_empty_table(self) -> "pa.Table":
        # Schema.empty_table() would import pandas.
        return pa.Table.from_batches([], self.schema)


def open_stream(source: Any) -> TableStream | None:
    """Returns the rows of `source`, or None if it is not Arrow, Polars or Parquet tabular data."""
    if isinstance(source, os.PathLike):
        return _open_parquet(Path(source))
    if is_instance(source, "polars", "DataFrame"):
        parts = map(to_arrow, source.iter_slices(_READ_ROWS))
        return TableStream(to_arrow(source.clear()).schema, parts, source.height)
    if is_instance(source, "polars", "LazyFrame"):
        parts = map(to_arrow, source.collect_batches(chunk_size=_READ_ROWS, lazy=True))
        return TableStream(to_arrow(source.clear()).schema, parts, None)
    if is_instance(source, "pyarrow", "Table", "RecordBatch"):
        return TableStream(source.schema, [source], source.num_rows)
    if exports_stream(source) and not is_instance(source, "polars", "Series"):
        reader = open_reader(source)
        return None if reader is None else TableStream(reader.schema, reader, None)
    return None


def resize_tables(
    parts: "Iterable[pa.Table | pa.RecordBatch]", target_bytes: int, target_rows: int
) -> "Iterator[pa.Table]":
    """Splits and joins `parts` into tables that end once they reach either target."""
    slices, byte_count, row_count = [], 0.0, 0
    for part in parts:
        table = part if isinstance(part, pa.Table) else pa.Table.from_batches([part])
        row_bytes = max(table.nbytes / max(len(table), 1), 1)
        offset = 0
        while offset < len(table):
            length = max(int((target_bytes - byte_count) / row_bytes) + 1, _MIN_SLICE_ROWS)
            slices.append(table.slice(offset, min(length, target_rows - row_count)))
            offset += len(slices[-1])
            row_count += len(slices[-1])
            byte_count += len(slices[-1]) * row_bytes
            if byte_count >= target_bytes or row_count >= target_rows:
                yield pa.concat_tables(slices)
                slices, byte_count, row_count = [], 0.0, 0
    if slices:
        yield pa.concat_tables(slices)


def _open_parquet(path: Path) -> TableStream:
    if path.is_dir():
        raise InvalidArgument(
            f"{path} is a directory; expected a Parquet file, or a stream such as "
            "pyarrow.dataset.dataset(path).scanner().to_reader()"
        )
    # Opening it first keeps a missing file a FileNotFoundError, and never takes it for a URI.
    source = pa.OSFile(os.fspath(path))
    try:
        file = pq.ParquetFile(
            source,
            # By default the reader loads a whole row group, which may be the whole file.
            buffer_size=_FILE_BUFFER_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
            arrow_extensions_enabled=True,
            # In nanoseconds, a legacy timestamp after 2262 would silently wrap around.
            coerce_int96_timestamp_unit="us",
        )
        return TableStream(file.schema_arrow, _read_parquet(file, path), file.metadata.num_rows)
    except (OSError, pa.ArrowException) as error:
        source.close()
        raise _create_read_error(path, error) from None


def _read_parquet(file: "pq.ParquetFile", path: Path) -> "Iterator[pa.RecordBatch]":
    try:
        for index in range(file.num_row_groups):
            batch_size = _choose_batch_size(file.metadata.row_group(index))
            yield from file.iter_batches(batch_size, row_groups=[index], use_threads=False)
    except (OSError, pa.ArrowException) as error:
        raise _create_read_error(path, error) from None
    finally:
        file.close(force=True)


def _choose_batch_size(row_group: "pq.RowGroupMetaData") -> int:
    """Returns the number of rows that decode to about _TABLE_BYTES."""
    value_count = sum(row_group.column(index).num_values for index in range(row_group.num_columns))
    # Dictionary and run-length encoding can store a value in far fewer bytes than it decodes to.
    decoded_bytes = max(row_group.total_byte_size, 4 * value_count, 1)
    return min(int(_TABLE_BYTES * row_group.num_rows / decoded_bytes) + 1, _READ_ROWS)


def _create_read_error(path: Path, error: Exception) -> InvalidArgument:
    cause = " ".join(str(error).split()).rstrip(".")
    return InvalidArgument(f"{path} is not a readable Parquet file: {cause}")
