"""Defines the Haystack document store."""

from typing import Any, Self

from haystack import Document, default_from_dict, default_to_dict
from haystack.document_stores.errors import DocumentStoreError
from haystack.document_stores.types import DuplicatePolicy
from haystack.errors import FilterError
from haystack.utils import Secret

from nearwell import Client, Error
from nearwell._adapters import operations
from nearwell._adapters.store import (
    OpenStore,
    Operation,
    Parameters,
    Result,
    Store,
    StoreSettings,
)
from nearwell.haystack import _statistics
from nearwell.haystack._documents import to_document
from nearwell.haystack._filters import Filters, translate_filters
from nearwell.haystack._writing import write_documents


class NearwellDocumentStore:
    """A document store in a Nearwell collection, which is opened or created on first use.

    A method raises FilterError for a bad filter, and DocumentStoreError for other failures.

    Args:
        collection: The name of the collection.
        address: The server, as in `nearwell.Client`.
        token: The bearer token. By default the client reads NEARWELL_TOKEN or NEARWELL_TOKEN_FILE.
        metric: "cosine", "dot" or "l2". By default the collection's, or "cosine" for a new one.
        text_options: The options of BM25, such as {"language": "english"}.
        client_options: Other arguments of `nearwell.Client`, such as {"tls": True}.
    """

    def __init__(
        self,
        collection: str = "haystack",
        *,
        address: str | None = None,
        token: Secret | None = None,
        metric: str | None = None,
        text_options: dict[str, str | float | bool] | None = None,
        client_options: dict[str, Any] | None = None,
    ) -> None:
        if not (token is None or isinstance(token, Secret)):
            raise TypeError("token must be a Secret, such as Secret.from_env_var('NEARWELL_TOKEN')")
        self._token = token
        self._store = Store(
            StoreSettings(
                collection,
                address,
                token.resolve_value() if token else None,
                metric,
                text_options or {},
                client_options or {},
            )
        )

    @property
    def client(self) -> Client:
        return self._store.client

    def to_dict(self) -> dict[str, Any]:
        """Returns the arguments. A token appears only as the name of its environment variable."""
        settings = self._store.settings
        return default_to_dict(
            self,
            collection=settings.collection,
            address=settings.address,
            token=self._token,
            metric=settings.metric,
            text_options=dict(settings.text_options),
            client_options=dict(settings.client_options),
        )

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return default_from_dict(cls, data)

    def close(self) -> None:
        """Closes the blocking connection. A later call opens another."""
        self._store.close()

    async def close_async(self) -> None:
        """Closes both the blocking and the asynchronous connection."""
        await self._store.close_async()

    def write_documents(
        self, documents: list[Document], policy: DuplicatePolicy = DuplicatePolicy.NONE
    ) -> int:
        """Stores `documents`, and returns the number written. The policy NONE means FAIL."""
        return self._run(write_documents, documents, policy)

    async def write_documents_async(
        self, documents: list[Document], policy: DuplicatePolicy = DuplicatePolicy.NONE
    ) -> int:
        return await self._run_async(write_documents, documents, policy)

    def filter_documents(self, filters: Filters = None) -> list[Document]:
        """Returns the matching documents with their embeddings, oldest first."""
        return self._run(_find_documents, filters)

    async def filter_documents_async(self, filters: Filters = None) -> list[Document]:
        return await self._run_async(_find_documents, filters)

    def count_documents(self) -> int:
        return self._run(_count_documents, None)

    async def count_documents_async(self) -> int:
        return await self._run_async(_count_documents, None)

    def count_documents_by_filter(self, filters: Filters) -> int:
        return self._run(_count_documents, filters)

    async def count_documents_by_filter_async(self, filters: Filters) -> int:
        return await self._run_async(_count_documents, filters)

    def update_by_filter(self, filters: Filters, meta: dict[str, Any]) -> int:
        """Atomically sets the keys of `meta` in the matches, and returns their number."""
        return self._run(_update_documents, filters, meta)

    async def update_by_filter_async(self, filters: Filters, meta: dict[str, Any]) -> int:
        return await self._run_async(_update_documents, filters, meta)

    def delete_documents(self, document_ids: list[str]) -> None:
        self._run(operations.delete_selection, document_ids, True)

    async def delete_documents_async(self, document_ids: list[str]) -> None:
        await self._run_async(operations.delete_selection, document_ids, True)

    def delete_by_filter(self, filters: Filters) -> int:
        """Atomically deletes the matches, and returns their number. An empty filter is an error."""
        return self._run(_delete_documents, filters)

    async def delete_by_filter_async(self, filters: Filters) -> int:
        return await self._run_async(_delete_documents, filters)

    def delete_all_documents(self, recreate_collection: bool = False) -> None:
        """Deletes every document. `recreate_collection` also frees the embeddings' dimension."""
        self._run(operations.recreate_collection if recreate_collection else operations.delete_all)

    async def delete_all_documents_async(self, recreate_collection: bool = False) -> None:
        operation = operations.recreate_collection if recreate_collection else operations.delete_all
        await self._run_async(operation)

    def get_metadata_fields_info(self) -> dict[str, dict[str, str]]:
        """Returns the type of each metadata key: "boolean", "int", "float" or "keyword"."""
        return self._run(_statistics.get_fields_info)

    async def get_metadata_fields_info_async(self) -> dict[str, dict[str, str]]:
        return await self._run_async(_statistics.get_fields_info)

    def get_metadata_field_min_max(self, metadata_field: str) -> dict[str, Any]:
        return self._run(_statistics.get_min_max, metadata_field)

    async def get_metadata_field_min_max_async(self, metadata_field: str) -> dict[str, Any]:
        return await self._run_async(_statistics.get_min_max, metadata_field)

    def count_unique_metadata_by_filter(
        self, filters: Filters, metadata_fields: list[str]
    ) -> dict[str, int]:
        return self._run(_statistics.count_unique_values, filters, metadata_fields)

    async def count_unique_metadata_by_filter_async(
        self, filters: Filters, metadata_fields: list[str]
    ) -> dict[str, int]:
        return await self._run_async(_statistics.count_unique_values, filters, metadata_fields)

    def get_metadata_field_unique_values(
        self,
        metadata_field: str,
        search_term: str | None = None,
        from_: int = 0,
        size: int = 10,
        filters: Filters = None,
    ) -> tuple[list[Any], int]:
        """Returns a page of the distinct values that contain `search_term`, and their number."""
        return self._run(
            _statistics.list_unique_values, metadata_field, search_term, from_, size, filters
        )

    async def get_metadata_field_unique_values_async(
        self,
        metadata_field: str,
        search_term: str | None = None,
        from_: int = 0,
        size: int = 10,
        filters: Filters = None,
    ) -> tuple[list[Any], int]:
        return await self._run_async(
            _statistics.list_unique_values, metadata_field, search_term, from_, size, filters
        )

    def _run(
        self,
        operation: Operation[Parameters, Result],
        /,
        *args: Parameters.args,
        **kwargs: Parameters.kwargs,
    ) -> Result:
        try:
            return self._store.run(operation, *args, **kwargs)
        except Error as error:
            raise _translate_error(error) from error

    async def _run_async(
        self,
        operation: Operation[Parameters, Result],
        /,
        *args: Parameters.args,
        **kwargs: Parameters.kwargs,
    ) -> Result:
        try:
            return await self._store.run_async(operation, *args, **kwargs)
        except Error as error:
            raise _translate_error(error) from error


def _translate_error(error: Error) -> Exception:
    return FilterError(str(error)) if error.field == "filter" else DocumentStoreError(str(error))


async def _find_documents(store: OpenStore, filters: Filters) -> list[Document]:
    return list(map(to_document, await operations.find_records(store, translate_filters(filters))))


async def _count_documents(store: OpenStore, filters: Filters) -> int:
    return await operations.count_records(store, translate_filters(filters))


async def _update_documents(store: OpenStore, filters: Filters, meta: dict[str, Any]) -> int:
    return await operations.update_metadata(store, translate_filters(filters), meta)


async def _delete_documents(store: OpenStore, filters: Filters) -> int:
    return await operations.delete_selection(store, None, translate_filters(filters))
