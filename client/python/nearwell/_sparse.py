"""Converts between sparse vectors and serialized SparseVector messages."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from nearwell import _api
from nearwell._errors import InvalidArgument

_VARINT_SHIFTS = np.arange(0, 35, 7, dtype=np.uint32)
_VARINT_CONTINUATIONS = np.array([128, 128, 128, 128, 0], np.uint8)
_INDICES_TAG, _VALUES_TAG = b"\x0a", b"\x12"


class SparseVector(NamedTuple):
    """The nonzero coordinates of a vector."""

    indices: npt.ArrayLike
    values: npt.ArrayLike


def is_scipy_sparse(value: object) -> bool:
    return hasattr(value, "tocsr")


def decode_sparse(data: bytes) -> SparseVector:
    message = _api.MESSAGE_CLASSES["nearwell.v1.SparseVector"].FromString(data)
    return SparseVector(
        np.array(message.indices[:], np.uint32), np.array(message.values[:], np.float32)
    )


def encode_sparse_rows(rows: Any) -> list[bytes]:
    """Encodes the rows of a SciPy matrix, or an iterable of sparse vectors."""
    if not is_scipy_sparse(rows):
        return [_encode_sparse_row(value, row) for row, value in enumerate(rows)]
    matrix = (rows.reshape(1, -1) if rows.ndim == 1 else rows).tocsr()
    # In SciPy, repeated entries stand for their sum.
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return encode_sparse_entries(matrix.indices, matrix.data, matrix.indptr.tolist())


def _encode_sparse_row(value: Any, row: int) -> bytes:
    try:
        if is_scipy_sparse(value):
            [encoded] = encode_sparse_rows(value)
            return encoded
        if isinstance(value, Mapping) and "indices" in value:
            indices, values = value["indices"], value["values"]
        elif isinstance(value, Mapping):
            indices = [int(key) if isinstance(key, str) else key for key in value]
            values = list(value.values())
        else:
            indices, values = value
        if np.ndim(indices) != 1 or np.shape(indices) != np.shape(values):
            raise InvalidArgument("expected as many indices as values")
        return encode_sparse_entries(indices, values, [0, len(indices)])[0]
    except InvalidArgument as error:
        raise InvalidArgument(f"row {row}: {error}", index=row) from None
    except (KeyError, TypeError, ValueError):
        raise InvalidArgument(
            f"row {row} is {value!r:.100}; expected one row of a SciPy matrix, a dict of values by "
            "index, or a SparseVector",
            index=row,
        ) from None


def encode_sparse_entries(
    indices: npt.ArrayLike, values: npt.ArrayLike, offsets: Iterable[int]
) -> list[bytes]:
    """Encodes a vector for the entries between each two consecutive `offsets`."""
    index_array = np.asarray(indices)
    if index_array.size and (
        index_array.dtype.kind not in "iu" or index_array.min() < 0 or index_array.max() >= 2**32
    ):
        raise InvalidArgument(f"expected sparse indices that are integers from 0 to {2**32 - 1}")
    # The server names a value that overflows.
    with np.errstate(over="ignore"):
        value_bytes = np.asarray(values).astype("<f4", casting="same_kind").tobytes()
    index_bytes = _encode_padded_varints(index_array)
    return [
        b"".join(
            (
                _INDICES_TAG,
                _encode_varint(5 * (end - begin)),
                index_bytes[5 * begin : 5 * end],
                _VALUES_TAG,
                _encode_varint(4 * (end - begin)),
                value_bytes[4 * begin : 4 * end],
            )
        )
        for begin, end in pairwise(offsets)
    ]


def _encode_padded_varints(numbers: npt.NDArray[Any]) -> bytes:
    """Gives each number five bytes, which is valid Protobuf and needs no loop over them."""
    groups = (numbers.astype(np.uint32)[:, np.newaxis] >> _VARINT_SHIFTS).astype(np.uint8)
    return bytes((groups | _VARINT_CONTINUATIONS).tobytes())


def _encode_varint(number: int) -> bytes:
    return (
        bytes([number])
        if number < 128
        else bytes([number & 127 | 128]) + _encode_varint(number >> 7)
    )
