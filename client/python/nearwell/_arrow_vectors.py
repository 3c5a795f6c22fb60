"""Reads dense and sparse vectors from Arrow buffers, without a Python object for each value."""

from typing import Any

import numpy as np
import numpy.typing as npt

from nearwell._arrow import decode_array, flatten_map, is_list_type, is_table, pa, pc
from nearwell._arrow_values import to_values
from nearwell._errors import InvalidArgument
from nearwell._sparse import encode_sparse_entries, encode_sparse_rows
from nearwell._vectors import may_have_rounded_integers, narrow_matrix, to_matrix

_SPARSE_MEMBERS = ("indices", "values")


def read_matrix(vectors: "pa.Table | pa.ChunkedArray") -> npt.NDArray[np.float32]:
    """Returns the vectors of a column of lists, or of a table with a column for each coordinate.

    A single chunk of float32 lists is not copied.
    """
    if len(vectors) == 0:
        return np.empty((0, 0), np.float32)
    if is_table(vectors):
        coordinates = [_combine_chunks(column) for column in vectors.columns]
        for name, values in zip(vectors.column_names, coordinates, strict=True):
            _check_numbers(values, f"the column {name!r}", 1)
        return _stack_coordinates(coordinates, len(vectors))
    array = _combine_chunks(vectors)
    _check_no_null(array, "the vector column", 1)
    if not is_list_type(array.type):
        raise InvalidArgument(
            f"the collection takes vectors of numbers, but the column has the type {array.type}"
        )
    lengths = pc.list_value_length(array).to_numpy()
    if row := int(np.argmax(lengths != lengths[0])):
        raise InvalidArgument(
            f"row {row} has {lengths[row]} coordinates; expected {lengths[0]}, like the vector "
            "before it",
            index=row,
        )
    values = decode_array(array.flatten())
    _check_numbers(values, "the vector column", int(lengths[0]))
    return _stack_coordinates([values], len(array))


def _combine_chunks(column: "pa.ChunkedArray") -> "pa.Array":
    chunks = [decode_array(chunk) for chunk in column.chunks]
    if len(chunks) == 1:
        return chunks[0]
    # The values of all chunks may exceed the range of 32-bit offsets.
    if pa.types.is_list(chunks[0].type):
        chunks = [chunk.cast(pa.large_list(chunk.type.value_field)) for chunk in chunks]
    return pa.concat_arrays(chunks)


def _check_no_null(values: "pa.Array", description: str, values_per_row: int) -> None:
    if values.null_count:
        row = pc.index(values.is_null(), True).as_py() // values_per_row
        raise InvalidArgument(f"row {row} has a null in {description}", index=row)


def _check_numbers(values: "pa.Array", description: str, values_per_row: int) -> None:
    _check_no_null(values, description, values_per_row)
    types = pa.types
    tests = (types.is_floating, types.is_integer, types.is_decimal, types.is_boolean)
    if not any(test(values.type) for test in tests):
        raise InvalidArgument(
            f"the collection takes vectors of numbers, but {description} has {values.type}"
        )


def _stack_coordinates(arrays: "list[pa.Array]", row_count: int) -> npt.NDArray[np.float32]:
    """Returns the matrix whose rows consist of an equal share of each of `arrays`."""
    blocks = [_to_numpy(array).reshape(row_count, -1) for array in arrays]
    matrix = blocks[0] if len(blocks) == 1 else np.hstack(blocks or [np.empty((row_count, 0))])
    has_exact_types = not all(pa.types.is_floating(array.type) for array in arrays)
    if has_exact_types and may_have_rounded_integers(matrix):
        # Only the original integers and decimals can show whether float64 has rounded them.
        originals = [np.array(array.to_pylist(), object).reshape(row_count, -1) for array in arrays]
        matrix = np.hstack(originals)
    return narrow_matrix(to_matrix(matrix))


def _to_numpy(array: "pa.Array") -> Any:
    numbers = array.cast(pa.float64()) if pa.types.is_decimal(array.type) else array
    return numbers.to_numpy(zero_copy_only=False)


def encode_sparse_column(column: "pa.ChunkedArray") -> list[bytes]:
    """Encodes maps of values by index, or structs of the lists `indices` and `values`."""
    entries = _flatten_sparse(_combine_chunks(column)) if len(column) else None
    if entries is not None and not any(array.null_count for array in entries):
        lengths, indices, values = map(_to_numpy, entries)
        try:
            return encode_sparse_entries(indices, values, [0, *np.cumsum(lengths).tolist()])
        except (TypeError, ValueError):
            pass  # The conversion by row accepts more forms, and its errors name the row.
    return encode_sparse_rows(to_values(column))


def _flatten_sparse(array: "pa.Array") -> "tuple[pa.Array, pa.Array, pa.Array] | None":
    """Returns each vector's length, all indices and all values, or None for another layout."""
    if pa.types.is_map(array.type):
        return flatten_map(array)
    if not pa.types.is_struct(array.type):
        return None
    members = dict(zip((field.name for field in array.type), array.flatten(), strict=True))
    if not all(name in members and is_list_type(members[name].type) for name in _SPARSE_MEMBERS):
        return None
    indices, values = (members[name] for name in _SPARSE_MEMBERS)
    lengths = pc.list_value_length(indices)
    if not lengths.equals(pc.list_value_length(values)):
        return None
    return lengths, indices.flatten(), values.flatten()
