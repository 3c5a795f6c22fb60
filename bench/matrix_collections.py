"""Imports the collections that the matrix searches, once for all cells that can share one."""

import os
import random
import shutil
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import matrix_data as data
import nearwell
from harness import start_server
from matrix_cells import HYBRID, Cell
from matrix_data import Objects
from sample_data import WORK

MATRIX_DIRECTORY = WORK / "matrix"
_REUSES_COLLECTIONS = bool(os.environ.get("NEARWELL_REUSE"))
_INDEX_FILE = "indexes"  # Written last, so it also marks a complete import.


def get_variants(cell: Cell) -> dict[str, Cell]:
    """Returns the variants that must give the same answers as `cell`, by name."""
    optimized = replace(cell, is_churned=False)
    variants = {f"`{index}`": replace(optimized, index=index) for index in cell.rivals}
    if cell.is_churned:
        variants["optimized"] = optimized
    if cell.simd:
        variants["the widest SIMD"] = replace(cell, simd=None)
    return variants


def _get_directory(cell: Cell) -> Path:
    words = [cell.data.name, str(cell.item_count), cell.metric, cell.index, *cell.options.values()]
    return MATRIX_DIRECTORY / "-".join(words + ["churned"] * cell.is_churned)


def delete_collections(needed_cells: list[Cell]) -> None:
    """Deletes the collections that none of `needed_cells` uses, unless NEARWELL_REUSE is set."""
    needed = {
        _get_directory(v) for cell in needed_cells for v in (cell, *get_variants(cell).values())
    }
    for directory in MATRIX_DIRECTORY.glob("*"):
        if directory.is_dir() and directory not in needed and not _REUSES_COLLECTIONS:
            shutil.rmtree(directory)


def encode_objects(cell: Cell, objects: Objects) -> Objects:
    is_binary = cell.metric in ("hamming", "jaccard")
    return [row.tobytes().hex() for row in objects] if is_binary else objects


def _apply_churn(collection: nearwell.Collection, objects: Objects) -> None:
    """Upserts in batches of up to 100 items, a fifth of which are later deleted or replaced."""
    rng = random.Random(0)
    pending_deletes: list[str] = []
    begin = 0
    while begin < len(objects):
        end = min(begin + rng.randint(1, 100), len(objects))
        if rng.random() < 0.25:
            ids = [f"{rng.choice(['', '-1'])}{row}" for row in range(begin, end)]
            collection.upsert(objects[begin:end][::-1], ids)
            pending_deletes += (name for name in ids if name.startswith("-"))
        collection.upsert(objects[begin:end], range(begin, end))
        begin = end
        rng.shuffle(pending_deletes)
        if begin == len(objects) or len(pending_deletes) > 1000:
            collection.delete(pending_deletes[-200:] if begin < len(objects) else pending_deletes)
            del pending_deletes[-200:]
    # Wait until background maintenance stops changing the collection.
    description = None
    while description != (description := collection.describe()):
        time.sleep(3)


def _get_settings(cell: Cell) -> dict[str, Any]:
    if cell.metric == HYBRID:
        fields = data.HYBRID_FIELDS.items()
        return {
            "fields": {name: {"metric": metric, "index": cell.index} for name, metric in fields}
        }
    weights = data.make_weights(384) if cell.metric == "mahalanobis" else None
    return {"metric": cell.metric, "index": cell.index, "options": cell.options, "weights": weights}


def prepare_data_directory(cell: Cell) -> Path:
    """Returns a data directory whose collection `c` holds the items of `cell`."""
    directory = _get_directory(cell)
    if (directory / _INDEX_FILE).exists():
        return directory
    shutil.rmtree(directory, ignore_errors=True)
    objects = encode_objects(cell, cell.split_data()[0])
    with start_server(directory, threads=2) as server, nearwell.Client(server.address) as client:
        collection = client.create("c", **_get_settings(cell))
        if cell.is_churned:
            _apply_churn(collection, objects)
        else:
            is_filtered = (cell.metric, cell.data, cell.item_count) == ("l2", data.VECTORS, 100_000)
            attributes = data.make_attributes(objects) if is_filtered else None
            collection.upsert(objects, range(cell.item_count), attributes)
            collection.optimize(new_items_only=True)
        segments = collection.describe().segments
        names = {part["index"] for each in segments for part in each.get("fields") or [each]}
        (directory / _INDEX_FILE).write_text(", ".join(f"`{name}`" for name in sorted(names)))
    return directory


def get_index_names(cell: Cell) -> str:
    """Returns the indexes that the collection of `cell` has, as Markdown."""
    return (prepare_data_directory(cell) / _INDEX_FILE).read_text()
