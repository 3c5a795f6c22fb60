"""Converts the arguments that concern a collection's named fields."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any, Required, TypeAlias, TypedDict, TypeGuard

import numpy as np
import numpy.typing as npt

from nearwell import _api
from nearwell._arrow import is_column, is_table, pa, to_arrow, unwrap_scalar
from nearwell._arrow_values import to_values
from nearwell._errors import InvalidArgument
from nearwell._inputs import Column, Object, relocate_error, to_column
from nearwell._sparse import SparseVector, is_scipy_sparse
from nearwell._values import is_missing

# Maps each field's name to the member that holds its objects: "vector", "text" and so on.
FieldKinds: TypeAlias = Mapping[str, str]


class FieldSettings(TypedDict, total=False):
    """The settings of one field, which are as in `Client.create`."""

    metric: Required[str]
    index: str
    options: Mapping[str, str | float | bool] | None
    weights: npt.ArrayLike | None
    covariance: npt.ArrayLike | None


@dataclass(frozen=True)
class Clause:
    """One part of a fused search. In a search by id it has no `query`."""

    field: str
    query: "Object | None" = None
    weight: float | None = None
    missing_distance: float | None = None


# An object, an object for each of some fields, or clauses.
Query: TypeAlias = "Object | Mapping[str, Object] | Iterable[Clause]"


def encode_settings(settings: FieldSettings) -> dict[str, Any]:
    """Returns the members that a Field and a CreateCollectionRequest share."""
    if unknown_names := settings.keys() - FieldSettings.__annotations__.keys():
        raise TypeError(f"unknown field settings {sorted(unknown_names)}")
    weights, covariance = settings.get("weights"), settings.get("covariance")
    return {
        "metric": _api.get_enum_number("Metric", settings.get("metric", "")),
        "index": _api.get_enum_number("Index", settings.get("index", "auto")),
        "options": {
            key: str(value).lower() if isinstance(value, bool) else str(value)
            for key, value in (settings.get("options") or {}).items()
        },
        "weights": None if weights is None else np.ravel(weights).tolist(),
        "covariance": None if covariance is None else np.ravel(covariance).tolist(),
    }


def get_kind(kinds: FieldKinds, field: str) -> str:
    if field in kinds:
        return kinds[field]
    expected = f"expected one of {list(kinds)}" if kinds else "the collection has no named fields"
    raise InvalidArgument(f"field is {field!r}; {expected}")


def choose_field(kinds: FieldKinds, query: object) -> str:
    """Returns the only field that can take `query`."""
    if isinstance(query := unwrap_scalar(query), str):
        accepted_kinds = ["text", "bits"]
    elif isinstance(query, SparseVector) or is_scipy_sparse(query):
        accepted_kinds = ["sparse"]
    elif isinstance(query, bytes | bytearray) or np.asarray(query).dtype == bool:
        accepted_kinds = ["bits"]
    else:
        accepted_kinds = ["vector"]
    for accepted_kind in accepted_kinds:
        if names := [name for name, kind in kinds.items() if kind == accepted_kind]:
            if len(names) == 1:
                return names[0]
            break
    raise InvalidArgument(f"field is required; expected one of {list(kinds)}")


def encode_object(value: Any, kind: str) -> dict[str, object]:
    """Returns the member of a query or a clause that holds `value`."""
    value = unwrap_scalar(value)
    # A view of an array keeps its type and mask, and is not copied.
    values = value[np.newaxis] if isinstance(value, np.ndarray) and value.ndim else [value]
    [encoded] = to_column(values, kind)
    return {kind: encoded}


def is_mapping(value: object) -> TypeGuard[Mapping[Any, Any]]:
    """Returns whether `value` is a mapping, which a SciPy DOK matrix only pretends to be."""
    return isinstance(value, Mapping) and not is_scipy_sparse(value)


def is_fused(query: object) -> bool:
    return is_mapping(query) or (
        isinstance(query, list | tuple) and len(query) > 0 and isinstance(query[0], Clause)
    )


def list_weighted_fields(kinds: FieldKinds, weights: Mapping[str, float] | None) -> list[str]:
    """Returns the fields that `weights` names, or all of them if no weight is positive."""
    return list(weights if weights and any(weights.values()) else kinds)


def encode_clauses(
    kinds: FieldKinds, query: Any, weights: Mapping[str, float] | None
) -> list[dict[str, object]]:
    """Returns the clauses of a fused `query`, or if it is None, of the fields in `weights`."""
    weights = weights or {}
    if query is None:
        clauses = [Clause(field) for field in list_weighted_fields(kinds, weights)]
    elif isinstance(query, Mapping):
        objects = {field: unwrap_scalar(value) for field, value in query.items()}
        clauses = [Clause(field, value) for field, value in objects.items() if not _lacks(value)]
    else:
        clauses = list(query)
    if not clauses:
        raise InvalidArgument("the query has no field")
    query_fields = query if isinstance(query, Mapping) else {clause.field for clause in clauses}
    for field in weights:
        if field not in query_fields:
            raise InvalidArgument(f"weights names {field!r}, but the query has no such field")
    encoded_clauses = []
    for clause in clauses:
        kind = get_kind(kinds, clause.field)
        encoded_clauses.append(
            {
                "field": clause.field,
                "weight": weights.get(clause.field, clause.weight),
                "missing_distance": clause.missing_distance,
                **({} if clause.query is None else _encode_clause_object(clause, kind)),
            }
        )
    return encoded_clauses


def encode_compared_fields(
    kinds: FieldKinds,
    weights: Mapping[str, float] | None,
    missing_distances: Mapping[str, float] | None,
) -> list[dict[str, object]]:
    """Returns the clauses of a join or a clustering, or none for the server's defaults."""
    if not weights and not missing_distances:
        return []
    distances = missing_distances or {}
    fields = list_weighted_fields(kinds, weights)
    if unknown_names := distances.keys() - fields:
        raise InvalidArgument(
            f"missing_distances names {sorted(unknown_names)}; expected any of {fields}"
        )
    clauses = [Clause(field, missing_distance=distances.get(field)) for field in fields]
    return encode_clauses(kinds, clauses, weights)


