"""Defines the search methods of the LangChain vector store."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, TypedDict

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import VectorStore

from nearwell import InvalidArgument
from nearwell._adapters.records import Record
from nearwell._adapters.search import Fusion, Hits, Query, search_records
from nearwell._adapters.store import Store
from nearwell.langchain._filters import translate_filter

Mode: TypeAlias = Literal["vector", "text", "hybrid"]
ScoredDocuments: TypeAlias = list[tuple[Document, float]]


class SearchOptions(TypedDict, total=False):
    """The keyword arguments that every search takes.

    Attributes:
        filter: A filter on metadata, such as {"year": {"$gte": 2020}}.
        mode: Whether to rank by embedding, by BM25 or by both. The default is the store's.
        alpha: The weight of the embedding in a hybrid search, from 0 to 1. The default is 0.5.
        fusion: How a hybrid search combines the two: "sum" or "rrf".
        target_recall: The recall of an approximate search. By default a search is exact.
    """

    filter: Mapping[Any, Any] | None
    mode: Mode
    alpha: float
    fusion: Fusion | None
    target_recall: float | None


def check_mode(mode: Mode) -> Mode:
    if mode not in ("vector", "text", "hybrid"):
        raise InvalidArgument(f"mode is {mode!r}; expected 'vector', 'text' or 'hybrid'")
    return mode


def to_documents(records: list[Record]) -> list[Document]:
    return [
        Document(record.text or "", id=record.id, metadata=record.metadata) for record in records
    ]


def _pair_with_distances(hits: Hits) -> ScoredDocuments:
    return list(zip(to_documents(hits.records), hits.distances, strict=True))


def _pair_with_relevances(hits: Hits) -> ScoredDocuments:
    relevances = (min(max(score, 0.0), 1.0) for score in hits.scores)
    return list(zip(to_documents(hits.records), relevances, strict=True))


class RetrievalMethods(VectorStore):
    """The part of NearwellVectorStore that searches. Its keyword arguments are SearchOptions."""

    _store: Store
    _embedding: Embeddings
    _mode: Mode

    def similarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[Document]:
        return to_documents(self._search(query, k, kwargs).records)

    async def asimilarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[Document]:
        return to_documents((await self._asearch(query, k, kwargs)).records)

    def similarity_search_with_score(
        self, query: str, k: int = 4, **kwargs: Any
    ) -> ScoredDocuments:
        """Returns the nearest documents with their distances, of which a lower one is better."""
        return _pair_with_distances(self._search(query, k, kwargs))

    async def asimilarity_search_with_score(
        self, query: str, k: int = 4, **kwargs: Any
    ) -> ScoredDocuments:
        return _pair_with_distances(await self._asearch(query, k, kwargs))

    def _similarity_search_with_relevance_scores(
        self, query: str, k: int = 4, **kwargs: Any
    ) -> ScoredDocuments:
        return _pair_with_relevances(self._search(query, k, kwargs))

    async def _asimilarity_search_with_relevance_scores(
        self, query: str, k: int = 4, **kwargs: Any
    ) -> ScoredDocuments:
        return _pair_with_relevances(await self._asearch(query, k, kwargs))

    def similarity_search_by_vector(
        self, embedding: list[float], k: int = 4, **kwargs: Any
    ) -> list[Document]:
        return to_documents(self._search(embedding, k, kwargs).records)

    async def asimilarity_search_by_vector(
        self, embedding: list[float], k: int = 4, **kwargs: Any
    ) -> list[Document]:
        hits = await self._asearch(embedding, k, kwargs)
        return to_documents(hits.records)

    def max_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        hits = self._search(query, k, kwargs, fetch_k=fetch_k, mmr_lambda=lambda_mult)
        return to_documents(hits.records)

    async def amax_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        hits = await self._asearch(query, k, kwargs, fetch_k=fetch_k, mmr_lambda=lambda_mult)
        return to_documents(hits.records)

    def max_marginal_relevance_search_by_vector(
        self,
        embedding: list[float],
        k: int = 4,
        fetch_k: int = 20,
        lambda_mult: float = 0.5,
        **kwargs: Any,
    ) -> list[Document]:
        hits = self._search(embedding, k, kwargs, fetch_k=fetch_k, mmr_lambda=lambda_mult)
        return to_documents(hits.records)

    async def amax_marginal_relevance_search_by_vector(
        self,
        embedding: list[float],
        k: int = 4,
        fetch_k: int = 20,
        lambda_mult: float = 0.5,
        **kwargs: Any,
    ) -> list[Document]:
        hits = await self._asearch(embedding, k, kwargs, fetch_k=fetch_k, mmr_lambda=lambda_mult)
        return to_documents(hits.records)

    def _search(
        self, target: str | list[float], k: int, options: dict[str, Any], **mmr_options: Any
    ) -> Hits:
        query, text_to_embed = self._create_query(target, k, options, mmr_options)
        if text_to_embed is not None:
            query.embedding = self._embedding.embed_query(text_to_embed)
        return self._store.run(search_records, query)

    async def _asearch(
        self, target: str | list[float], k: int, options: dict[str, Any], **mmr_options: Any
    ) -> Hits:
        query, text_to_embed = self._create_query(target, k, options, mmr_options)
        if text_to_embed is not None:
            query.embedding = await self._embedding.aembed_query(text_to_embed)
        return await self._store.run_async(search_records, query)

    def _create_query(
        self,
        target: str | list[float],
        k: int,
        options: dict[str, Any],
        mmr_options: dict[str, Any],
    ) -> tuple[Query, str | None]:
        """Returns the query for a text or an embedding, and any text that it needs embedded."""
        if unknown_names := options.keys() - SearchOptions.__optional_keys__:
            raise TypeError(
                f"unknown search options {sorted(unknown_names)}; expected any of "
                f"{sorted(SearchOptions.__optional_keys__)}"
            )
        mode = check_mode(options.pop("mode", self._mode))
        query = Query(k, translate_filter(options.pop("filter", None)), **options, **mmr_options)
        if not isinstance(target, str):
            query.embedding = target
            return query, None
        query.text = None if mode == "vector" else target
        return query, None if mode == "text" else target
