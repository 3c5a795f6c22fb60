"""Defines the result types. Each column is decoded from the reply on first access."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, Generic, TypeVar, overload

import numpy as np
import numpy.typing as npt

from nearwell import _api
from nearwell._api import Message
from nearwell._decoding import (
    ColumnarHits,
    decode_clause_columns,
    decode_clause_distances,
    decode_item,
    decode_matrix,
    decode_named_fields,
    decode_optional_sparse,
)
from nearwell._records import Group, Hit, Item, Progress, SkippedRow, Stats, UpsertResult
from nearwell._tabular import ResultColumns, Tabular
from nearwell._values import read_struct

__all__ = [
    "Answer",
    "Answers",
    "Group",
    "Hit",
    "Item",
    "Items",
    "Progress",
    "SkippedRow",
    "Stats",
    "UpsertResult",
    "message_to_dict",
]

Row = TypeVar("Row")


def message_to_dict(message: Message) -> dict[str, Any]:
    """Converts `message` to built-in types. A field that is unset and has no default is None."""

    def convert_field(descriptor: Any, value: Any) -> Any:
        if descriptor.enum_type is not None:
            return _api.get_enum_name(descriptor.enum_type.name, value)
        if descriptor.message_type is None:
            return value
        if descriptor.message_type.GetOptions().map_entry:
            return dict(value)
        return (
            message_to_dict(value)
            if hasattr(value, "ListFields")
            else list(map(message_to_dict, value))
        )

    return {
        descriptor.name: convert_field(descriptor, getattr(message, descriptor.name))
        if not descriptor.has_presence or message.HasField(descriptor.name)
        else None
        for descriptor in message.DESCRIPTOR.fields
    }


class _ItemSequence(Sequence[Row], Tabular, Generic[Row]):
    """A sequence of items or hits that also provides their fields as columns."""

    # If set, this holds the vectors in place of the messages.
    _matrix: npt.NDArray[np.float32] | None = None

    @property
    def _messages(self) -> Sequence[Message]:
        raise NotImplementedError

    def _decode_row(self, index: int) -> Row:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self._messages)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if isinstance(index, slice):
            return list(map(self._decode_row, range(len(self))[index]))
        return self._decode_row(index)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)}: {self.ids[:10]}>"

    @cached_property
    def ids(self) -> list[str]:
        return [message.id for message in self._messages]

    @cached_property
    def texts(self) -> list[str]:
        return [message.text for message in self._messages]

    @cached_property
    def bits(self) -> list[str]:
        """The fingerprints, as hex digits."""
        return [message.bits for message in self._messages]

    @cached_property
    def vectors(self) -> npt.NDArray[np.float32]:
        """A matrix with a row for each item. Hits have no columns without `with_vectors`."""
        if self._matrix is not None:
            return self._matrix
        data = bytearray().join([message.vector for message in self._messages])
        return decode_matrix(data, len(self))

    @cached_property
    def attributes(self) -> list[dict[str, Any]]:
        return [read_struct(message.attributes) for message in self._messages]

    # These fields were returned even if no item has them.
    _field_names: Iterable[str] = ()

    @cached_property
    def fields(self) -> dict[str, list[Any]]:
        """A column for each named field that was returned, with None where an item lacks it."""
        rows = list(map(decode_named_fields, self._messages))
        names = sorted(set(self._field_names).union(*rows))
        return {name: [row.get(name) for row in rows] for name in names}

    def _get_object_column(self) -> dict[str, Any]:
        """Returns the objects by their kind, or nothing if they are in fields or not returned."""
        for first in self._messages[:1]:
            if self._matrix is not None or first.vector:
                return {"vector": self.vectors}
            if first.HasField("text"):
                return {"text": self.texts}
            if first.HasField("bits"):
                return {"bits": self.bits}
            if first.HasField("sparse"):
                return {"sparse": list(map(decode_optional_sparse, self._messages))}
        return {}

    def _add_item_columns(self, columns: dict[str, Any]) -> ResultColumns:
        """Returns `columns`, then any clause distances, objects and attributes."""
        columns |= decode_clause_columns(self._messages)
        for name, values in self.fields.items():
            columns[f"fields.{name}" if name in columns else name] = values
        return ResultColumns(columns | self._get_object_column(), self.attributes)


class Items(_ItemSequence[Item]):
    """The result of `get`, `export` or `list_items`. Only the last has a `next_page_token`.

    As a table, which `upsert` accepts, it has the id, the object and each attribute.
    """

    def __init__(
        self,
        messages: Sequence[Message],
        next_page_token: str | None = None,
        field_names: Iterable[str] = (),
        matrix: npt.NDArray[np.float32] | None = None,
    ) -> None:
        self._matrix = matrix
        self._items = messages
        self._field_names = field_names
        self.next_page_token = next_page_token

    @property
    def _messages(self) -> Sequence[Message]:
        return self._items

    def _decode_row(self, index: int) -> Item:
        message = self._items[index]
        id, vector, text, bits, attributes = decode_item(message)
        return Item(
            id,
            vector if self._matrix is None else self._matrix[index].copy(),
            text,
            bits,
            attributes,
            sparse=decode_optional_sparse(message),
            fields=decode_named_fields(message),
        )

    def _get_columns(self) -> ResultColumns:
        return self._add_item_columns({"id": self.ids})


class Answer(_ItemSequence[Hit]):
    """The hits of one query, sorted by distance and then by id.

    As a table, it has the id, the distance, any returned object and each attribute.
    """

    def __init__(self, reply: Message) -> None:
        self._reply = reply
        # The reply to a columnar request has messages only for the hits that need more fields.
        self._columns = reply.columns if reply.HasField("columns") else None

    @cached_property
    def _messages(self) -> Sequence[Message]:
        hits: Sequence[Message] = self._reply.hits
        return hits if len(hits) == len(self) else ColumnarHits(self._reply)

    def __len__(self) -> int:
        return len(self._reply.hits if self._columns is None else self._columns.ids)

    @cached_property
    def ids(self) -> list[str]:
        if self._columns is None:
            return [hit.id for hit in self._reply.hits]
        return list(self._columns.ids[:])

    def _decode_row(self, index: int) -> Hit:
        message = self._messages[index]
        values = (*decode_item(message), message.distance)
        return Hit(
            *values,
            sparse=decode_optional_sparse(message),
            fields=decode_named_fields(message),
            clause_distances=decode_clause_distances(message),
        )

    @cached_property
    def distances(self) -> npt.NDArray[np.float64]:
        if self._columns is None:
            return np.array([hit.distance for hit in self._reply.hits], np.float64)
        return np.array(self._columns.distances[:], np.float64)

    @property
    def exact(self) -> bool:
        """Whether the hits provably equal those of a full scan, as they do by default."""
        return bool(self._reply.exact)

    @property
    def certain_radius(self) -> float | None:
        """The distance below which no item is missing, or None if the answer is exact."""
        return None if self.exact else float(self._reply.certain_radius)

    @property
    def warnings(self) -> list[str]:
        """Likely mistakes in the request, such as an attribute that no item has."""
        return list(self._reply.warnings)

    @property
    def stats(self) -> Stats:
        return Stats(**message_to_dict(self._reply.stats))

    @property
    def explanation(self) -> dict[str, Any] | None:
        """The API's Explanation message, or None if the search did not set `explain`."""
        return (
            message_to_dict(self._reply.explanation)
            if self._reply.HasField("explanation")
            else None
        )

    def _get_columns(self) -> ResultColumns:
        return self._add_item_columns({"id": self.ids, "distance": self.distances})


