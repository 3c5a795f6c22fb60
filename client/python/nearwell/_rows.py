"""Pairs the arguments of `upsert` into rows of an id, an object and attributes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from nearwell import _frames
from nearwell._arrow import is_export
from nearwell._arrow_rows import generate_rows
from nearwell._arrow_stream import open_stream
from nearwell._errors import InvalidArgument
from nearwell._fields import FieldColumn, FieldKinds, get_kind
from nearwell._frames import Frame, get_labels, is_frame
from nearwell._inputs import Attributes, Column, Id, Objects, to_attributes, to_column
from nearwell._row_ids import get_shared_index, resolve_ids


@dataclass(frozen=True)
class Rows:
    """The validated input of one upsert.

    Attributes:
        has_row_number_ids: Whether `ids` are row numbers, which other data is likely to share.
        coordinate_names: The names of the columns that make up the vectors, if there are any.
    """

    objects: Column | list[FieldColumn]
    row_count: int
    ids: Iterable[str]
    attributes: Sequence[Mapping[str, Any] | None] | None
    has_row_number_ids: bool
    coordinate_names: list[str] | None


@dataclass(frozen=True)
class RowBatches:
    """The input of one upsert as at least one Rows. It can be iterated only once.

    Attributes:
        total_count: The number of rows, or None for a stream whose length is unknown.
    """

    batches: Iterable[Rows]
    total_count: int | None

    def __iter__(self) -> Iterator[Rows]:
        return iter(self.batches)


def to_row_batches(
    objects: "Objects | Mapping[str, Objects]",
    ids: "Iterable[Id] | str | None",
    attributes: "Attributes | None",
    *,
    column: str | Sequence[str] | None,
    id_prefix: str,
    object_field: str,
    columns_option: str | None,
    field_kinds: FieldKinds,
) -> RowBatches:
    """Validates the arguments of `upsert`. The last three parameters describe the collection.

    Arrow, Polars and Parquet tables are read and validated a few megabytes at a time, during the
    iteration.
    """
    convert = partial(
        to_rows,
        column=column,
        id_prefix=id_prefix,
        object_field=object_field,
        columns_option=columns_option,
        field_kinds=field_kinds,
    )
    if (stream := open_stream(objects)) is not None:
        batches = generate_rows(stream, ids, attributes, id_prefix, convert)
        return RowBatches(batches, stream.row_count)
    rows = convert(objects, ids, attributes)
    return RowBatches([rows], rows.row_count)


def to_rows(
    objects: "Objects | Mapping[str, Objects]",
    ids: "Iterable[Id] | str | None",
    attributes: "Attributes | None",
    *,
    column: str | Sequence[str] | None,
    id_prefix: str,
    object_field: str,
    columns_option: str | None,
    field_kinds: FieldKinds,
) -> Rows:
    """Validates rows that are in memory. The parameters are those of `to_row_batches`."""
    index = get_shared_index(objects, ids, attributes)
    coordinate_names, keep_blank = None, is_export(objects)
    if field_kinds and column is not None:
        raise InvalidArgument("column= does not apply to named fields; rename the columns instead")
    if is_frame(objects):
        frame = objects
        _frames.check_unique_labels(frame, "the frame")
        if field_kinds:
            objects, used_labels = _select_fields(frame, field_kinds)
        else:
            objects, used_labels = _select_objects(frame, column, object_field, columns_option)
        if is_frame(objects) and object_field == "vector":
            coordinate_names = _get_coordinate_names(used_labels)
        if (id_label := _frames.find_id_column(frame, ids)) is not None:
            ids = frame[id_label]
            used_labels.append(id_label)
        attributes = _select_attributes(frame, used_labels, attributes)
    elif column is not None:
        raise InvalidArgument("column= applies only if objects is a frame")
    else:
        objects = _frames.order_coordinates(objects, columns_option)

    columns: Column | list[FieldColumn]
    if field_kinds:
        columns = _to_field_columns(objects, field_kinds, keep_blank)
        row_count = len(columns[0])
    else:
        columns = to_column(objects, object_field)
        row_count = len(columns)
    attribute_rows = None if attributes is None else to_attributes(attributes)
    if attribute_rows is not None and len(attribute_rows) != row_count:
        raise InvalidArgument(
            f"there are {len(attribute_rows)} rows of attributes for {row_count} rows"
        )
    row_ids, has_row_number_ids = resolve_ids(ids, index, id_prefix, row_count)
    return Rows(columns, row_count, row_ids, attribute_rows, has_row_number_ids, coordinate_names)


def _select_attributes(frame: Frame, used_labels: list[Any], attributes: Any) -> Any:
    """Returns the columns of `frame` that are not used, unless `attributes` is given instead."""
    # This reverses the prefix that a result's frame gives to a conflicting attribute name.
    original_names = {f"attributes.{label}": label for label in used_labels}
    used_label_set = set(used_labels)
    labels = [label for label in get_labels(frame) if label not in used_label_set]
    if attributes is None:
        names = [original_names.get(label, label) for label in labels]
        return _frames.rename_columns(_frames.select_columns(frame, labels), names)
    if labels:
        raise InvalidArgument(f"attributes are given twice: the frame has {labels}")
    return attributes


def _select_fields(frame: Frame, kinds: FieldKinds) -> tuple[dict[str, Any], list[Any]]:
    """Returns the columns of `frame` that hold fields, and their labels."""
    labels = {name: _frames.find_column(frame, name) for name in kinds}
    for name, label in labels.items():
        if label is None:
            raise InvalidArgument(
                f"the frame has no column for the field {name!r}, only {get_labels(frame)[:12]}; "
                "to store the rows without it, add a column of None"
            )
    return {name: frame[label] for name, label in labels.items()}, list(labels.values())


def _to_field_columns(objects: object, kinds: FieldKinds, keep_blank: bool) -> list[FieldColumn]:
    if not isinstance(objects, Mapping) or not objects:
        raise InvalidArgument(
            f"the collection has the fields {list(kinds)}; pass a frame, or a dict of columns"
        )
    columns = [
        FieldColumn.create(name, values, get_kind(kinds, name), keep_blank=keep_blank)
        for name, values in objects.items()
    ]
    if len(set(map(len, columns))) > 1:
        lengths = {column.name: len(column) for column in columns}
        raise InvalidArgument(f"the fields differ in length: {lengths}")
    return columns


def _select_objects(
    frame: Frame,
    column: str | Sequence[str] | None,
    object_field: str,
    columns_option: str | None,
) -> tuple[Objects, list[Any]]:
    """Returns the objects of `frame`, and the labels of the columns that hold them."""
    if column is not None and not isinstance(column, str):
        labels = _frames.require_columns(frame, column, "column")
        selection = _frames.select_columns(frame, labels)
        coordinates = _frames.order_coordinates(selection, columns_option)
        if coordinates.shape[1] != len(labels):
            raise InvalidArgument(
                f"column lists {len(labels)} names, but the collection's coordinates are "
                f"{columns_option:.100}"
            )
        return coordinates, labels
    if column or columns_option is None or _frames.find_column(frame, object_field) is not None:
        [label] = _frames.require_columns(frame, [column or object_field], "column")
        return frame[label], [label]
    coordinates = _frames.order_coordinates(frame, columns_option)
    return coordinates, get_labels(coordinates)


def _get_coordinate_names(labels: list[Any]) -> list[str] | None:
    names = list(map(str, labels))
    return None if _frames.are_default_labels(labels) or len(set(names)) < len(names) else names
