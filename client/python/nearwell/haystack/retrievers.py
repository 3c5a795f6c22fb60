"""Defines the Haystack components that retrieve by embedding, by BM25 and by both."""

import math
from typing import Any, Self, TypeAlias

from haystack import Document, component, default_from_dict, default_to_dict
from haystack.document_stores.types import FilterPolicy, apply_filter_policy

from nearwell._adapters.search import Fusion, Query, search_records
from nearwell._adapters.store import OpenStore
from nearwell.haystack._documents import to_document
from nearwell.haystack._filters import Filters, translate_filters
from nearwell.haystack.document_store import NearwellDocumentStore

Output: TypeAlias = dict[str, list[Document]]

# Haystack divides an inner product by this before it applies the logistic function.
_DOT_PRODUCT_SCALE = 100


class _Retriever:
    """The part that the retrievers share. `options` holds a subclass's own arguments."""

    def __init__(
        self,
        document_store: NearwellDocumentStore,
        filters: Filters,
        top_k: int,
        filter_policy: FilterPolicy | str,
        **options: Any,
    ) -> None:
        if not isinstance(document_store, NearwellDocumentStore):
            raise TypeError(
                f"document_store is {document_store!r:.100}; expected a NearwellDocumentStore"
            )
        if top_k < 1:
            raise ValueError(f"top_k is {top_k}; expected 1 or more")
        self.document_store = document_store
        self.filters = filters
        self.top_k = top_k
        self.filter_policy = FilterPolicy(filter_policy)
        self._options = options

    def to_dict(self) -> dict[str, Any]:
        return default_to_dict(
            self,
            document_store=self.document_store,
            filters=self.filters,
            top_k=self.top_k,
            filter_policy=self.filter_policy.value,
            **self._options,
        )

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return default_from_dict(cls, data)

    def close(self) -> None:
        self.document_store.close()

    async def close_async(self) -> None:
        await self.document_store.close_async()

    async def _retrieve(
        self,
        store: OpenStore,
        text: str | None,
        embedding: list[float] | None,
        filters: Filters,
        top_k: int | None,
    ) -> Output:
        options = dict(self._options)
        scales_scores = options.pop("scale_score", False)
        query = Query(
            self.top_k if top_k is None else top_k,
            translate_filters(apply_filter_policy(self.filter_policy, self.filters, filters)),
            embedding,
            text,
            with_embeddings=options.pop("return_embedding"),
            **options,
        )
        records, _, scores = await search_records(store, query)
        if scales_scores:
            scores = [_scale_score(score, store.metric) for score in scores]
        return {"documents": list(map(to_document, records, scores))}


def _scale_score(score: float, metric: str) -> float:
    """Maps a similarity to the range from 0 to 1, as InMemoryDocumentStore does."""
    if metric == "dot":
        # This form of the logistic function cannot overflow.
        return (1 + math.tanh(score / _DOT_PRODUCT_SCALE / 2)) / 2
    return (score + 1) / 2 if metric == "cosine" else score


@component
class NearwellEmbeddingRetriever(_Retriever):
    """Retrieves the documents whose embeddings are the most similar to the query's.

    Args:
        filter_policy: Whether the filters of a run replace `filters`, or are merged with them.
        return_embedding: Whether the documents have their embeddings.
        scale_score: Whether to map scores to the range from 0 to 1.
        target_recall: The recall of an approximate search. By default the search is exact.
        mmr_lambda: If set, selects by maximal marginal relevance: 1 is relevance, 0 diversity.
        fetch_k: The number of candidates for that selection.
    """

    def __init__(
        self,
        document_store: NearwellDocumentStore,
        *,
        filters: Filters = None,
        top_k: int = 10,
        filter_policy: FilterPolicy | str = FilterPolicy.REPLACE,
        return_embedding: bool = False,
        scale_score: bool = False,
        target_recall: float | None = None,
        mmr_lambda: float | None = None,
        fetch_k: int | None = None,
    ) -> None:
        # The decorator replaces the class, so super() without arguments would fail.
        _Retriever.__init__(
            self,
            document_store,
            filters,
            top_k,
            filter_policy,
            return_embedding=return_embedding,
            scale_score=scale_score,
            target_recall=target_recall,
            mmr_lambda=mmr_lambda,
            fetch_k=fetch_k,
        )

    @component.output_types(documents=list[Document])
    def run(
        self, query_embedding: list[float], filters: Filters = None, top_k: int | None = None
    ) -> Output:
        return self.document_store._run(self._retrieve, None, query_embedding, filters, top_k)

    @component.output_types(documents=list[Document])
    async def run_async(
        self, query_embedding: list[float], filters: Filters = None, top_k: int | None = None
    ) -> Output:
        store = self.document_store
        return await store._run_async(self._retrieve, None, query_embedding, filters, top_k)


@component
class NearwellBM25Retriever(_Retriever):
    """Retrieves the documents that share terms with the query, with BM25 scores from 0 to 1.

    The arguments are as in NearwellEmbeddingRetriever.
    """

    def __init__(
        self,
        document_store: NearwellDocumentStore,
        *,
        filters: Filters = None,
        top_k: int = 10,
        filter_policy: FilterPolicy | str = FilterPolicy.REPLACE,
        return_embedding: bool = False,
    ) -> None:
        _Retriever.__init__(
            self, document_store, filters, top_k, filter_policy, return_embedding=return_embedding
        )

    @component.output_types(documents=list[Document])
    def run(self, query: str, filters: Filters = None, top_k: int | None = None) -> Output:
        return self.document_store._run(self._retrieve, query, None, filters, top_k)

    @component.output_types(documents=list[Document])
    async def run_async(
        self, query: str, filters: Filters = None, top_k: int | None = None
    ) -> Output:
        return await self.document_store._run_async(self._retrieve, query, None, filters, top_k)


@component
class NearwellHybridRetriever(_Retriever):
    """Retrieves by embedding and by BM25 together, in one search.

    The other arguments are as in NearwellEmbeddingRetriever.

    Args:
        alpha: The weight of the embedding, from 0 to 1. BM25 has the rest.
        fusion: "sum" or "rrf". The default is "sum" under the cosine metric, and otherwise "rrf".
    """

    def __init__(
        self,
        document_store: NearwellDocumentStore,
        *,
        filters: Filters = None,
        top_k: int = 10,
        filter_policy: FilterPolicy | str = FilterPolicy.REPLACE,
        return_embedding: bool = False,
        alpha: float = 0.5,
        fusion: Fusion | None = None,
        mmr_lambda: float | None = None,
        fetch_k: int | None = None,
    ) -> None:
        _Retriever.__init__(
            self,
            document_store,
            filters,
            top_k,
            filter_policy,
            return_embedding=return_embedding,
            alpha=alpha,
            fusion=fusion,
            mmr_lambda=mmr_lambda,
            fetch_k=fetch_k,
        )

    @component.output_types(documents=list[Document])
    def run(
        self,
        query: str,
        query_embedding: list[float],
        filters: Filters = None,
        top_k: int | None = None,
    ) -> Output:
        return self.document_store._run(self._retrieve, query, query_embedding, filters, top_k)

    @component.output_types(documents=list[Document])
    async def run_async(
        self,
        query: str,
        query_embedding: list[float],
        filters: Filters = None,
        top_k: int | None = None,
    ) -> Output:
        store = self.document_store
        return await store._run_async(self._retrieve, query, query_embedding, filters, top_k)
