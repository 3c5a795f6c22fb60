"""Selects diverse results by maximal marginal relevance (Carbonell and Goldstein, 1998)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt


def normalize_vectors(vectors: Sequence[Any]) -> npt.NDArray[np.float64]:
    """Returns a matrix of unit rows, in which a vector that is None or zero is a row of zeros."""
    dimension = next((len(vector) for vector in vectors if vector is not None), 0)
    zeros = np.zeros(dimension)
    matrix = np.array([zeros if vector is None else vector for vector in vectors], np.float64)
    norms = np.linalg.norm(matrix, axis=1, keepdims=True)
    np.divide(matrix, norms, out=matrix, where=norms > 0)
    return matrix


def select_diverse(
    unit_vectors: npt.NDArray[np.float64],
    relevances: npt.NDArray[np.float64],
    count: int,
    relevance_weight: float,
) -> dict[int, float]:
    """Maps the indexes of up to `count` rows to their marginal relevance, in order of selection.

    The first is the most relevant row. Each later one maximizes `relevance_weight` times its
    relevance, minus the remaining weight times its greatest cosine with a selected row.
    """
    gains = relevance_weight * relevances
    index = int(np.argmax(relevances))
    selected = {index: float(gains[index])}
    redundancies = np.full(len(gains), -np.inf)
    while len(selected) < min(count, len(gains)):
        gains[index] = -np.inf
        np.maximum(redundancies, unit_vectors @ unit_vectors[index], out=redundancies)
        marginal_relevances = gains - (1 - relevance_weight) * redundancies
        index = int(np.argmax(marginal_relevances))
        selected[index] = float(marginal_relevances[index])
    return selected
