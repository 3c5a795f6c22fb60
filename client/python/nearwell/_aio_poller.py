"""Prepares grpc.aio's poller, a thread that serves every event loop of the process."""

import functools
import logging

import grpc

from nearwell import _fork


@functools.cache
def start_poller() -> None:
    """Keeps the poller running until the process exits. This requires a running event loop.

    Otherwise the finalizer of the last channel would join the poller, and deadlock if that thread
    is blocked on its notification socket, which only an event loop drains.
    """
    grpc.aio.init_grpc_aio()
    # The poller is always inside gRPC, as a call in progress is.
    _fork.active_calls.add(start_poller)
    logging.getLogger("asyncio").addFilter(_is_significant)


def _is_significant(record: logging.LogRecord) -> bool:
    """Returns False for the two harmless errors that grpc.aio logs with several event loops.

    The poller wakes every loop, and all but one find its socket empty. The completion of a
    cancelled call may also arrive after its loop has closed.
    """
    if not record.exc_info or "PollerCompletionQueue._handle_events" not in str(record.msg):
        return True
    error = record.exc_info[1]
    return not (isinstance(error, BlockingIOError) or str(error) == "Event loop is closed")
