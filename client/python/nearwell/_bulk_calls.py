"""Defines BulkCalls: the joins, clusterings and stemming of a collection."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from operator import attrgetter
from typing import Any, Literal

import numpy as np

from nearwell._api import Message
from nearwell._bulk_results import Clustering, Pairs
from nearwell._fields import encode_compared_fields, list_weighted_fields
from nearwell._handle import CollectionHandle, NamedCollection, ProgressCallback, to_names
from nearwell._inputs import Id, Object, to_column
from nearwell._results import Progress, message_to_dict
from nearwell._runtime import is_small
from nearwell._values import read_struct


class BulkCalls(CollectionHandle):
    """The calls that compare all items of a collection, and report their progress."""

    async def join(
        self,
        other: NamedCollection | str | None = None,
        *,
        k: int | None = None,
        radius: float | None = None,
        min_similarity: float | None = None,
        filter: str | None = None,
        other_filter: str | None = None,
        field: str | None = None,
        weights: Mapping[str, float] | None = None,
        missing_distances: Mapping[str, float] | None = None,
        same: Iterable[str] | str | None = None,
        one_to_one: bool = False,
        select: Iterable[str] | str | None = None,
        progress: ProgressCallback = None,
    ) -> Pairs:
        """Pairs each item with its neighbors in this collection, or in `other`.

        The distance is the sum over all fields, or over those that `weights` names. `same` pairs
        only items with equal attributes. `one_to_one` takes pairs nearest first, and uses each
        item at most once. `select` adds attributes of both items.
        """
        kinds = self._get_compared_kinds(field, weights)
        request = self._create_request(
            "JoinRequest",
            field=field,
            clauses=encode_compared_fields(self._field_kinds, weights, missing_distances),
            other=getattr(other, "name", other),
            k=k,
            radius=radius,
            min_similarity=min_similarity,
            filter=filter,
            other_filter=other_filter,
            same=to_names(same),
            one_to_one=one_to_one,
            select=to_names(select),
            with_text=True,
        )
        columns: dict[str, list[Any]] = {"a": [], "b": [], "distance": []}
        if list(kinds.values()) == ["text"]:
            columns |= {"a_text": [], "b_text": []}
        details = _read_pair_details([], kinds, request.select)

        def decode_reply(reply: Message) -> None:
            pairs = reply.pairs[:]
            _append_to_columns(columns, pairs)
            for name, values in _read_pair_details(pairs, kinds, request.select).items():
                details[name] += values

        await self._read_with_progress("Join", request, decode_reply, progress)
        distances = np.array(columns["distance"], np.float64)
        texts = columns.get("a_text"), columns.get("b_text")
        return Pairs(columns["a"], columns["b"], distances, *texts, details)

    async def cluster(
        self,
        *,
        k: int | None = None,
        radius: float | Literal["auto"] | None = None,
        min_similarity: float | None = None,
        min_size: int | None = None,
        filter: str | None = None,
        of: "Object | None" = None,
        of_id: "Id | None" = None,
        summary_only: bool = False,
        field: str | None = None,
        weights: Mapping[str, float] | None = None,
        missing_distances: Mapping[str, float] | None = None,
        same: Iterable[str] | str | None = None,
        progress: ProgressCallback = None,
    ) -> Clustering:
        """Clusters the items and flags outliers. `of` or `of_id` selects a single cluster."""
        kinds = self._get_compared_kinds(field, weights)
        query = (
            None if of is None and of_id is None else await self._prepare_query(of, of_id, field)
        )
        request = self._create_request(
            "ClusterRequest",
            field=field,
            k=k,
            radius=None if radius == "auto" else radius,
            min_similarity=min_similarity,
            clauses=encode_compared_fields(self._field_kinds, weights, missing_distances),
            same=to_names(same),
            choose_radius=radius == "auto",
            min_size=min_size,
            filter=filter,
            of=query and query | {"field": ""},
            summary_only=summary_only,
            with_text=True,
        )
        columns: dict[str, list[Any]] = {"id": [], "cluster": [], "outlier": []}
        if list(kinds.values()) == ["text"]:
            columns["text"] = []
        fields: dict[str, list[str | None]] = {name: [] for name in _list_text_fields(kinds)}
        summary: dict[str, Any] = {}

        def decode_reply(reply: Message) -> None:
            if reply.HasField("summary"):
                summary.update(message_to_dict(reply.summary))
            _append_to_columns(columns, reply.members[:])
            for name, texts in fields.items():
                texts.extend(member.texts.get(name) for member in reply.members)

        await self._read_with_progress("Cluster", request, decode_reply, progress)
        return Clustering(
            columns["id"],
            np.array(columns["cluster"], np.int64),
            np.array(columns["outlier"], np.bool_),
            columns.get("text"),
            summary,
            fields,
        )

    async def stem(
        self,
        words: Iterable[str],
        *,
        radius: float | None = None,
        filter: str | None = None,
        field: str | None = None,
        progress: ProgressCallback = None,
    ) -> list[str]:
        """Returns the stem of each of `words`, using the vocabulary of a `morph` collection."""
        stems: list[str] = []

        def decode_reply(reply: Message) -> None:
            stems.extend(stemmed.stem for stemmed in reply.stems)

        await self._send_in_batches(
            "StemRequest",
            "words",
            await self._runtime.run(lambda: list(to_column(words, "text")), inline=is_small(words)),
            partial(self._read_with_progress, "Stem", decode_reply=decode_reply, progress=progress),
            radius=radius,
            filter=filter,
            field=field,
        )
        return stems

    def _get_compared_kinds(
        self, field: str | None, weights: Mapping[str, float] | None
    ) -> dict[str, str]:
        """Returns the member that holds the objects of each compared field."""
        names = [field] if field else list_weighted_fields(self._field_kinds, weights)
        if not self._field_kinds:
            return {"": self._object_field}
        return {name: self._get_kind(name) for name in names}

    async def _read_with_progress(
        self,
        method_name: str,
        request: Message,
        decode_reply: Callable[[Message], None],
        progress: ProgressCallback,
    ) -> None:
        with self._connection.call_server_streaming(method_name, request) as replies:
            async for reply in replies:
                if progress and reply.HasField("progress"):
                    progress(Progress(**message_to_dict(reply.progress)))
                await self._runtime.run(partial(decode_reply, reply))


def _append_to_columns(columns: dict[str, list[Any]], messages: list[Message]) -> None:
    for name, column in columns.items():
        column.extend(map(attrgetter(name), messages))


def _list_text_fields(kinds: Mapping[str, str]) -> list[str]:
    """Returns the fields whose texts come in a map, which they do if there are several fields."""
    return [name for name, kind in kinds.items() if kind == "text" and len(kinds) > 1]


def _read_pair_details(
    pairs: list[Message], kinds: Mapping[str, str], select: Iterable[str]
) -> dict[str, list[Any]]:
    """Returns the `columns` of Pairs."""
    columns: dict[str, list[Any]] = {}
    for name in _list_text_fields(kinds):
        columns[f"a_{name}"] = [pair.a_texts.get(name) for pair in pairs]
        columns[f"b_{name}"] = [pair.b_texts.get(name) for pair in pairs]
    if select:
        a_rows = [read_struct(pair.a_attributes) for pair in pairs]
        b_rows = [read_struct(pair.b_attributes) for pair in pairs]
        for name in select:
            columns[f"a_{name}"] = [_get_attribute(row, name) for row in a_rows]
            columns[f"b_{name}"] = [_get_attribute(row, name) for row in b_rows]
    for index, name in enumerate(kinds if len(kinds) > 1 else ()):
        clauses = (pair.clauses[index] for pair in pairs)
        columns[f"distance_{name}"] = [
            clause.distance if clause.HasField("distance") else None for clause in clauses
        ]
    return columns


def _get_attribute(value: Any, name: str) -> Any:
    """Returns the attribute that `name` spells, as a filter would."""
    for key in [name[1:-1]] if name.startswith('"') else name.split("."):
        value = value.get(key) if isinstance(value, dict) else value
    return value
