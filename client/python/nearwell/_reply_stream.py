"""Defines ReplyStream, a streaming call that is retried where that is safe."""

from collections.abc import Callable
from typing import Self

import grpc

from nearwell import _fork
from nearwell._api import Message
from nearwell._channel import CallOptions, Channel, RequestReader, StreamingCall
from nearwell._errors import report_warnings
from nearwell._retry import Retrier
from nearwell._rpc_status import convert_rpc_error

# The fields of a reply that are harmless to deliver again after a failover.
_STATUS_FIELDS = {"progress", "stage", "warnings"}


class ReplyStream:
    """An asynchronous iterator of replies, and a context manager that cancels the call on exit.

    It is not an asynchronous generator, because an event loop would finalize that even in a
    blocking call. `request` is the request, or a function that returns each attempt's
    RequestReader.
    """

    _channel: Channel

    def __init__(
        self,
        retrier: Retrier,
        method_name: str,
        options: CallOptions,
        request: Message | Callable[[], RequestReader],
        get_position: Callable[[], int] | None = None,
    ) -> None:
        self._retrier = retrier
        self._method_name = method_name
        self._options = options
        self._request = request
        self._get_position = get_position
        self._call: StreamingCall | None = None
        self._start_position = 0
        self._is_repeatable = True
        self._request_error: Exception | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, traceback: object) -> None:
        self._end_attempt()
        # A cancellation or an interrupt is never replaced.
        if self._request_error and isinstance(error, Exception | None):
            raise self._request_error

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Message:
        _fork.check_idle_at_fork()  # A forked child may have resumed this iterator.
        while True:
            call = self._call or await self._start_attempt()
            try:
                reply = await call.read()
            except grpc.RpcError as rpc_error:
                await self._handle_failure(rpc_error)
                continue
            if reply is None:
                raise StopAsyncIteration
            if self._is_repeatable:
                self._is_repeatable = self._retrier.can_fail_over and (
                    self._get_position is not None or not _has_results(reply)
                )
            report_warnings(getattr(reply, "warnings", ()))
            return reply

    async def _start_attempt(self) -> StreamingCall:
        with _fork.ActiveCall():
            self._channel = await self._retrier.select_channel()
        request = self._guard(self._request()) if callable(self._request) else self._request
        self._call = await self._channel.start_stream(self._method_name, request, self._options)
        self._start_position = self._get_position() if self._get_position else 0
        self._is_repeatable = True
        return self._call

    def _end_attempt(self) -> None:
        if self._call:
            self._call.close()
            self._call = None

    async def _handle_failure(self, rpc_error: grpc.RpcError) -> None:
        self._end_attempt()
        if self._get_position and self._get_position() > self._start_position:
            self._retrier.reset_limits()
        error = convert_rpc_error(rpc_error, self._channel.address)
        with _fork.ActiveCall():
            await self._retrier.handle_failure(self._channel, error, self._is_repeatable)

    def _guard(self, read_request: RequestReader) -> RequestReader:
        """Makes an exception end the requests, and keeps it for the caller of the RPC."""

        async def read_guarded() -> Message | None:
            try:
                return await read_request()
            except Exception as error:
                self._request_error = self._request_error or error
                return None

        return read_guarded


def _has_results(reply: Message) -> bool:
    return any(field.name not in _STATUS_FIELDS for field, _ in reply.ListFields())
