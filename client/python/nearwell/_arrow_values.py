"""Converts Arrow columns to the Python values that a pandas frame would give."""

import json
from collections.abc import Iterable
from itertools import islice
from typing import Any

from nearwell._arrow import decode_array, flatten_map, is_list_type, pa, pc
from nearwell._errors import InvalidArgument
from nearwell._values import NanosecondTime

# A JSON column of this name has further attributes of each row, as an object.
OVERFLOW_COLUMN = "attributes"

_UNITS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_TRANSPARENT_EXTENSIONS = ("arrow.uuid", "arrow.bool8")


def to_values(column: "pa.ChunkedArray", description: str = "the column") -> list[Any]:
    """Returns the values of `column`, with None or NaN for a null. Errors cite `description`."""
    values = []
    try:
        for chunk in column.chunks:
            values += _convert_array(chunk)
    except (KeyError, NotImplementedError, OverflowError, RecursionError, ValueError) as error:
        raise InvalidArgument(f"{description} of type {column.type}: {error}") from None
    return values


def to_id_strings(column: "pa.ChunkedArray") -> list[str] | None:
    """Returns a column of integers or strings without nulls as strings, and otherwise None."""
    is_string = column.type in (pa.string(), pa.large_string(), pa.string_view())
    if column.null_count or not (is_string or pa.types.is_integer(column.type)):
        return None
    return to_values(column if is_string else column.cast(pa.large_string()), "the id column")


def to_attribute_rows(table: "pa.Table") -> list[dict[str, Any]]:
    """Returns the attributes of each row of `table`, omitting nulls and NaNs."""
    rows: list[dict[str, Any]] = [{} for _ in range(table.num_rows)]
    overflow_values = []
    for field, column in zip(table.schema, table.columns, strict=True):
        name, is_json = field.name, isinstance(field.type, pa.JsonType)
        # Without pandas, a period would pass for the integer that stores it.
        if (field.metadata or {}).get(b"ARROW:extension:name") == b"pandas.period":
            raise InvalidArgument(f"the column {name!r} has pandas periods; expected timestamps")
        values = to_values(column, f"the column {name!r}")
        if is_json and name == OVERFLOW_COLUMN:
            overflow_values = values
            continue
        for row, value in zip(rows, values, strict=True):
            if value is not None and value == value:  # Only NaN differs from itself.
                row[name] = value
    for index, value in enumerate(overflow_values):
        if value is not None:
            _merge_overflow(rows[index], value, index)
    return rows


def _merge_overflow(attributes: dict[str, Any], overflow: object, row: int) -> None:
    prefix = f"row {row} of the JSON column {OVERFLOW_COLUMN!r}"
    if not isinstance(overflow, dict):
        raise InvalidArgument(f"{prefix} is {overflow!r:.100}; expected an object", index=row)
    if repeated_names := attributes.keys() & overflow.keys():
        raise InvalidArgument(f"{prefix} repeats the columns {sorted(repeated_names)}", index=row)
    attributes.update(overflow)


def _convert_array(array: "pa.Array") -> list[Any]:
    array = decode_array(array)
    data_type, types = array.type, pa.types
    if types.is_float16(data_type) or types.is_float32(data_type):
        # A narrow float keeps its type, so that it is stored as the number that it prints as.
        return list(array.to_numpy(zero_copy_only=False))
    if types.is_duration(data_type):
        units_per_second = _UNITS_PER_SECOND[data_type.unit]
        counts = array.cast(pa.int64()).to_pylist()
        return [None if count is None else count / units_per_second for count in counts]
    if (types.is_timestamp(data_type) or types.is_time64(data_type)) and data_type.unit == "ns":
        return _convert_nanoseconds(array)
    if is_list_type(data_type):
        return _split_values(_convert_array(array.flatten()), pc.list_value_length(array))
    if types.is_map(data_type):
        lengths, keys, values = flatten_map(array)
        entries = zip(_convert_array(keys), _convert_array(values), strict=True)
        return [_to_dict(row) for row in _split_values(entries, lengths)]
    if types.is_struct(data_type):
        return _convert_struct(array)
    if isinstance(data_type, pa.JsonType):
        return [None if text is None else json.loads(text) for text in array.storage.to_pylist()]
    # These would pass for the lists or the numbers that store them.
    is_extension = isinstance(data_type, pa.BaseExtensionType)
    if types.is_interval(data_type) or (
        is_extension and data_type.extension_name not in _TRANSPARENT_EXTENSIONS
    ):
        raise NotImplementedError("the type has no JSON equivalent; cast the column")
    return list(array.to_pylist())


def _split_values(values: Iterable[Any], lengths: "pa.Array") -> list[Any]:
    """Returns consecutive lists of `values` that have `lengths`, with None for a null length."""
    iterator = iter(values)
    return [
        None if length is None else list(islice(iterator, length)) for length in lengths.to_pylist()
    ]


def _to_dict(entries: list[tuple[Any, Any]] | None) -> dict[Any, Any] | None:
    if entries is None:
        return None
    if len(mapping := dict(entries)) < len(entries):
        raise ValueError(f"the map {entries!r:.100} repeats a key")
    return mapping


def _convert_struct(array: "pa.StructArray") -> list[Any]:
    names = [field.name for field in array.type]
    if len(set(names)) < len(names):
        raise ValueError("the struct has duplicate member names")
    members = map(_convert_array, array.flatten())
    return [
        dict(zip(names, values, strict=True)) if is_valid else None
        for is_valid, *values in zip(array.is_valid().to_pylist(), *members, strict=True)
    ]


def _convert_nanoseconds(array: "pa.Array") -> list[Any]:
    """Returns times as `datetime` objects, or as NanosecondTime where those would lose digits."""
    counts = array.cast(pa.int64()).fill_null(0).to_numpy()
    microseconds, nanoseconds = divmod(counts, 1000)
    is_timestamp = pa.types.is_timestamp(array.type)
    data_type = pa.timestamp("us", array.type.tz) if is_timestamp else pa.time64("us")
    is_null = array.is_null().to_numpy(zero_copy_only=False)
    times = pa.array(microseconds, mask=is_null).cast(data_type).to_pylist()
    return [
        NanosecondTime(time, remainder) if remainder else time
        for time, remainder in zip(times, nanoseconds.tolist(), strict=True)
    ]
