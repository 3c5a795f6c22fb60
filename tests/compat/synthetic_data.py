"""The collections of a compatibility fixture, and seeded generators of their items."""

import itertools
import random
from typing import Any, TypeAlias

JsonObject: TypeAlias = dict[str, Any]

_DIMENSION = 4
_COVARIANCE = [[4, 1, 0, 0], [1, 3, 0.5, 0], [0, 0.5, 2, -0.25], [0, 0, -0.25, 1]]
_SYLLABLES = ["ka", "lo", "mi", "Ne", "ré", "su", "ta", "vö"]
_SUFFIXES = ["", "s", "ed", "ing", "er"]
_VOCABULARY = ["".join(pair) for pair in itertools.product(_SYLLABLES, repeat=2)]

# The arguments of Client.create, by collection name.
COLLECTIONS: dict[str, JsonObject] = {
    "l2": {"metric": "l2", "index": "voronoi", "options": {"cells": 6, "sketch_width": 2}},
    "l2-auto": {"metric": "l2", "options": {"page_size": 1024}},
    "cosine": {"metric": "cosine", "index": "list_of_clusters", "options": {"zone_size": 16}},
    "weights": {"metric": "mahalanobis", "index": "scan", "weights": [4, 1, 0.25, 9]},
    "covariance": {
        "metric": "mahalanobis",
        "index": "voronoi",
        "options": {"ridge": 0.125, "bound": "box"},
        "covariance": _COVARIANCE,
    },
    "l1": {"metric": "l1", "index": "gnat", "options": {"arity": 4, "leaf_size": 8}},
    "edit": {"metric": "edit", "index": "split_gnat"},
    "edit-folded": {
        "metric": "edit",
        "index": "signature",
        "options": {"fold_case": True, "fold_accents": True},
    },
    "tfidf": {"metric": "tfidf", "index": "inverted"},
    "morph": {"metric": "morph", "index": "inverted"},
    "morph-unweighted": {"metric": "morph", "options": {"weighted": False, "q": 2}},
    "hamming": {"metric": "hamming", "index": "popcount"},
    "jaccard": {"metric": "jaccard", "index": "popcount"},
}


def generate_object(metric: str, rng: random.Random) -> list[float] | str:
    """Returns a vector, a text or a fingerprint. Every coordinate is exact in float32."""
    match metric:
        case "edit" | "morph":
            return rng.choice(_VOCABULARY) + rng.choice(_SYLLABLES) + rng.choice(_SUFFIXES)
        case "tfidf":
            return " ".join(rng.choices(_VOCABULARY, k=rng.randint(4, 9)))
        case "hamming" | "jaccard":
            return rng.randbytes(8).hex()
    return [rng.randint(-4096, 4096) / 64 for _ in range(_DIMENSION)]


def generate_attributes(rng: random.Random) -> JsonObject:
    """Returns attributes that are empty, flat, or nested with every JSON type."""
    flat = {"year": rng.randint(2000, 2009), "label": rng.choice(_SYLLABLES)}
    nested = {"tags": ["a", rng.randint(0, 9) / 4, None], "source": {"verified": True}}
    choices: list[JsonObject] = [{}, flat, flat, flat | nested]
    return rng.choice(choices)
