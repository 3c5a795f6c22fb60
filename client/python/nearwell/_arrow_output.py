"""Converts the columns of a result to Arrow arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nearwell._arrow import pa
from nearwell._arrow_attributes import AttributeSchema, create_array, infer_type
from nearwell._sparse import SparseVector


def create_table(columns: Mapping[str, Any], attributes: Sequence[Mapping[str, Any]]) -> "pa.Table":
    """Returns a table of `columns`, followed by the columns of each row's `attributes`."""
    schema = AttributeSchema(columns.keys())
    schema.add_rows(attributes)
    arrays = {label: _convert_column(values) for label, values in columns.items()}
    return pa.table(arrays | schema.create_columns(attributes))


def create_object_array(objects: Any, kind: str, dimension: int) -> "pa.Array":
    """Converts a matrix, or a list with None for each missing object, of the given `kind`."""
    if kind == "vector":
        return _create_vector_array(objects, dimension)
    return _create_sparse_array(objects) if kind == "sparse" else pa.array(objects, pa.string())


def _convert_column(values: Any) -> "pa.Array":
    if isinstance(values, np.ndarray) and values.ndim == 1:
        # NaN stands for a clause whose field the item lacks.
        return pa.array(values, mask=np.isnan(values) if values.dtype.kind == "f" else None)
    first_value = next((value for value in values if value is not None), None)
    if isinstance(first_value, np.ndarray):
        return _create_vector_array(values, len(first_value))
    if isinstance(first_value, SparseVector):
        return _create_sparse_array(values)
    # Ids and texts remain strings in an empty result.
    return create_array(values, pa.string() if first_value is None else infer_type(values))


def _create_vector_array(vectors: Any, dimension: int) -> "pa.Array":
    """Returns lists of the fixed size `dimension`, or of any size if it is 0."""
    if isinstance(vectors, np.ndarray) and dimension:
        return pa.FixedSizeListArray.from_arrays(vectors.ravel(), dimension)
    return pa.array(list(vectors), pa.list_(pa.float32(), dimension or -1))


def _create_sparse_array(vectors: Sequence[SparseVector | None]) -> "pa.Array":
    members = {"indices": pa.list_(pa.uint32()), "values": pa.list_(pa.float32())}
    return pa.array(vectors, pa.struct(members))
