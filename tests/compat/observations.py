"""Reads a collection into JSON values, which a fixture records and a test compares."""

from typing import Any

import nearwell
from synthetic_data import JsonObject


def export_items(collection: nearwell.Collection) -> list[list[Any]]:
    """Returns [id, object, attributes] for each item, oldest first."""
    return [
        [
            item.id,
            item.text or item.bits if item.vector is None else item.vector.tolist(),
            item.attributes,
        ]
        for item in collection.export()
    ]


def get_settings(collection: nearwell.Collection) -> JsonObject:
    description = collection.describe()
    names = ("metric", "index", "options", "dimension", "items")
    return {name: getattr(description, name) for name in names}


def run_searches(collection: nearwell.Collection, searches: list[JsonObject]) -> list[JsonObject]:
    """Returns the result of each search, which is given as the arguments of Collection.search."""
    answers = [collection.search(**arguments) for arguments in searches]
    return [
        {"ids": answer.ids, "distances": answer.distances.tolist(), "exact": answer.exact}
        for answer in answers
    ]
