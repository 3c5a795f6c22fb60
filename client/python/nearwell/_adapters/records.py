"""Defines the layout of a collection: how a framework's document maps to an item.

The text and the embedding are fields, and each metadata key is an attribute of the same name.
Attributes that start with `_nw_` belong to the adapters.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from nearwell import Answer, InvalidArgument, Items
from nearwell._adapters.values import (
    MAX_EXACT_INTEGER,
    TypeHint,
    check_key,
    decode_value,
    dump_json,
    encode_value,
)

EMBEDDING_FIELD = "embedding"
TEXT_FIELD = "text"

RESERVED_PREFIX = "_nw_"
# This precedes a metadata key that is the name of a field, or that starts with RESERVED_PREFIX.
_ESCAPE_PREFIX = "_nw_key_"
# This precedes the name of an attribute, in the name of the attribute that has its type hints.
_HINTS_PREFIX = "_nw_types_"
# A field cannot hold blank text, so this attribute does.
_BLANK_TEXT = "_nw_blank_text"


class Record(NamedTuple):
    """A document in a form that is independent of the frameworks.

    Attributes:
        embedding: A sequence of numbers or None. A record that was read has a NumPy array.
        reserved: An adapter's own attributes, whose names start with RESERVED_PREFIX.
    """

    id: str
    text: str | None
    embedding: Any
    metadata: dict[str, Any]
    reserved: Mapping[str, str] = {}


@lru_cache(maxsize=4096)
def get_attribute_name(key: str) -> str:
    """Returns the name of the attribute that stores the metadata `key`."""
    is_field_name = check_key(key).lower() in (EMBEDDING_FIELD, TEXT_FIELD)
    return _ESCAPE_PREFIX + key if is_field_name or key.startswith(RESERVED_PREFIX) else key


def get_hints_name(key: str) -> str:
    """Returns the name of the attribute that stores any type hints of the metadata `key`."""
    return _HINTS_PREFIX + get_attribute_name(key)


def encode_metadata(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the attributes that store `metadata`."""
    attributes: dict[str, Any] = {}
    for key, value in metadata.items():
        if type(value) is not str and (type(value) is not int or abs(value) > MAX_EXACT_INTEGER):
            hints: list[TypeHint] = []
            try:
                value = encode_value(value, hints)
            except InvalidArgument as error:
                raise InvalidArgument(f"the metadata key {key!r:.100}: {error}") from None
            if hints:
                attributes[get_hints_name(key)] = dump_json(hints)
        attributes[get_attribute_name(key)] = value
    return attributes


def encode_records(
    records: Sequence[Record],
) -> tuple[dict[str, Any], list[str], list[dict[str, Any]]]:
    """Returns the objects, the ids and the attributes that `Collection.upsert` takes."""
    attribute_rows = []
    for item_id, text, _, metadata, reserved in records:
        try:
            attributes = encode_metadata(metadata)
        except InvalidArgument as error:
            raise InvalidArgument(f"document {item_id!r:.100}: {error}", id=item_id) from None
        if reserved:
            attributes.update(reserved)
        if text is not None and (not text or text.isspace()):
            attributes[_BLANK_TEXT] = text
        attribute_rows.append(attributes)
    objects = {
        EMBEDDING_FIELD: [record.embedding for record in records],
        TEXT_FIELD: [record.text for record in records],
    }
    return objects, [record.id for record in records], attribute_rows


def decode_records(items: Items | Answer) -> list[Record]:
    """Returns the records of `items`, whose `attributes` it modifies and reuses."""
    absent = [None] * len(items)
    return list(
        map(
            _decode_record,
            items.ids,
            items.fields.get(TEXT_FIELD, absent),
            items.fields.get(EMBEDDING_FIELD, absent),
            items.attributes,
        )
    )


def _decode_record(
    item_id: str, text: str | None, embedding: Any, attributes: dict[str, Any]
) -> Record:
    reserved = {}
    # One search of the joined names is quicker than a test of each.
    if RESERVED_PREFIX in "".join(attributes):
        names = [name for name in attributes if name.startswith(RESERVED_PREFIX)]
        reserved = {name: attributes.pop(name) for name in names}
        attributes.update(_decode_reserved(reserved, attributes))
        text = reserved.get(_BLANK_TEXT, text)
    return Record(item_id, text, embedding, attributes, reserved)


def _decode_reserved(
    reserved: dict[str, Any], attributes: dict[str, Any]
) -> Iterable[tuple[str, Any]]:
    """Returns the metadata entries that have an escaped key or type hints."""
    entries = []
    for name, value in reserved.items():
        if name.startswith(_ESCAPE_PREFIX) and _HINTS_PREFIX + name not in reserved:
            entries.append((name.removeprefix(_ESCAPE_PREFIX), value))
        elif name.startswith(_HINTS_PREFIX):
            target = name.removeprefix(_HINTS_PREFIX)
            source = reserved if target in reserved else attributes
            if target in source:
                decoded = decode_value(source[target], json.loads(value))
                entries.append((target.removeprefix(_ESCAPE_PREFIX), decoded))
    return entries
