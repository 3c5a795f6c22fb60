"""A LangChain vector store on Nearwell. It needs the extra `langchain`."""

from nearwell.langchain._retrieval import SearchOptions
from nearwell.langchain.vector_store import NearwellVectorStore

__all__ = ["NearwellVectorStore", "SearchOptions"]
