"""Makes RPCs, and retries them where that is safe."""

from collections.abc import Callable

import grpc
from google.protobuf.descriptor_pb2 import MethodOptions

from nearwell import _fork
from nearwell._api import METHODS, Message
from nearwell._channel import RequestReader
from nearwell._channel_pool import ChannelPool
from nearwell._errors import report_warnings
from nearwell._reply_stream import ReplyStream
from nearwell._retry import Retrier
from nearwell._rpc_status import convert_rpc_error
from nearwell._runtime import Runtime

_READ_ONLY_METHODS = {
    method_name
    for method_name, (_, method) in METHODS.items()
    if method.options.idempotency_level == MethodOptions.NO_SIDE_EFFECTS
}


class Connection:
    """Makes calls through `pool`. Each attempt has `call_timeout` seconds, if that is not None."""

    def __init__(
        self,
        pool: ChannelPool,
        runtime: Runtime,
        token: str | None,
        call_timeout: float | None,
        retry_timeout: float,
    ) -> None:
        self.address = pool.address
        self.can_fail_over = pool.can_fail_over
        self.runtime = runtime
        self._pool = pool
        self._call_options = {
            "metadata": (("authorization", f"Bearer {token}"),) if token else None,
            "timeout": call_timeout,
        }
        self._retry_timeout = retry_timeout

    def close(self) -> None:
        self._pool.close()

    async def call_unary(self, method_name: str, request: Message) -> Message:
        """Calls a unary method, and returns its reply."""
        retrier = self._create_retrier(method_name)
        with _fork.ActiveCall():
            while True:
                channel = await retrier.select_channel()
                try:
                    reply = await channel.call_unary(method_name, request, self._call_options)
                except grpc.RpcError as rpc_error:
                    error = convert_rpc_error(rpc_error, channel.address)
                    await retrier.handle_failure(channel, error)
                else:
                    report_warnings(getattr(reply, "warnings", ()))
                    return reply

    def call_server_streaming(self, method_name: str, request: Message) -> ReplyStream:
        """Returns the replies of a server-streaming method."""
        retrier = self._create_retrier(method_name)
        return ReplyStream(retrier, method_name, self._call_options, request)

    def call_bidirectional(
        self,
        method_name: str,
        start_attempt: Callable[[], RequestReader],
        get_position: Callable[[], int] | None = None,
    ) -> ReplyStream:
        """Returns the replies of a client-streaming method.

        `start_attempt` is called once for each attempt. An exception from its reader ends the
        requests, and is re-raised when the stream exits. A caller whose attempts resume where the
        last one ended passes `get_position`, which returns how far it has come.
        """
        retrier = self._create_retrier(method_name)
        return ReplyStream(retrier, method_name, self._call_options, start_attempt, get_position)

    def _create_retrier(self, method_name: str) -> Retrier:
        # A health check of a single server reports a lost connection at once.
        is_read_only = method_name in _READ_ONLY_METHODS or (
            method_name == "Check" and self.can_fail_over
        )
        return Retrier(self._pool, self.runtime, is_read_only, self._retry_timeout)
