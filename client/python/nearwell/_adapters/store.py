"""Connects an adapter to its collection, for both blocking and asynchronous calls.

An operation is written once, as a coroutine on an AsyncCollection. A blocking call gives it a
Collection whose methods never suspend, so it completes in one step and needs no event loop.
"""

from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar, cast

from nearwell import (
    AsyncClient,
    AsyncCollection,
    Client,
    Collection,
    Description,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
)
from nearwell._adapters.records import EMBEDDING_FIELD, TEXT_FIELD
from nearwell._blocking import run_to_completion
from nearwell._fields import FieldSettings, encode_settings

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

TextOptions: TypeAlias = Mapping[str, str | float | bool]

_METRICS = ("cosine", "dot", "l2")


@dataclass(frozen=True)
class StoreSettings:
    """The arguments that every adapter takes. A `metric` of None accepts any existing one."""

    collection: str
    address: str | None
    token: str | None = field(repr=False)
    metric: str | None
    text_options: TextOptions
    client_options: Mapping[str, Any]

    def __post_init__(self) -> None:
        if self.metric not in (None, *_METRICS):
            raise InvalidArgument(f"metric is {self.metric!r}; expected one of {_METRICS}")
        if names := sorted(self.client_options.keys() & {"address", "token"}):
            raise InvalidArgument(f"client_options has {names}; pass each as its own argument")


@dataclass(frozen=True)
class OpenStore:
    """The first argument of an operation. `metric` is that of the embeddings."""

    client: AsyncClient
    collection: AsyncCollection
    metric: str


Operation: TypeAlias = Callable[Concatenate[OpenStore, Parameters], Coroutine[Any, Any, Result]]


class _AwaitableProxy:
    """Presents the methods of a Client or a Collection as coroutines that never suspend."""

    def __init__(self, target: Client | Collection) -> None:
        self._target = target

    def __getattr__(self, name: str) -> Callable[..., Awaitable[Any]]:
        method = getattr(self._target, name)

        async def call_method(*args: Any, **kwargs: Any) -> Any:
            result = method(*args, **kwargs)
            return _AwaitableProxy(result) if type(result) is Collection else result

        setattr(self, name, call_method)
        return call_method


@dataclass
class _Session:
    """A client, and the collection once it has been opened."""

    client: Any
    open_store: OpenStore | None = None


class Store:
    """Runs operations on a collection, which it opens or creates on first use.

    Threads and event loops may share it.
    """

    def __init__(self, settings: StoreSettings) -> None:
        self.settings = settings
        self._sessions: dict[type[Client | AsyncClient], _Session] = {}

    def __reduce__(self) -> tuple[type["Store"], tuple[StoreSettings]]:
        """Makes a copy of the store open its own connections."""
        return Store, (self.settings,)

    @property
    def client(self) -> Client:
        client: Client = self._get_session(Client).client
        return client

    def run(
        self,
        operation: Operation[Parameters, Result],
        /,
        *args: Parameters.args,
        **kwargs: Parameters.kwargs,
    ) -> Result:
        session = self._get_session(Client)
        if session.open_store is None:
            proxy = cast(AsyncClient, _AwaitableProxy(session.client))
            session.open_store = run_to_completion(_open_store(proxy, self.settings))
        return run_to_completion(operation(session.open_store, *args, **kwargs))

    async def run_async(
        self,
        operation: Operation[Parameters, Result],
        /,
        *args: Parameters.args,
        **kwargs: Parameters.kwargs,
    ) -> Result:
        session = self._get_session(AsyncClient)
        if session.open_store is None:
            session.open_store = await _open_store(session.client, self.settings)
        return await operation(session.open_store, *args, **kwargs)

    def close(self) -> None:
        """Closes the blocking connection. A later call opens another."""
        if session := self._sessions.pop(Client, None):
            session.client.close()

    async def close_async(self) -> None:
        """Closes both connections. A later call opens another."""
        self.close()
        if session := self._sessions.pop(AsyncClient, None):
            await session.client.close()

    def _get_session(self, client_type: type[Client | AsyncClient]) -> _Session:
        if session := self._sessions.get(client_type):
            return session
        settings = self.settings
        client = client_type(settings.address, token=settings.token, **settings.client_options)
        # A client that loses a race with another thread has not yet connected.
        return self._sessions.setdefault(client_type, _Session(client))


async def _open_store(client: AsyncClient, settings: StoreSettings) -> OpenStore:
    # Opening comes first, because a read-only token may not create.
    try:
        collection = await client.collection(settings.collection)
    except NotFound:
        fields: dict[str, str | FieldSettings] = {
            EMBEDDING_FIELD: settings.metric or "cosine",
            TEXT_FIELD: FieldSettings(metric="bm25", options=settings.text_options),
        }
        collection = await client.create(settings.collection, fields=fields, exist_ok=True)
    return OpenStore(client, collection, _check_layout(await collection.describe(), settings))


def _check_layout(description: Description, settings: StoreSettings) -> str:
    """Returns the metric of the embeddings, or raises if the collection contradicts `settings`."""
    metrics = {entry["name"]: entry["metric"] for entry in description.fields}
    expected_metrics = (settings.metric,) if settings.metric else _METRICS
    if not any(metrics == {EMBEDDING_FIELD: each, TEXT_FIELD: "bm25"} for each in expected_metrics):
        raise FailedPrecondition(
            f"collection {settings.collection!r} has the fields {metrics}; expected only "
            f"{EMBEDDING_FIELD!r} ({' or '.join(expected_metrics)}) and {TEXT_FIELD!r} (bm25)"
        )
    [options] = (entry["options"] for entry in description.fields if entry["name"] == TEXT_FIELD)
    expected = encode_settings(FieldSettings(metric="bm25", options=settings.text_options))
    if not expected["options"].items() <= options.items():
        raise FailedPrecondition(
            f"collection {settings.collection!r} has the text options {options}, but text_options "
            f"is {dict(settings.text_options)}"
        )
    return str(metrics[EMBEDDING_FIELD])