def _encode_clause_object(clause: Clause, kind: str) -> dict[str, object]:
    try:
        return encode_object(clause.query, kind)
    except InvalidArgument as error:
        raise InvalidArgument(f"the field {clause.field!r}: {error}") from None


def _lacks(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else is_missing(value)


def _drop_missing_objects(
    name: str, values: Any, kind: str, keep_blank: bool
) -> tuple[Any, list[bool]]:
    """Returns the objects that the field `name` has, and whether each row has one."""
    if is_column(values):
        is_tensor = isinstance(values.type, pa.FixedShapeTensorType)
        if kind in ("vector", "sparse") and (is_tensor or pa.types.is_nested(values.type)):
            has_object = values.is_valid().to_numpy().tolist()
            return values.drop_null() if values.null_count else values, has_object
        values = to_values(values, f"the field {name!r}")
    if is_table(values) or getattr(values, "ndim", 1) == 2:
        return values, [True] * values.shape[0]
    if isinstance(values, str | bytes) or not isinstance(values, Iterable) or is_mapping(values):
        raise InvalidArgument(f"the field {name!r} needs a value for each row")
    all_values = list(values)
    has_object = [value is not None if keep_blank else not _lacks(value) for value in all_values]
    return list(compress(all_values, has_object)), has_object


@dataclass(frozen=True)
class FieldColumn:
    """The objects of one named field. Iteration yields None for a row that lacks it."""

    name: str
    objects: Column
    has_object: list[bool]

    @staticmethod
    def create(name: str, values: Any, kind: str, *, keep_blank: bool = False) -> "FieldColumn":
        """A row lacks the field if its value is missing or blank, or with `keep_blank` None."""
        values, has_object = _drop_missing_objects(name, to_arrow(values), kind, keep_blank)
        try:
            return FieldColumn(name, to_column(values, kind), has_object)
        except InvalidArgument as error:
            if error.index is not None:
                error = relocate_error(error, int(np.flatnonzero(has_object)[error.index]))
            raise InvalidArgument(f"the field {name!r}: {error}", index=error.index) from None

    def __len__(self) -> int:
        return len(self.has_object)

    def __iter__(self) -> Iterator[str | bytes | None]:
        objects = iter(self.objects)
        return (next(objects) if has else None for has in self.has_object)
