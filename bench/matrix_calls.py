"""The calls of the timing matrix, each described once for all interfaces."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import matrix_call_peers as peers
import matrix_data as data
import nearwell
import numpy as np
from distributed_cluster import wait_until
from matrix_call_peers import Peer, Sqlite
from matrix_interfaces import Arguments
from nearwell import Client


@dataclass(frozen=True)
class Call:
    name: str  # Its first word is the RPC.
    arguments: Arguments
    make_peer: Callable[[], Peer] | None = None
    set_up: Callable[[Client], object] = lambda client: None  # Precedes each round, untimed.
    has_succeeded: Callable[[Client], bool] = lambda client: True  # Checks the effect of a write.

    @property
    def rpc(self) -> str:
        return self.name.split()[0].rstrip(",")


def load_collection(client: Client, name: str, item_count: int) -> None:
    """Creates the collection `name`, if it is one that the calls expect to exist."""
    sources: dict[str, tuple[dict[str, Any], data.Dataset]] = {
        "vectors": ({"metric": "l2"}, data.VECTORS),
        "points": ({"metric": "l2"}, data.make_embedding_dataset(16)),
        "words": ({"metric": "edit"}, data.UKRAINIAN),
        "typos": ({"metric": "edit"}, data.UKRAINIAN),
        "stems": ({"metric": "morph"}, data.UKRAINIAN),
        "hybrid": ({"fields": data.HYBRID_FIELDS}, data.HYBRID),
    }
    if name not in sources or _has_collection(client, name):
        return
    settings, dataset = sources[name]
    objects = dataset.split(item_count)[0]
    attributes = data.make_attributes(objects) if name == "vectors" else None
    collection = client.create(name, **settings)
    collection.upsert(
        _add_typos(objects) if name == "typos" else objects, range(item_count), attributes
    )
    collection.optimize(new_items_only=True)


def _add_typos(words: list[str]) -> list[str]:
    """Drops one letter from each word of more than three."""
    return [w[: i % len(w)] + w[i % len(w) + (len(w) > 3) :] for i, w in enumerate(words)]


def _has_collection(client: Client, name: str) -> bool:
    return any(description.collection == name for description in client.collections())


def _has_items(
    name: str, expected_count: int, client: Client, expression: str | None = None
) -> bool:
    return bool(client.collection(name).count(filter=expression) == expected_count)


def _wait_until_indexed(client: Client) -> bool:
    """A cluster's replicas load the new segments shortly after Optimize returns."""
    collection = client.collection("vectors")
    return wait_until(lambda: not collection.describe().unindexed_items, "indexed replicas")


def _drop_collection(name: str, client: Client) -> None:
    with suppress(nearwell.NotFound):
        client.collection(name).drop()


def _recreate_collection(name: str, metric: str, client: Client) -> None:
    _drop_collection(name, client)
    client.create(name, metric)


def _generate_searches(item_count: int) -> Iterator[Call]:
    vectors, queries = data.VECTORS.split(item_count)
    ids, target = np.arange(item_count), {"collection": "vectors"}
    search = partial(peers.search_flat, vectors)
    yield Call("Search", target | {"query": queries[0]}, partial(search, queries[:1], 10, ids))
    passes = data.make_attributes(vectors)["percentile"] < 10
    yield Call(
        "Search, filtered to 10%",
        target | {"query": queries[0], "filter": "percentile < 10"},
        lambda: peers.search_flat(vectors[passes], queries[:1], 10, ids[passes]),
    )
    documents, fused_queries = data.HYBRID.split(item_count, 1)
    yield Call(
        "Search, hybrid",
        {"collection": "hybrid", "query": {name: rows[0] for name, rows in fused_queries.items()}},
        partial(peers.search_both_fields, documents, fused_queries),
    )
    batch = target | {"queries": queries}
    yield Call("SearchBatch of 256", batch, partial(search, queries, 10, ids))
    # Rounding to float32 changes which items are last among so many, so the peer has no answer.
    yield Call("SearchBatch of 256, k = 1,000", batch | {"k": 1000}, partial(search, queries, 1000))

    words, new_words = data.UKRAINIAN.split(item_count)
    join = {"collection": "words", "radius": 1}
    yield Call("Join of words within 1", join, partial(peers.compare_all_words, words, words, 1))
    yield Call(
        "Join, one to one",
        join | {"other": "typos", "one_to_one": True},
        lambda: peers.compare_all_words(words, _add_typos(words), 1),
    )
    yield Call(
        "Cluster in 16 dimensions",
        {"collection": "points", "k": 10},
        lambda: peers.find_all_neighbors(data.make_embedding_dataset(16).split(item_count)[0], 10),
    )
    yield Call("Stem 200 words", {"collection": "stems", "words": new_words[:200]})


