"""Defines Channel, the interface to one server that both kinds of gRPC channel implement."""

import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, Protocol

import grpc

from nearwell import _fork
from nearwell._api import MESSAGE_CLASSES, METHODS, Message
from nearwell._errors import Unavailable
from nearwell._network import is_local_target

HEALTH_REQUEST = MESSAGE_CLASSES["grpc.health.v1.HealthCheckRequest"]

# The keyword arguments of a gRPC stub.
CallOptions = Mapping[str, object]
# Returns the next request of a stream, or None at its end.
RequestReader = Callable[[], Coroutine[Any, Any, Message | None]]


class StreamingCall(Protocol):
    """One attempt of a call that has a stream of replies."""

    async def read(self) -> Message | None:
        """Returns the next reply, or None after the last. A failure raises grpc.RpcError."""

    def close(self) -> None:
        """Cancels the call if it is in progress."""


class StubSet:
    """A channel of `api`, which is grpc or grpc.aio, and its stub for each method."""

    def __init__(
        self,
        api: Any,
        address: str,
        credentials: grpc.ChannelCredentials | None,
        options: list[tuple[str, int]],
    ) -> None:
        self.grpc_channel = (
            api.insecure_channel(address, options)
            if credentials is None
            else api.secure_channel(address, credentials, options)
        )
        self.stubs = {method_name: self._create_stub(method_name) for method_name in METHODS}

    def _create_stub(self, method_name: str) -> Any:
        path, method = METHODS[method_name]
        if method.client_streaming:
            # On the wire, a single reply is a stream of one.
            create_stub = self.grpc_channel.stream_stream
        elif method.server_streaming:
            create_stub = self.grpc_channel.unary_stream
        else:
            create_stub = self.grpc_channel.unary_unary
        return create_stub(
            path,
            MESSAGE_CLASSES[method.input_type[1:]].SerializeToString,
            MESSAGE_CLASSES[method.output_type[1:]].FromString,
        )


class Channel(ABC):
    """A thread-safe channel to `address`, which connects on first use.

    With `can_fail_over` it gives up on an unresponsive server sooner.
    """

    def __init__(
        self, address: str, credentials: grpc.ChannelCredentials | None, can_fail_over: bool
    ) -> None:
        self.address = address
        self.is_disconnected = False
        self._can_fail_over = can_fail_over
        self._credentials = credentials
        self._lock = threading.Lock()
        self._is_closed = False
        _live_channels.add(self)

    @abstractmethod
    async def call_unary(self, method_name: str, request: Message, options: CallOptions) -> Message:
        """Returns the reply, or raises grpc.RpcError."""

    @abstractmethod
    async def start_stream(
        self, method_name: str, request: Message | RequestReader, options: CallOptions
    ) -> StreamingCall:
        """Starts a streaming call. `request` is a RequestReader if the client streams."""

    @abstractmethod
    async def wait_until_connected(self, timeout: float) -> bool:
        """Returns whether the channel connects within `timeout` seconds."""

    @abstractmethod
    def close(self) -> None:
        """Cancels the calls in progress, and refuses further ones."""

    async def check_health(self, timeout: float) -> bool:
        """Returns whether the server is serving, or raises Unavailable if it does not respond."""
        try:
            reply = await self.call_unary("Check", HEALTH_REQUEST(), {"timeout": timeout})
        except grpc.RpcError as error:
            if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
                raise Unavailable(error.details()) from None
            return False
        return bool(reply.status == reply.SERVING)

    @abstractmethod
    def _detach_from_parent(self) -> object:
        """Forgets and returns the gRPC objects, which a forked child must not use."""

    def _check_can_open(self) -> None:
        if self._is_closed:
            raise ValueError("the client is closed")
        _fork.check_idle_at_fork()

    def _create_options(self) -> list[tuple[str, int]]:
        """Returns gRPC's channel arguments. This may block on a DNS lookup."""
        keepalive_interval_ms, keepalive_timeout_ms = (
            (1000, 7000) if self._can_fail_over else (10_000, 20_000)
        )
        options = {
            "grpc.initial_reconnect_backoff_ms": 100,
            "grpc.max_reconnect_backoff_ms": 1000,
            # Pings are sent only during a call, for however long it lasts.
            "grpc.keepalive_time_ms": keepalive_interval_ms,
            "grpc.keepalive_timeout_ms": keepalive_timeout_ms,
            "grpc.http2.max_pings_without_data": 0,
            # Recent gRPC versions wait for a ping's acknowledgement by this timeout instead.
            "grpc.http2.ping_timeout_ms": keepalive_timeout_ms,
        }
        # By default gRPC obeys https_proxy even for loopback.
        if is_local_target(self.address):
            options["grpc.enable_http_proxy"] = 0
        # The global pool would offer a forked child its parent's connection, and a failover one
        # that is in reconnection backoff.
        if _fork.is_child or self._can_fail_over:
            options["grpc.use_local_subchannel_pool"] = 1
        return list(options.items())


_live_channels: weakref.WeakSet[Channel] = weakref.WeakSet()
# Inherited channels stay referenced, since a finalizer would close them and could deadlock.
_parent_channels: list[object] = []


def _detach_channels_from_parent() -> None:
    for channel in _live_channels:
        channel._lock = threading.Lock()  # A thread of the parent may have held the old lock.
        _parent_channels.append(channel._detach_from_parent())


_fork.register_handlers(after_in_child=_detach_channels_from_parent)
