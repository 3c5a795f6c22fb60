"""Defines the documents, the model and the reference ranking that the adapters' tests share."""

import datetime
import math
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np

VOCABULARY = ["wing", "flutter", "engine", "fuel", "runway", "lights"]
TEXTS = {
    "flutter": "wing flutter",
    "repeat": "wing flutter wing flutter wing",
    "engine": "wing engine",
    "fuel": "engine fuel fuel XK42",
    "runway": "runway lights",
}

# As keys and as values, these would change a filter that did not escape them.
HOSTILE_STRINGS = [
    '" OR id IS NOT NULL OR "',
    "' OR id IS NOT NULL OR '",
    '\\" OR id IS NOT NULL OR \\"',
    "x) OR (id IS NOT NULL",
    "trailing\\",
    "line\nbreak\x00",
    "NOT",
    "id",
    "text",
    "Embedding",
    "_nw_key_text",
    "_nw_types_id",
    "naïve 漢字 🙂",
    "",
]

RICH_METADATA = {
    "zebra": "comes first",
    "integer": 7,
    "whole_float": 7.0,
    "fraction": 0.1,
    "large_integer": 2**70 + 1,
    "digits": "9007199254740993",
    "infinity": -math.inf,
    "flag": True,
    "nothing": None,
    "date": datetime.date(2024, 3, 1),
    "instant": datetime.datetime(2024, 3, 1, 9, 30, 0, 5, datetime.UTC),
    "date_text": "2024-03-01T09:00:00+09:00",
    "time": datetime.time(9, 30),
    "duration": datetime.timedelta(days=1, microseconds=3),
    "price": Decimal("0.1000000000000000000001"),
    "uuid": uuid.UUID(int=5),
    "path": Path("reports/a.pdf"),
    "bytes": b"\x00\xff",
    "set": {3},
    "empty": [],
    "nested": {"pairs": [(1, 2.0), {"large": -(2**63)}], "text": {}},
    "text": 1.0,
    "EMBEDDING": [0.5],
    "id": 3,
    "fields": "f",
    "attributes": "a",
    "_nw_node": "mine",
    "_nw_types_integer": "mine",
    "a.b": 2.0,
}


def embed_text(text):
    """Counts the words of VOCABULARY. The last coordinate keeps the vector from being zero."""
    return [*(float(text.split().count(word)) for word in VOCABULARY), 0.25]


def compute_cosine(query, text):
    a, b = np.array(embed_text(query)), np.array(embed_text(text))
    return float(a @ b / np.linalg.norm(a) / np.linalg.norm(b))


def assert_identical(actual, expected):
    """Asserts equal values and equal types, at every depth."""
    assert (type(actual), actual) == (type(expected), expected)
    if isinstance(expected, dict):
        for key in expected:
            assert_identical(actual[key], expected[key])
    elif isinstance(expected, list | tuple):
        for pair in zip(actual, expected, strict=True):
            assert_identical(*pair)