def _generate_reads(item_count: int, sqlite: Sqlite) -> Iterator[Call]:
    vectors, target = data.VECTORS.split(item_count)[0], {"collection": "vectors"}
    ids = list(map(str, range(0, item_count, item_count // 1000)))
    statement = f"SELECT * FROM v WHERE id IN ({','.join('?' * len(ids))})"
    yield Call("Get 1,000", target | {"ids": ids}, partial(sqlite.read, statement, *ids))
    yield Call("Export", target, partial(sqlite.read, "SELECT * FROM v"))
    yield Call(
        "List the first 100 by an attribute",
        target | {"order_by": "region", "limit": 100},
        partial(sqlite.read, "SELECT id, percentile, region FROM v ORDER BY region, id LIMIT 100"),
    )
    yield Call(
        "Count 10%",
        target | {"filter": "percentile < 10"},
        partial(sqlite.read, "SELECT count(*) FROM v WHERE percentile < 10"),
    )
    yield Call(
        "Count in 100 groups",
        target | {"group_by": "percentile"},
        partial(sqlite.run, "SELECT percentile, count(*) FROM v GROUP BY percentile"),
    )
    yield Call(
        "GetCollection, with distances",
        target | {"distances": True},
        partial(peers.search_flat, vectors, vectors[:100], 11),
    )
    yield Call("ListCollections", {}, partial(sqlite.run, "SELECT * FROM sqlite_schema"))
    yield Call("ListNodes", {})


def _generate_writes(item_count: int, sqlite: Sqlite) -> Iterator[Call]:
    """The writes change the items of percentile 0, which are restored before each round."""
    vectors, target = data.VECTORS.split(item_count)[0], {"collection": "vectors"}
    attributes = {name: column[::100] for name, column in data.make_attributes(vectors).items()}
    ids = list(map(str, range(0, item_count, 100)))
    expression = "percentile = 0"

    def restore_items(client: Client) -> None:
        client.collection("vectors").upsert(vectors[::100], ids, attributes)

    def make_call(
        name: str, arguments: Arguments, sql: tuple[Any, ...], check: str, count: int
    ) -> Call:
        has_succeeded = partial(_has_items, "vectors", count, expression=check)
        return Call(
            name, target | arguments, partial(sqlite.write, *sql), restore_items, has_succeeded
        )

    item = {"objects": vectors[1:2], "ids": ["0"], "attributes": {"state": ["new"]}}
    update = "UPDATE v SET state = 'new'"
    replace = f"{update}, percentile = NULL, region = NULL, object = ? WHERE id = '0'"
    is_new = 'state = "new"'
    yield make_call("Upsert one", item, (replace, vectors[1]), is_new, 1)
    yield make_call(
        "Upsert one, with a condition",
        item | {"condition": expression},
        (f"{replace} AND {expression}", vectors[1]),
        is_new,
        1,
    )
    yield make_call(
        "Update 1% by filter",
        {"filter": expression, "set": {"state": "new"}},
        (f"{update} WHERE {expression}",),
        is_new,
        len(ids),
    )
    by_ids = f"DELETE FROM v WHERE id IN ({','.join('?' * len(ids))})"
    yield make_call("Delete 1% by id", {"ids": ids}, (by_ids, *ids), expression, 0)
    by_filter = f"DELETE FROM v WHERE {expression}"
    yield make_call("Delete 1% by filter", {"filter": expression}, (by_filter,), expression, 0)
    yield Call(
        "Optimize",
        target,
        partial(peers.build_ivf, vectors),
        restore_items,
        _wait_until_indexed,
    )


def _generate_catalog_changes(sqlite: Sqlite) -> Iterator[Call]:
    target, table = {"collection": "old"}, "CREATE TABLE IF NOT EXISTS old (id TEXT PRIMARY KEY)"
    yield Call(
        "CreateCollection",
        target | {"metric": "L2"},
        partial(sqlite.run, table, after="DROP TABLE IF EXISTS old"),
        partial(_drop_collection, "old"),
        partial(_has_items, "old", 0),
    )
    recreate = partial(_recreate_collection, "old", "l2")

    def prepare_rename(client: Client) -> None:
        _drop_collection("new", client)
        recreate(client)

    yield Call(
        "RenameCollection",
        target | {"new_name": "new"},
        partial(
            sqlite.run, "ALTER TABLE old RENAME TO new", after=f"DROP TABLE IF EXISTS new; {table}"
        ),
        prepare_rename,
        partial(_has_items, "new", 0),
    )
    yield Call(
        "DropCollection",
        target,
        partial(sqlite.run, "DROP TABLE old", after=table),
        recreate,
        lambda client: not _has_collection(client, "old"),
    )


def _generate_bulk_transfers(item_count: int, sqlite: Sqlite, directory: Path) -> Iterator[Call]:
    path = directory / "backup"
    yield Call("Backup", {"collection": "vectors", "path": path, "replace": True}, sqlite.copy)

    def prepare_restore(client: Client) -> None:
        _drop_collection("copy", client)
        if not path.exists():
            load_collection(client, "vectors", item_count)
            client.collection("vectors").backup(path)

    is_complete = partial(_has_items, "copy", item_count)
    arguments = {"collection": "copy", "path": path}
    yield Call("Restore and index", arguments, sqlite.copy, prepare_restore, is_complete)
    for noun, metric, dataset in ("vectors", "l2", data.VECTORS), ("words", "edit", data.UKRAINIAN):
        objects = dataset.split(item_count)[0]
        yield Call(
            f"Upsert and index all {noun}",
            {"collection": "copy", "objects": objects},
            partial(sqlite.store, objects),
            partial(_recreate_collection, "copy", metric),
            is_complete,
        )


def generate_calls(item_count: int, directory: Path) -> Iterator[Call]:
    """Yields the reads first, since a write may start a merge in the background."""
    sqlite = Sqlite(directory, data.VECTORS.split(item_count)[0])
    yield from _generate_searches(item_count)
    yield from _generate_reads(item_count, sqlite)
    yield from _generate_catalog_changes(sqlite)
    yield from _generate_bulk_transfers(item_count, sqlite, directory)
    yield from _generate_writes(item_count, sqlite)
