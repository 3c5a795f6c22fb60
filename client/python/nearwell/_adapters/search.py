"""Searches by embedding, by text or by both, and converts distances to similarities."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from nearwell import Clause, InvalidArgument
from nearwell._adapters.filter_execution import call_with_filter
from nearwell._adapters.filters import Expression
from nearwell._adapters.mmr import normalize_vectors, select_diverse
from nearwell._adapters.records import EMBEDDING_FIELD, TEXT_FIELD, Record, decode_records
from nearwell._adapters.store import OpenStore

Fusion: TypeAlias = Literal["sum", "rrf"]

_MIN_FUSION_DEPTH = 100
_MMR_CANDIDATES_PER_HIT = 4
_MIN_MMR_CANDIDATES = 20


@dataclass(slots=True)
class Query:
    """A search for the `k` best documents, which is hybrid if it has an embedding and a text.

    Attributes:
        alpha: The weight of the embedding in a hybrid search. The text has the rest of 1.
        fusion: By default "sum" under the cosine metric, whose scale is that of BM25, else "rrf".
        mmr_lambda: The weight of relevance against diversity, or None for a search without MMR.
        fetch_k: The number of candidates for MMR.
    """

    k: int
    filter: Expression
    embedding: Any = None
    text: str | None = None
    alpha: float = 0.5
    fusion: Fusion | None = None
    mmr_lambda: float | None = None
    fetch_k: int | None = None
    target_recall: float | None = None
    with_embeddings: bool = False


class Hits(NamedTuple):
    """The columns of a search's result. Under MMR, a score is the marginal relevance."""

    records: list[Record]
    distances: list[float]
    scores: list[float]


async def search_records(store: OpenStore, query: Query) -> Hits:
    """Returns the hits of `query`, best first. A higher score is better."""
    if query.k < 0:
        raise InvalidArgument(f"the number of results is {query.k}; expected 0 or more")
    if query.k == 0:
        return Hits([], [], [])
    if query.mmr_lambda is None:
        return await _fetch_hits(store, query, query.k, query.with_embeddings)
    _check_fraction("the MMR weight", query.mmr_lambda)
    fetch_k = query.fetch_k or max(_MMR_CANDIDATES_PER_HIT * query.k, _MIN_MMR_CANDIDATES)
    candidates = await _fetch_hits(store, query, max(fetch_k, query.k), with_embeddings=True)
    return _diversify(candidates, query, query.mmr_lambda) if candidates.records else candidates


async def _fetch_hits(store: OpenStore, query: Query, k: int, with_embeddings: bool) -> Hits:
    search = partial(
        store.collection.search,
        k=k,
        with_vectors=with_embeddings,
        target_recall=query.target_recall,
        **_get_query_arguments(query, k, store.metric),
    )
    answer = await call_with_filter(store.collection, query.filter, search)
    distances = answer.distances.tolist()
    if query.text is not None or store.metric == "cosine":
        scores = [1 - distance for distance in distances]
    elif store.metric == "dot":
        scores = [-distance for distance in distances]
    else:
        scores = [1 / (1 + distance) for distance in distances]
    return Hits(decode_records(answer), distances, scores)


def _get_query_arguments(query: Query, k: int, metric: str) -> dict[str, Any]:
    if query.embedding is None:
        if query.text is None:
            raise InvalidArgument("the query has neither an embedding nor a text")
        return {"query": query.text, "field": TEXT_FIELD}
    # The client would otherwise convert a list once to find its shape, and again to send it.
    embedding = np.asarray(query.embedding)
    if query.text is None:
        return {"query": embedding, "field": EMBEDDING_FIELD}
    _check_fraction("alpha", query.alpha)
    fusion = query.fusion or ("sum" if metric == "cosine" else "rrf")
    return {
        "query": [
            Clause(EMBEDDING_FIELD, embedding, query.alpha),
            Clause(TEXT_FIELD, query.text, 1 - query.alpha),
        ],
        "fusion": fusion,
        "fusion_depth": max(k, _MIN_FUSION_DEPTH) if fusion == "rrf" else None,
    }


def _diversify(candidates: Hits, query: Query, relevance_weight: float) -> Hits:
    records = candidates.records
    unit_vectors = normalize_vectors([record.embedding for record in records])
    if query.text is None:
        relevances = unit_vectors @ normalize_vectors([query.embedding])[0]
    else:
        relevances = np.array(candidates.scores)
    selected = select_diverse(unit_vectors, relevances, query.k, relevance_weight)
    return Hits(
        [
            records[index] if query.with_embeddings else records[index]._replace(embedding=None)
            for index in selected
        ],
        [candidates.distances[index] for index in selected],
        list(selected.values()),
    )


def _check_fraction(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise InvalidArgument(f"{name} is {value}; expected a number from 0 to 1")
