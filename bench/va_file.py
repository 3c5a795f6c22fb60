"""The VA-file of Weber, Schek and Blott, as a baseline that counts its pages and seeks.

Each coordinate is quantized into 2 ** bits equal-frequency intervals. A search reads all the codes
sequentially, and then fetches originals in order of their lower bounds until those exceed the k-th
distance.
"""

import math

import numpy as np
from sample_data import Matrix

PAGE_BYTES = 8192


def count_original_pages(items: Matrix) -> int:
    return math.ceil(len(items) / (PAGE_BYTES // int(items[0].nbytes)))


class VaFile:
    def __init__(self, items: Matrix, bits: int) -> None:
        self._items = items
        sample = items[:: max(1, len(items) // 20_000)]
        self._boundaries = np.quantile(sample, np.linspace(0, 1, 2**bits + 1), axis=0).T
        self._boundaries[:, 0], self._boundaries[:, -1] = items.min(axis=0), items.max(axis=0)
        self._codes = [
            np.searchsorted(boundaries[1:-1], column).astype(np.uint8)
            for boundaries, column in zip(
                self._boundaries, np.ascontiguousarray(items.T), strict=True
            )
        ]
        self._code_pages = math.ceil(items.size * bits / 8 / PAGE_BYTES)

    def count_io(self, query: Matrix, kth_distance: float) -> tuple[int, int]:
        """Returns (pages, seeks), assuming that each page is read once and in file order."""
        offsets = self._boundaries - query[:, None]
        gaps = np.square(np.maximum(np.maximum(offsets[:, :-1], -offsets[:, 1:]), 0))
        lower_bounds = np.zeros(len(self._items))
        for gap, codes in zip(gaps, self._codes, strict=True):
            lower_bounds += gap.take(codes)
        fetched = np.flatnonzero(lower_bounds <= kth_distance**2)
        pages = np.unique(fetched // (PAGE_BYTES // self._items[0].nbytes))
        return self._code_pages + len(pages), 2 + int((np.diff(pages) > 1).sum())
