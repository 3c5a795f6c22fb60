"""Defines the calls that are about the server, or that open a collection."""

from collections.abc import Iterable, Mapping

import numpy.typing as npt

from nearwell import _api
from nearwell._async_collection import AsyncCollection
from nearwell._channel import HEALTH_REQUEST
from nearwell._connection import Connection
from nearwell._descriptions import Description, Node
from nearwell._errors import InvalidArgument
from nearwell._fields import FieldSettings, encode_settings
from nearwell._frames import COLUMNS_OPTION, encode_coordinate_names
from nearwell._handle import ProgressCallback
from nearwell._restore import send_backup
from nearwell._settings import FilePath


class ClientCalls:
    """The one implementation of each call of Client and AsyncClient."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def is_serving(self) -> bool:
        """Returns whether the server accepts writes and has detected no corruption."""
        reply = await self._connection.call_unary("Check", HEALTH_REQUEST())
        return bool(reply.status == reply.SERVING)

    async def nodes(self, collection: str | None = None) -> list[Node]:
        """Returns the nodes of the cluster. With `collection`, their counts cover only that one."""
        request = _api.create_message("ListNodesRequest", collection=collection)
        reply = await self._connection.call_unary("ListNodes", request)
        return list(map(Node._from_message, reply.nodes))

    async def create(
        self,
        name: str,
        metric: str | None = None,
        *,
        fields: Mapping[str, str | FieldSettings] | None = None,
        index: str = "auto",
        options: Mapping[str, str | float | bool] | None = None,
        weights: npt.ArrayLike | None = None,
        covariance: npt.ArrayLike | None = None,
        columns: Iterable[str] | None = None,
        shards: int | None = None,
        replicas: int | None = None,
        exist_ok: bool = False,
    ) -> AsyncCollection:
        """Creates a collection. With `exist_ok`, one with identical settings may already exist.

        `fields` replaces `metric`. It maps the name of each field to its metric, or to a dict of
        `metric` and any of `index`, `options`, `weights` and `covariance`.

        `columns` names the coordinates of a vector. Every client then matches the columns of a
        frame or a file to them by name, in any order.

        In a cluster, the items are divided into `shards` parts, each served by `replicas` nodes.
        """
        if (metric is None) == (not fields):
            raise InvalidArgument("exactly one of metric and fields is required")
        settings = encode_settings(
            FieldSettings(
                metric="metric_unspecified" if metric is None else metric,
                index=index,
                options=options,
                weights=weights,
                covariance=covariance,
            )
        )
        if columns is not None:
            settings["options"][COLUMNS_OPTION] = encode_coordinate_names(columns)
        request = _api.create_message(
            "CreateCollectionRequest",
            collection=name,
            allow_existing=exist_ok,
            shards=shards,
            replicas=replicas,
            **settings,
        )
        for field, value in (fields or {}).items():
            field_settings = FieldSettings(metric=value) if isinstance(value, str) else value
            request.fields.append(
                _api.create_message("Field", name=field, **encode_settings(field_settings))
            )
        reply = await self._connection.call_unary("CreateCollection", request)
        return AsyncCollection(self._connection, reply)

    async def collection(self, name: str) -> AsyncCollection:
        """Returns the existing collection `name`, or raises NotFound."""
        request = _api.create_message("GetCollectionRequest", collection=name)
        reply = await self._connection.call_unary("GetCollection", request)
        return AsyncCollection(self._connection, reply)

    async def collections(self) -> list[Description]:
        """Returns a description of each collection, sorted by name and without segments."""
        descriptions: list[Description] = []
        request = _api.create_message("ListCollectionsRequest")
        while True:
            page = await self._connection.call_unary("ListCollections", request)
            descriptions += map(Description._from_message, page.collections)
            if not page.next_page_token:
                return descriptions
            request.page_token = page.next_page_token

    async def restore(
        self,
        name: str,
        path: FilePath,
        *,
        shards: int | None = None,
        replicas: int | None = None,
        progress: ProgressCallback = None,
    ) -> AsyncCollection:
        """Atomically creates and indexes the collection `name` from the backup at `path`.

        `progress` is given the number of bytes sent. Client calls it on another thread.
        """
        await send_backup(
            self._connection, path, progress, collection=name, shards=shards, replicas=replicas
        )
        return await self.collection(name)

    async def check_backup(self, path: FilePath) -> int:
        """Returns the item count of the backup at `path`, or raises if the backup is invalid."""
        return await send_backup(
            self._connection, path, None, collection="checked", validate_only=True
        )
