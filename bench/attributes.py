"""Benchmarks filters, counts and updates on indexed attributes, beside pgvector and Qdrant.

Every query has a new filter, and follows a delete. Arguments: the parts to run, by default all. If
NEARWELL_BASELINE names the `bin` directory of another build, its import time is compared too.
"""

import itertools
import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import harness
import nearwell
import numpy as np
import pandas as pd
import postgres
from attribute_data import DAY_COUNT, DELETABLE_INTERVAL, AttributeData, Selection
from attribute_peers import Postgres, PreparedSearch, Qdrant
from harness import BIN, DATA, Targets, measure_seconds
from sample_data import WORK, Matrix

ITEM_COUNT = 1_000_000
MEMORY = "8GiB"
MIN_RECALL = 0.99
QUERY_COUNT = 40
WARM_UP_COUNT = 8
deletable_ids = itertools.count(0, DELETABLE_INTERVAL)


@cache
def load_data() -> AttributeData:
    return AttributeData(ITEM_COUNT)


@cache
def import_items() -> Path:
    data = load_data()
    with harness.start_temp_server(memory=MEMORY) as server:
        collection = nearwell.Client(server.address).create("c", "cosine")
        collection.upsert(data.vectors, attributes=data.create_attributes())
        collection.optimize()
    return DATA


@contextmanager
def open_collection(threads: int = 1) -> Iterator[nearwell.Collection]:
    """Yields the million items, with their pages cached."""
    with harness.start_server(import_items(), threads, MEMORY) as server:
        collection = nearwell.Client(server.address).collection("c")
        for _ in range(2):
            collection.search(load_data().queries[0], k=ITEM_COUNT, select="id")
        yield collection


def time_calls(calls: list[Callable[[], object]], delete_item: Callable[[int], object]) -> float:
    """Returns the median microseconds of `calls`. An item is deleted before each."""
    times = []
    for call in calls:
        delete_item(next(deletable_ids) % ITEM_COUNT)
        start = time.perf_counter()
        call()
        times.append(1e6 * (time.perf_counter() - start))
    return statistics.median(times[WARM_UP_COUNT:])


def time_searches(
    selections: list[Selection],
    prepare_search: Callable[[Matrix, Selection], PreparedSearch],
    delete_item: Callable[[int], object],
) -> tuple[float, float]:
    """Returns the median microseconds of a search under each of `selections`, and the recall."""
    data = load_data()
    answers: list[list[int]] = []

    def record(search: PreparedSearch) -> None:
        answers.append(search())

    searches = map(prepare_search, data.queries, selections)
    micros = time_calls([partial(record, search) for search in searches], delete_item)
    matches = map(data.find_matches, selections)
    return micros, statistics.mean(map(data.compute_recall, data.queries, matches, answers))


def time_qdrant(qdrant: Qdrant, selections: list[Selection]) -> float:
    """Returns the time with the narrowest beam that reaches MIN_RECALL, or of an exact search."""
    times: list[float] = []
    for beam_width in Qdrant.BEAM_WIDTHS:
        if times and beam_width is not None:
            continue
        prepare_search = partial(qdrant.prepare_search, beam_width)
        micros, recall = time_searches(selections, prepare_search, qdrant.delete_item)
        if recall >= MIN_RECALL:
            times.append(micros)
    return min(times)


