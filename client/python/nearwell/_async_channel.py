"""Implements Channel on grpc.aio, with a gRPC channel for each event loop."""

import asyncio
import contextlib
import time
from typing import Any

import grpc

from nearwell._aio_poller import start_poller
from nearwell._api import METHODS, Message
from nearwell._async_call import AsyncBidirectionalCall, AsyncStreamingCall, check_task_cancelled
from nearwell._blocking import run_to_completion
from nearwell._channel import CallOptions, Channel, RequestReader, StreamingCall, StubSet

_CONNECTION_POLL_INTERVAL_SECONDS = 0.02


class _LoopChannel:
    """The stubs and the calls in progress of one event loop, which alone may use them.

    gRPC closes the channel once nothing refers to it, which works even if the loop has closed.
    """

    def __init__(self, stub_set: StubSet) -> None:
        self.grpc_channel = stub_set.grpc_channel
        self.stubs = stub_set.stubs
        self.calls: set[Any] = set()

    def close(self) -> None:
        # grpcio 1.51 would miss the streams that are not being read.
        for call in list(self.calls):
            call.cancel()
        run_to_completion(self.grpc_channel.close())  # Without a grace period it does not suspend.


class AsyncChannel(Channel):
    """A channel that any event loop may use, in any thread."""

    def __init__(
        self, address: str, credentials: grpc.ChannelCredentials | None, can_fail_over: bool
    ) -> None:
        super().__init__(address, credentials, can_fail_over)
        self._options: list[tuple[str, int]] | None = None
        # The dict is replaced and never modified, so that it can be read without the lock.
        self._loop_channels: dict[asyncio.AbstractEventLoop, _LoopChannel] = {}

    async def call_unary(self, method_name: str, request: Message, options: CallOptions) -> Message:
        channel = self._loop_channels.get(asyncio.get_running_loop()) or await self._open()
        call = channel.stubs[method_name](request, **options)
        channel.calls.add(call)
        try:
            return await call
        except asyncio.CancelledError:
            check_task_cancelled()
            raise
        finally:
            channel.calls.discard(call)

    async def start_stream(
        self, method_name: str, request: Message | RequestReader, options: CallOptions
    ) -> StreamingCall:
        channel = await self._open()
        stub = channel.stubs[method_name]
        if METHODS[method_name][1].client_streaming:
            return AsyncBidirectionalCall(stub(**options), channel.calls, request)
        return AsyncStreamingCall(stub(request, **options), channel.calls)

    async def wait_until_connected(self, timeout: float) -> bool:
        # A watch of the state cannot be cancelled, and would remain for as long as the outage.
        deadline = time.monotonic() + timeout
        while (await self._open()).grpc_channel.get_state(True) != grpc.ChannelConnectivity.READY:
            if time.monotonic() >= deadline:
                return False
            await asyncio.sleep(_CONNECTION_POLL_INTERVAL_SECONDS)
        return True

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            loop_channels, self._loop_channels = self._loop_channels, {}
        for loop, channel in loop_channels.items():
            if loop is asyncio.get_running_loop():
                channel.close()
            else:
                with contextlib.suppress(RuntimeError):  # The loop has closed.
                    loop.call_soon_threadsafe(channel.close)

    async def _open(self) -> _LoopChannel:
        """Returns the running loop's channel. Creating one releases those of closed loops."""
        loop = asyncio.get_running_loop()
        if self._options is None:
            self._options = await asyncio.to_thread(self._create_options)
        with self._lock:
            self._check_can_open()
            if loop not in self._loop_channels:
                start_poller()
                stub_set = StubSet(grpc.aio, self.address, self._credentials, self._options)
                self._loop_channels = {
                    other_loop: channel
                    for other_loop, channel in self._loop_channels.items()
                    if not other_loop.is_closed()
                } | {loop: _LoopChannel(stub_set)}
            return self._loop_channels[loop]

    def _detach_from_parent(self) -> object:
        loop_channels, self._loop_channels = self._loop_channels, {}
        return loop_channels
