"""Defines the LlamaIndex vector store."""

from collections.abc import Sequence
from typing import Any

from llama_index.core.bridge.pydantic import ConfigDict, Field, PrivateAttr, SecretStr
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores.types import (
    BasePydanticVectorStore,
    MetadataFilters,
    VectorStoreQuery,
    VectorStoreQueryMode,
    VectorStoreQueryResult,
)

from nearwell import Client, InvalidArgument
from nearwell._adapters import operations
from nearwell._adapters.filters import match_all, restrict_to_ids
from nearwell._adapters.search import Fusion, Hits, Query, search_records
from nearwell._adapters.store import OpenStore, Store, StoreSettings
from nearwell.llama_index._filters import (
    match_source_id_exactly,
    match_source_ids,
    translate_filters,
)
from nearwell.llama_index._nodes import to_node, to_record

_EMBEDDING_MODES = (
    VectorStoreQueryMode.DEFAULT,
    VectorStoreQueryMode.MMR,
    VectorStoreQueryMode.HYBRID,
)
_TEXT_MODES = (
    VectorStoreQueryMode.HYBRID,
    VectorStoreQueryMode.TEXT_SEARCH,
    VectorStoreQueryMode.SPARSE,
)


class NearwellVectorStore(BasePydanticVectorStore):
    """A vector store in a Nearwell collection, which is opened or created on first use.

    Args:
        collection: The name of the collection.
        address: The server, as in `nearwell.Client`.
        token: The bearer token, as in `nearwell.Client`. `to_dict` and `to_json` leave it out.
        metric: "cosine", "dot" or "l2". By default the collection's, or "cosine" for a new one.
        text_options: The options of BM25, such as {"language": "english"}.
        client_options: Other arguments of `nearwell.Client`, such as {"tls": True}.
    """

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    stores_text: bool = True
    collection: str = "llama_index"
    address: str | None = None
    token: SecretStr | None = Field(default=None, exclude=True)
    metric: str | None = None
    text_options: dict[str, str | bool | int | float] = Field(default_factory=dict)
    client_options: dict[str, Any] = Field(default_factory=dict)

    _store: Store = PrivateAttr()

    def __init__(self, collection: str = "llama_index", **settings: Any) -> None:
        settings["collection"] = collection
        super().__init__(**settings)
        token = None if self.token is None else self.token.get_secret_value()
        self._store = Store(
            StoreSettings(
                collection, self.address, token, self.metric, self.text_options, self.client_options
            )
        )

    @classmethod
    def class_name(cls) -> str:
        return "NearwellVectorStore"

    @property
    def client(self) -> Client:
        return self._store.client

    def add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        """Stores `nodes`, replacing those with the same ids, and returns their ids."""
        return self._store.run(_add_nodes, nodes)

    async def async_add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        return await self._store.run_async(_add_nodes, nodes)

    def query(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        """Returns the best nodes, without their embeddings. A higher similarity is better.

        The keyword arguments are `fusion`, `target_recall`, `mmr_threshold` and `mmr_prefetch_k`.
        """
        return _to_result(self._store.run(search_records, _translate_query(query, **kwargs)))

    async def aquery(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        hits = await self._store.run_async(search_records, _translate_query(query, **kwargs))
        return _to_result(hits)

    def get_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None
    ) -> list[BaseNode]:
        """Returns the nodes that have one of `node_ids` and match `filters`, with embeddings."""
        return self._store.run(_get_nodes, node_ids, filters)

    async def aget_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None
    ) -> list[BaseNode]:
        return await self._store.run_async(_get_nodes, node_ids, filters)

    def delete(self, ref_doc_id: str, **delete_kwargs: Any) -> None:
        """Deletes the nodes whose source is the document `ref_doc_id`."""
        self._store.run(operations.delete_selection, None, match_source_id_exactly(ref_doc_id))

    async def adelete(self, ref_doc_id: str, **delete_kwargs: Any) -> None:
        expression = match_source_id_exactly(ref_doc_id)
        await self._store.run_async(operations.delete_selection, None, expression)

    def delete_nodes(
        self,
        node_ids: list[str] | None = None,
        filters: MetadataFilters | None = None,
        **delete_kwargs: Any,
    ) -> None:
        """Deletes the nodes that have one of `node_ids` and match `filters`. One is required."""
        self._store.run(operations.delete_selection, node_ids, translate_filters(filters))

    async def adelete_nodes(
        self,
        node_ids: list[str] | None = None,
        filters: MetadataFilters | None = None,
        **delete_kwargs: Any,
    ) -> None:
        expression = translate_filters(filters)
        await self._store.run_async(operations.delete_selection, node_ids, expression)

    def clear(self) -> None:
        """Deletes every node."""
        self._store.run(operations.delete_all)

    async def aclear(self) -> None:
        await self._store.run_async(operations.delete_all)

    def close(self) -> None:
        """Closes the blocking connection. A later call opens another."""
        self._store.close()

    async def aclose(self) -> None:
        """Closes both the blocking and the asynchronous connection."""
        await self._store.close_async()


async def _add_nodes(store: OpenStore, nodes: Sequence[BaseNode]) -> list[str]:
    records = list(map(to_record, nodes))
    await operations.upsert_records(store, records)
    return [record.id for record in records]


async def _get_nodes(
    store: OpenStore, node_ids: list[str] | None, filters: MetadataFilters | None
) -> list[BaseNode]:
    expression = translate_filters(filters)
    if node_ids is not None and expression is True:
        records = await operations.get_records(store, node_ids)
    else:
        records = await operations.find_records(store, restrict_to_ids(expression, node_ids))
    return list(map(to_node, records))


def _translate_query(
    query: VectorStoreQuery,
    *,
    fusion: Fusion | None = None,
    target_recall: float | None = None,
    mmr_threshold: float = 0.5,
    mmr_prefetch_k: int | None = None,
) -> Query:
    mode = VectorStoreQueryMode(query.mode)
    uses_embedding, uses_text = mode in _EMBEDDING_MODES, mode in _TEXT_MODES
    if not (uses_embedding or uses_text):
        names = sorted({each.value for each in _EMBEDDING_MODES + _TEXT_MODES})
        raise InvalidArgument(f"the query mode is {mode.value!r}; expected one of {names}")
    if uses_embedding and query.query_embedding is None:
        raise InvalidArgument(f"the query mode {mode.value!r} needs query_embedding")
    if uses_text and query.query_str is None:
        raise InvalidArgument(f"the query mode {mode.value!r} needs query_str")
    # VectorStoreIndex passes an empty list of ids when it means no restriction.
    expression = restrict_to_ids(translate_filters(query.filters), query.node_ids or None)
    if query.doc_ids:
        expression = match_all([expression, match_source_ids(query.doc_ids)])
    k = query.hybrid_top_k if uses_embedding else query.sparse_top_k
    if query.mmr_threshold is not None:
        mmr_threshold = query.mmr_threshold
    return Query(
        k if uses_text and k is not None else query.similarity_top_k,
        expression,
        embedding=query.query_embedding if uses_embedding else None,
        text=query.query_str if uses_text else None,
        alpha=0.5 if query.alpha is None else query.alpha,
        fusion=fusion,
        mmr_lambda=mmr_threshold if mode == VectorStoreQueryMode.MMR else None,
        fetch_k=mmr_prefetch_k,
        target_recall=target_recall,
    )


def _to_result(hits: Hits) -> VectorStoreQueryResult:
    return VectorStoreQueryResult(
        nodes=list(map(to_node, hits.records)),
        similarities=hits.scores,
        ids=[record.id for record in hits.records],
    )
