"""Defines the LangChain vector store."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings

from nearwell import Client, InvalidArgument
from nearwell._adapters import operations
from nearwell._adapters.filters import Expression
from nearwell._adapters.records import Record
from nearwell._adapters.store import OpenStore, Store, StoreSettings, TextOptions
from nearwell.langchain._filters import translate_filter
from nearwell.langchain._retrieval import Mode, RetrievalMethods, check_mode, to_documents


class NearwellVectorStore(RetrievalMethods):
    """A vector store in a Nearwell collection, which is opened or created on first use.

    Args:
        embedding: The model that embeds documents and queries.
        collection: The name of the collection.
        address: The server, as in `nearwell.Client`.
        token: The bearer token, as in `nearwell.Client`.
        metric: "cosine", "dot" or "l2". By default the collection's, or "cosine" for a new one.
        text_options: The options of BM25, such as {"language": "english"}.
        client_options: Other arguments of `nearwell.Client`, such as {"tls": True}.
        mode: The default ranking of a search by text: "vector", "text" (BM25) or "hybrid".
    """

    def __init__(
        self,
        embedding: Embeddings,
        collection: str = "langchain",
        *,
        address: str | None = None,
        token: str | None = None,
        metric: str | None = None,
        text_options: TextOptions | None = None,
        client_options: Mapping[str, Any] | None = None,
        mode: Mode = "vector",
    ) -> None:
        self._embedding = embedding
        self._mode = check_mode(mode)
        self._store = Store(
            StoreSettings(
                collection, address, token, metric, text_options or {}, client_options or {}
            )
        )

    @property
    def embeddings(self) -> Embeddings:
        return self._embedding

    @property
    def client(self) -> Client:
        return self._store.client

    @classmethod
    def from_texts(
        cls,
        texts: list[str],
        embedding: Embeddings,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **kwargs: Any,
    ) -> Self:
        store = cls(embedding, **kwargs)
        store.add_texts(texts, metadatas, ids=ids)
        return store

    @classmethod
    async def afrom_texts(
        cls,
        texts: list[str],
        embedding: Embeddings,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **kwargs: Any,
    ) -> Self:
        store = cls(embedding, **kwargs)
        await store.aadd_texts(texts, metadatas, ids=ids)
        return store

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **kwargs: Any,
    ) -> list[str]:
        """Embeds and stores `texts`, replacing documents with the same ids, and returns the ids.

        A text without an id gets a random UUID. Other arguments, such as the `batch_size` of
        LangChain's indexing API, have no effect.
        """
        text_list, id_list, metadatas = _align_columns(texts, ids, metadatas)
        embeddings = self._embedding.embed_documents(text_list) if text_list else []
        self._store.run(_upsert_columns, id_list, text_list, embeddings, metadatas)
        return id_list

    async def aadd_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **kwargs: Any,
    ) -> list[str]:
        text_list, id_list, metadatas = _align_columns(texts, ids, metadatas)
        embeddings = await self._embedding.aembed_documents(text_list) if text_list else []
        await self._store.run_async(_upsert_columns, id_list, text_list, embeddings, metadatas)
        return id_list

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        return to_documents(self._store.run(operations.get_records, ids))

    async def aget_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        return to_documents(await self._store.run_async(operations.get_records, ids))

    def delete(self, ids: list[str] | None = None, **kwargs: Any) -> bool:
        """Deletes the documents that have one of `ids` and match `filter`. One is required."""
        self._store.run(operations.delete_selection, ids, _translate_delete_filter(**kwargs))
        return True

    async def adelete(self, ids: list[str] | None = None, **kwargs: Any) -> bool:
        expression = _translate_delete_filter(**kwargs)
        await self._store.run_async(operations.delete_selection, ids, expression)
        return True

    def clear(self) -> None:
        """Deletes every document."""
        self._store.run(operations.delete_all)

    async def aclear(self) -> None:
        await self._store.run_async(operations.delete_all)

    def close(self) -> None:
        """Closes the blocking connection. A later call opens another."""
        self._store.close()

    async def aclose(self) -> None:
        """Closes both the blocking and the asynchronous connection."""
        await self._store.close_async()


def _align_columns(
    texts: Iterable[str], ids: Sequence[str | None] | None, metadatas: list[dict[str, Any]] | None
) -> tuple[list[str], list[str], list[dict[str, Any]]]:
    """Returns the texts, with an id and metadata for each."""
    if isinstance(texts, str):
        raise InvalidArgument("texts is a single string; expected a list of strings")
    text_list = list(texts)
    for name, column in (("ids", ids), ("metadatas", metadatas)):
        if column and len(column) != len(text_list):
            raise InvalidArgument(f"there are {len(column)} {name} for {len(text_list)} texts")
    id_list = [
        str(uuid.uuid4()) if item_id is None else item_id
        for item_id in ids or [None] * len(text_list)
    ]
    return text_list, id_list, metadatas or [{}] * len(text_list)


async def _upsert_columns(
    store: OpenStore,
    ids: list[str],
    texts: list[str],
    embeddings: list[list[float]],
    metadatas: list[dict[str, Any]],
) -> None:
    if len(embeddings) != len(texts):
        raise InvalidArgument(f"the model gave {len(embeddings)} embeddings for {len(texts)} texts")
    await operations.upsert_records(store, list(map(Record, ids, texts, embeddings, metadatas)))


def _translate_delete_filter(filter: Mapping[Any, Any] | None = None) -> Expression:
    """Translates the keyword arguments of `delete`, so that a misspelled one is a TypeError."""
    return translate_filter(filter)
