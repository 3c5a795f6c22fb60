"""Defines the results of joins and clusterings."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from nearwell._tabular import ResultColumns, Tabular


@dataclass(frozen=True)
class Pairs(Tabular):
    """The result of `join`. The texts are None unless one field of text is compared.

    `columns` has a_NAME and b_NAME for each of several text fields and each selected attribute,
    and distance_NAME for each of several fields.
    """

    a: list[str]
    b: list[str]
    distances: npt.NDArray[np.float64]
    a_texts: list[str] | None
    b_texts: list[str] | None
    columns: dict[str, list[Any]] = dataclasses.field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.a)

    def __iter__(self) -> Iterator[tuple[str, str, float]]:
        return zip(self.a, self.b, self.distances.tolist(), strict=True)

    def _get_columns(self) -> ResultColumns:
        texts = {} if self.a_texts is None else {"a_text": self.a_texts, "b_text": self.b_texts}
        return ResultColumns(
            {"a": self.a, "b": self.b, "distance": self.distances, **texts, **self.columns}
        )


@dataclass(frozen=True)
class Clustering(Tabular):
    """The result of `cluster`. Cluster 0 is the largest; `summary` is a ClusterSummary.

    If several fields are compared, `fields` has the texts of each that holds text.
    """

    ids: list[str]
    clusters: npt.NDArray[np.int64]
    outliers: npt.NDArray[np.bool_]
    texts: list[str] | None
    summary: dict[str, Any]
    fields: dict[str, list[str | None]] = dataclasses.field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    def _get_columns(self) -> ResultColumns:
        texts = {} if self.texts is None else {"text": self.texts}
        columns = {"id": self.ids, "cluster": self.clusters, "outlier": self.outliers, **texts}
        for name, values in self.fields.items():
            columns[f"fields.{name}" if name in columns else name] = values
        return ResultColumns(columns)
