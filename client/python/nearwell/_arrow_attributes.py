"""Chooses Arrow columns that hold schemaless attributes without loss."""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Any

from nearwell._arrow import pa
from nearwell._arrow_values import OVERFLOW_COLUMN

# Names can be data, such as a key for each user, and every column costs memory in every row.
_MAX_COLUMNS = 1024
_MAX_STRUCT_MEMBERS = 64
_CONFLICT_PREFIX = "attributes."

_encode_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class AttributeSchema:
    """The columns for the attributes of the rows that `add_rows` has been given.

    A name in `reserved_labels` gets a prefix, which `upsert` removes. What no column can hold goes
    to the JSON objects of OVERFLOW_COLUMN: an explicit null, which in a column would mean a missing
    attribute; a name that `upsert` could misread; and any name beyond the limit.
    """

    def __init__(self, reserved_labels: Collection[str]) -> None:
        self._reserved_labels = reserved_labels
        self._types: dict[str, pa.DataType] = {}
        self._has_overflow = False

    def add_rows(self, rows: Sequence[Mapping[str, Any]]) -> None:
        for name, row_count in Counter(chain.from_iterable(rows)).most_common():
            is_ambiguous = name == OVERFLOW_COLUMN or name.startswith(_CONFLICT_PREFIX)
            if is_ambiguous or (name not in self._types and len(self._types) == _MAX_COLUMNS):
                self._has_overflow = True
                continue
            values = [value for row in rows if (value := row.get(name)) is not None]
            self._has_overflow |= len(values) < row_count
            self._types[name] = _merge_types(self._types.get(name, pa.null()), infer_type(values))

    def create_columns(self, rows: Sequence[Mapping[str, Any]]) -> "dict[str, pa.Array]":
        """Returns every column by label, for any of the rows that have been added."""
        columns = {}
        for name, data_type in sorted(self._types.items()):
            label = _CONFLICT_PREFIX + name if name in self._reserved_labels else name
            columns[label] = create_array([row.get(name) for row in rows], data_type)
        if self._has_overflow:
            columns[OVERFLOW_COLUMN] = create_array(list(map(self._get_overflow, rows)), pa.json_())
        return columns

    def _get_overflow(self, row: Mapping[str, Any]) -> dict[str, Any] | None:
        return {
            name: value for name, value in row.items() if value is None or name not in self._types
        } or None


def create_array(values: Sequence[Any], data_type: "pa.DataType") -> "pa.Array":
    if data_type == pa.json_():
        values = [None if value is None else _encode_json(value) for value in values]
    return pa.array(values, data_type)


def infer_type(values: Sequence[Any]) -> "pa.DataType":
    """Returns the type that holds all the JSON `values` exactly, which at worst is JSON text."""
    classes = set(map(type, values)) - {type(None)}
    if classes == {list}:
        elements = list(chain.from_iterable(filter(None, values)))
        return _create_list_type(infer_type(elements))
    if classes == {dict}:
        objects = [value for value in values if value is not None]
        names = objects[0].keys()
        # A struct cannot tell a missing member from a null one, and Parquet has no empty struct.
        if 0 < len(names) <= _MAX_STRUCT_MEMBERS and all(names == row.keys() for row in objects):
            return _create_struct_type(
                {name: infer_type([row[name] for row in objects]) for name in sorted(names)}
            )
    scalar_types = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
    data_type = pa.null()
    for value_class in classes:
        data_type = _merge_types(data_type, scalar_types.get(value_class, pa.json_()))
    return data_type


def _merge_types(first: "pa.DataType", second: "pa.DataType") -> "pa.DataType":
    """Returns the type that `infer_type` would give for the values of both types together."""
    if first == second or pa.types.is_null(second):
        return first
    if pa.types.is_null(first):
        return second
    # A stored integer is at most 2^53, so float64 holds it.
    if {first, second} == {pa.int64(), pa.float64()}:
        return pa.float64()
    if pa.types.is_list(first) and pa.types.is_list(second):
        return _create_list_type(_merge_types(first.value_type, second.value_type))
    if pa.types.is_struct(first) and pa.types.is_struct(second) and first.names == second.names:
        return _create_struct_type(
            {field.name: _merge_types(field.type, second[field.name].type) for field in first}
        )
    return pa.json_()


def _create_list_type(element_type: "pa.DataType") -> "pa.DataType":
    return element_type if element_type == pa.json_() else pa.list_(element_type)


def _create_struct_type(member_types: "dict[str, pa.DataType]") -> "pa.DataType":
    return pa.json_() if pa.json_() in member_types.values() else pa.struct(member_types)
