"""Converts a stream of Arrow tables to Rows, whose ids and error positions count across them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from nearwell import _frames
from nearwell._arrow import pa
from nearwell._arrow_stream import TableStream
from nearwell._errors import InvalidArgument
from nearwell._inputs import Attributes, Id, relocate_error, to_attributes, to_ids
from nearwell._row_ids import IdSet, check_distinct_ids, get_shared_index, resolve_ids

if TYPE_CHECKING:
    from nearwell._rows import Rows

_UNNAMED_INDEX_COLUMN = re.compile(r"__index_level_\d+__")


@dataclass(frozen=True)
class _IdSource:
    """Where the ids of a stream come from.

    Attributes:
        column: The name of the column that has them, or None if `labels` does.
        labels: The ids of all rows, or None for their positions.
        are_row_numbers: Whether they follow `id_prefix`, as Rows.has_row_number_ids says.
    """

    column: str | None = None
    labels: Sequence[Any] | None = None
    are_row_numbers: bool = False


def generate_rows(
    stream: TableStream,
    ids: "Iterable[Id] | str | None",
    attributes: "Attributes | None",
    id_prefix: str,
    convert_table: "Callable[..., Rows]",
) -> "Iterator[Rows]":
    """Yields the Rows of each table. `convert_table` is `to_rows` with its keywords bound."""
    source = _find_id_source(stream, ids, attributes)
    attribute_rows = None if attributes is None else to_attributes(attributes)
    paired_values = {"ids": source.labels, "rows of attributes": attribute_rows}
    if stream.row_count is not None:
        _check_lengths(paired_values, stream.row_count, is_complete=True)
    seen_ids, row_count = IdSet(), 0
    for table in stream:
        window = range(row_count, row_count := row_count + len(table))
        _check_lengths(paired_values, row_count, is_complete=False)
        try:
            table_ids = _get_ids(source, table, window)
            rows = convert_table(
                _drop_unnamed_index(table),
                None if source.are_row_numbers else table_ids,
                None if attribute_rows is None else attribute_rows[window.start : window.stop],
            )
            if source.are_row_numbers:
                labels = table_ids if isinstance(table_ids, range) else to_ids(table_ids)
                rows = replace(rows, ids=[f"{id_prefix}{label}" for label in labels])
            if source.column is not None:
                seen_ids.add_batch(list(rows.ids))
        except InvalidArgument as error:
            if error.index is None:
                raise
            raise relocate_error(error, window.start + error.index) from None
        yield rows
    _check_lengths(paired_values, row_count, is_complete=True)


def _check_lengths(
    paired_values: dict[str, Sequence[Any] | None], row_count: int, *, is_complete: bool
) -> None:
    """Checks each sequence against the `row_count` rows so far, or against all of them."""
    for name, values in paired_values.items():
        if values is None or len(values) == row_count:
            continue
        if is_complete or len(values) < row_count:
            bound = "" if is_complete else " or more"
            raise InvalidArgument(f"there are {len(values)} {name} for {row_count}{bound} rows")


def _get_ids(source: _IdSource, table: "pa.Table", window: range) -> Any:
    """Returns the argument `ids` of `to_rows` for `table`, whose positions are `window`."""
    if source.column is not None:
        # An unnamed index is removed from the table, so its name would not find it.
        is_index = _UNNAMED_INDEX_COLUMN.fullmatch(source.column)
        return table[source.column] if is_index else source.column
    return window if source.labels is None else source.labels[window.start : window.stop]


def _drop_unnamed_index(table: "pa.Table") -> "pa.Table":
    """Removes the levels of a pandas index that have no name, which are never attributes."""
    names = _get_index_levels(table.schema)
    return table.drop_columns(
        [name for name in names if isinstance(name, str) and _UNNAMED_INDEX_COLUMN.fullmatch(name)]
    )


def _find_id_source(
    stream: TableStream, ids: "Iterable[Id] | str | None", attributes: "Attributes | None"
) -> _IdSource:
    index = get_shared_index(stream, ids, attributes)
    if (label := _frames.find_id_column(stream.create_empty_table(), ids)) is not None:
        return _IdSource(column=label)
    if ids is not None:
        return _IdSource(labels=check_distinct_ids(to_ids(ids)))
    if index is not None:
        labels, are_row_numbers = resolve_ids(None, index, "", len(index))
        return _IdSource(labels=list(labels), are_row_numbers=are_row_numbers)
    return _find_stored_index(stream)


def _get_index_levels(schema: "pa.Schema") -> list[Any]:
    """Returns the levels of a stored pandas index: a column's name, or a dict for a range."""
    levels = (schema.pandas_metadata or {}).get("index_columns", [])
    # The metadata outlives a column that select() has removed.
    return [level for level in levels if isinstance(level, dict) or level in schema.names]


def _find_stored_index(stream: TableStream) -> _IdSource:
    """Returns the pandas index that the schema describes, or else the rows' positions."""
    match _get_index_levels(stream.schema):
        case [str(name)]:
            data_type = stream.schema.field(name).type
            if pa.types.is_floating(data_type) or pa.types.is_temporal(data_type):
                raise _frames.create_index_error(f"has the type {data_type}")
            columns = stream.schema.pandas_metadata.get("columns", [])
            labels = {column.get("field_name"): column.get("name") for column in columns}
            is_unnamed = labels.get(name) is None and _UNNAMED_INDEX_COLUMN.fullmatch(name)
            return _IdSource(name, None, bool(is_unnamed and pa.types.is_integer(data_type)))
        case [{"kind": "range", "name": name, "start": start, "stop": stop, "step": step}]:
            # The metadata also outlives a filter or a slice, which make the range obsolete.
            if len(numbers := range(start, stop, step)) == stream.row_count:
                return _IdSource(labels=numbers, are_row_numbers=name is None)
        case [_, _, *_] as levels:
            raise _frames.create_index_error(f"has {len(levels)} levels")
    return _IdSource(are_row_numbers=True)
