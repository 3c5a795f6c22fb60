"""Generates the items and the filters of the attribute benchmark."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import sample_data
from numpy.typing import NDArray
from sample_data import Matrix

Integers = NDArray[np.int64]

TENANT_COUNT = 5000
DAY_COUNT = 3650
FIRST_DAY = np.datetime64("2015-01-01")
# Every item whose id is a multiple of this may be deleted, and passes no filter but `rank`'s.
DELETABLE_INTERVAL = 100


@dataclass(frozen=True)
class Selection:
    """A filter: the items of `tenants`, or else those whose day is in `days`."""

    tenants: tuple[int, ...] = ()
    days: range = range(0)

    def format_filter(self) -> str:
        if self.tenants:
            return f"tenant IN ({', '.join(repr(format_tenant(t)) for t in self.tenants)})"
        return f'date >= "{FIRST_DAY + self.days.start}" AND date < "{FIRST_DAY + self.days.stop}"'


def format_tenant(tenant: int) -> str:
    return f"tenant-{tenant}"


class AttributeData:
    """The minilm embeddings, extended to `item_count`, with attributes that ignore the vectors.

    Each further vector is a real one plus half of another, normalized.
    """

    def __init__(self, item_count: int) -> None:
        self.random = np.random.default_rng(1)
        real = sample_data.load_embeddings("minilm")
        self.queries = real.queries
        self.vectors = np.resize(real.items, (item_count, real.items.shape[1]))
        extension = self.vectors[len(real.items) :]
        extension += 0.5 * real.items[self.random.integers(len(real.items), size=len(extension))]
        self.vectors /= np.linalg.norm(self.vectors, axis=1, keepdims=True)
        self.tenants = self.random.integers(TENANT_COUNT, size=item_count)
        self.days = self.random.integers(DAY_COUNT, size=item_count)
        self.ranks = self.random.permutation(item_count)
        self.tenants[::DELETABLE_INTERVAL], self.days[::DELETABLE_INTERVAL] = TENANT_COUNT, -1

    def create_attributes(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "tenant": [format_tenant(tenant) for tenant in self.tenants.tolist()],
                "date": (FIRST_DAY + self.days).astype(str),
                "rank": self.ranks,
                "key": [f"key-{rank:08}" for rank in self.ranks.tolist()],
                "is_public": self.ranks % 2 == 0,
            }
        )

    def choose_tenants(self, tenant_count: int) -> Selection:
        tenants = self.random.choice(TENANT_COUNT, tenant_count, replace=False)
        return Selection(tenants=tuple(tenants.tolist()))

    def choose_days(self, day_count: int) -> Selection:
        first_day = int(self.random.integers(DAY_COUNT - day_count))
        return Selection(days=range(first_day, first_day + day_count))

    def find_matches(self, selection: Selection) -> Integers:
        if selection.tenants:
            return np.flatnonzero(np.isin(self.tenants, selection.tenants))
        return np.flatnonzero(
            (self.days >= selection.days.start) & (self.days < selection.days.stop)
        )

    def compute_recall(self, query: Matrix, matches: Integers, ids: list[int]) -> float:
        """Returns the share of the ten nearest `matches` that `ids` has. A tie counts as found."""
        similarities = self.vectors[matches] @ query
        threshold = np.sort(similarities)[-10:][0] - 1e-6
        return len(set(ids) & set(matches[similarities >= threshold].tolist())) / min(
            10, len(matches)
        )
