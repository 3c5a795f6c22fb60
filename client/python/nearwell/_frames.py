"""Finds the columns and the ids of pandas, Arrow and Polars frames, without importing those."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

from nearwell._arrow import is_instance, is_table, pa, to_arrow
from nearwell._errors import InvalidArgument

if TYPE_CHECKING:
    import pandas as pd

# `get_labels` and `find_column` also take a RecordBatch or a Polars DataFrame.
Frame: TypeAlias = "pd.DataFrame | pa.Table"

# The collection option that holds the names of a vector's coordinates, as a JSON array.
COLUMNS_OPTION = "columns"


def is_frame(value: object) -> TypeGuard[Frame]:
    """Returns whether `value` is a table in memory, which gives a column for `value[label]`."""
    return (
        is_pandas_frame(value)
        or is_instance(value, "pyarrow", "Table", "RecordBatch")
        or is_instance(value, "polars", "DataFrame")
    )


def is_pandas_frame(value: object) -> TypeGuard["pd.DataFrame"]:
    return is_instance(value, "pandas", "DataFrame")


def is_series(value: object) -> TypeGuard["pd.Series[Any]"]:
    return is_instance(value, "pandas", "Series")


def get_labels(frame: Any) -> list[Any]:
    is_arrow = is_instance(frame, "pyarrow", "Table", "RecordBatch")
    return list(frame.column_names if is_arrow else frame.columns)


def check_unique_labels(frame: Frame, description: str) -> None:
    if len(set(labels := get_labels(frame))) < len(labels):
        raise InvalidArgument(f"{description} has duplicate column names: {labels}")


def select_columns(frame: Frame, labels: list[Any]) -> Frame:
    positions = {label: position for position, label in enumerate(get_labels(frame))}
    return _take_columns(frame, [positions[label] for label in labels])


def rename_columns(frame: Any, labels: list[Any]) -> Frame:
    if is_table(frame):
        # Arrow would drop the rows of a table that has no columns.
        return frame.rename_columns(labels) if labels else frame
    return frame.set_axis(labels, axis=1)


def _take_columns(values: Any, positions: list[int]) -> Any:
    """Returns the columns of a frame, or the values of a Series, at `positions`."""
    if is_table(values):
        return values.select(positions)
    return values.take(positions, axis=values.ndim - 1)


def find_column(frame: Frame, name: str) -> Any:
    """Returns the label that equals `name`, or else that does ignoring case, or else None."""
    if name in (all_labels := get_labels(frame)):
        return name
    labels = [label for label in all_labels if str(label).lower() == name.lower()]
    if len(labels) > 1:
        raise InvalidArgument(f"the column name {name!r} is ambiguous: the frame has {labels}")
    return labels[0] if labels else None


def require_columns(frame: Frame, names: Iterable[Any], argument_name: str) -> list[Any]:
    """Returns the label for each of `names`, or raises an error that refers to `argument_name`."""
    label_set, labels = set(get_labels(frame)), []
    for name in names:
        labels.append(name if name in label_set else find_column(frame, str(name)))
        if labels[-1] is None:
            raise InvalidArgument(
                f"the frame has no column {name!r}; name one of {get_labels(frame)[:12]} with "
                f"{argument_name}="
            )
    return labels


def find_id_column(frame: Frame, ids: object) -> Any:
    """Returns the label of the column that has the ids, given the argument `ids`, or None."""
    if isinstance(ids, str):
        return require_columns(frame, [ids], "ids")[0]
    return find_column(frame, "id") if ids is None else None


def check_index_as_ids(index: "pd.Index[Any]") -> None:
    """Raises InvalidArgument unless `index` has one level of unique labels."""
    if index.nlevels > 1:
        problem = f"has {index.nlevels} levels"
    elif not index.is_unique:
        problem = f"repeats the label {index[index.duplicated()].tolist()[0]!r}"
    elif len(index) and index.inferred_type.startswith(("float", "date", "time", "period")):
        problem = f"has the type {index.dtype}"
    else:
        return
    raise create_index_error(problem)


def create_index_error(problem: str) -> InvalidArgument:
    return InvalidArgument(
        f"the pandas index gives the ids, but it {problem}; pass ids=, or number the rows with "
        "reset_index(drop=True)"
    )


def encode_coordinate_names(names: Iterable[str]) -> str:
    """Returns the value of COLUMNS_OPTION for `names`."""
    name_list = None if isinstance(names, str | set | frozenset) else list(names)
    if not _is_name_list(name_list):
        raise InvalidArgument(f"columns is {names!r:.100}; expected a list of distinct strings")
    return json.dumps(name_list, ensure_ascii=False, separators=(",", ":"))


def decode_coordinate_names(option_value: str) -> list[str]:
    try:
        names = json.loads(option_value)
    except ValueError:
        names = None
    if not _is_name_list(names):
        raise InvalidArgument(
            f"the collection's option {COLUMNS_OPTION} is {option_value!r:.100}; expected a JSON "
            "array of distinct strings"
        )
    return names


def _is_name_list(names: object) -> TypeGuard[list[str]]:
    return (
        isinstance(names, list)
        and all(isinstance(name, str) for name in names)
        and 0 < len(names) == len(set(names))
    )


def are_default_labels(labels: Sequence[Any]) -> bool:
    """Returns whether `labels` are 0, 1, 2 and so on, which pandas assigns to unnamed data."""
    return list(labels) == list(range(len(labels)))


def _find_coordinates(labels: Sequence[Any], names: Sequence[str]) -> list[int]:
    """Returns the position in `labels` of each coordinate name, preferring the exact case."""
    exact_positions, folded_positions = defaultdict(list), defaultdict(list)
    name_set = set(names)
    for position, label in enumerate(map(str, labels)):
        if label in name_set:
            exact_positions[label].append(position)
        else:
            folded_positions[label.lower()].append(position)
    positions = []
    for name in names:
        matches = exact_positions.get(name) or folded_positions.pop(name.lower(), [])
        if len(matches) != 1:
            raise InvalidArgument(
                f"the collection's coordinates are {list(names)[:12]}, but {len(matches)} of the "
                f"labels {list(labels)[:12]} match {name!r}; rename them, or pass to_numpy() to "
                "match by position"
            )
        positions += matches
    return positions


def order_coordinates(vectors: Any, columns_option: str | None) -> Any:
    """Selects the coordinates of a frame, or of a list of Series, in the collection's order.

    Vectors without labels are returned unchanged, as are all if `columns_option` is None.
    """
    if columns_option is None:
        return vectors
    if is_frame(vectors := to_arrow(vectors)):
        return _select_coordinates(vectors, get_labels(vectors), columns_option)
    if isinstance(vectors, Sequence | Iterator) and not isinstance(vectors, str | bytes):
        return [
            _select_coordinates(vector, vector.index.tolist(), columns_option)
            if is_series(vector)
            else vector
            for vector in vectors
        ]
    return vectors


def _select_coordinates(values: Any, labels: list[Any], columns_option: str) -> Any:
    names = decode_coordinate_names(columns_option)
    if are_default_labels(labels) and not set(names) <= set(map(str, labels)):
        return values
    return _take_columns(values, _find_coordinates(labels, names))
