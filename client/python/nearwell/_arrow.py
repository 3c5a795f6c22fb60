"""Recognizes Arrow and Polars values, and imports their optional packages on first use."""

import importlib
import importlib.util
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from nearwell._errors import InvalidArgument

__all__ = ["pa", "pc", "pl", "pq"]

# The schema of an export has this metadata. Its blank texts were stored, and so are not missing.
EXPORT_METADATA = {b"nearwell.export": b"1"}

# Every search checks its query, so these skip the other tests.
_COMMON_TYPES = (list, np.ndarray, str)


class _LazyModule:
    """A module that is imported when one of its attributes is first read."""

    def __init__(self, name: str, extra: str) -> None:
        self._name, self._extra = name, extra

    def __getattr__(self, attribute: str) -> Any:
        # Introspection, as by help() or doctest, must not import the module.
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        try:
            module = importlib.import_module(self._name)
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                f"{error}; it comes with the extra nearwell[{self._extra}]", name=error.name
            ) from None
        setattr(self, attribute, value := getattr(module, attribute))
        return value


if TYPE_CHECKING:
    import polars as pl
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq
else:
    pa = _LazyModule("pyarrow", "arrow")
    pc = _LazyModule("pyarrow.compute", "arrow")
    pq = _LazyModule("pyarrow.parquet", "arrow")
    pl = _LazyModule("polars", "polars")


def is_instance(value: object, module_name: str, *class_names: str) -> bool:
    """Returns whether `value` has one of a module's classes, without importing the module."""
    if module := sys.modules.get(module_name):
        for class_name in class_names:
            # Another thread may still be importing the module.
            if isinstance(value, getattr(module, class_name, ())):
                return True
    return False


def is_table(value: object) -> bool:
    return is_instance(value, "pyarrow", "Table")


def is_column(value: object) -> bool:
    return is_instance(value, "pyarrow", "ChunkedArray")


def is_export(value: Any) -> bool:
    return is_table(value) and EXPORT_METADATA.items() <= (value.schema.metadata or {}).items()


def exports_stream(value: object) -> bool:
    """Returns whether `value` is to be read through the Arrow C stream interface."""
    return hasattr(type(value), "__arrow_c_stream__") and not is_instance(
        value, "pandas", "DataFrame", "Series"
    )


def to_arrow(value: Any) -> Any:
    """Returns Arrow or Polars data as a Table or a ChunkedArray, and any other value unchanged."""
    if isinstance(value, _COMMON_TYPES):
        return value
    if is_instance(value, "polars", "Series"):
        # A Series is also an ordinary iterable, which needs no pyarrow.
        if value.dtype == pl.Object or not importlib.util.find_spec("pyarrow"):
            return value.to_list()
        return _convert_polars_frame(value.to_frame()).column(0)
    if is_instance(value, "polars", "DataFrame", "LazyFrame"):
        return _convert_polars_frame(value.lazy().collect())
    if is_table(value) or is_column(value):
        return value
    if exports_stream(value):
        reader = open_reader(value)
        return pa.chunked_array(value) if reader is None else reader.read_all()
    if hasattr(type(value), "__arrow_c_array__"):
        return pa.chunked_array([pa.array(value)])
    return value


def open_reader(stream: object) -> "pa.RecordBatchReader | None":
    """Returns a reader of `stream`, or None if it is a column rather than a table."""
    if is_column(stream):
        return None
    if isinstance(stream, pa.RecordBatchReader):
        return stream
    try:
        return pa.RecordBatchReader.from_stream(stream)
    except pa.ArrowInvalid:  # The stream's type is not a struct.
        return None


def _convert_polars_frame(frame: "pl.DataFrame") -> "pa.Table":
    for name, dtype in frame.schema.items():
        # Polars would export objects as their addresses, and Arrow has no 128-bit integer.
        if dtype in (pl.Object, pl.Int128, pl.UInt128):
            raise InvalidArgument(
                f"the column {name!r} has the type {dtype}, which Arrow lacks; convert it to "
                "strings or numbers"
            )
    return frame.to_arrow()


def unwrap_scalar(value: Any) -> Any:
    """Returns an Arrow scalar as a Python value or a NumPy vector, and any other unchanged."""
    if not is_instance(value, "pyarrow", "Scalar"):
        return value
    if value.is_valid and is_list_type(value.type):
        return value.values.to_numpy(zero_copy_only=False)
    return dict(value.as_py()) if value.is_valid and pa.types.is_map(value.type) else value.as_py()


def is_list_type(data_type: "pa.DataType") -> bool:
    return bool(
        pa.types.is_list(data_type)
        or pa.types.is_large_list(data_type)
        or pa.types.is_fixed_size_list(data_type)
        or pa.types.is_list_view(data_type)
        or pa.types.is_large_list_view(data_type)
    )


def decode_array(array: "pa.Array") -> "pa.Array":
    """Removes dictionary and run-end encoding from `array`, and unwraps a tensor of one axis."""
    if pa.types.is_dictionary(array.type):
        dictionary = array.dictionary
        # Arrow has no take() for views.
        if pa.types.is_string_view(dictionary.type):
            dictionary = dictionary.cast(pa.large_string())
        elif pa.types.is_binary_view(dictionary.type):
            dictionary = dictionary.cast(pa.large_binary())
        return dictionary.take(array.indices)
    if pa.types.is_run_end_encoded(array.type):
        return pc.run_end_decode(array)
    if isinstance(array.type, pa.FixedShapeTensorType) and len(array.type.shape) == 1:
        return array.storage
    return array


def flatten_map(array: "pa.MapArray") -> "tuple[pa.Array, pa.Array, pa.Array]":
    """Returns the length of each map, and the keys and the values of all of them."""
    entry_type = pa.struct([array.type.key_field, array.type.item_field])
    entries = array.cast(pa.list_(entry_type))
    keys, values = entries.flatten().flatten()
    return pc.list_value_length(entries), keys, values
