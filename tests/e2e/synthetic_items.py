"""Generates seeded objects and attributes with many ties, in the JSON form of the API."""

import base64

from differential import encode_vector
from nearwell._api import create_message

WORDS = [
    root + suffix
    for root in ("walk", "talk", "paint", "print", "search", "index", "merge", "shard", "count")
    for suffix in ("", "s", "ed", "ing", "er", "ers")
]
VALID_FILTERS = (
    'lang = "en"',
    'lang != "en" AND year >= 2010',
    'tags = "red" OR NOT year < 2020',
    'lang IN ("fr", "de") AND tags NOT IN ("blue")',
    'year IS NULL OR author.name STARTS WITH "wa"',
    'created > "2024-06-01" AND author.name CONTAINS "in"',
    'id IN ("3", "17", "absent")',
    # Only one item has each of these attributes or types, so most shards know nothing of them.
    "rare = 1",
    "rare IS NULL AND year = 2005",
    'year = "unknown"',
    "no_such_attribute = 1",
)
INVALID_FILTERS = ('Lang = "en"', "RARE = 1", 'rare = "one"', "lang = 3", 'created > "June"', "a =")
RARE_ATTRIBUTES = {"rare": 1, "year": "unknown"}


def generate_vector(random):
    # Small integer coordinates make equal distances common.
    return {"vector": encode_vector([random.randint(1, 6) for _ in range(4)])}


def generate_text(random):
    weights = [1 / rank for rank in range(1, len(WORDS) + 1)]
    return {"text": " ".join(random.choices(WORDS, weights, k=random.randint(1, 9)))}


def generate_word(random):
    return {"text": random.choice(WORDS) + random.choice(["", "", "ly", "ness", "x"])}


def generate_bits(random):
    return {"bits": random.randbytes(3).hex()}


def generate_sparse(random):
    indices = random.sample(range(30), 4)
    vector = create_message("SparseVector", indices=indices, values=[1, 2, 2, random.randint(1, 5)])
    # The Python client declares this member as bytes too.
    return {"sparse": base64.b64encode(vector.SerializeToString()).decode()}


def generate_fields(random):
    """Returns the fields `embedding` and `body`, of which some items lack one."""
    fields = {"embedding": generate_vector(random), "body": generate_text(random)}
    fields.pop(random.choice([*fields, *[None] * 8]), None)
    return {"fields": fields}


def generate_attributes(random):
    attributes = {
        "lang": random.choice(["en", "fr", "de"]),
        "year": random.randint(2000, 2025),
        "tags": random.sample(["red", "green", "blue", "black", "white"], random.randint(0, 3)),
        "author": {"name": random.choice(WORDS)},
        "created": f"2024-{random.randint(1, 12):02}-{random.randint(1, 28):02}",
    }
    return {name: value for name, value in attributes.items() if random.random() < 0.9}


def generate_items(random, generate_object, ids):
    return [
        {"id": str(item_id), "attributes": generate_attributes(random), **generate_object(random)}
        for item_id in ids
    ]