def compare_with_peers(targets: Targets) -> None:
    data = load_data()
    workloads = [
        ("one of 5,000 tenants", partial(data.choose_tenants, 1), 1),
        ("100 tenants", partial(data.choose_tenants, 100), 5),
        ("a date range that passes 10%", partial(data.choose_days, DAY_COUNT // 10), 5),
    ]
    qdrant = Qdrant(data)
    # These settings describe a database that is in memory, and give each query one thread.
    settings = {"random_page_cost": 1.1, "max_parallel_workers_per_gather": 0, "jit": "off"}
    with (
        postgres.start_server(shared_buffers="8GB", work_mem="256MB", **settings) as connection,
        open_collection() as collection,
    ):
        pgvector = Postgres(connection, data)

        def prepare_search(query: Matrix, selection: Selection) -> PreparedSearch:
            search = partial(collection.search, query, filter=selection.format_filter())
            return lambda: list(map(int, search(select="id").ids))

        for name, choose_selection, target in workloads:
            selections = [choose_selection() for _ in range(QUERY_COUNT)]
            micros, recall = time_searches(selections, prepare_search, collection.delete)
            peer_micros, peer_recall = time_searches(
                selections, pgvector.prepare_search, pgvector.delete_item
            )
            assert recall == 1 and peer_recall >= MIN_RECALL
            check = partial(targets.check_speedup, f"10-NN in {name}", micros)
            check("pgvector", peer_micros, target)
            check("Qdrant", time_qdrant(qdrant, selections), target)

            filters = [selection.format_filter() for selection in selections]
            assert collection.count(filter=filters[0]) == pgvector.count_items(selections[0])
            counts = [partial(collection.count, filter=text) for text in filters]
            peer_counts = [partial(pgvector.count_items, selection) for selection in selections]
            targets.check_speedup(
                f"Count {name}",
                time_calls([*counts], collection.delete),
                "PostgreSQL",
                time_calls([*peer_counts], pgvector.delete_item),
                1,
            )


def time_engine(
    collection: nearwell.Collection, queries: Matrix, create_filter: Callable[[], str | None]
) -> float:
    """Returns the median of the server's own time for a 10-NN search, filter included."""
    times = []
    for query in queries[:QUERY_COUNT]:
        collection.delete(next(deletable_ids) % ITEM_COUNT)
        times.append(collection.search(query, filter=create_filter()).stats.micros)
    return statistics.median(times[WARM_UP_COUNT:])


def compare_with_unfiltered(targets: Targets) -> None:
    data = load_data()

    def choose_ranks(selectivity: float) -> str:
        match_count = round(selectivity * ITEM_COUNT)
        first = data.random.integers(ITEM_COUNT - match_count)
        return f"rank >= {first} AND rank < {first + match_count}"

    def choose_keys() -> str:
        keys = (f'"key-{rank:08}"' for rank in data.random.integers(ITEM_COUNT, size=1000))
        return f"key IN ({', '.join(keys)})"

    workloads: list[tuple[str, Callable[[], str], float]] = [
        ("One of 5,000 tenants", lambda: data.choose_tenants(1).format_filter(), 0.02),
        ("`IN` with 1,000 unique values", choose_keys, 1.2),
    ]
    for selectivity in 0.00001, 0.001, 0.01, 0.03, 0.1, 0.3, 0.5, 0.9, 0.99:
        name = f"A range that passes {100 * selectivity:g}%"
        workloads.append((name, partial(choose_ranks, selectivity), 1.2))
    with open_collection() as collection:
        time_filter = partial(time_engine, collection, data.queries)
        for name, create_filter, target in workloads:
            micros = time_filter(create_filter)
            targets.check_ratio(name, micros, "Unfiltered", time_filter(lambda: None), target)

        queries = data.queries[:QUERY_COUNT]
        radii = [collection.search(query).distances[-1] for query in queries]
        counts = [
            partial(collection.count, query, radius=radius)
            for query, radius in zip(queries, radii, strict=True)
        ]
        targets.check_ratio(
            "Count within the tenth distance",
            time_calls([*counts], collection.delete),
            "10-NN",
            time_calls([partial(collection.search, query) for query in queries], collection.delete),
            1,
        )


def compare_update(targets: Targets) -> None:
    data = load_data()
    attributes = data.create_attributes()
    update_times, upsert_times = [], []
    with open_collection(threads=2) as collection:
        for version in range(5):
            ids = data.random.choice(ITEM_COUNT, 10_000, replace=False)
            rows = data.vectors[ids], ids, attributes.iloc[ids].assign(version=-version)
            update = partial(collection.update, ids, set={"version": version})
            update_times.append(1e3 * measure_seconds(update))
            upsert_times.append(1e3 * measure_seconds(partial(collection.upsert, *rows)))
            collection.optimize(new_items_only=True)
    targets.check_speedup(
        "Update one attribute of 10,000 items",
        statistics.median(update_times),
        "Upserting them",
        statistics.median(upsert_times),
        5,
        "ms",
    )
    import_items.cache_clear()


def time_unique_attribute(item_count: int) -> float:
    """Returns the time of a search for one value of a unique attribute, with little memory."""
    random = np.random.default_rng(2)
    vectors = random.standard_normal((item_count, 16), np.float32)
    keys = [f"key-{rank:08}" for rank in random.permutation(item_count).tolist()]
    shutil.rmtree(directory := WORK / "unique", ignore_errors=True)
    with harness.start_server(directory, 2, "256MiB") as server:
        collection = nearwell.Client(server.address).create("c", "l2")
        collection.upsert(vectors, attributes={"key": keys})
        collection.optimize(new_items_only=True)
        searches = [
            partial(collection.search, vectors[0], filter=f'key = "{keys[row]}"')
            for row in random.integers(item_count, size=300)
        ]
        return time_calls([*searches], lambda item_id: collection.delete(item_id % item_count))


def compare_unique_attribute(targets: Targets) -> None:
    targets.check_ratio(
        "One unique value among 3,000,000 items, 256 MiB",
        time_unique_attribute(3_000_000),
        "Among 300,000",
        time_unique_attribute(300_000),
        3,
    )


def time_import(programs: Path, vectors: Matrix, attributes: pd.DataFrame) -> float:
    shutil.rmtree(directory := WORK / "import", ignore_errors=True)
    with harness.start_server(directory, 2, programs=programs) as server:
        collection = nearwell.Client(server.address).create("c", "cosine")
        seconds = measure_seconds(partial(collection.upsert, vectors, attributes=attributes))
        return seconds + measure_seconds(partial(collection.optimize, new_items_only=True))


def compare_import(targets: Targets) -> None:
    if baseline := os.environ.get("NEARWELL_BASELINE"):
        data = AttributeData(200_000)
        rows = data.vectors, data.create_attributes()
        targets.check_ratio(
            "Import 200,000 with five attributes",
            time_import(BIN, *rows),
            "Baseline",
            time_import(Path(baseline), *rows),
            1.3,
            "s",
        )


PARTS = {
    "peers": compare_with_peers,
    "unfiltered": compare_with_unfiltered,
    "update": compare_update,
    "unique": compare_unique_attribute,
    "import": compare_import,
}


def main(names: list[str]) -> None:
    targets = Targets()
    for name in names or PARTS:
        PARTS[name](targets)
    print("### Attributes\n")
    targets.print()


if __name__ == "__main__":
    main(sys.argv[1:])
