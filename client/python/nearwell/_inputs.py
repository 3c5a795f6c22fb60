"""Converts lists, arrays and frames to the API's objects, ids and attributes."""

import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt

from nearwell import _arrow_values, _arrow_vectors
from nearwell._arrow import is_column, is_table, pl, to_arrow, unwrap_scalar
from nearwell._errors import InvalidArgument
from nearwell._frames import check_unique_labels, is_frame, is_pandas_frame, is_series
from nearwell._sparse import SparseVector, encode_sparse_rows, is_scipy_sparse
from nearwell._values import is_missing
from nearwell._vectors import encode_rows, to_matrix

if TYPE_CHECKING:
    import pandas as pd


class ArrowStream(Protocol):
    """A table or a column that has the Arrow C stream interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


# An object is a vector, a text, a sparse vector, or a fingerprint as hex digits, bytes or an array
# of booleans.
Object: TypeAlias = "npt.ArrayLike | str | bytes | SparseVector | Mapping[int, float]"
Objects: TypeAlias = (
    "npt.ArrayLike | Iterable[Object] | pd.DataFrame | ArrowStream | pl.LazyFrame"
    " | os.PathLike[str]"
)
Id: TypeAlias = "str | int | np.integer[Any] | uuid.UUID"
Attributes: TypeAlias = (
    "Iterable[Mapping[str, Any] | None] | Mapping[str, Iterable[Any]] | pd.DataFrame | ArrowStream"
)

_ID_TYPES = (str, int, np.integer, uuid.UUID)
_NON_ID_TYPES = (bool, np.timedelta64)  # These are subclasses of integer types.
_TEXTS_PER_CHECK = 128


@dataclass(frozen=True)
class Column:
    """A sequence of objects. Iteration encodes them lazily as values of the item's `field`."""

    field: str
    rows: npt.NDArray[Any] | list[str] | list[bytes]

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[str | bytes]:
        return iter(self.rows) if isinstance(self.rows, list) else encode_rows(self.rows)


def to_column(objects: Any, field: str) -> Column:
    if is_table(objects := to_arrow(objects)) or is_column(objects):
        return _read_arrow_column(objects, field)
    if is_scipy_sparse(objects) and field != "sparse":
        raise InvalidArgument("a SciPy matrix needs the metric sparse_dot, or else toarray()")
    if is_scipy_sparse(objects):
        return Column(field, encode_sparse_rows(objects))
    if isinstance(objects, str | bytes | Mapping) or not isinstance(objects, Iterable):
        is_file_name = isinstance(objects, str) and objects.endswith(".parquet")
        hint = "; upsert reads a file that is given as a pathlib.Path" if is_file_name else ""
        raise InvalidArgument(f"expected a list, array or frame, but got {objects!r:.100}{hint}")
    if isinstance(objects, np.ma.MaskedArray) and objects.mask.any():
        raise InvalidArgument("the array has masked values; fill them, or remove their rows")
    if field == "vector":
        return Column(field, to_matrix(objects))
    if field == "sparse":
        return Column(field, encode_sparse_rows(objects))
    if is_pandas_frame(objects):
        if field == "text" and objects.shape[1] != 1:
            raise InvalidArgument(f"expected one column of text, but got {list(objects.columns)}")
        objects = objects.iloc[:, 0] if objects.shape[1] == 1 else objects.to_numpy()
    if field == "text":
        return Column(field, _to_texts(objects))
    return Column(field, [_to_hex(value, row) for row, value in enumerate(objects)])


def _read_arrow_column(data: Any, field: str) -> Column:
    """Returns the objects of a ChunkedArray, or of a Table of coordinates, bits or one column."""
    if field == "vector":
        return Column(field, _arrow_vectors.read_matrix(data))
    if is_table(data) and data.num_columns != 1:
        if field != "bits":
            raise InvalidArgument(f"expected one column of {field}, but got {data.column_names}")
        return to_column(zip(*map(_arrow_values.to_values, data.columns), strict=True), field)
    column = data.column(0) if is_table(data) else data
    if field == "sparse":
        return Column(field, _arrow_vectors.encode_sparse_column(column))
    return to_column(_arrow_values.to_values(column), field)


def relocate_error(error: InvalidArgument, index: int) -> InvalidArgument:
    """Returns `error`, which is about a row in a part of the input, for the row `index` of all."""
    message = re.sub(rf"\b(row|id) {error.index}\b", rf"\1 {index}", str(error), count=1)
    return InvalidArgument(message, index=index, id=error.id)


def _to_text(value: object, row: int) -> str:
    if not isinstance(value, str):
        raise InvalidArgument(f"row {row} is {value!r:.100}; expected a string", index=row)
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError as error:
            raise InvalidArgument(f"row {row} is not valid Unicode: {error}", index=row) from None
    return value


