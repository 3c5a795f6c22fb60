"""Ends suspended reply streams before a fork, by spooling their remainder to a file.

gRPC runs its queued socket reads in both processes after a fork, so a child can take bytes from
a stream that its parent is still receiving.
"""

import os
import tempfile
import threading
import weakref
from collections.abc import Iterator

import grpc

from nearwell import _fork
from nearwell._api import Message


class SpooledStream:
    """Iterates over the replies of `call`. Each process gets all that remained at a fork."""

    def __init__(self, call: Iterator[Message]) -> None:
        self._replies = call
        self._lock = threading.Lock()
        _open_streams.add(self)

    def __iter__(self) -> Iterator[Message]:
        return self

    def __next__(self) -> Message:
        with self._lock:
            return next(self._replies)

    def spool_remainder(self) -> None:
        with self._lock:
            call = self._replies
            if call not in _fork.active_calls:
                return
            self._replies = _spool_replies(call)
            next(self._replies)
            _fork.active_calls.discard(call)


def _spool_replies(call: Iterator[Message]) -> Iterator[Message]:
    """Yields None once it has read `call` to its end, and then the replies and any error."""
    with tempfile.TemporaryFile() as spool:
        extents = []
        error = None
        try:
            for reply in call:
                extents.append((spool.tell(), spool.write(reply.SerializeToString())))
                spool.flush()
        except (grpc.RpcError, OSError) as read_error:
            error = read_error
        yield None
        # The processes share the file's offset, which pread() does not use.
        for offset, size in extents:
            yield type(reply).FromString(os.pread(spool.fileno(), size, offset))
        if error:
            raise error


_open_streams: weakref.WeakSet[SpooledStream] = weakref.WeakSet()


def _spool_open_streams() -> None:
    for stream in list(_open_streams):
        stream.spool_remainder()


_fork.register_handlers(before=_spool_open_streams)
