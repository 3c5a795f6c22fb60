"""Makes a grpc.aio call end as a blocking one does."""

import asyncio
import contextlib
from typing import Any

import grpc

from nearwell._api import Message
from nearwell._blocking import run_to_completion
from nearwell._channel import RequestReader

# Recent grpcio versions report this after a failed write, before or after the call's real status.
_WRITE_FAILURE_DETAILS = "Internal error from Core"


def check_task_cancelled() -> None:
    """Raises grpc.RpcError unless the current task is being cancelled.

    grpc.aio raises CancelledError also for a call that closing the client has cancelled.
    """
    if not _get_cancel_count():
        raise _create_rpc_error(grpc.StatusCode.CANCELLED, "Channel closed!", None) from None


class AsyncStreamingCall:
    """Implements StreamingCall on `call`, which is in `active_calls` until it is closed."""

    def __init__(self, call: Any, active_calls: set[Any]) -> None:
        self._call = call
        self._replies = aiter(call)
        self._active_calls = active_calls
        active_calls.add(call)

    async def read(self) -> Message | None:
        cancel_count = _get_cancel_count()
        try:
            return await anext(self._replies, None)
        except asyncio.CancelledError:
            check_task_cancelled()
            raise
        except Exception:
            # grpcio 1.51 raises another error for a cancellation that coincides with the status.
            if _get_cancel_count() > cancel_count:
                raise asyncio.CancelledError from None
            raise

    def close(self) -> None:
        self._active_calls.discard(self._call)
        self._call.cancel()


class AsyncBidirectionalCall(AsyncStreamingCall):
    """Also sends the requests of `read_request`, in a task of its own."""

    def __init__(self, call: Any, active_calls: set[Any], read_request: RequestReader) -> None:
        super().__init__(call, active_calls)
        self._status: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        call.add_done_callback(self._record_status)
        self._writer = asyncio.create_task(self._write_requests(read_request))

    async def read(self) -> Message | None:
        try:
            return await super().read()
        except grpc.RpcError as rpc_error:
            if rpc_error.details() != _WRITE_FAILURE_DETAILS:
                raise
        status = await self._status
        if status.code() != grpc.StatusCode.OK:
            raise status
        return None

    def close(self) -> None:
        super().close()
        self._writer.cancel()

    def _record_status(self, call: Any) -> None:
        """Keeps the real status. The accessors of a call that is done do not suspend."""
        details = run_to_completion(call.details())
        if details != _WRITE_FAILURE_DETAILS and not self._status.done():
            code, trailers = map(run_to_completion, (call.code(), call.trailing_metadata()))
            self._status.set_result(_create_rpc_error(code, details, trailers))

    async def _write_requests(self, read_request: RequestReader) -> None:
        # A write fails once the call has ended, and `read` then reports the status.
        with contextlib.suppress(grpc.RpcError, grpc.aio.InternalError, asyncio.InvalidStateError):
            while (request := await read_request()) is not None:
                await self._call.write(request)
            await self._call.done_writing()


def _get_cancel_count() -> int:
    task = asyncio.current_task()
    return task.cancelling() if task else 0


def _create_rpc_error(code: grpc.StatusCode, details: str, trailers: object) -> Any:
    return grpc.aio.AioRpcError(code, None, trailers, details)
