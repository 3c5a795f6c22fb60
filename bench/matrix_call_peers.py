"""The libraries beside the calls of the matrix. They run in the caller's process."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from keyword_peers import Tantivy
from matrix_data import Objects, make_attributes
from matrix_interfaces import Operation
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

# An all-pairs peer is timed on this many rows against all, and its time is scaled up.
_SAMPLED_ROW_COUNT = 250


@dataclass(frozen=True)
class Peer:
    name: str
    operation: Operation
    set_up: Callable[[], object] = lambda: None  # Runs before each round, and is not timed.
    time_scale: float = 1


class Sqlite:
    """Keeps `vectors` in the table v, with B-trees on their attributes. It syncs each write."""

    def __init__(self, directory: Path, vectors: Objects) -> None:
        self._directory, self._vectors = directory, vectors

    @cached_property
    def _db(self) -> sqlite3.Connection:
        db = sqlite3.connect(self._directory / "sqlite")
        db.executescript(
            """PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -1000000;
            CREATE TABLE v (id TEXT PRIMARY KEY, percentile, region, state, object);
            CREATE INDEX by_percentile ON v (percentile); CREATE INDEX by_region ON v (region)"""
        )
        self._store_vectors(db, 1)
        return db

    def _store_vectors(self, db: sqlite3.Connection, step: int) -> None:
        attributes = (column.tolist() for column in make_attributes(self._vectors).values())
        rows = zip(range(len(self._vectors)), *attributes, self._vectors, strict=True)
        with db:
            db.executemany("REPLACE INTO v VALUES (?, ?, ?, NULL, ?)", list(rows)[::step])

    def _execute(self, statement: str, *values: object) -> list[Any]:
        with self._db:
            return self._db.execute(statement, values).fetchall()

    def _make_peer(self, run: Callable[[], object], script: str = "") -> Peer:
        return Peer("SQLite", Operation(run), lambda: self._db.executescript(script))

    def read(self, statement: str, *values: object) -> Peer:
        """Returns a peer whose answer is the first column of its rows."""
        run = partial(self._execute, statement, *values)
        return Peer(
            "SQLite", Operation(run, lambda rows: [row[0] for row in rows]), lambda: self._db
        )

    def run(self, statement: str, *values: object, after: str = "") -> Peer:
        """Returns a peer with no answer. The script `after` precedes each of its rounds."""
        return self._make_peer(partial(self._execute, statement, *values), after)

    def write(self, statement: str, *values: object) -> Peer:
        """Returns a peer that changes rows of percentile 0, which are restored for each round."""
        operation = Operation(partial(self._execute, statement, *values))
        return Peer("SQLite", operation, lambda: self._store_vectors(self._db, 100))

    def store(self, objects: Objects) -> Peer:
        def run() -> None:
            with self._db:
                self._db.executemany("INSERT INTO t VALUES (?, ?)", enumerate(objects))

        return self._make_peer(
            run, "DROP TABLE IF EXISTS t; CREATE TABLE t (id TEXT PRIMARY KEY, object)"
        )

    def copy(self) -> Peer:
        return self._make_peer(lambda: self._db.backup(sqlite3.connect(self._directory / "copy")))


def search_flat(vectors: Objects, queries: Objects, k: int, ids: Any = None) -> Peer:
    """If the `ids` of the vectors are given, the peer has an answer."""
    index = faiss.IndexFlatL2(vectors.shape[1])
    index.add(vectors)
    get_answer = None if ids is None else lambda result: ids[result[1]].ravel()
    return Peer("Faiss flat", Operation(partial(index.search, queries, k), get_answer))


def search_both_fields(objects: Objects, queries: Objects) -> Peer:
    search_vectors = search_flat(objects["embedding"], queries["embedding"], 10).operation.run
    search_texts = Tantivy(objects["body"]).prepare_searches(queries["body"])
    return Peer("Faiss flat + Tantivy", Operation(lambda: (search_vectors(), search_texts())))


def build_ivf(vectors: Objects) -> Peer:
    def run() -> None:
        index = faiss.index_factory(vectors.shape[1], f"IVF{round(len(vectors) ** 0.5 / 2)},Flat")
        index.train(vectors)
        index.add(vectors)

    return Peer("Faiss IVF", Operation(run))


def find_all_neighbors(vectors: Objects, k: int) -> Peer:
    sample = vectors[: 20 * _SAMPLED_ROW_COUNT]
    return replace(search_flat(vectors, sample, k + 1), time_scale=len(vectors) / len(sample))


def compare_all_words(left: list[str], right: list[str], radius: int) -> Peer:
    sample = left[:_SAMPLED_ROW_COUNT]
    options = {"scorer": Levenshtein.distance, "score_cutoff": radius, "dtype": np.uint8}
    operation = Operation(partial(cdist, sample, right, workers=2, **options))
    # A self-join needs only half of the matrix.
    return Peer("RapidFuzz", operation, time_scale=len(left) / len(sample) / (1 + (left is right)))
