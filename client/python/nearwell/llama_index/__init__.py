"""A LlamaIndex vector store on Nearwell. It needs the extra `llama-index`."""

from nearwell.llama_index.vector_store import NearwellVectorStore

__all__ = ["NearwellVectorStore"]
