"""Defines Tabular, which converts a result to pandas, Arrow or Polars."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nearwell._arrow import pa, pl
from nearwell._arrow_output import create_table

if TYPE_CHECKING:
    import pandas as pd


class ResultColumns(NamedTuple):
    """A result's lists, arrays or matrices by label, and the attributes of any items in it."""

    columns: dict[str, Any]
    attributes: Sequence[Mapping[str, Any]] = ()


class Tabular:
    """A result that converts to a table. A conflicting attribute is named `attributes.NAME`."""

    def _get_columns(self) -> ResultColumns:
        raise NotImplementedError

    def to_pandas(self) -> "pd.DataFrame":
        """Returns the result as a pandas frame."""
        import pandas as pd

        own_columns, attributes = self._get_columns()
        columns = {
            label: list(values) if isinstance(values, np.ndarray) and values.ndim == 2 else values
            for label, values in own_columns.items()
        }
        for name in sorted({name for row in attributes for name in row}):
            label = name
            while label in columns:
                label = f"attributes.{label}"
            columns[label] = [row.get(name) for row in attributes]
        return pd.DataFrame(columns)

    def to_arrow(self) -> "pa.Table":
        """Returns the result as an Arrow table. An attribute of mixed types is a JSON column."""
        return create_table(*self._get_columns())

    def to_polars(self) -> "pl.DataFrame":
        """Returns the result as a Polars frame, with the columns of `to_arrow`."""
        frame: pl.DataFrame = pl.DataFrame(self.to_arrow())
        return frame
