"""Translates the MongoDB-style filters that LangChain's vector stores take."""

from collections.abc import Mapping
from typing import Any

from nearwell._adapters import filters
from nearwell._adapters.filters import Expression, Path, create_filter_error

_RANGE_OPERATORS = {"$lt": "<", "$lte": "<=", "$gt": ">", "$gte": ">="}
_OPERATORS = ("$eq", "$ne", *_RANGE_OPERATORS, "$in", "$nin", "$between", "$exists", "$contains")


def translate_filter(filter: Mapping[Any, Any] | None) -> Expression:
    """Returns the conjunction of the entries of `filter`."""
    if filter is None:
        return True
    if not isinstance(filter, Mapping):
        raise create_filter_error(f"expected a dict, but got {filter!r:.100}")
    return filters.match_all([_translate_entry(key, value) for key, value in filter.items()])


def _translate_entry(key: object, value: Any) -> Expression:
    """Translates one entry. A tuple of names is a key in which "." and "$" are plain text."""
    names = key.split(".") if isinstance(key, str) else key
    if not (isinstance(names, (list, tuple)) and {type(name) for name in names} == {str}):
        raise create_filter_error(f"the key {key!r:.100} is not a string or a tuple of strings")
    if key in ("$and", "$or"):
        operands = map(translate_filter, _check_list(str(key), value))
        return filters.match_all(operands) if key == "$and" else filters.match_any(operands)
    if key == "$not":
        return filters.negate(translate_filter(value))
    if isinstance(key, str) and key.startswith("$"):
        raise create_filter_error(f"unsupported operator {key!r:.100}; expected $and, $or or $not")
    path = filters.get_metadata_path(*names)
    if not (isinstance(value, Mapping) and any(str(name).startswith("$") for name in value)):
        return _translate_test(path, "$eq", value)
    return filters.match_all([_translate_test(path, *test) for test in value.items()])


def _translate_test(path: Path, operator: str, operand: Any) -> Expression:
    match operator:
        case "$eq" | "$ne" | "$in" | "$nin":
            values = [operand] if operator in ("$eq", "$ne") else _check_list(operator, operand)
            equality = filters.match_values(path, values, excludes_lists=False)
            return equality if operator in ("$eq", "$in") else filters.negate(equality)
        case "$lt" | "$lte" | "$gt" | "$gte":
            return filters.match_range(path, _RANGE_OPERATORS[operator], operand)
        case "$between":
            if len(_check_list(operator, operand)) != 2:
                raise create_filter_error(f"$between needs two bounds, but got {operand!r:.100}")
            return filters.match_all(map(filters.match_range, (path, path), (">=", "<="), operand))
        case "$exists":
            if not isinstance(operand, bool):
                raise create_filter_error(f"$exists needs True or False, but got {operand!r:.100}")
            presence = filters.match_present(path)
            return presence if operand else filters.negate(presence)
        case "$contains":
            return filters.match_substring(path, operand)
    raise create_filter_error(
        f"unsupported operator {operator!r:.100}; expected one of {', '.join(_OPERATORS)}"
    )


def _check_list(operator: str, operand: object) -> list[Any] | tuple[Any, ...]:
    if not isinstance(operand, (list, tuple)):
        raise create_filter_error(f"{operator} needs a list, but got {operand!r:.100}")
    return operand
