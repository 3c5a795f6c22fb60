"""The timing matrix's data, none of which the other benchmarks use."""

import gzip
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from documents import compute_tfidf_matrix
from passages import to_plain_words
from sample_data import Matrix

QUERY_COUNT = 256
SEED = 9

# A matrix of vectors or of packed bits, a sparse matrix, a list of strings, or a dict that maps the
# name of each field to one of those.
Objects = Any


def slice_objects(objects: Objects, rows: slice) -> Objects:
    if isinstance(objects, dict):
        return {field: column[rows] for field, column in objects.items()}
    return objects[rows]


@dataclass(frozen=True)
class Dataset:
    name: str
    make: Callable[[int], Objects]  # Returns that number of objects, in random order.

    def split(self, item_count: int, query_count: int = QUERY_COUNT) -> tuple[Objects, Objects]:
        """Returns the items, and up to QUERY_COUNT held-out queries."""
        objects = _generate_cached(self, item_count + QUERY_COUNT)
        items = slice_objects(objects, slice(QUERY_COUNT, None))
        return items, slice_objects(objects, slice(query_count))


@lru_cache(maxsize=16)
def _generate_cached(data: Dataset, count: int) -> Objects:
    return data.make(count)


def _generate_embeddings(dimension: int, count: int) -> Matrix:
    """Generates overlapping clusters, rotated, with variances of 1 / rank as in real embeddings."""
    rng = np.random.default_rng(SEED)
    deviations = (np.arange(1, dimension + 1) ** -0.5).astype(np.float32)
    rotation = np.linalg.qr(rng.standard_normal((dimension, dimension)))[0].astype(np.float32)
    topics = rng.standard_normal((1000, dimension), np.float32)
    vectors = rng.standard_normal((count, dimension), np.float32)
    for part in np.array_split(vectors, count // 20_000 + 1):
        part[:] = (
            (part + topics[rng.integers(len(topics), size=len(part))]) * deviations
        ) @ rotation
    return vectors


@cache
def make_embedding_dataset(dimension: int) -> Dataset:
    return Dataset(f"embeddings-{dimension}", partial(_generate_embeddings, dimension))


def _sample(population: list[str], count: int) -> list[str]:
    return random.Random(SEED).sample(population, count)


def _sample_ukrainian_words(count: int) -> list[str]:
    return _sample(Path("/usr/share/dict/ukrainian").read_text().split(), count)


def _read_edict_entries() -> list[str]:
    return Path("/usr/share/edict/edict").read_text("euc_jis_2004").splitlines()[1:]


def _sample_japanese_words(count: int) -> list[str]:
    return _sample(sorted({entry.split(" ")[0] for entry in _read_edict_entries()}), count)


@cache
def _load_definitions() -> list[str]:
    """Returns EDICT's English definitions of three words or more, without its tags."""
    bodies = (entry.partition("/")[2] for entry in _read_edict_entries())
    texts = {to_plain_words(re.sub(r"\(\S*\)", "", body)) for body in bodies}
    return sorted(text for text in texts if text.count(" ") >= 2)


def _sample_definitions(count: int) -> list[str]:
    return _sample(_load_definitions(), count)


def _generate_term_weights(count: int) -> Objects:
    return compute_tfidf_matrix(_sample_definitions(count)).tocsr().astype(np.float32)


def _generate_hybrid_objects(count: int) -> Objects:
    """Embeds each definition as the weighted sum of its words' vectors, so its fields correlate."""
    weights = _generate_term_weights(count)
    vectors = weights @ _generate_embeddings(384, weights.shape[1])
    return {"body": _sample_definitions(count), "embedding": vectors}


def _generate_places(count: int) -> Matrix:
    """Generates latitudes and longitudes around 1,000 centres of very unequal size."""
    rng = np.random.default_rng(SEED)
    centres = rng.uniform((-55, -170), (70, 170), (1000, 2))
    offsets = rng.standard_normal((count, 2)) * rng.uniform(0.01, 1, (count, 1))
    return np.asarray(centres[rng.zipf(1.2, count) % len(centres)] + offsets, np.float32)


def _generate_phrases(count: int) -> list[str]:
    words = _sample_ukrainian_words(3 * count)
    return [" ".join(words[i::count]) for i in range(count)]


def _generate_sequences(count: int) -> list[str]:
    """Generates DNA sequences of about 1,000 letters, in families of 20 that differ by a tenth."""
    rng = random.Random(SEED)
    roots = [rng.choices("ACGT", k=rng.randrange(900, 1100)) for _ in range(count // 20)]
    mutations = ["", "A", "C", "G", "T", "AC", "GT"]
    return [
        "".join(rng.choice(mutations) if rng.random() < 0.05 else c for c in rng.choice(roots))
        for _ in range(count)
    ]


def _generate_short_sequences(count: int) -> list[str]:
    """Generates unrelated DNA sequences of about 32 letters."""
    rng = random.Random(SEED)
    return ["".join(rng.choices("ACGT", k=rng.randint(28, 36))) for _ in range(count)]


def _sample_russian_sayings(count: int) -> list[str]:
    files = sorted(path for path in Path("/usr/share/games/fortunes/ru").glob("*.u8"))
    texts = {text for path in files for text in path.read_text().split("\n%\n")}
    return _sample(sorted(texts), count)


def _sample_japanese_manuals(count: int) -> list[str]:
    pages = sorted(path for path in Path("/usr/share/man/ja").rglob("*.gz") if path.exists())
    sources = (gzip.decompress(path.read_bytes()).decode(errors="replace") for path in pages)
    parts = (
        part for source in sources for part in re.split(r"^\.(?:SH|PP|TP|P)\b", source, flags=re.M)
    )
    texts = {"".join(line for line in part.splitlines() if line[:1] != ".") for part in parts}
    return _sample(sorted(text for text in texts if len(text) > 30 and not text.isascii()), count)


def _generate_hashes(bits: int, count: int) -> Objects:
    """Generates hashes in families of about 10, with a tenth of the bits flipped."""
    rng = np.random.default_rng(SEED)
    roots = rng.integers(256, size=(count // 10, bits // 8), dtype=np.uint8)
    flips = np.packbits(rng.random((count, bits), np.float32) < 0.1, axis=1)
    return roots[rng.integers(len(roots), size=count)] ^ flips


@cache
def make_hash_dataset(bits: int) -> Dataset:
    return Dataset(f"hashes-{bits}", partial(_generate_hashes, bits))


def _generate_sparse_fingerprints(count: int) -> Objects:
    """Generates 1,024-bit fingerprints with 3% to 20% of the bits set."""
    rng = np.random.default_rng(SEED)
    roots = rng.random((count // 10, 1024)) < rng.uniform(0.03, 0.2, (count // 10, 1))
    kept = rng.random((count, 1024), np.float32) < 0.9
    return np.packbits(roots[rng.integers(len(roots), size=count)] & kept, axis=1)


def make_weights(dimension: int) -> Any:
    return np.linspace(0.5, 2, dimension)


def make_attributes(vectors: Matrix) -> dict[str, Any]:
    """`percentile` is independent of the vector, and near vectors tend to share a `region`."""
    regions = (vectors[:, :10] > 0) @ (1 << np.arange(10))
    return {"percentile": np.arange(len(vectors)) % 100, "region": regions}


def make_duplicate_dataset(data: Dataset) -> Dataset:
    """Returns a data set whose items are sampled with replacement from 100 objects of `data`."""

    def make(count: int) -> Objects:
        distinct = data.make(QUERY_COUNT + 100)
        rows = [
            *range(QUERY_COUNT),
            *random.Random(SEED).choices(range(QUERY_COUNT, len(distinct)), k=count - QUERY_COUNT),
        ]
        return [distinct[row] for row in rows] if isinstance(distinct, list) else distinct[rows]

    return Dataset(f"copies-of-{data.name}", make)


VECTORS = make_embedding_dataset(384)
UKRAINIAN = Dataset("ukrainian", _sample_ukrainian_words)
JAPANESE_WORDS = Dataset("japanese-words", _sample_japanese_words)
PHRASES = Dataset("phrases", _generate_phrases)
SEQUENCES = Dataset("sequences", _generate_sequences)
SHORT_SEQUENCES = Dataset("short-sequences", _generate_short_sequences)
DEFINITIONS = Dataset("definitions", _sample_definitions)
TERM_WEIGHTS = Dataset("term-weights", _generate_term_weights)
HYBRID = Dataset("hybrid", _generate_hybrid_objects)
HYBRID_FIELDS = {"body": "bm25", "embedding": "cosine"}
PLACES = Dataset("places", _generate_places)
RUSSIAN_SAYINGS = Dataset("russian-sayings", _sample_russian_sayings)
JAPANESE_MANUALS = Dataset("japanese-manuals", _sample_japanese_manuals)
SPARSE_FINGERPRINTS = Dataset("sparse-prints", _generate_sparse_fingerprints)
