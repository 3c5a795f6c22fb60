"""Defines Collection, the blocking form of AsyncCollection."""

from typing import TYPE_CHECKING, Any, overload

from nearwell._async_collection import AsyncCollection
from nearwell._blocking import make_blocking, make_blocking_generator
from nearwell._inputs import Id, Object
from nearwell._results import Group


class Collection:
    """A thread-safe handle to a collection, from `Client.create` or `Client.collection`."""

    def __init__(self, calls: AsyncCollection) -> None:
        """Wraps `calls`, whose connection must be a blocking one."""
        self._calls = calls

    def __repr__(self) -> str:
        return f"<Collection {self.name!r} at {self._calls._connection.address}>"

    @property
    def name(self) -> str:
        return self._calls.name

    @name.setter
    def name(self, name: str) -> None:
        self._calls.name = name

    describe = make_blocking(AsyncCollection.describe)
    upsert = make_blocking(AsyncCollection.upsert)
    update = make_blocking(AsyncCollection.update)
    delete = make_blocking(AsyncCollection.delete)
    get = make_blocking(AsyncCollection.get)
    export = make_blocking(AsyncCollection.export)
    export_parquet = make_blocking(AsyncCollection.export_parquet)
    list_items = make_blocking(AsyncCollection.list_items)
    search = make_blocking(AsyncCollection.search)
    search_batch = make_blocking(AsyncCollection.search_batch)
    join = make_blocking(AsyncCollection.join)
    cluster = make_blocking(AsyncCollection.cluster)
    stem = make_blocking(AsyncCollection.stem)
    optimize = make_blocking(AsyncCollection.optimize)
    backup = make_blocking(AsyncCollection.backup)
    rename = make_blocking(AsyncCollection.rename)
    drop = make_blocking(AsyncCollection.drop)
    export_batches = make_blocking_generator(AsyncCollection.export_batches)

    # A ParamSpec cannot carry overloads.
    if TYPE_CHECKING:

        @overload
        def count(
            self,
            query: "Object | None" = None,
            *,
            id: "Id | None" = None,
            field: str | None = None,
            radius: float | None = None,
            min_similarity: float | None = None,
            filter: str | None = None,
        ) -> int: ...
        @overload
        def count(
            self,
            query: "Object | None" = None,
            *,
            id: "Id | None" = None,
            field: str | None = None,
            radius: float | None = None,
            min_similarity: float | None = None,
            filter: str | None = None,
            group_by: str,
            max_groups: int | None = None,
        ) -> list[Group]: ...
        def count(self, *args: Any, **kwargs: Any) -> int | list[Group]: ...

    else:
        count = make_blocking(AsyncCollection.count)
