"""A Haystack document store and retrievers on Nearwell. They need the extra `haystack`."""

from nearwell.haystack.document_store import NearwellDocumentStore
from nearwell.haystack.retrievers import (
    NearwellBM25Retriever,
    NearwellEmbeddingRetriever,
    NearwellHybridRetriever,
)

__all__ = [
    "NearwellBM25Retriever",
    "NearwellDocumentStore",
    "NearwellEmbeddingRetriever",
    "NearwellHybridRetriever",
]
