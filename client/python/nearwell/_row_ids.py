"""Finds the ids of the rows of an upsert, and refuses an id that is repeated."""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from nearwell import _frames
from nearwell._errors import InvalidArgument
from nearwell._inputs import Id, to_ids

if TYPE_CHECKING:
    import pandas as pd

# Dropping this many bits of a 64-bit hash leaves an integer that float64 holds exactly.
_DROPPED_HASH_BITS = 11


def get_shared_index(objects: object, ids: object, attributes: object) -> "pd.Index[Any] | None":
    """Returns the arguments' pandas index, if any, after checking that their rows are aligned."""
    arguments = [
        value
        for argument in (objects, ids, attributes)
        for value in (argument.values() if isinstance(argument, Mapping) else [argument])
        if value is not None
    ]
    if len(arguments) > 1 and any(isinstance(value, Set) for value in arguments):
        raise InvalidArgument("rows cannot be paired with a set, which has no order; pass a list")
    indexes = [
        value.index
        for value in arguments
        if _frames.is_pandas_frame(value) or _frames.is_series(value)
    ]
    if not all(index.equals(indexes[0]) for index in indexes[1:]):
        raise InvalidArgument(
            "the pandas indexes differ; align them, or pass to_numpy() to pair by position"
        )
    return indexes[0] if indexes else None


def resolve_ids(
    ids: "Iterable[Id] | str | None", index: "pd.Index[Any] | None", id_prefix: str, row_count: int
) -> tuple[Iterable[str], bool]:
    """Returns the ids of the rows, and whether they are row numbers."""
    if ids is None:
        if index is None:
            return (f"{id_prefix}{row}" for row in range(row_count)), True
        _frames.check_index_as_ids(index)
        # An unnamed integer index is what remains of row numbers after filtering or sorting.
        if row_count == 0 or (index.name is None and index.inferred_type == "integer"):
            return (f"{id_prefix}{label}" for label in index.tolist()), True
        ids = index
    if id_prefix:
        raise InvalidArgument(
            f"id_prefix is {id_prefix!r}, but it applies only to row numbers, and these rows have "
            "ids of their own"
        )
    id_list = to_ids(ids)
    if len(id_list) != row_count:
        raise InvalidArgument(f"there are {len(id_list)} ids for {row_count} rows")
    return check_distinct_ids(id_list), False


def check_distinct_ids(ids: list[str]) -> list[str]:
    """Returns `ids`, or raises InvalidArgument if one is repeated."""
    if len(set(ids)) < len(ids):
        [(repeated_id, count)] = Counter(ids).most_common(1)
        raise InvalidArgument(f"the id {repeated_id!r} is given {count} times", id=repeated_id)
    return ids


class IdSet:
    """Detects a repeated id among many batches, in 16 bytes for each id.

    An id is kept as two 53-bit hashes in a complex number, which NumPy sorts and searches as a
    pair. The numbers form sorted runs, each over twice as long as the next.
    """

    def __init__(self) -> None:
        self._runs: list[npt.NDArray[np.complex128]] = []

    def add_batch(self, ids: list[str]) -> None:
        """Adds `ids`, or raises InvalidArgument with the index of the first that is not new."""
        hashes = _hash_strings(ids) + 1j * _hash_strings(item_id + "\0" for item_id in ids)
        order = np.argsort(hashes, kind="stable")
        run = hashes[order]
        is_repeated = np.zeros(len(run), bool)
        is_repeated[1:] = run[1:] == run[:-1]
        for earlier_run in self._runs:
            is_repeated |= earlier_run.take(earlier_run.searchsorted(run), mode="clip") == run
        if is_repeated.any():
            row = int(order[is_repeated].min())
            raise InvalidArgument(f"row {row} repeats the id {ids[row]!r}", index=row, id=ids[row])
        while self._runs and len(self._runs[-1]) <= 2 * len(run):
            run = np.concatenate([self._runs.pop(), run])
            run.sort(kind="stable")  # This merges the two sorted parts in linear time.
        if len(run):
            self._runs.append(run)


def _hash_strings(strings: Iterable[str]) -> npt.NDArray[np.int64]:
    return np.fromiter(map(hash, strings), np.int64) >> _DROPPED_HASH_BITS