class Answers(Sequence[Answer], Tabular):
    """The result of `search_batch`: an answer for each query, in query order.

    As a table, it has a row for each hit, as Answer does, with its query's index in `query`.
    """

    def __init__(self, replies: list[Message]) -> None:
        self._replies = replies
        self._answers = list(map(Answer, replies))

    def __len__(self) -> int:
        return len(self._replies)

    @overload
    def __getitem__(self, index: int) -> Answer: ...
    @overload
    def __getitem__(self, index: slice) -> "Answers": ...
    def __getitem__(self, index: int | slice) -> "Answer | Answers":
        if isinstance(index, slice):
            return Answers(self._replies[index])
        return self._answers[index]

    def __repr__(self) -> str:
        return f"<Answers to {len(self)} queries>"

    # These decode the replies again, because a caller may have modified an answer's own columns.
    @cached_property
    def _ids(self) -> npt.NDArray[np.object_]:
        return np.array(
            list(chain.from_iterable(Answer(reply).ids for reply in self._replies)), object
        )

    @cached_property
    def _distances(self) -> npt.NDArray[np.float64]:
        return np.concatenate([np.empty(0), *(Answer(reply).distances for reply in self._replies)])

    @cached_property
    def counts(self) -> npt.NDArray[np.intp]:
        """The number of hits of each query."""
        return np.array([len(answer) for answer in self], np.intp)

    @cached_property
    def ids(self) -> npt.NDArray[np.object_]:
        """A matrix with a row for each query. Shorter rows are padded with None."""
        return self._create_padded_matrix(self._ids, None)

    @cached_property
    def distances(self) -> npt.NDArray[np.float64]:
        """A matrix with a row for each query. Shorter rows are padded with infinity."""
        return self._create_padded_matrix(self._distances, np.inf)

    def _create_padded_matrix(self, values: npt.NDArray[Any], padding: object) -> npt.NDArray[Any]:
        has_hit = np.arange(self.counts.max(initial=0)) < self.counts[:, None]
        matrix = np.full(has_hit.shape, padding, values.dtype)
        matrix[has_hit] = values
        return matrix

    def _get_columns(self) -> ResultColumns:
        hits = Items([hit for answer in self for hit in answer._messages])
        return hits._add_item_columns(
            {
                "query": np.repeat(np.arange(len(self)), self.counts),
                "id": hits.ids,
                "distance": self._distances,
            }
        )
