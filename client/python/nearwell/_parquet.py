"""Writes a collection's items to a Parquet file."""

import os
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType
from typing import Any, BinaryIO, Self

from nearwell._arrow import EXPORT_METADATA, pa, pq
from nearwell._arrow_attributes import AttributeSchema
from nearwell._arrow_output import create_object_array
from nearwell._arrow_stream import resize_tables
from nearwell._atomic_file import create_atomically
from nearwell._descriptions import Description
from nearwell._results import Items

_ROW_GROUP_BYTES = 32 << 20
_ROW_GROUP_ROWS = 1 << 20
# This bounds the memory of sparse attributes, whose columns have an entry for every row.
_SLICE_ROWS = 4096


class ParquetExport:
    """A context manager that writes items to `path`, which appears atomically on a clean exit.

    A Parquet file has one schema, but the types of the attributes are known only after the last
    item. The batches therefore wait in an anonymous temporary file in the directory of `path`.
    """

    def __init__(
        self, path: str | os.PathLike[str], description: Description, *, replace: bool = False
    ) -> None:
        self._path, self._replace = Path(path), replace
        self._has_named_fields = bool(description.fields)
        # Maps the label of each column of objects to their kind and dimension. Named fields may
        # be null, and older versions of pyarrow fail on a null list of fixed size.
        self._object_types = {
            field["name"]: (field["object_field"], 0) for field in description.fields
        } or {description.object_field: (description.object_field, description.dimension)}
        self._attribute_schema = AttributeSchema({"id", *self._object_types})
        self._empty_table = self._create_object_table(Items([]))
        self._batch_count = 0

    def __enter__(self) -> Self:
        self._context = self._open_spool()
        self._spool = self._context.__enter__()
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._context.__exit__(error_type, error, traceback)

    def write(self, items: Items) -> None:
        self._attribute_schema.add_rows(items.attributes)
        batch = (self._create_object_table(items), items.attributes)
        pickle.dump(batch, self._spool, pickle.HIGHEST_PROTOCOL)
        self._batch_count += 1

    @contextmanager
    def _open_spool(self) -> Iterator[BinaryIO]:
        """Yields the temporary file, and converts it to Parquet unless there is an exception."""
        with (
            create_atomically(self._path, replace=self._replace) as output,
            tempfile.TemporaryFile(dir=self._path.parent) as spool,
        ):
            yield spool
            spool.seek(0)
            self._write_parquet(output)

    def _create_object_table(self, items: Items) -> "pa.Table":
        columns = items.fields if self._has_named_fields else items._get_object_column()
        arrays = {
            label: create_object_array(columns.get(label, [None] * len(items)), kind, dimension)
            for label, (kind, dimension) in self._object_types.items()
        }
        return pa.table({"id": pa.array(items.ids, pa.string()), **arrays})

    def _write_parquet(self, output: BinaryIO) -> None:
        schema = self._add_attributes(self._empty_table, []).schema
        # Ids and objects are rarely repeated, so a dictionary of them would be wasted work.
        attribute_labels = schema.names[self._empty_table.num_columns :]
        with pq.ParquetWriter(
            output, schema, use_dictionary=attribute_labels, write_page_checksum=True
        ) as writer:
            for table in resize_tables(self._read_spool(), _ROW_GROUP_BYTES, _ROW_GROUP_ROWS):
                writer.write_table(table)

    def _read_spool(self) -> "Iterator[pa.Table]":
        for _ in range(self._batch_count):
            table, attributes = pickle.load(self._spool)
            for offset in range(0, len(table), _SLICE_ROWS):
                window = slice(offset, offset + _SLICE_ROWS)
                yield self._add_attributes(table[window], attributes[window])

    def _add_attributes(self, table: "pa.Table", attributes: list[dict[str, Any]]) -> "pa.Table":
        columns = dict(zip(table.column_names, table.columns, strict=True))
        columns |= self._attribute_schema.create_columns(attributes)
        return pa.table(columns, metadata=EXPORT_METADATA)
