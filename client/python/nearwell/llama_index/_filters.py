"""Translates MetadataFilters, with the semantics of LlamaIndex's SimpleVectorStore."""

from collections.abc import Iterable
from typing import Any

from llama_index.core.vector_stores.types import (
    FilterCondition,
    FilterOperator,
    MetadataFilter,
    MetadataFilters,
)

from nearwell._adapters import filters
from nearwell._adapters.filters import ClientTest, Expression, Path, create_filter_error
from nearwell.llama_index._nodes import SOURCE_ID_ATTRIBUTE

_SOURCE_ID_PATH = (SOURCE_ID_ATTRIBUTE,)
# In every LlamaIndex store, these keys stand for the id of a node's source document.
_SOURCE_ID_KEYS = ("ref_doc_id", "doc_id", "document_id")


def translate_filters(metadata_filters: MetadataFilters | None) -> Expression:
    if metadata_filters is None or not metadata_filters.filters:
        return True
    operands = [
        translate_filters(entry) if isinstance(entry, MetadataFilters) else _translate_filter(entry)
        for entry in metadata_filters.filters
    ]
    match metadata_filters.condition:
        case FilterCondition.OR:
            return filters.match_any(operands)
        case FilterCondition.NOT:
            return filters.negate(filters.match_any(operands))
    return filters.match_all(operands)


def match_source_ids(source_ids: Iterable[str]) -> Expression:
    return filters.match_values(_SOURCE_ID_PATH, source_ids, excludes_lists=False)


def match_source_id_exactly(source_id: str) -> Expression:
    """Matches one source, even if the server takes another's id for the same date."""
    candidates = match_source_ids([source_id])
    return ClientTest(candidates, _SOURCE_ID_PATH, lambda value: bool(value == source_id))


def _translate_filter(entry: MetadataFilter) -> Expression:
    key, operator, value = entry.key, entry.operator, entry.value
    path = _SOURCE_ID_PATH if key in _SOURCE_ID_KEYS else filters.get_metadata_path(key)
    match operator:
        case FilterOperator.EQ:
            return _match_values(path, [value])
        case FilterOperator.NE:
            return filters.negate(_match_values(path, [value]))
        case FilterOperator.IN:
            return _match_values(path, _get_list(entry))
        case FilterOperator.NIN:
            return filters.negate(_match_values(path, _get_list(entry)))
        case FilterOperator.LT | FilterOperator.LTE | FilterOperator.GT | FilterOperator.GTE:
            return filters.match_range(path, operator.value, value)
        case FilterOperator.CONTAINS:
            return _match_members(path, [value], requires_all=True)
        case FilterOperator.ANY | FilterOperator.ALL:
            return _match_members(path, _get_list(entry), operator == FilterOperator.ALL)
        case FilterOperator.TEXT_MATCH:
            return filters.match_substring(path, value)
        case FilterOperator.IS_EMPTY:
            return filters.match_values(path, [None, "", []], excludes_lists=True)
    raise create_filter_error(
        f"the operator {operator.name} is not supported; store a lowercase copy of {key!r:.100}, "
        "and use TEXT_MATCH"
    )


def _get_list(entry: MetadataFilter) -> list[Any]:
    if not isinstance(entry.value, list):
        raise create_filter_error(
            f"{entry.operator.name} needs a list, but got {entry.value!r:.100}"
        )
    return entry.value


def _match_values(path: Path, values: list[Any]) -> Expression:
    """Matches under Python's equality, in which 1 is True. A MetadataFilter takes no booleans."""
    booleans = [boolean for boolean in (False, True) if boolean in values]
    present_values = [value for value in values if value is not None]
    return filters.match_values(path, present_values + booleans, excludes_lists=True)


def _match_members(path: Path, members: list[Any], requires_all: bool) -> Expression:
    """Matches as Python's `in` does: the elements of a list, but the substrings of a string."""
    combine = filters.match_all if requires_all else filters.match_any
    presence = filters.match_present(path)
    list_test = filters.match_all(
        [presence, combine([filters.match_element(path, member) for member in members])]
    )
    if not members or not all(isinstance(member, str) for member in members):
        return list_test
    # The server's substring test also reaches into lists, which the client must tell apart.
    substring_test = combine([filters.match_substring(path, member) for member in members])
    candidates = filters.match_all([substring_test, filters.negate(list_test)])
    string_test = ClientTest(candidates, path, lambda value: isinstance(value, str))
    return filters.match_any([list_test, string_test])
