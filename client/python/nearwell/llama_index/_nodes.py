"""Converts between LlamaIndex nodes and records.

A node's text, embedding and metadata are stored once, where searches and filters use them. The
attribute `_nw_node` has whatever else differs from the defaults.
"""

from typing import Any

from llama_index.core.schema import (
    BaseNode,
    Document,
    ImageDocument,
    ImageNode,
    IndexNode,
    MediaResource,
    MetadataMode,
    Node,
    NodeRelationship,
    RelatedNodeInfo,
    TextNode,
)
from pydantic_core import from_json, to_json

from nearwell import InvalidArgument
from nearwell._adapters.records import RESERVED_PREFIX, Record
from nearwell._adapters.values import deserialize_value, serialize_value

SOURCE_ID_ATTRIBUTE = RESERVED_PREFIX + "ref_doc_id"
_STATE_ATTRIBUTE = RESERVED_PREFIX + "node"

# A node is stored as the first of these classes that it is an instance of.
_NODE_CLASSES: dict[str, type[BaseNode]] = {
    node_class.class_name(): node_class
    for node_class in (ImageNode, IndexNode, TextNode, ImageDocument, Document, Node)
}
_SEPARATE_FIELDS = {"id_", "embedding", "metadata", "relationships", "text"}
_RELATIONSHIPS = {relationship.value: relationship for relationship in NodeRelationship}
_TEXT_NODE_DEFAULTS = {
    name: field.get_default(call_default_factory=True)
    for name, field in TextNode.model_fields.items()
    if name not in _SEPARATE_FIELDS
}


def to_record(node: BaseNode) -> Record:
    metadata = node.metadata
    try:
        relationships = {
            relationship.value: {"nodes": [_dump_related(each, metadata) for each in related]}
            if isinstance(related, list)
            else _dump_related(related, metadata)
            for relationship, related in node.relationships.items()
        }
        # The order of keys affects the node's hash and the text that an LLM sees.
        state = (*_dump_fields(node), list(metadata), relationships)
    except InvalidArgument as error:
        raise InvalidArgument(f"node {node.id_!r:.100}: {error}", id=node.id_) from None
    reserved = {_STATE_ATTRIBUTE: to_json(state).decode()}
    if (source_id := node.ref_doc_id) is not None:
        reserved[SOURCE_ID_ATTRIBUTE] = source_id
    return Record(node.id_, node.get_content(MetadataMode.NONE), node.embedding, metadata, reserved)


def _dump_fields(node: BaseNode) -> tuple[str, dict[str, Any]]:
    """Returns the class name of `node`, and the JSON form of the fields not stored separately."""
    values = vars(node)
    if type(node) is TextNode:
        # Pydantic's serializer would take longer than the rest of the upload.
        return "TextNode", {
            name: values[name]
            for name, default in _TEXT_NODE_DEFAULTS.items()
            if values[name] != default
        }
    class_name = next((name for name, cls in _NODE_CLASSES.items() if isinstance(node, cls)), None)
    if class_name is None:
        raise InvalidArgument(f"a {type(node).__name__} extends none of {list(_NODE_CLASSES)}")
    fields = node.model_dump(mode="json", exclude=_SEPARATE_FIELDS)
    for name, value in values.items():
        # The serializer leaves out a resource's data, which is already in base64.
        if isinstance(value, MediaResource) and value.data is not None:
            fields[name]["data"] = value.data.decode()
    _replace_resource_text(fields, "")
    return class_name, fields


def _replace_resource_text(fields: dict[str, Any], text: str) -> None:
    """Replaces the text among the fields of a Node, if it has any."""
    if (resource := fields.get("text_resource")) and resource["text"] is not None:
        resource["text"] = text


def _dump_related(related: RelatedNodeInfo, own_metadata: dict[str, Any]) -> tuple[Any, ...]:
    """Returns the fields of `related`, with None for metadata that repeats the node's own."""
    metadata = None if related.metadata == own_metadata else serialize_value(related.metadata)
    return related.node_id, related.node_type, related.hash, metadata


def to_node(record: Record) -> BaseNode:
    """Returns the node of `record`. An item that another program wrote becomes a TextNode."""
    item_id, text, embedding, metadata, reserved = record
    fields: dict[str, Any]
    class_name, fields = "TextNode", {}
    if state := reserved.get(_STATE_ATTRIBUTE):
        class_name, fields, keys, relationships = from_json(state)
        metadata = {key: metadata[key] for key in keys if key in metadata} | metadata
        fields["relationships"] = {
            _RELATIONSHIPS[name]: [_load_related(each, metadata) for each in related["nodes"]]
            if type(related) is dict
            else _load_related(related, metadata)
            for name, related in relationships.items()
        }
    fields["id_"], fields["metadata"] = item_id, metadata
    if embedding is not None:
        fields["embedding"] = embedding.tolist()
    if class_name == "TextNode":
        return TextNode(text=text or "", **fields)
    node_class = _NODE_CLASSES[class_name]
    if issubclass(node_class, TextNode):
        fields["text"] = text or ""
    _replace_resource_text(fields, text or "")
    return node_class.from_dict(fields)


def _load_related(fields: list[Any], own_metadata: dict[str, Any]) -> dict[str, Any]:
    """Returns the fields of a RelatedNodeInfo, from which the node's validator builds one."""
    node_id, node_type, node_hash, serialized_metadata = fields
    metadata = deserialize_value(serialized_metadata) if serialized_metadata else own_metadata
    return {"node_id": node_id, "node_type": node_type, "hash": node_hash, "metadata": metadata}
