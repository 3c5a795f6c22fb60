"""Writes, reads and deletes records. `Store.run` and `Store.run_async` take these functions."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from nearwell._adapters.filter_execution import call_with_filter, scan_items, write_with_filter
from nearwell._adapters.filters import Expression, format_path, restrict_to_ids
from nearwell._adapters.records import (
    Record,
    decode_records,
    encode_metadata,
    encode_records,
    get_hints_name,
)
from nearwell._adapters.store import OpenStore


async def upsert_records(store: OpenStore, records: Sequence[Record]) -> None:
    """Stores `records`. Of several that have the same id, the last remains."""
    if distinct_records := list({record.id: record for record in records}.values()):
        await store.collection.upsert(*encode_records(distinct_records))


async def get_records(store: OpenStore, ids: Iterable[str]) -> list[Record]:
    """Returns the records with `ids`, in that order, omitting those that do not exist."""
    return decode_records(await store.collection.get(ids))


async def find_records(store: OpenStore, expression: Expression) -> list[Record]:
    """Returns the records that match `expression`, in the order in which they were written."""
    collection = store.collection
    return decode_records(await call_with_filter(collection, expression, collection.export))


async def count_records(store: OpenStore, expression: Expression) -> int:
    count: int = await call_with_filter(store.collection, expression, store.collection.count)
    return count


async def update_metadata(
    store: OpenStore, expression: Expression, metadata: Mapping[str, Any]
) -> int:
    """Atomically sets the keys of `metadata` in the matching records, and returns their number."""
    if not metadata:
        return await count_records(store, expression)
    attributes = encode_metadata(metadata)
    obsolete_hints = [
        format_path([name]) for name in map(get_hints_name, metadata) if name not in attributes
    ]
    update = partial(store.collection.update, set=attributes, unset=obsolete_hints)
    return await write_with_filter(store.collection, expression, update)


async def delete_selection(
    store: OpenStore, ids: Sequence[str] | None, expression: Expression
) -> int:
    """Deletes the records that match `expression` and, unless `ids` is None, have one of them.

    Returns their number. Raises InvalidArgument if neither argument excludes any record.
    """
    if ids is not None and expression is True:
        return await store.collection.delete(ids)
    selection = restrict_to_ids(expression, ids)
    return await write_with_filter(store.collection, selection, store.collection.delete)


async def delete_all(store: OpenStore) -> None:
    """Deletes every record, in pages, because the server limits the size of one write."""
    async for page in scan_items(store.collection, True):
        await store.collection.delete(page.ids)


async def recreate_collection(store: OpenStore) -> None:
    """Drops the collection, and creates an empty one with the same settings."""
    description = await store.collection.describe()
    await store.collection.drop()
    await store.client.create(
        description.collection,
        fields={
            entry["name"]: {
                "metric": entry["metric"],
                "index": entry["index"],
                "options": entry["options"],
            }
            for entry in description.fields
        },
        shards=description.shards or None,
        replicas=description.replicas or None,
    )
