"""Holds what the LangChain, LlamaIndex and Haystack adapters share. It imports no framework."""
