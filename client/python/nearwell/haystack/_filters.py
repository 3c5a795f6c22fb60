"""Translates Haystack's filters, with the semantics of its InMemoryDocumentStore."""

import dataclasses
from collections.abc import Mapping
from datetime import datetime
from typing import Any, TypeAlias

from haystack import Document
from haystack.errors import FilterError

from nearwell._adapters import filters
from nearwell._adapters.filters import ID_PATH, RANGE_OPERATORS, Expression, Path

Filters: TypeAlias = dict[str, Any] | None

_DOCUMENT_FIELDS = {field.name for field in dataclasses.fields(Document)}
_EQUALITY_OPERATORS = ("==", "!=", "in", "not in")


def translate_filters(condition: Filters) -> Expression:
    return True if condition is None or condition == {} else _translate_condition(condition)


def _translate_condition(condition: object) -> Expression:
    if not isinstance(condition, Mapping):
        raise FilterError(f"a filter must be a dict, but got {condition!r:.100}")
    is_comparison = "field" in condition
    for key in ("operator", "value" if is_comparison else "conditions"):
        if key not in condition:
            raise FilterError(f"the key {key!r} is missing from the filter {condition!r:.200}")
    operator = condition["operator"]
    if is_comparison:
        return _translate_comparison(_to_path(condition["field"]), operator, condition["value"])
    if operator not in ("AND", "OR", "NOT"):
        raise FilterError(f"the logical operator is {operator!r:.100}; expected AND, OR or NOT")
    operands = list(map(_translate_condition, condition["conditions"]))
    if operator == "OR":
        return filters.match_any(operands)
    conjunction = filters.match_all(operands)
    return conjunction if operator == "AND" else filters.negate(conjunction)


def _to_path(field: object) -> Path:
    if field == "id":
        return ID_PATH
    if isinstance(field, str):
        if field.startswith("meta."):
            return filters.get_metadata_path(*field.split(".")[1:])
        if "." not in field and field not in _DOCUMENT_FIELDS:
            return filters.get_metadata_path(field)
    raise FilterError(f"cannot filter on the field {field!r:.100}; expected 'id' or 'meta.KEY'")


def _translate_comparison(path: Path, operator: str, value: Any) -> Expression:
    if operator in _EQUALITY_OPERATORS:
        takes_list = operator.endswith("in")
        if takes_list and not isinstance(value, list):
            raise FilterError(f"the operator {operator!r} needs a list, but got {value!r:.100}")
        equality = filters.match_values(path, value if takes_list else [value], excludes_lists=True)
        return equality if operator in ("==", "in") else filters.negate(equality)
    if operator not in tuple(RANGE_OPERATORS):
        expected = [*_EQUALITY_OPERATORS, *RANGE_OPERATORS]
        raise FilterError(f"the operator is {operator!r:.100}; expected one of {expected}")
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            raise FilterError(
                f"the operator {operator!r} takes a string only if it is an ISO 8601 date, but got "
                f"{value!r:.100}"
            ) from None
    return filters.match_range(path, operator, value)
