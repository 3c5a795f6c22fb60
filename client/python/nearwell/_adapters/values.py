"""Converts Python values to JSON values, with the type hints that reverse the conversion."""

import base64
import datetime
import json
import math
import sys
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Any, TypeAlias

import numpy as np

from nearwell import InvalidArgument

# The keys and indexes that lead to a value, and the name of its original type.
TypeHint: TypeAlias = tuple[tuple[str | int, ...], str]

MAX_EXACT_INTEGER = 2**53
_MAX_NESTING_DEPTH = 16

_DECODERS: dict[str, Callable[[Any], object]] = {
    "bytes": base64.b64decode,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "decimal": lambda value: Decimal(str(value)),
    "float": float,
    "infinity": lambda value: value * math.inf if abs(value) == sys.float_info.max else value,
    "int": int,
    "nan": lambda value: math.nan if value is None else value,
    "path": Path,
    "set": set,
    "time": datetime.time.fromisoformat,
    "timedelta": lambda value: datetime.timedelta(seconds=value),
    "tuple": tuple,
    "uuid": uuid.UUID,
}


def encode_value(value: Any, hints: list[TypeHint], path: tuple[str | int, ...] = ()) -> Any:
    """Returns the JSON form of `value`, and appends to `hints` what that form does not preserve.

    The hints of a container's elements precede its own.
    """
    if type(value) is str or value is None:
        return value
    if len(path) > _MAX_NESTING_DEPTH:
        raise InvalidArgument(f"the value is nested more than {_MAX_NESTING_DEPTH} levels deep")
    encoded: object
    if isinstance(value, (list, tuple, set, frozenset)):
        encoded = [
            element if type(element) is str else encode_value(element, hints, (*path, index))
            for index, element in enumerate(value)
        ]
        type_name = (
            None if isinstance(value, list) else "tuple" if isinstance(value, tuple) else "set"
        )
    elif isinstance(value, (str, int, float)):
        encoded, type_name = _encode_scalar(value)
    elif isinstance(value, Mapping):
        return {check_key(key): encode_value(value[key], hints, (*path, key)) for key in value}
    elif isinstance(value, (np.generic, np.ndarray)) and value.dtype.char not in "gmM":
        return encode_value(value.tolist(), hints, path)
    else:
        encoded, type_name = _encode_scalar(value)
    if type_name:
        hints.append((path, type_name))
    return encoded


def check_key(key: object) -> str:
    """Returns `key`, or raises InvalidArgument if JSON would change it into a string."""
    if not isinstance(key, str):
        raise InvalidArgument(f"the key {key!r:.100} is not a string")
    return key


def _encode_scalar(value: object) -> tuple[object, str | None]:
    match value:
        case str():
            return value, None
        case int():
            return (value, None) if abs(value) <= MAX_EXACT_INTEGER else (str(value), "int")
        case float() if math.isnan(value):
            return None, "nan"
        case float() if math.isinf(value):
            return math.copysign(sys.float_info.max, value), "infinity"
        case float():
            return value, "float" if value.is_integer() else None
        case datetime.datetime():
            return value.isoformat(), "datetime"
        case datetime.date():
            return value.isoformat(), "date"
        case datetime.time():
            return value.isoformat(), "time"
        case datetime.timedelta():
            return value.total_seconds(), "timedelta"
        case Decimal():
            is_double = value.is_finite() and Decimal(repr(float(value))) == value
            return float(value) if is_double else str(value), "decimal"
        case uuid.UUID():
            return str(value), "uuid"
        case PurePath():
            return str(value), "path"
        case bytes():
            return base64.b64encode(value).decode(), "bytes"
    raise InvalidArgument(
        f"{value!r:.100} has the unsupported type {type(value).__name__}; convert it to a string, "
        "a number, a list or a dict"
    )


def decode_value(value: Any, hints: list[TypeHint]) -> Any:
    """Reverses `encode_value`, and may modify `value`.

    A hint is ignored if it no longer applies, as after an update by another client.
    """
    root = [value]
    for path, type_name in hints:
        with suppress(ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            container: Any = root
            key: str | int = 0
            for next_key in path:
                container, key = container[key], next_key
            container[key] = _DECODERS[type_name](container[key])
    return root[0]


dump_json: Callable[[object], str] = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, separators=(",", ":")
).encode


def serialize_value(value: object) -> str:
    """Returns `value` and its type hints as one string, which preserves the order of keys."""
    hints: list[TypeHint] = []
    return dump_json([encode_value(value, hints), hints])


def deserialize_value(text: str) -> Any:
    """Reverses `serialize_value`."""
    return decode_value(*json.loads(text))
