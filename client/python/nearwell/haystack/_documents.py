"""Converts between Haystack documents and records."""

from typing import Any

from haystack import Document
from haystack.dataclasses import ByteStream, SparseEmbedding

from nearwell._adapters.records import RESERVED_PREFIX, Record
from nearwell._adapters.values import deserialize_value, serialize_value

# This attribute holds those of _OTHER_FIELDS that are not None.
_STATE_ATTRIBUTE = RESERVED_PREFIX + "document"
_OTHER_FIELDS = ("blob", "score", "sparse_embedding", "multivector_embedding")
_DATACLASS_FIELDS = {"blob": ByteStream, "sparse_embedding": SparseEmbedding}


def to_record(document: Document) -> Record:
    if not isinstance(document, Document):
        raise ValueError(f"expected a list of Document, but it has {document!r:.100}")
    values = vars(document)
    state = {
        name: vars(value) if name in _DATACLASS_FIELDS else value
        for name in _OTHER_FIELDS
        if (value := values.get(name)) is not None
    }
    reserved = {_STATE_ATTRIBUTE: serialize_value(state)} if state else {}
    return Record(document.id, document.content, document.embedding, document.meta, reserved)


def to_document(record: Record, score: float | None = None) -> Document:
    """Returns the document of `record`. A `score` replaces any that was stored."""
    item_id, text, embedding, meta, reserved = record
    fields: dict[str, Any] = {}
    if _STATE_ATTRIBUTE in reserved:
        fields = {
            name: _DATACLASS_FIELDS[name](**value) if name in _DATACLASS_FIELDS else value
            for name, value in deserialize_value(reserved[_STATE_ATTRIBUTE]).items()
        }
    if score is not None:
        fields["score"] = score
    return Document(id=item_id, content=text, meta=meta, embedding=embedding, **fields)
