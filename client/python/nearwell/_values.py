"""Converts between Python values and attributes, which are google.protobuf.Struct messages."""

import datetime
import math
import sys
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import numpy.typing as npt

from nearwell._api import Message
from nearwell._errors import InvalidArgument

_MAX_EXACT_INTEGER = 2**53
_MAX_NESTING_DEPTH = 16
# These are checked for every value, and a union would be rebuilt on each evaluation.
_FLOAT_TYPES = (float, np.floating)
_NUMPY_TYPES = (np.generic, np.ndarray)
_NUMPY_TIME_TYPES = (np.datetime64, np.timedelta64)


@dataclass(frozen=True)
class NanosecondTime:
    """A timestamp or a time of day that has more digits than `datetime` holds."""

    truncated: datetime.datetime | datetime.time
    nanoseconds: int

    def isoformat(self) -> str:
        seconds, rest = self.truncated.isoformat(timespec="microseconds").split(".", 1)
        return f"{seconds}.{rest[:6]}{self.nanoseconds:03}{rest[6:]}"


def is_missing(value: object) -> bool:
    """Returns whether `value` is None, NaN, NaT or pandas' NA."""
    if isinstance(value, _FLOAT_TYPES):
        return math.isnan(value)
    if isinstance(value, _NUMPY_TIME_TYPES):
        return bool(np.isnat(value))
    if isinstance(value, Decimal):
        return value.is_nan()
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and (value is pandas.NA or value is pandas.NaT))


def write_struct(fields: Mapping[Any, object], struct: Message, depth: int = 1) -> None:
    struct.SetInParent()
    struct_fields = struct.fields
    for name, value in fields.items():
        _write_value(value, struct_fields[str(name)], depth)


def _write_value(value: object, message: Message, depth: int) -> None:
    # Most numbers need no conversion. NaN fails the comparison, and a bool has another type.
    if (type(value) is float or type(value) is int) and abs(value) <= _MAX_EXACT_INTEGER:
        message.number_value = value
        return
    if type(value) is not str:
        value = _to_json_value(value)
    if isinstance(value, str):
        message.string_value = value
    elif isinstance(value, bool):
        message.bool_value = value
    elif isinstance(value, int | float):
        message.number_value = value
    elif value is None:
        message.null_value = 0
    elif depth > _MAX_NESTING_DEPTH:
        raise InvalidArgument(f"an attribute is nested more than {_MAX_NESTING_DEPTH} levels deep")
    elif isinstance(value, Mapping):
        write_struct(value, message.struct_value, depth + 1)
    elif isinstance(value, list | tuple):
        message.list_value.SetInParent()
        for element in value:
            _write_value(element, message.list_value.values.add(), depth + 1)
    else:
        raise InvalidArgument(
            f"an attribute cannot be {value!r:.100}; expected a JSON-compatible value"
        )


def _to_json_value(value: object) -> object:
    """Converts `value` to the JSON type that is stored. An unsupported type is left unchanged."""
    if isinstance(value, _NUMPY_TYPES):
        value = _convert_numpy_value(value)
    if isinstance(value, int):
        return value if abs(value) <= _MAX_EXACT_INTEGER else str(value)
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if is_missing(value):
        return None
    if isinstance(value, datetime.date | datetime.time | NanosecondTime):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        # Division keeps the nanoseconds of a pandas Timedelta, which total_seconds() drops.
        return value / datetime.timedelta(seconds=1)
    if isinstance(value, Decimal):
        return _convert_decimal(value)
    return str(value) if isinstance(value, uuid.UUID) else value


def _convert_numpy_value(value: "np.generic | npt.NDArray[Any]") -> object:
    if isinstance(value, np.floating):
        # A narrow float becomes the decimal that it prints as, which is what a filter spells.
        return float(str(value)) if value.itemsize < 8 else float(value)
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    if isinstance(value, np.timedelta64):
        if np.datetime_data(value.dtype)[0] in ("Y", "M", "generic") and not np.isnat(value):
            raise InvalidArgument(f"the duration {value!r} has no fixed length in seconds")
        return None if np.isnat(value) else float(value / np.timedelta64(1, "s"))
    if isinstance(value, np.ndarray) and value.dtype.kind in "fmM" and value.dtype != np.float64:
        # tolist() would bypass the conversions above.
        return list(value) if value.ndim else _convert_numpy_value(value[()])
    return value.tolist()


def _convert_decimal(value: Decimal) -> object:
    """Returns a number if a double preserves the digits of `value`, and otherwise a string."""
    if not value.is_finite():
        return float(value)
    if abs(value) <= _MAX_EXACT_INTEGER and Decimal(repr(float(value))) == value:
        return float(value)
    return format(value, "f")


def read_struct(struct: Message) -> dict[str, Any]:
    fields = struct.fields
    return {name: read_value(fields[name]) for name in sorted(fields)}


def read_value(value: Message) -> Any:
    match value.WhichOneof("kind"):
        case "string_value":
            return value.string_value
        case "number_value":
            number = value.number_value
            return (
                int(number) if number.is_integer() and abs(number) <= _MAX_EXACT_INTEGER else number
            )
        case "bool_value":
            return value.bool_value
        case "list_value":
            return [read_value(element) for element in value.list_value.values]
        case "struct_value":
            return read_struct(value.struct_value)
    return None


def literal(value: object) -> str:
    """Returns `value` as an escaped filter literal, as in f"author = {literal(name)}"."""
    value = _to_json_value(value)
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return repr(int(value))
    if isinstance(value, float) and math.isfinite(value):
        return repr(float(value))
    raise InvalidArgument(
        f"value is {value!r:.100}; a filter literal must be a string, a boolean or a finite number"
    )
