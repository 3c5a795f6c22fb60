"""Stores rows in atomic batches, building each request while the previous one is in flight."""

import time
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from nearwell._api import Message
from nearwell._connection import Connection
from nearwell._errors import AlreadyExists, Error, InvalidArgument, ResourceExhausted
from nearwell._fields import FieldColumn
from nearwell._handle import ProgressCallback
from nearwell._results import Progress, SkippedRow, UpsertResult
from nearwell._rows import Rows
from nearwell._values import write_struct

UPLOAD_STAGE = "uploading"

_MAX_BATCH_BYTES = 4 << 20
_MAX_BATCH_ITEMS = 32_768
# A reply can list this many skipped items, whatever their ids.
_MAX_DEDUPLICATED_BATCH_ITEMS = 2048
_MAX_REQUEST_BYTES = 64 << 20
_ROWS_PER_GIL_RELEASE = 512


class Upload:
    """The state of one upsert. `options` go with its first request."""

    def __init__(
        self, connection: Connection, request_template: Message, options: dict[str, str]
    ) -> None:
        self._connection = connection
        self._request_template = request_template
        self._options = options
        self._acknowledged_count = self._stored_count = self._deleted_count = 0
        self._skipped_rows: list[SkippedRow] = []

    async def store_rows(
        self,
        batches: Iterable[Rows],
        total_count: int | None,
        progress: ProgressCallback,
        inline: bool,
        is_atomic: bool,
    ) -> UpsertResult:
        """Stores `batches`, in one request if `is_atomic`. An error counts the stored rows."""
        runtime = self._connection.runtime
        requests = _generate_requests(self._request_template, batches, total_count, is_atomic)
        build_next = partial(next, requests, (None, True))
        try:
            request, is_last = await runtime.run(build_next, inline=inline)
            while request is not None:
                call = self._send_request(request)
                if is_last:
                    await call
                    request = None
                else:
                    request, is_last = await runtime.run_during(call, build_next)
                if progress:
                    progress(Progress(UPLOAD_STAGE, self._acknowledged_count, total_count or 0))
        except Error as error:
            cause = str(error)
            if isinstance(error, AlreadyExists):
                cause += "; pass ids or an id_prefix, or overwrite with replace=True"
            raise error._set_message(f"{cause}. {self._describe_outcome()}") from None
        except Exception as error:
            error.add_note(self._describe_outcome())
            raise
        return UpsertResult(self._stored_count, self._deleted_count, self._skipped_rows)

    async def _send_request(self, request: Message) -> None:
        first_row = self._acknowledged_count
        if first_row == 0:
            request.options.update(self._options)
        try:
            reply = await self._connection.call_unary("Upsert", request)
        except Error as error:
            raise error._relocate(first_row, "row") from None
        self._stored_count += reply.stored
        self._deleted_count += reply.deleted
        self._skipped_rows.extend(
            SkippedRow(first_row + item.index, item.id, item.match, item.distance)
            for item in reply.skipped
        )
        self._acknowledged_count += len(request.items)

    def _describe_outcome(self) -> str:
        if self._acknowledged_count:
            return f"The first {self._acknowledged_count} rows were stored."
        return "No row is known to be stored."


def _set_fields(
    item: Message, columns: list[FieldColumn], values: Iterable[str | bytes | None]
) -> int:
    """Sets the fields of `item`, and returns their approximate size."""
    size = 0
    for column, value in zip(columns, values, strict=True):
        if value is not None:
            setattr(item.fields[column.name], column.objects.field, value)
            size += len(column.name) + len(value)
    return size


def _generate_requests(
    request_template: Message, batches: Iterable[Rows], total_count: int | None, is_atomic: bool
) -> Iterator[tuple[Message, bool]]:
    """Yields each UpsertRequest, and whether it is known to be the last."""
    is_deduplicated = request_template.HasField("unless_within")
    max_item_count = _MAX_DEDUPLICATED_BATCH_ITEMS if is_deduplicated else _MAX_BATCH_ITEMS
    request = request_template
    row = item_count = batch_bytes = 0
    for rows in batches:
        columns = rows.objects
        values: Iterable[Any] = zip(*columns, strict=True) if isinstance(columns, list) else columns
        for index, (item_id, value) in enumerate(zip(rows.ids, values, strict=True)):
            if item_count == 0:
                request = type(request_template)()
                request.CopyFrom(request_template)
                add_item = request.items.add
            item = add_item()
            item.id = item_id
            if isinstance(columns, list):
                batch_bytes += len(item_id) + _set_fields(item, columns, value)
            else:
                setattr(item, columns.field, value)
                batch_bytes += len(item_id) + len(value)
            if rows.attributes and (attributes := rows.attributes[index]):
                try:
                    write_struct(attributes, item.attributes)
                except ValueError as error:
                    raise InvalidArgument(f"row {row}: {error}", index=row, id=item_id) from None
                batch_bytes += item.attributes.ByteSize()
                # The server's limit on a request counts 128 bytes for each string or message in it.
                batch_bytes += 0 if is_atomic else 128 * len(attributes)
            row += 1
            item_count += 1
            if row > item_count and item_count % _ROWS_PER_GIL_RELEASE == 0:
                # The thread that sends the previous request needs the GIL several times, and would
                # wait 5 ms for each.
                time.sleep(0)
            if is_atomic and batch_bytes > _MAX_REQUEST_BYTES:
                raise ResourceExhausted(
                    "with delete_filter or condition the rows are one write, and they exceed its "
                    f"limit of {_MAX_REQUEST_BYTES >> 20} MiB"
                )
            is_full = batch_bytes >= _MAX_BATCH_BYTES or item_count == max_item_count
            if is_full and not is_atomic and row != total_count:
                yield request, False
                item_count = batch_bytes = 0
    if item_count or is_atomic:
        yield request, True
