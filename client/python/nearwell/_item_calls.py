"""Defines the calls that write, read and count a collection's items."""

from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, overload

from nearwell._api import Message
from nearwell._errors import InvalidArgument
from nearwell._frames import COLUMNS_OPTION, encode_coordinate_names
from nearwell._handle import CollectionHandle, ProgressCallback, to_names, to_selection
from nearwell._inputs import Attributes, Id, Object, Objects
from nearwell._item_buffer import ItemBuffer
from nearwell._results import Group, Items, UpsertResult
from nearwell._rows import to_row_batches
from nearwell._runtime import is_small
from nearwell._upload import Upload
from nearwell._values import read_value, write_struct

_MAX_PAGE_SIZE = 10_000


class ItemCalls(CollectionHandle):
    """The calls that work on items by id or by filter."""

    async def upsert(
        self,
        objects: "Objects | Mapping[str, Objects]",
        ids: "Iterable[Id] | str | None" = None,
        attributes: "Attributes | None" = None,
        *,
        column: str | Sequence[str] | None = None,
        id_prefix: str = "",
        replace: bool = False,
        delete_filter: str | None = None,
        condition: str | None = None,
        condition_per_batch: bool = False,
        unless_within: float | None = None,
        field: str | None = None,
        progress: ProgressCallback = None,
    ) -> UpsertResult:
        """Stores rows, and returns their count once they are durable and searchable.

        If `objects` is a frame, `column` names the column or columns of the objects, `ids` may name
        the column of the ids, and the other columns become attributes. Without `ids` or a column
        `id`, the pandas index gives the ids, or else the rows' positions do.

        An Arrow table or stream, a Polars frame, or the pathlib.Path of a Parquet file is a frame
        that is read a batch at a time.

        With named fields, `objects` is a frame with a column for each, or maps some of their
        names to columns. A row lacks a field where its value is missing or blank.

        Positions, and the labels of an unnamed integer index, are row numbers. They follow
        `id_prefix`, and overwrite other content only if `replace` is set.

        `delete_filter` first deletes its matches. `condition` raises FailedPrecondition if an item
        that would be replaced or deleted does not pass it. With either, the call is one atomic
        write. With `condition_per_batch` and no `delete_filter`, each batch is a conditional write
        of its own, and a failure leaves the earlier ones stored.

        `unless_within` skips a row that is within that distance of another item, in `field` if
        there are several.

        `progress` is called after each batch with the number of rows that have been acknowledged.
        """
        _check_not_empty(delete_filter=delete_filter, condition=condition)
        await self._refresh_columns_option()
        columns_option = self._columns_option
        convert_input = partial(
            to_row_batches,
            objects,
            ids,
            attributes,
            column=column,
            id_prefix=id_prefix,
            object_field=self._object_field,
            columns_option=columns_option,
            field_kinds=self._field_kinds,
        )
        inline = is_small(objects)
        row_batches = await self._runtime.run(convert_input, inline=inline)
        batches = iter(row_batches)
        rows = await self._runtime.run(batches.__next__, inline=inline)
        options = {}
        if columns_option is None and rows.coordinate_names:
            options[COLUMNS_OPTION] = encode_coordinate_names(rows.coordinate_names)
        request_template = self._create_request(
            "UpsertRequest",
            keep_existing=rows.has_row_number_ids and not replace,
            delete_filter=delete_filter,
            condition=condition,
            unless_within=unless_within,
            field=field,
        )
        is_atomic = bool(delete_filter or (condition and not condition_per_batch))
        upload = Upload(self._connection, request_template, options)
        return await upload.store_rows(
            chain([rows], batches), row_batches.total_count, progress, inline, is_atomic
        )

    async def update(
        self,
        ids: "Iterable[Id] | Id | None" = None,
        *,
        filter: str | None = None,
        set: Mapping[str, object] | None = None,
        unset: Iterable[str] | str | None = None,
        condition: str | None = None,
    ) -> int:
        """Atomically changes the attributes of the items with `ids`, or that pass `filter`.

        `set` adds or replaces attributes, and `unset` removes them. Returns the number of items.
        """
        id_list = await self._convert_target_ids(ids, filter, condition)
        if id_list == []:
            return 0
        request = self._create_request(
            "UpdateRequest", ids=id_list, filter=filter, unset=to_names(unset), condition=condition
        )
        write_struct(set or {}, request.set)
        reply = await self._connection.call_unary("Update", request)
        return int(reply.updated)

    async def delete(
        self,
        ids: "Iterable[Id] | Id | None" = None,
        *,
        filter: str | None = None,
        condition: str | None = None,
    ) -> int:
        """Deletes the items with `ids`, or that pass `filter`, and returns their number."""
        id_list = await self._convert_target_ids(ids, filter, condition)
        send_request = partial(self._connection.call_unary, "Delete")
        if id_list is None or condition:
            request = self._create_request(
                "DeleteRequest", ids=id_list, filter=filter, condition=condition
            )
            return int((await send_request(request)).deleted)
        replies = await self._send_in_batches("DeleteRequest", "ids", id_list, send_request)
        return sum(reply.deleted for reply in replies)

    async def get(self, ids: "Iterable[Id] | Id") -> Items:
        """Returns the items with `ids`, in that order, omitting those that do not exist."""
        buffer = ItemBuffer()
        read_items = partial(self._read_items, "Get", buffer)
        await self._send_in_batches("GetRequest", "ids", await self._convert_ids(ids), read_items)
        return buffer.create_items(self._field_kinds)

    async def export(self, *, filter: str | None = None) -> Items:
        """Returns every item that passes `filter`, oldest first."""
        buffer = ItemBuffer()
        request = self._create_request("ExportRequest", filter=filter)
        await self._read_items("Export", buffer, request)
        return buffer.create_items(self._field_kinds)

    async def export_batches(self, *, filter: str | None = None) -> AsyncGenerator[Items, None]:
        """Yields every item that passes `filter`, oldest first, in batches of a few megabytes."""
        request = self._create_request("ExportRequest", filter=filter)
        with self._connection.call_server_streaming("Export", request) as replies:
            async for reply in replies:
                if reply.items:
                    yield Items(reply.items, None, self._field_kinds)

    async def list_items(
        self,
        *,
        filter: str | None = None,
        order_by: str | None = None,
        limit: int | None = None,
        select: Iterable[str] | str | None = None,
        with_vectors: bool = False,
        page_token: str | None = None,
    ) -> Items:
        """Returns the items that pass `filter` in order, by default all of them and by id.

        If there are more than `limit`, the result's `next_page_token` is the `page_token` for them.
        """
        if limit is not None and limit < 1:
            raise InvalidArgument(f"limit is {limit}; expected 1 or more, or None")
        request = self._create_request(
            "ListRequest",
            filter=filter,
            order_by=order_by,
            select=to_selection(select),
            with_vectors=with_vectors,
            page_token=page_token,
        )
        items: list[Message] = []
        while True:
            remaining_count = _MAX_PAGE_SIZE if limit is None else limit - len(items)
            request.page_size = min(remaining_count, _MAX_PAGE_SIZE)
            page = await self._connection.call_unary("List", request)
            items += page.items
            if not page.next_page_token or len(items) == limit:
                return Items(items, page.next_page_token or None)
            request.page_token = page.next_page_token

    @overload
    async def count(
        self,
        query: "Object | None" = None,
        *,
        id: "Id | None" = None,
        field: str | None = None,
        radius: float | None = None,
        min_similarity: float | None = None,
        filter: str | None = None,
    ) -> int: ...
    @overload
    async def count(
        self,
        query: "Object | None" = None,
        *,
        id: "Id | None" = None,
        field: str | None = None,
        radius: float | None = None,
        min_similarity: float | None = None,
        filter: str | None = None,
        group_by: str,
        max_groups: int | None = None,
    ) -> list[Group]: ...
    async def count(
        self,
        query: "Object | None" = None,
        *,
        id: "Id | None" = None,
        field: str | None = None,
        radius: float | None = None,
        min_similarity: float | None = None,
        filter: str | None = None,
        group_by: str | None = None,
        max_groups: int | None = None,
    ) -> int | list[Group]:
        """Counts the items that pass `filter`, and are within `radius` of any `query` or item `id`.

        With `group_by`, returns the count of each value of that attribute, largest first.
        """
        _check_not_empty(group_by=group_by)
        query_fields = (
            {} if query is None and id is None else await self._prepare_query(query, id, field)
        )
        if "clauses" in query_fields:
            raise InvalidArgument("count takes the query of one field, not clauses")
        request = self._create_request(
            "CountRequest",
            radius=radius,
            min_similarity=min_similarity,
            filter=filter,
            group_by=group_by,
            max_groups=max_groups,
            **query_fields,
        )
        reply = await self._connection.call_unary("Count", request)
        if group_by is None:
            return int(reply.count)
        return [Group(read_value(group.value), group.count) for group in reply.groups]

    async def _read_items(self, method_name: str, buffer: ItemBuffer, request: Message) -> None:
        with self._connection.call_server_streaming(method_name, request) as replies:
            async for reply in replies:
                buffer.add_reply(reply)

    async def _convert_target_ids(
        self, ids: "Iterable[Id] | Id | None", filter: str | None, condition: str | None
    ) -> list[str] | None:
        _check_not_empty(condition=condition)
        if (ids is None) == (not filter):
            raise InvalidArgument("exactly one of ids and a filter that is not empty is required")
        return None if ids is None else await self._convert_ids(ids)


def _check_not_empty(**arguments: Any) -> None:
    """Refuses an empty string, which the server would take for an argument that is not given."""
    for name, value in arguments.items():
        if value == "":
            raise InvalidArgument(f"{name} is empty; pass None to leave it out")
