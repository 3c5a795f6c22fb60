"""Converts vectors to float32, and rejects values that the conversion would change by 1 or more."""

import struct
from collections.abc import Iterator
from decimal import Decimal
from numbers import Integral
from typing import Any

import numpy as np
import numpy.typing as npt

from nearwell._errors import InvalidArgument

_CHUNK_BYTES = 1 << 20
# Each type holds every integer up to this magnitude, and only some beyond it.
_FLOAT32_INTEGER_LIMIT = 2**24
_FLOAT64_INTEGER_LIMIT = 2**53


def to_matrix(vectors: Any) -> npt.NDArray[Any]:
    """Returns a numeric matrix with a row for each vector. A numeric array is not copied."""
    source = vectors if hasattr(vectors, "__len__") else list(vectors)
    if (packed := _pack_lists(source)) is not None:
        return packed
    try:
        matrix = np.asarray(source)
        if matrix.dtype == object:
            source = matrix.tolist()
            with np.errstate(over="ignore"):
                matrix = np.array(source, dtype=np.float32)
    except (OverflowError, TypeError, ValueError) as error:
        raise InvalidArgument(f"expected numeric vectors of equal length: {error}") from None
    if matrix.shape[:1] == (0,):
        return matrix
    if matrix.dtype.kind not in "biuf":
        raise InvalidArgument(f"the collection takes vectors of numbers, but got {matrix.dtype}")
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise InvalidArgument(f"expected the shape (rows, dimensions), but got {matrix.shape}")

    # NumPy has already converted any integers that share a list or a frame with floats.
    if not isinstance(source, np.ndarray) and may_have_rounded_integers(matrix):
        # A frame's own conversion to an array would go through float64.
        originals = source.astype(object) if hasattr(source, "astype") else source
        candidates = np.abs(matrix) >= _get_integer_limit(matrix)
        _check_integers(np.array(originals, dtype=object), candidates)
    return matrix


def _pack_lists(rows: Any) -> npt.NDArray[np.float32] | None:
    """Converts lists of small numbers several times as fast as NumPy does, or returns None."""
    if type(rows) is not list or set(map(type, rows)) != {list} or not rows[0]:
        return None
    row_format = struct.Struct(f"<{len(rows[0])}f")
    matrix = np.empty((len(rows), len(rows[0])), "<f4")
    buffer = matrix.data
    try:
        for index, row in enumerate(rows):
            row_format.pack_into(buffer, index * row_format.size, *row)
    except (OverflowError, struct.error):
        return None
    return None if _reaches_magnitude(matrix, _FLOAT32_INTEGER_LIMIT) else matrix


def may_have_rounded_integers(matrix: npt.NDArray[Any]) -> bool:
    """Returns whether `matrix` has floats too large for every integer to convert exactly."""
    is_wide_float = matrix.dtype.kind == "f" and matrix.itemsize >= 4 and matrix.size > 0
    return is_wide_float and _reaches_magnitude(matrix, _get_integer_limit(matrix))


def _get_integer_limit(matrix: npt.NDArray[Any]) -> int:
    return _FLOAT64_INTEGER_LIMIT if matrix.itemsize >= 8 else _FLOAT32_INTEGER_LIMIT


def encode_rows(matrix: npt.NDArray[Any]) -> Iterator[bytes]:
    """Yields each row as little-endian float32 values, converting about 1 MiB at a time."""
    if len(matrix) == 0:
        return
    row_bytes = 4 * matrix.shape[1]
    chunk_row_count = _CHUNK_BYTES // row_bytes + 1
    for first_row in range(0, len(matrix), chunk_row_count):
        chunk = matrix[first_row : first_row + chunk_row_count]
        yield from narrow_matrix(chunk, first_row).view(f"V{row_bytes}").ravel().tolist()


def narrow_matrix(chunk: npt.NDArray[Any], first_row: int = 0) -> npt.NDArray[np.float32]:
    """Returns `chunk` as contiguous float32 values. Errors number its rows from `first_row`."""
    with np.errstate(over="ignore"):  # The server reports the row of an infinite value.
        converted = np.ascontiguousarray(chunk, dtype="<f4")
    is_lossless = np.can_cast(chunk.dtype, np.float32)
    if not is_lossless and _reaches_magnitude(converted, _FLOAT32_INTEGER_LIMIT):
        candidates = np.abs(converted) >= _FLOAT32_INTEGER_LIMIT
        if chunk.dtype.kind == "f":
            candidates &= np.abs(chunk - converted) >= 1
            candidates &= np.abs(chunk) <= _FLOAT64_INTEGER_LIMIT
        _check_integers(chunk, candidates, first_row)
    return converted


def _reaches_magnitude(values: npt.NDArray[Any], limit: int) -> bool:
    """Returns whether any value is NaN or has at least the magnitude `limit`."""
    return not -limit < float(values.min()) <= float(values.max()) < limit


def _check_integers(
    values: npt.NDArray[Any], candidates: npt.NDArray[np.bool_], first_row: int = 0
) -> None:
    """Raises InvalidArgument if float32 would round an integer that `candidates` selects."""
    for position, value in enumerate(values[candidates].tolist()):
        if _is_rounded_integer(value):
            row, coordinate = np.argwhere(candidates)[position].tolist()
            raise InvalidArgument(
                f"coordinate {coordinate} of row {first_row + row} is {value}, which float32 "
                "cannot hold to the nearest integer; subtract an offset or rescale it, or accept "
                "the rounding with astype(numpy.float32)",
                index=first_row + row,
            )


def _is_rounded_integer(value: Any) -> bool:
    if not isinstance(value, Integral | Decimal):
        # A float may be a timestamp, or an integer that was stored with floats. Beyond the limit
        # float64 cannot hold every integer either, so the value is already approximate.
        value = float(value)
        if abs(value) > _FLOAT64_INTEGER_LIMIT:
            return False
    # Python compares an int with a float exactly.
    with np.errstate(over="ignore"):
        rounded = float(np.float32(float(value)))
    return bool(np.isfinite(rounded)) and abs(value - int(rounded)) >= 1
