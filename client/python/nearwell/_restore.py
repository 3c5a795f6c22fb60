"""Sends a backup file in a Restore call."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from nearwell import _api
from nearwell._api import Message
from nearwell._channel import RequestReader
from nearwell._connection import Connection
from nearwell._handle import ProgressCallback
from nearwell._results import Progress
from nearwell._settings import FilePath
from nearwell._upload import UPLOAD_STAGE

_CHUNK_BYTES = 1 << 20


async def send_backup(
    connection: Connection, path: FilePath, progress: ProgressCallback, **settings: object
) -> int:
    """Returns the backup's item count. `settings` are the fields of the first request."""

    async def read_request(chunks: Iterator[tuple[Message, Progress]]) -> Message | None:
        chunk = await connection.runtime.run(partial(next, chunks, None))
        if chunk is None:
            return None
        request, position = chunk
        # The call precedes the chunk, so that an exception from it leaves the backup incomplete.
        if progress:
            progress(position)
        return request

    def start_attempt() -> RequestReader:
        return partial(read_request, _generate_chunks(Path(path), settings))

    with connection.call_bidirectional("Restore", start_attempt) as replies:
        [reply] = [reply async for reply in replies]
    return int(reply.items)


def _generate_chunks(path: Path, settings: dict[str, object]) -> Iterator[tuple[Message, Progress]]:
    """Yields each request, with the number of bytes up to its end."""
    with path.open("rb") as file:
        byte_count, file_size = 0, path.stat().st_size
        yield (
            _api.create_message("RestoreRequest", **settings),
            Progress(UPLOAD_STAGE, 0, file_size),
        )
        while data := file.read(_CHUNK_BYTES):
            byte_count += len(data)
            position = Progress(UPLOAD_STAGE, byte_count, file_size)
            yield _api.create_message("RestoreRequest", data=data), position
