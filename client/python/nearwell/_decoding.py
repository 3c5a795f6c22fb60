"""Decodes Item and Hit messages, and the columns that stand for them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from nearwell._api import Message, create_message
from nearwell._sparse import SparseVector, decode_sparse
from nearwell._values import read_struct


class ColumnarHits(Sequence[Message]):
    """The Hit messages of a columnar reply. Those that it omits are created on access."""

    def __init__(self, reply: Message) -> None:
        self._columns = reply.columns
        self._hits_by_id = {hit.id: hit for hit in reply.hits}

    def __len__(self) -> int:
        return len(self._columns.ids)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        id = self._columns.ids[index]
        if id in self._hits_by_id:
            return self._hits_by_id[id]
        return create_message("Hit", id=id, distance=self._columns.distances[index])


def decode_matrix(data: bytearray, row_count: int) -> npt.NDArray[np.float32]:
    """Returns a view of `data`, which is `row_count` vectors."""
    return np.frombuffer(data, "<f4").reshape(row_count, len(data) // 4 // max(row_count, 1))


def decode_item(message: Message) -> tuple[str, Any, Any, Any, dict[str, Any]]:
    """Returns the positional arguments of Item."""
    return (
        message.id,
        np.frombuffer(message.vector, "<f4").copy() if message.vector else None,
        message.text if message.HasField("text") else None,
        message.bits if message.HasField("bits") else None,
        read_struct(message.attributes),
    )


def decode_named_fields(message: Message) -> dict[str, Any]:
    def decode_object(value: Message) -> Any:
        if value.vector:
            return np.frombuffer(value.vector, "<f4").copy()
        if value.HasField("sparse"):
            return decode_sparse(value.sparse)
        return value.bits if value.HasField("bits") else value.text

    return {name: decode_object(value) for name, value in sorted(message.fields.items())}


def decode_optional_sparse(message: Message) -> SparseVector | None:
    return decode_sparse(message.sparse) if message.HasField("sparse") else None


def decode_clause_distances(hit: Message) -> list[float | None]:
    return [clause.distance if clause.HasField("distance") else None for clause in hit.clauses]


def decode_clause_columns(messages: Sequence[Message]) -> dict[str, npt.NDArray[np.float64]]:
    """Returns a column of distances for each clause, with NaN where a hit lacks its field."""
    columns: dict[str, npt.NDArray[np.float64]] = {}
    for row, message in enumerate(messages):
        if not (clauses := getattr(message, "clauses", ())):
            continue
        clause_counts: Counter[str] = Counter()
        for clause in clauses:
            clause_counts[clause.field] += 1
            suffix = f".{count}" if (count := clause_counts[clause.field]) > 1 else ""
            if (label := f"distance.{clause.field}{suffix}") not in columns:
                columns[label] = np.full(len(messages), np.nan)
            columns[label][row] = clause.distance if clause.HasField("distance") else np.nan
    return columns
