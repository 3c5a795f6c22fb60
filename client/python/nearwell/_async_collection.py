"""Defines AsyncCollection, which has the one implementation of each call on a collection."""

from contextlib import ExitStack
from functools import partial

from nearwell._atomic_file import create_atomically
from nearwell._bulk_calls import BulkCalls
from nearwell._descriptions import Description
from nearwell._handle import ProgressCallback
from nearwell._item_calls import ItemCalls
from nearwell._parquet import ParquetExport
from nearwell._results import Items, Progress
from nearwell._search_calls import SearchCalls
from nearwell._settings import FilePath


class AsyncCollection(ItemCalls, SearchCalls, BulkCalls):
    """A handle to a collection, from `AsyncClient.create` or `AsyncClient.collection`."""

    def __repr__(self) -> str:
        return f"<AsyncCollection {self.name!r} at {self._connection.address}>"

    async def describe(self, *, distances: bool = False, recall: bool = False) -> Description:
        """Returns the collection's settings, attributes and statistics.

        `distances` adds a sample of distances, for choosing a radius. `recall` adds measurements of
        recall, for choosing a quota.
        """
        request = self._create_request(
            "GetCollectionRequest",
            with_attributes=True,
            with_distances=distances,
            with_recall=recall,
        )
        return Description._from_message(
            await self._connection.call_unary("GetCollection", request)
        )

    async def optimize(
        self, *, new_items_only: bool = False, progress: ProgressCallback = None
    ) -> None:
        """Indexes the collection now, and reclaims the space of deleted items."""
        request = self._create_request("OptimizeRequest", new_items_only=new_items_only)
        with self._connection.call_server_streaming("Optimize", request) as replies:
            async for reply in replies:
                if progress:
                    progress(Progress(reply.stage))

    async def backup(self, path: FilePath, *, replace: bool = False) -> int:
        """Atomically writes a backup to `path`, and returns its item count."""
        request, item_count = self._create_request("BackupRequest"), 0
        with ExitStack() as stack:
            file = await self._runtime.run(
                lambda: stack.enter_context(create_atomically(path, replace=replace))
            )
            with self._connection.call_server_streaming("Backup", request) as replies:
                async for reply in replies:
                    await self._runtime.run(partial(file.write, reply.data))
                    item_count = reply.items
            await self._runtime.run(stack.close)
        return item_count

    async def export_parquet(
        self, path: FilePath, *, filter: str | None = None, replace: bool = False
    ) -> int:
        """Atomically writes the items that pass `filter` as Parquet, and returns their count."""
        description = await self.describe()
        request, item_count = self._create_request("ExportRequest", filter=filter), 0
        with ExitStack() as stack:
            export = await self._runtime.run(
                lambda: stack.enter_context(ParquetExport(path, description, replace=replace))
            )
            with self._connection.call_server_streaming("Export", request) as replies:
                async for reply in replies:
                    if items := Items(reply.items, None, self._field_kinds):
                        await self._runtime.run(partial(export.write, items))
                        item_count += len(items)
            await self._runtime.run(stack.close)
        return item_count

    async def rename(self, new_name: str, *, replace: bool = False) -> None:
        """Renames the collection. `replace` drops any that has `new_name`, in the same step."""
        request = self._create_request(
            "RenameCollectionRequest", new_name=new_name, replace=replace
        )
        await self._connection.call_unary("RenameCollection", request)
        self.name = new_name

    async def drop(self) -> None:
        """Deletes the collection and all its items."""
        await self._connection.call_unary(
            "DropCollection", self._create_request("DropCollectionRequest")
        )
