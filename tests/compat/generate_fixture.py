"""Writes releases/VERSION with a release's server and Python client. README.md has the command."""

import argparse
import contextlib
import json
import lzma
import random
import re
import shutil
import socket
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import nearwell
from observations import export_items, get_settings, run_searches
from synthetic_data import COLLECTIONS, JsonObject, generate_attributes, generate_object


class CollectionModel:
    """Writes to a collection, and tracks the expected contents independently of the server."""

    def __init__(self, client: nearwell.Client, name: str, settings: JsonObject) -> None:
        self.collection = client.create(name, **settings)
        self.items: dict[str, list[Any]] = {}
        self.written_ids: set[str] = set()
        self._metric = settings["metric"]
        self._rng = random.Random(name)

    def upsert_items(self, ids: Iterable[str]) -> None:
        rows = [
            [item_id, generate_object(self._metric, self._rng), generate_attributes(self._rng)]
            for item_id in ids
        ]
        item_ids, objects, attributes = zip(*rows, strict=True)
        self.collection.upsert(objects, item_ids, attributes)
        self.written_ids.update(item_ids)
        for item_id, row in zip(item_ids, rows, strict=True):
            self.items.pop(item_id, None)  # A replaced item becomes the newest.
            self.items[item_id] = row

    def delete_items(self, ids: list[str]) -> None:
        self.collection.delete(ids)
        for item_id in ids:
            del self.items[item_id]

    def generate_searches(self) -> list[JsonObject]:
        """Returns searches by object and by id. The first ranks every item."""
        if not self.items:
            return []
        queries = [generate_object(self._metric, self._rng) for _ in range(6)]
        if self._metric in ("tfidf", "morph"):
            # Items that share no term with the query are not meaningful hits.
            limit: JsonObject = {"radius": 0.999}
        else:
            limit = {"radius": 1e6}
        return [
            {"query": queries[0]} | limit,
            {"query": queries[1], "k": 5, "filter": "year >= 2005"} | limit,
            {"query": queries[2], "k": 5, "filter": "source.verified = true"} | limit,
            *({"query": query, "k": 5} | limit for query in queries[3:]),
            *({"id": item_id, "k": 3} | limit for item_id in list(self.items)[::30]),
        ]


@contextlib.contextmanager
def run_server(bin_directory: Path, work_directory: Path) -> Iterator[nearwell.Client]:
    """Serves `work_directory`/data, and ends with SIGKILL so that nothing is flushed."""
    log_path = work_directory / "server.log"
    command = [str(bin_directory / "nearwell-server"), "--data", "data", "--listen", "127.0.0.1:0"]
    with (
        log_path.open("w") as log,
        subprocess.Popen(command, cwd=work_directory, stderr=log) as server,
    ):
        try:
            while not (match := re.search(r"listening on (\S+) ", log_path.read_text())):
                if server.poll() is not None:
                    raise RuntimeError(f"the server did not start: {log_path.read_text()}")
                time.sleep(0.01)
            with nearwell.Client(match[1]) as client:
                yield client
        finally:
            server.kill()


def make_ids(prefix: str, count: int) -> list[str]:
    return [f"{prefix}-{number}" for number in range(count)]


def write_collections(bin_directory: Path, work_directory: Path) -> dict[str, CollectionModel]:
    """Writes data/ and backups/. An id's prefix says where its first version is stored."""
    with run_server(bin_directory, work_directory) as client:
        models = {name: CollectionModel(client, name, COLLECTIONS[name]) for name in COLLECTIONS}
        models["never-sealed"] = CollectionModel(client, "never-sealed", {"metric": "tfidf"})
        for name, model in models.items():
            for ids in make_ids("sealed", 120), make_ids("sealed-é", 30):
                model.upsert_items(ids)
                if name != "never-sealed":
                    model.collection.optimize(new_items_only=True)
            model.upsert_items([*make_ids("unsealed", 8), "sealed-1"])
            model.upsert_items(["unsealed-1"])
            model.delete_items(["sealed-2", "sealed-3", "sealed-é-2", "unsealed-2"])
        dropped = CollectionModel(client, "dropped", {"metric": "l2"})
        dropped.upsert_items(make_ids("sealed", 20))
        dropped.collection.optimize()
        dropped.collection.drop()

    # Recovery flushes the writes above into tables. Those below stay in the write-ahead log.
    with run_server(bin_directory, work_directory) as client:
        for name, model in models.items():
            model.collection = client.collection(name)
            model.upsert_items([*make_ids("wal", 5), "sealed-3", "sealed-4", "unsealed-4"])
            model.upsert_items(["wal-1", "wal-newest"])
            model.delete_items(["sealed-1", "sealed-5", "unsealed-5", "wal-2", "wal-newest"])
        models["empty"] = CollectionModel(client, "empty", {"metric": "cosine"})
        (work_directory / "backups").mkdir()
        for name, model in models.items():
            model.collection.backup(work_directory / "backups" / f"{name}.backup")
    return models


