"""Summarizes the metadata of documents.

These operations read the documents, because the server's groups merge values that Haystack tells
apart, such as 1 and 1.0.
"""

from collections.abc import AsyncIterator, Iterable
from typing import Any

from nearwell._adapters.filter_execution import scan_items
from nearwell._adapters.filters import (
    Expression,
    get_metadata_path,
    match_all,
    match_any,
    match_present,
)
from nearwell._adapters.records import decode_records
from nearwell._adapters.store import OpenStore
from nearwell.haystack._filters import Filters, translate_filters

_TYPE_NAMES = {bool: "boolean", int: "int", float: "float"}


async def get_fields_info(store: OpenStore) -> dict[str, dict[str, str]]:
    return {
        key: {"type": _TYPE_NAMES.get(type(value), "keyword")}
        async for metadata in _scan_metadata(store, True)
        for key, value in metadata.items()
        if value is not None
    }


async def count_unique_values(
    store: OpenStore, filters: Filters, fields: list[str]
) -> dict[str, int]:
    values_by_key = await _find_unique_values(store, filters, fields)
    return {key: len(values) for key, values in values_by_key.items()}


async def get_min_max(store: OpenStore, field: str) -> dict[str, Any]:
    """Returns the extremes of the numbers or strings, or None if there are neither or both."""
    [values] = (await _find_unique_values(store, None, [field])).values()
    scalars: list[Any] = [value for value in values if isinstance(value, (int, float, str))]
    if len({isinstance(value, str) for value in scalars}) != 1:
        return {"min": None, "max": None}
    return {"min": min(scalars), "max": max(scalars)}


async def list_unique_values(
    store: OpenStore, field: str, search_term: str | None, offset: int, size: int, filters: Filters
) -> tuple[list[Any], int]:
    [values] = (await _find_unique_values(store, filters, [field])).values()
    lowercase_term = (search_term or "").lower()
    matches = [value for value in values if lowercase_term in str(value).lower()]
    matches.sort(key=lambda value: (str(value), type(value).__name__))
    return matches[offset : offset + size], len(matches)


async def _find_unique_values(
    store: OpenStore, filters: Filters, fields: Iterable[str]
) -> dict[str, list[Any]]:
    """Maps the key of each of `fields` to its distinct values, other than None."""
    values_by_key: dict[str, dict[str, Any]] = {field.removeprefix("meta."): {} for field in fields}
    has_any_key = match_any(match_present(get_metadata_path(key)) for key in values_by_key)
    expression = match_all([translate_filters(filters), has_any_key])
    async for metadata in _scan_metadata(store, expression):
        for key, values in values_by_key.items():
            if (value := metadata.get(key)) is not None:
                values.setdefault(repr(value), value)
    return {key: list(values.values()) for key, values in values_by_key.items()}


async def _scan_metadata(store: OpenStore, expression: Expression) -> AsyncIterator[dict[str, Any]]:
    async for page in scan_items(store.collection, expression):
        for record in decode_records(page):
            yield record.metadata
