"""Builds filter expressions, and formats them with quoted names and escaped literals.

The constructors fold constants, so True and False occur only as a whole expression.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from nearwell import InvalidArgument, literal
from nearwell._adapters.records import get_attribute_name
from nearwell._adapters.values import encode_value
from nearwell._inputs import to_ids

# The names of an attribute and of the members within it. The empty path is the item's id.
Path: TypeAlias = tuple[str, ...]
ID_PATH: Path = ()

RANGE_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Comparison:
    """One of the server's tests. With `excludes_lists`, IN does not match a list's elements."""

    path: Path
    operator: str
    literals: tuple[str, ...] = ()
    excludes_lists: bool = False


@dataclass(frozen=True)
class Negation:
    operand: "Expression"


@dataclass(frozen=True)
class Junction:
    operator: Literal["AND", "OR"]
    operands: tuple["Expression", ...]


@dataclass(frozen=True)
class ClientTest:
    """A test that the server cannot express.

    It matches those of the `candidates` whose JSON value at `path` passes `predicate`.
    """

    candidates: "Expression"
    path: Path
    predicate: Callable[[Any], bool]


Expression: TypeAlias = bool | Comparison | Negation | Junction | ClientTest


def create_filter_error(message: str) -> InvalidArgument:
    return InvalidArgument(f"filter: {message}", field="filter")


def get_metadata_path(key: str, *member_names: str) -> Path:
    return (get_attribute_name(key), *member_names)


def negate(operand: Expression) -> Expression:
    return not operand if isinstance(operand, bool) else Negation(operand)


def match_all(operands: Iterable[Expression]) -> Expression:
    return _join("AND", operands, identity=True)


def match_any(operands: Iterable[Expression]) -> Expression:
    return _join("OR", operands, identity=False)


def _join(
    keyword: Literal["AND", "OR"], operands: Iterable[Expression], identity: bool
) -> Expression:
    remaining = tuple(operand for operand in operands if operand is not identity)
    if (not identity) in remaining:
        return not identity
    if len(remaining) > 1:
        return Junction(keyword, remaining)
    return remaining[0] if remaining else identity


def match_present(path: Path) -> Expression:
    """Matches a value that is neither missing nor None."""
    return Comparison(path, "IS NOT NULL")


def match_ids(ids: Iterable[str]) -> Expression:
    literals = tuple(map(literal, to_ids(ids)))
    return Comparison(ID_PATH, "IN", literals) if literals else False


def restrict_to_ids(expression: Expression, ids: Iterable[str] | None) -> Expression:
    """Returns `expression` for only the items with `ids`, or unchanged if `ids` is None."""
    return expression if ids is None else match_all([match_ids(ids), expression])


def match_values(path: Path, values: Iterable[object], *, excludes_lists: bool) -> Expression:
    """Matches a value that equals any of `values`, among which None stands for a missing one.

    Unless `excludes_lists` is set, a list also matches if one of its elements is such a scalar.
    """
    literals = []
    alternatives: list[Expression] = []
    for value in values:
        encoded = _encode_operand(value)
        if isinstance(encoded, (list, dict)):
            alternatives.append(_match_container(path, encoded))
        elif encoded is not None:
            literals.append(literal(encoded))
        elif value is None:
            alternatives.append(negate(match_present(path)))
    if literals:
        alternatives.append(Comparison(path, "IN", tuple(literals), excludes_lists and bool(path)))
    return match_any(alternatives)


def _match_container(path: Path, expected: list[Any] | dict[str, Any]) -> Expression:
    """Matches a value that equals `expected`, with tests that leave few candidates to read."""
    if not path:
        return False
    tests = [match_present(path)]
    if isinstance(expected, dict):
        scalars = {key: value for key, value in expected.items() if isinstance(value, (str, int))}
        tests += [
            match_values((*path, key), [value], excludes_lists=False)
            for key, value in scalars.items()
        ]
    elif expected:
        tests += [
            match_element(path, element)
            for element in expected
            if isinstance(element, (str, int, float))
        ]
    else:
        tests.append(negate(match_substring(path, "")))
    return ClientTest(match_all(tests), path, lambda value: bool(value == expected))


def match_element(path: Path, element: object) -> Expression:
    """Matches a list that holds the scalar `element`."""
    return Comparison(path, ":", (_format_scalar(element, "a test of a list's elements"),))


def match_substring(path: Path, text: object) -> Expression:
    """Matches a string that contains `text`, or a list that holds such a string."""
    if not isinstance(text, str):
        raise create_filter_error(f"a substring test needs a string, but got {text!r:.100}")
    return Comparison(path, "CONTAINS", (literal(text),))


def match_range(path: Path, range_operator: str, bound: object) -> Expression:
    """Matches a value on one side of `bound`. Nothing matches None or NaN."""
    encoded = _encode_operand(bound)
    if encoded is None:
        return False
    if isinstance(encoded, bool):
        compare = RANGE_OPERATORS[range_operator]
        booleans = [value for value in (False, True) if compare(value, encoded)]
        return match_values(path, booleans, excludes_lists=True)
    return Comparison(path, range_operator, (_format_scalar(bound, range_operator),))


def _encode_operand(value: object) -> Any:
    try:
        return encode_value(value, [])
    except InvalidArgument as error:
        raise create_filter_error(str(error)) from None


def _format_scalar(value: object, test_name: str) -> str:
    encoded = _encode_operand(value)
    if not isinstance(encoded, (str, int, float)):
        raise create_filter_error(
            f"{test_name} needs a string, a number or a date, but got {value!r:.100}"
        )
    return literal(encoded)


def format_path(path: Sequence[str]) -> str:
    return ".".join(map(literal, path)) or "id"


def format_filter(expression: Expression) -> str | None:
    """Returns the server's form of `expression`, or None if it matches every item."""
    match expression:
        case bool():
            return None if expression else "id IN ()"
        case Negation(operand):
            return f"NOT {format_filter(operand)}"
        case Junction(keyword, operands):
            return "(" + f" {keyword} ".join(f"{format_filter(each)}" for each in operands) + ")"
        case Comparison(path, "IN", literals, excludes_lists):
            name = format_path(path)
            text = f"{name} IN ({','.join(literals)})"
            if excludes_lists:
                return f"({text}{''.join(f' AND NOT {name}:{each}' for each in literals)})"
            return text
        case Comparison(path, test, literals):
            return " ".join((format_path(path), test, *literals))
    raise TypeError("a ClientTest must be evaluated before its filter is formatted")