def record_expected_state(
    bin_directory: Path, work_directory: Path, models: dict[str, CollectionModel]
) -> JsonObject:
    """Reopens a copy of the data with the release, checks it, and records its search results."""
    copy_directory = work_directory / "copy"
    shutil.copytree(work_directory / "data", copy_directory / "data")
    expected = {}
    with run_server(bin_directory, copy_directory) as client:
        for name, model in models.items():
            collection = client.collection(name)
            items = list(model.items.values())
            if export_items(collection) != items:
                raise RuntimeError(f"the release does not export {name} as it was written")
            description = collection.describe()
            if name in COLLECTIONS and not (description.segments and description.unindexed_items):
                raise RuntimeError(f"{name} lacks sealed or unsealed items: {description}")
            searches = model.generate_searches()
            expected[name] = {
                "settings": get_settings(collection),
                "items": items,
                "deleted_ids": sorted(model.written_ids - model.items.keys()),
                "searches": searches,
            }
            # Under tfidf and morph, release 0.1.0 has current statistics only after this.
            collection.optimize()
            expected[name]["optimized_results"] = run_searches(collection, searches)
    return expected


def check_stored_files(data_directory: Path, private_strings: list[str]) -> None:
    """Raises if the last writes were flushed, or if a file holds any of `private_strings`."""
    contents = {path: path.read_bytes() for path in data_directory.rglob("*") if path.is_file()}
    for marker, suffix in (b"unsealed-7", ".sst"), (b"wal-newest", ".log"):
        suffixes = {path.suffix for path, data in contents.items() if marker in data}
        if suffixes & {".sst", ".log"} != {suffix}:
            raise RuntimeError(f"the id {marker!r} is in {suffixes} files; expected only {suffix}")
    for path, data in contents.items():
        for text in private_strings:
            if text.encode() in data:
                raise RuntimeError(f"{path} contains {text!r}")


def write_archive(source_directory: Path, archive_path: Path) -> None:
    """Archives `source_directory` without owners, times or Python bytecode."""

    def normalize_entry(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        entry.uid = entry.gid = entry.mtime = 0
        entry.uname = entry.gname = ""
        return None if "__pycache__" in entry.name else entry

    with tarfile.open(archive_path, "w:xz") as archive:
        archive.add(source_directory, source_directory.name, filter=normalize_entry)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bin_directory", type=Path, help="holds the release's nearwell-server")
    parser.add_argument("version", help="the name of the directory to create under releases/")
    arguments = parser.parse_args()
    bin_directory = arguments.bin_directory.resolve()
    output_directory = Path(__file__).parent / "releases" / arguments.version
    if output_directory.exists():
        parser.error(f"{output_directory} already exists")

    # In a user namespace of its own, the process maps one id. Elsewhere, it would rename the host.
    if Path("/proc/self/uid_map").read_text().split()[2] != "1":
        parser.error("run this script under: unshare --map-root-user --uts")
    socket.sethostname("nearwell-fixture")

    with tempfile.TemporaryDirectory() as temporary_directory:
        work_directory = Path(temporary_directory)
        models = write_collections(bin_directory, work_directory)
        expected = record_expected_state(bin_directory, work_directory, models)
        check_stored_files(work_directory / "data", [temporary_directory, str(bin_directory)])
        output_directory.mkdir(parents=True)
        write_archive(work_directory / "data", output_directory / "data.tar.xz")
        write_archive(work_directory / "backups", output_directory / "backups.tar.xz")
    write_archive(Path(nearwell.__file__).parent, output_directory / "python-client.tar.xz")
    with lzma.open(output_directory / "expected.json.xz", "wt") as file:
        json.dump(expected, file)


if __name__ == "__main__":
    main()
