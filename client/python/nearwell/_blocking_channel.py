"""Implements Channel on gRPC's blocking API, with a connection for each process."""

import contextlib
import time
from typing import Any

import grpc

from nearwell import _fork
from nearwell._api import METHODS, Message
from nearwell._blocking import run_to_completion
from nearwell._channel import (
    HEALTH_REQUEST,
    CallOptions,
    Channel,
    RequestReader,
    StreamingCall,
    StubSet,
)
from nearwell._spooled_stream import SpooledStream

_PREFORK_DELAY_SECONDS = 0.05


class _BlockingStreamingCall:
    def __init__(self, call: Any, is_spooled: bool) -> None:
        self._call = call
        _fork.active_calls.add(call)
        self._replies = SpooledStream(call) if is_spooled else call

    async def read(self) -> Message | None:
        return next(self._replies, None)

    def close(self) -> None:
        if not _fork.was_forked_during_call:
            self._call.cancel()
            _fork.active_calls.discard(self._call)


class BlockingChannel(Channel):
    """A channel whose coroutines never suspend. A forked child opens its own connection."""

    has_initialized_grpc = False
    _stub_set: StubSet | None = None

    async def call_unary(self, method_name: str, request: Message, options: CallOptions) -> Message:
        return (self._stub_set or self._open()).stubs[method_name](request, **options)

    async def start_stream(
        self, method_name: str, request: Message | RequestReader, options: CallOptions
    ) -> StreamingCall:
        stub = (self._stub_set or self._open()).stubs[method_name]
        if METHODS[method_name][1].client_streaming:
            # gRPC consumes the requests on a thread of its own.
            call = stub(iter(lambda: run_to_completion(request()), None), **options)
        else:
            call = stub(request, **options)
        # Only an export is suspended while the user's own code runs.
        return _BlockingStreamingCall(call, is_spooled=method_name == "Export")

    async def wait_until_connected(self, timeout: float) -> bool:
        ready = grpc.channel_ready_future((self._stub_set or self._open()).grpc_channel)
        try:
            ready.result(timeout)
        except grpc.FutureTimeoutError:
            return False
        finally:
            ready.cancel()
        return True

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if self._stub_set:
                self._stub_set.grpc_channel.close()

    def _open(self) -> StubSet:
        with self._lock:
            self._check_can_open()
            if self._stub_set is None:
                if _fork.is_child:
                    _fork.run_probe(self._send_health_check, self.address)
                self._stub_set = self._create_stub_set()
            return self._stub_set

    def _create_stub_set(self) -> StubSet:
        BlockingChannel.has_initialized_grpc = True
        return StubSet(grpc, self.address, self._credentials, self._create_options())

    def _send_health_check(self) -> None:
        """Makes a call on a temporary channel. Any outcome shows that gRPC works."""
        stub_set = self._create_stub_set()
        with stub_set.grpc_channel, contextlib.suppress(grpc.RpcError):
            stub_set.stubs["Check"](HEALTH_REQUEST())

    def _detach_from_parent(self) -> object:
        stub_set, self._stub_set = self._stub_set, None
        return stub_set


def _wait_for_grpc_threads() -> None:
    """Gives gRPC's background threads time to become idle before a fork.

    grpcio 1.51 can deadlock the parent in a fork that immediately follows a call, and has no
    function that waits for those threads. The deadlock does not occur with version 1.78.
    """
    if BlockingChannel.has_initialized_grpc:
        time.sleep(_PREFORK_DELAY_SECONDS)


if tuple(map(int, grpc.__version__.split(".")[:2])) < (1, 78):
    _fork.register_handlers(before=_wait_for_grpc_threads)
