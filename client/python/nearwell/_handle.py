"""Defines CollectionHandle, which builds the requests for one collection."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from nearwell import _api, _fields
from nearwell._api import Message
from nearwell._connection import Connection
from nearwell._errors import Error, InvalidArgument
from nearwell._frames import COLUMNS_OPTION, is_series, order_coordinates
from nearwell._inputs import Id, split_into_batches, to_ids
from nearwell._results import Progress
from nearwell._runtime import is_small
from nearwell._vectors import narrow_matrix

MAX_REQUEST_BYTES = 4 << 20
_MAX_STRINGS_PER_REQUEST = 250_000
_FLOAT32 = np.dtype("<f4")

Result = TypeVar("Result")
ProgressCallback = Callable[[Progress], object] | None


class NamedCollection(Protocol):
    """A Collection or an AsyncCollection."""

    @property
    def name(self) -> str: ...


class CollectionHandle:
    """The state and the helpers that all calls on a collection share."""

    def __init__(self, connection: Connection, description: Message) -> None:
        self._connection = connection
        self._runtime = connection.runtime
        self.name: str = description.collection
        self._object_field: str = description.object_field
        self._field_kinds: dict[str, str] = {
            field.name: field.object_field for field in description.fields
        }
        self._columns_option: str | None = description.options.get(COLUMNS_OPTION)
        self._has_final_columns: bool = description.items > 0

    async def _refresh_columns_option(self) -> None:
        """Fetches the coordinate names, which any client's first write may have set."""
        if self._object_field == "vector" and not (self._columns_option or self._has_final_columns):
            request = self._create_request("GetCollectionRequest")
            description = await self._connection.call_unary("GetCollection", request)
            self._columns_option = description.options.get(COLUMNS_OPTION)
            self._has_final_columns = description.items > 0

    def _create_request(self, type_name: str, **fields: object) -> Message:
        return _api.create_message(type_name, collection=self.name, **fields)

    async def _convert_ids(self, ids: "Iterable[Id] | Id") -> list[str]:
        if isinstance(ids, str | int):
            return to_ids([ids])
        return await self._runtime.run(partial(to_ids, ids), inline=is_small(ids))

    async def _send_in_batches(
        self,
        type_name: str,
        list_field: str,
        values: Sequence[str | bytes],
        send_request: Callable[[Message], Awaitable[Result]],
        **fields: object,
    ) -> list[Result]:
        """Splits `values` over the `list_field` of several requests, and returns each result."""
        requests = (
            self._create_request(type_name, **{list_field: batch}, **fields)
            for batch in split_into_batches(values, _MAX_STRINGS_PER_REQUEST, MAX_REQUEST_BYTES)
        )
        results, batch_offset = [], 0
        while batch_offset < len(values):
            request = await self._runtime.run(requests.__next__, inline=is_small(values))
            try:
                results.append(await send_request(request))
            except Error as error:
                raise error._relocate(batch_offset, list_field.removesuffix("s")) from None
            batch_offset += len(getattr(request, list_field))
        return results

    def _get_kind(self, field: str | None) -> str:
        """Returns the member that holds the objects of `field`, or "" if there is no one field."""
        if field is not None:
            return _fields.get_kind(self._field_kinds, field)
        kinds = list(self._field_kinds.values())
        return kinds[0] if len(kinds) == 1 else self._object_field

    async def _prepare_query(
        self,
        query: Any,
        item_id: "Id | None",
        field: str | None,
        weights: Mapping[str, float] | None = None,
    ) -> dict[str, object]:
        """Returns `_encode_query`, after fetching any coordinate names that it needs."""
        is_plain_query = item_id is None and not weights
        if is_plain_query and _is_float_vector(query) and self._get_kind(field) == "vector":
            # The commonest query skips the tests for every other type of input.
            vector = query if query.dtype == _FLOAT32 else narrow_matrix(query[np.newaxis])
            return {"field": field, "vector": vector.tobytes()}
        if is_series(query):
            await self._refresh_columns_option()
        return self._encode_query(query, item_id, field, weights)

    def _encode_query(
        self,
        query: Any,
        item_id: "Id | None",
        field: str | None = None,
        weights: Mapping[str, float] | None = None,
    ) -> dict[str, object]:
        """Returns the members of a request or a Query that hold the query."""
        if is_series(query) and not self._field_kinds.keys().isdisjoint(query.index):
            query = {name: query[name] for name in self._field_kinds if name in query}
        members: dict[str, object] = {} if field is None else {"field": field}
        if item_id is not None:
            members["id"] = to_ids([item_id])[0]
        # A dict is also one form of a sparse vector.
        is_sparse = "sparse" in (self._object_field, self._field_kinds.get(field or ""))
        if (_fields.is_fused(query) and not is_sparse) or (
            weights and query is None and item_id is not None
        ):
            return members | {"clauses": _fields.encode_clauses(self._field_kinds, query, weights)}
        if (query is None) == (item_id is None):
            raise InvalidArgument("exactly one of a query object and an id is required")
        if weights:
            raise InvalidArgument("weights requires an id, or a query that maps fields to objects")
        if query is None:
            return members
        if not (kind := self._get_kind(field)):
            kind = self._field_kinds[_fields.choose_field(self._field_kinds, query)]
        # np.ndim would convert a whole list.
        if kind == "vector" and np.ndim(query[:1] if isinstance(query, list) else query) > 1:
            raise InvalidArgument(f"the query has the shape {np.shape(query)}; use search_batch")
        if is_series(query):
            [query] = order_coordinates([query], self._columns_option)
        return members | _fields.encode_object(query, kind)


def _is_float_vector(query: object) -> bool:
    """Returns whether `query` is a plain array, without a mask, of one or more floats."""
    return (
        type(query) is np.ndarray and query.dtype.kind == "f" and query.ndim == 1 and query.size > 0
    )


def to_names(names: Iterable[str] | str | None) -> list[str]:
    """Returns attribute names as a list. A single string is one name."""
    return [names] if isinstance(names, str) else list(names or ())


def to_selection(select: Iterable[str] | str | None) -> list[str] | None:
    """Returns the field `select` of a request. An empty list selects no attribute."""
    return None if select is None else to_names(select) or ["id"]
