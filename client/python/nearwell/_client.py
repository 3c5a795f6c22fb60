"""Defines Client and AsyncClient, which own a connection."""

from collections.abc import Iterable
from typing import ClassVar, Self

from nearwell import _settings
from nearwell._async_channel import AsyncChannel
from nearwell._blocking import make_blocking, make_blocking_factory
from nearwell._blocking_channel import BlockingChannel
from nearwell._channel import Channel
from nearwell._channel_pool import ChannelPool
from nearwell._client_calls import ClientCalls
from nearwell._collection import Collection
from nearwell._connection import Connection
from nearwell._runtime import AsyncioRuntime, BlockingRuntime, Runtime
from nearwell._settings import FilePath


class _BaseClient:
    _channel_type: ClassVar[type[Channel]]
    _runtime: ClassVar[Runtime]

    def __init__(
        self,
        address: str | Iterable[str] | None = None,
        *,
        token: str | None = None,
        tls: bool = False,
        tls_ca: FilePath | None = None,
        client_cert: FilePath | None = None,
        client_key: FilePath | None = None,
        allow_plaintext: bool | None = None,
        timeout: float | None = None,
        patience: float = 30.0,
    ) -> None:
        """Checks the settings. The client connects on first use.

        An argument that is omitted is read from the environment variable that the `nearwell`
        command uses, such as NEARWELL_SERVER, NEARWELL_TOKEN or NEARWELL_TIMEOUT.

        Args:
            address: The server's host and port, or another gRPC target. For a cluster, several in a
                list or separated by commas: the client uses one at random, and fails over to
                another.
            token: The bearer token.
            tls: Whether to use TLS. Any of the three PEM files implies it.
            tls_ca: The file of certificate authorities to trust instead of the system's.
            client_cert: The certificate file for mutual TLS.
            client_key: The private key file of `client_cert`.
            allow_plaintext: Whether `token` may be sent without TLS to an address beyond
                loopback.
            timeout: The seconds that one call may take. By default there is no limit.
            patience: The seconds for which a call is retried while servers reject it without
                effect.
        """
        addresses = _settings.resolve_addresses(address)
        token = _settings.resolve_token(token)
        credentials = _settings.resolve_credentials(tls, tls_ca, client_cert, client_key)
        if token and credentials is None:
            for target in addresses:
                _settings.check_plaintext_token(target, allow_plaintext)
        call_timeout = _settings.resolve_timeout(timeout)
        self._connection = Connection(
            ChannelPool(self._channel_type, addresses, credentials, call_timeout),
            self._runtime,
            token,
            call_timeout,
            retry_timeout=patience,
        )


class Client(_BaseClient):
    """A thread-safe client whose calls block."""

    _channel_type = BlockingChannel
    _runtime = BlockingRuntime()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connection, and cancels any calls in progress."""
        self._connection.close()

    @property
    def _calls(self) -> ClientCalls:
        return ClientCalls(self._connection)

    is_serving = make_blocking(ClientCalls.is_serving)
    nodes = make_blocking(ClientCalls.nodes)
    collections = make_blocking(ClientCalls.collections)
    check_backup = make_blocking(ClientCalls.check_backup)
    create = make_blocking_factory(ClientCalls.create, Collection)
    collection = make_blocking_factory(ClientCalls.collection, Collection)
    restore = make_blocking_factory(ClientCalls.restore, Collection)


class AsyncClient(_BaseClient, ClientCalls):
    """A client for asyncio, whose calls are Client's as coroutines.

    It belongs to no event loop: several may use it, in turn or in different threads. Cancelling a
    task cancels its call.
    """

    _channel_type = AsyncChannel
    _runtime = AsyncioRuntime()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception_info: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Closes the connection, and cancels the calls in progress on every event loop."""
        self._connection.close()
