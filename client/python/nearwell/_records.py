"""Defines the plain values that calls return."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import numpy.typing as npt

from nearwell._sparse import SparseVector


class Progress(NamedTuple):
    """The progress of a long-running call. `total` is 0 if it is unknown."""

    stage: str
    done: int = 0
    total: int = 0


class Group(NamedTuple):
    """The number of items with one value of an attribute. None stands for no value."""

    value: str | int | float | bool | None
    item_count: int


class SkippedRow(NamedTuple):
    """A row that `unless_within` skipped, by position, with the id of the item that it is near."""

    row: int
    id: str
    match: str
    distance: float


class UpsertResult(int):
    """The number of rows stored.

    Attributes:
        deleted: The number of items that `delete_filter` deleted.
        skipped: The rows that `unless_within` skipped.
    """

    deleted: int
    skipped: list[SkippedRow]

    def __new__(cls, stored: int, deleted: int = 0, skipped: Iterable[SkippedRow] = ()) -> Self:
        result = super().__new__(cls, stored)
        result.deleted, result.skipped = deleted, list(skipped)
        return result


@dataclass(frozen=True)
class Item:
    """A stored item. Of `vector`, `text`, `bits` and `sparse`, any that was not returned is None.

    `fields` has the object of each named field that was returned.
    """

    id: str
    vector: npt.NDArray[np.float32] | None
    text: str | None
    bits: str | None
    attributes: dict[str, Any]
    sparse: SparseVector | None = dataclasses.field(default=None, kw_only=True)
    fields: dict[str, Any] = dataclasses.field(default_factory=dict, kw_only=True)


@dataclass(frozen=True)
class Hit(Item):
    """An item that a search found, with its distance from the query.

    `clause_distances` has the distance under each clause, or None where the item lacks its field.
    """

    distance: float
    clause_distances: list[float | None] = dataclasses.field(default_factory=list, kw_only=True)


@dataclass(frozen=True)
class Stats:
    """The cost of a search. The fields are those of the API's Stats message."""

    examined: int
    distances: int
    pages: int
    seeks: int
    disk_pages: int
    micros: float