def _to_texts(values: Iterable[Any]) -> list[str]:
    """Checks many values with one call, and looks for the row only if that fails."""
    texts = list(values)
    for begin in range(0, len(texts), _TEXTS_PER_CHECK):
        chunk = texts[begin : begin + _TEXTS_PER_CHECK]
        try:
            "".join(chunk).encode()
        except (TypeError, UnicodeEncodeError):
            for row, value in enumerate(chunk, begin):
                _to_text(value, row)
    return texts


def _to_hex(value: object, row: int) -> str:
    if isinstance(value, str):
        return _to_text(value, row)
    if isinstance(value, bytes | bytearray):
        return value.hex()
    bits = np.asarray(value)
    if bits.dtype != bool or bits.ndim != 1:
        raise InvalidArgument(
            f"row {row} is {value!r:.100}; expected hex digits, bytes or booleans. For 0s and 1s "
            "use astype(bool), and for packed bits bytes()",
            index=row,
        )
    return np.packbits(bits, bitorder="little").tobytes().hex()


def to_ids(ids: "Iterable[Id] | Id") -> list[str]:
    """Returns `ids` as strings. A single string is one id, not a sequence of characters."""
    values = to_arrow(unwrap_scalar(ids))
    if is_column(values):
        return _arrow_values.to_id_strings(values) or to_ids(_arrow_values.to_values(values))
    if isinstance(values, str | bytes) or not (isinstance(values, Iterable) or is_frame(values)):
        values = [values]
    # A frame would yield its column names, and tolist() can turn times into integers.
    if is_frame(values) or getattr(getattr(values, "dtype", None), "kind", None) in ("m", "M"):
        raise InvalidArgument(f"ids is {values!r:.100}; expected strings, integers or UUIDs")
    id_list = values.tolist() if hasattr(values, "tolist") else list(values)
    invalid_types = {
        id_type
        for id_type in set(map(type, id_list))
        if issubclass(id_type, _NON_ID_TYPES) or not issubclass(id_type, _ID_TYPES)
    }
    if invalid_types:
        row = next(row for row, value in enumerate(id_list) if type(value) in invalid_types)
        raise InvalidArgument(
            f"id {row} is {id_list[row]!r:.100}; expected a string, an integer or a UUID", index=row
        )
    return _to_texts(map(str, id_list))


def to_attributes(attributes: Any) -> Sequence[Mapping[str, Any] | None]:
    """Returns a mapping for each row. Missing values in columnar input are omitted."""
    if is_column(attributes := to_arrow(attributes)):
        attributes = _arrow_values.to_values(attributes)
    if is_frame(attributes):
        check_unique_labels(attributes, "attributes")
        if attributes.shape[1] == 0:
            return [None] * len(attributes)
        if is_table(attributes):
            return _arrow_values.to_attribute_rows(attributes)
    elif not isinstance(attributes, Mapping):
        rows: list[Any] = list(attributes)
        if all(row is None or isinstance(row, Mapping) for row in rows):
            return rows
        raise InvalidArgument("expected attributes as a frame, columns, or a mapping for each row")
    columns: dict[str, list[Any]] = {}
    for name, values in attributes.items():
        if is_column(values := to_arrow(values)):
            values = _arrow_values.to_values(values, f"the attribute {name!r}")
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InvalidArgument(f"the attribute {name!r} needs a value for each row")
        columns[str(name)] = _to_scalars(values)
    if len({len(values) for values in columns.values()}) > 1:
        raise InvalidArgument("the columns of attributes differ in length")
    return [
        {name: value for name, value in zip(columns, row, strict=True) if not is_missing(value)}
        for row in zip(*columns.values(), strict=True)
    ]


def _to_scalars(column: Any) -> list[Any]:
    """Returns a column's values. Narrow floats keep their type, which pandas would widen."""
    dtype = getattr(column, "dtype", None)
    if hasattr(dtype, "categories") and is_series(column):
        # A missing value has the code -1, which selects the trailing None.
        categories = [*_to_scalars(column.cat.categories.to_series()), None]
        return [categories[code] for code in column.cat.codes]
    dtype = getattr(dtype, "numpy_dtype", dtype)
    is_narrow_float = isinstance(dtype, np.dtype) and dtype.kind == "f" and dtype.itemsize < 8
    if is_narrow_float and is_series(column):
        return list(column.to_numpy(dtype, na_value=np.nan))
    return list(column)


def split_into_batches(
    values: Iterable[str | bytes], max_count: int, max_size: int
) -> Iterator[list[str | bytes]]:
    """Yields batches that end at `max_count` values or once their lengths total `max_size`."""
    batch, batch_size = [], 0
    for value in values:
        batch.append(value)
        batch_size += len(value)
        if len(batch) == max_count or batch_size >= max_size:
            yield batch
            batch, batch_size = [], 0
    if batch:
        yield batch
