"""Runs a temporary PostgreSQL server with pgvector."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import psycopg
from harness import measure_seconds
from sample_data import Matrix

Connection: TypeAlias = psycopg.Connection[tuple[Any, ...]]


class VectorDumper(psycopg.adapt.Dumper):  # type: ignore[misc]
    """Sends an array as a binary `vector`, which the server need not parse or cast."""

    format = psycopg.pq.Format.BINARY

    def dump(self, vector: Matrix) -> bytes:
        return len(vector).to_bytes(2) + bytes(2) + vector.astype(">f4").tobytes()


@contextmanager
def start_server(**settings: object) -> Iterator[Connection]:
    """Yields a connection over a Unix socket to a new server that has `settings`."""
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory() as directory:
        if user:
            shutil.chown(directory, user)
        data = Path(directory) / "data"

        def run(*command: object) -> None:
            subprocess.run(
                list(map(str, command)),
                user=user,
                cwd=directory,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        run("initdb", "--username=bench", "--auth=trust", "--no-locale", data)
        settings |= {"listen_addresses": "", "maintenance_work_mem": "2GB", "max_wal_size": "4GB"}
        flags = " ".join(f"-c {name}={value}" for name, value in settings.items())
        run("pg_ctl", "start", "-D", data, "-o", f"-k {directory} {flags}", "-l", data / "log")
        try:
            with psycopg.connect(
                host=directory, user="bench", dbname="postgres", autocommit=True
            ) as connection:
                connection.execute("CREATE EXTENSION vector")
                oid = connection.execute("SELECT 'vector'::regtype::oid").fetchall()[0][0]
                dumper = type("TypedVectorDumper", (VectorDumper,), {"oid": oid})
                connection.adapters.register_dumper(np.ndarray, dumper)
                yield connection
        finally:
            run("pg_ctl", "stop", "-D", data, "-m", "immediate")


def create_table(connection: Connection, dimension: int, *integer_columns: str) -> None:
    """Creates the table `items`, with `id`, `integer_columns` and the vector `v`."""
    columns = "".join(f"{name} int NOT NULL, " for name in integer_columns)
    connection.execute(f"CREATE TABLE items (id int PRIMARY KEY, {columns}v vector({dimension}))")
    # Store vectors inline, so that the planner sees their size and builds in parallel.
    connection.execute("ALTER TABLE items ALTER v SET STORAGE PLAIN")


def encode_rows(vectors: Matrix, *integer_columns: Any) -> bytes:
    """Encodes the rows of `items` in COPY's binary format, which is the fastest to load."""
    count, dimension = vectors.shape
    integers = np.column_stack([np.arange(count), *integer_columns])
    layout = [
        ("fields", ">i2"),
        ("integers", [("bytes", ">i4"), ("value", ">i4")], (integers.shape[1],)),
        ("vector_bytes", ">i4"),
        ("dimension", ">i2"),
        ("unused", ">i2"),
        ("values", ">f4", dimension),
    ]
    rows = np.zeros(count, layout)
    rows["fields"] = integers.shape[1] + 1
    rows["integers"]["bytes"], rows["integers"]["value"] = 4, integers
    rows["vector_bytes"], rows["dimension"], rows["values"] = 4 + 4 * dimension, dimension, vectors
    return b"PGCOPY\n\xff\r\n\0" + bytes(8) + rows.tobytes() + b"\xff\xff"


def copy_rows(connection: Connection, rows: bytes) -> None:
    with connection.cursor().copy("COPY items FROM STDIN (FORMAT binary)") as copy:
        copy.write(rows)


def time_load_and_index(vectors: Matrix, threads: int) -> float:
    """Returns the seconds that pgvector takes to load `vectors` and build an HNSW index."""
    with start_server(
        shared_buffers="1GB", max_parallel_maintenance_workers=threads - 1
    ) as connection:
        create_table(connection, vectors.shape[1])
        rows = encode_rows(vectors)

        def load_and_index() -> None:
            copy_rows(connection, rows)
            connection.execute("CREATE INDEX ON items USING hnsw (v vector_l2_ops)")

        return measure_seconds(load_and_index)
