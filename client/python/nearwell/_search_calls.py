"""Defines the calls that search a collection."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypedDict, Unpack

import numpy as np
import numpy.typing as npt

from nearwell import _api
from nearwell._api import Message
from nearwell._arrow import is_column, to_arrow, unwrap_scalar
from nearwell._batch_search import search_batch
from nearwell._errors import Aborted, InvalidArgument, report_warnings
from nearwell._fields import Query, choose_field, is_fused, is_mapping
from nearwell._frames import find_column, is_frame, order_coordinates
from nearwell._handle import CollectionHandle, to_selection
from nearwell._inputs import Id, Objects, to_column, to_ids
from nearwell._results import Answer, Answers
from nearwell._runtime import is_small
from nearwell._sparse import is_scipy_sparse

_MAX_SEARCH_RESTARTS = 2

# The weights of fields, or those of a vector's dimensions.
Weights = Mapping[str, float] | npt.ArrayLike | None


class SearchOptions(TypedDict, total=False):
    """The options of a search, which have the meanings of SearchRequest's fields."""

    k: int | None
    radius: float | None
    min_similarity: float | None
    filter: str | None
    group_by: str | None
    group_size: int | None
    tie_break: str | None
    select: Iterable[str] | str | None
    quota: int | None
    target_recall: float | None
    ranking: str | None
    fusion: str | None
    fusion_depth: int | None
    with_vectors: bool
    explain: bool


class SearchCalls(CollectionHandle):
    """The calls that find the items near a query."""

    async def search(
        self,
        query: "Query | None" = None,
        *,
        id: "Id | None" = None,
        field: str | None = None,
        weights: Weights = None,
        **options: Unpack[SearchOptions],
    ) -> Answer:
        """Returns the `k` nearest items, or all within `radius`, of `query` or the item `id`.

        With named fields, `field` selects one. A query that maps fields to objects, or is a list of
        Clause, fuses their distances under `weights`, which are 1 by default. In a search of one
        vector field, `weights` may instead list a weight for each dimension.
        """
        field_weights, dimension_weights = _split_weights(weights)
        request = self._create_search_request(
            "SearchRequest",
            options,
            weights=dimension_weights,
            **await self._prepare_query(query, id, field, field_weights),
        )
        # A page token is lost with the node that issued it, and the search then starts again.
        for _ in range(_MAX_SEARCH_RESTARTS if self._connection.can_fail_over else 0):
            try:
                return await self._fetch_all_pages(request)
            except Aborted:
                request.page_token = ""
        return await self._fetch_all_pages(request)

    async def search_batch(
        self,
        queries: "Objects | Mapping[str, Objects] | Iterable[Query] | None" = None,
        *,
        ids: "Iterable[Id] | None" = None,
        field: str | None = None,
        weights: Weights = None,
        **options: Unpack[SearchOptions],
    ) -> Answers:
        """Runs `search` for each of `queries` or `ids`, with much higher throughput.

        Fused queries may also be the rows of a frame, or of a dict of columns.
        """
        if (queries is None) == (ids is None):
            raise InvalidArgument("exactly one of queries and ids is required")
        field_weights, dimension_weights = _split_weights(weights)
        if queries is not None:
            await self._refresh_columns_option()
        inline = is_small(queries if ids is None else ids)
        generate_queries = await self._runtime.run(
            partial(self._prepare_queries, queries, ids, field, field_weights), inline=inline
        )
        request_template = self._create_search_request(
            "SearchBatchRequest", options, weights=dimension_weights
        )
        results = await search_batch(self._connection, request_template, generate_queries, inline)
        report_warnings(text for result in results[:1] for text in result.warnings)
        return await self._runtime.run(partial(Answers, results), inline=inline)

    async def _fetch_all_pages(self, request: Message) -> Answer:
        answer = await self._connection.call_unary("Search", request)
        while answer.next_page_token:
            request.page_token = answer.next_page_token
            answer.next_page_token = ""
            answer.MergeFrom(await self._connection.call_unary("Search", request))
        return Answer(answer)

    def _prepare_queries(
        self,
        queries: Any,
        ids: "Iterable[Id] | None",
        field: str | None,
        weights: Mapping[str, float] | None,
    ) -> Callable[[], Iterable[dict[str, object]]]:
        """Returns a function that gives the members of each Query, once for each attempt."""
        if ids is not None:
            id_list = to_ids(ids)
            shared = self._encode_query(None, "", field, weights)
            return lambda: (shared | {"id": item_id} for item_id in id_list)
        if self._field_kinds and field is None and is_scipy_sparse(queries):
            field = choose_field(self._field_kinds, queries)
        if self._field_kinds and field is None:
            queries = self._split_fused_queries(queries)
            if isinstance(queries, list) and queries and is_fused(queries[0]):
                encoded = [self._encode_query(query, None, None, weights) for query in queries]
                return lambda: encoded
            if len(queries) == 0:
                return list
            field = choose_field(self._field_kinds, unwrap_scalar(next(iter(queries))))
        if weights:
            raise InvalidArgument("weights requires ids, or queries that map fields to objects")
        kind = self._get_kind(field)
        values = to_column(order_coordinates(queries, self._columns_option), kind)
        return lambda: ({"field": field, kind: value} for value in values)

    def _split_fused_queries(self, queries: Any) -> Any:
        """Returns a query for each row of a frame or a dict of columns. Any result has a length."""
        if is_frame(queries := to_arrow(queries)):
            labels = {name: find_column(queries, name) for name in self._field_kinds}
            queries = {name: queries[label] for name, label in labels.items() if label is not None}
            if not queries:
                raise InvalidArgument(f"the frame has no column for any of {list(labels)}")
        if not is_mapping(queries):
            is_sized = isinstance(queries, np.ndarray | str) or is_column(queries)
            return queries if is_sized else list(queries)
        columns = [
            list(column.tocsr()) if is_scipy_sparse(column) else column
            for column in queries.values()
        ]
        if any(isinstance(column, str) for column in columns) or len(set(map(len, columns))) != 1:
            raise InvalidArgument("expected a column of queries for each field, all equally long")
        return [dict(zip(queries, row, strict=True)) for row in zip(*columns, strict=True)]

    def _create_search_request(
        self, type_name: str, options: SearchOptions, **query: object
    ) -> Message:
        if unknown_names := options.keys() - SearchOptions.__optional_keys__:
            raise TypeError(
                f"unknown search options {sorted(unknown_names)}; expected any of "
                f"{sorted(SearchOptions.__optional_keys__)}"
            )
        # A hit that carries its object needs a message of its own anyway.
        columnar = self._object_field in ("vector", "bits", "sparse") and not options.get(
            "with_vectors"
        )
        fields = {**options, **query, "columnar": columnar}
        fields["select"] = to_selection(options.get("select"))
        if (ranking := options.get("ranking")) is not None:
            fields["ranking"] = _api.get_enum_number("Ranking", ranking)
        if (fusion := options.get("fusion")) is not None:
            fields["fusion"] = _api.get_enum_number("Fusion", fusion)
        return self._create_request(type_name, **fields)


def _split_weights(weights: Weights) -> tuple[Mapping[str, float] | None, list[Any] | None]:
    """Returns `weights` as those of fields or as those of dimensions."""
    if weights is None or isinstance(weights, Mapping):
        return weights, None
    return None, np.ravel(weights).tolist()
