"""Embeds sentences from Debian's packages with transformer models, cached under build/bench.

Usage: embed_passages.py [NAME]...   All three take about an hour on two cores, once.
"""

import sys

import numpy as np
from passages import load_prose_passages
from sample_data import EMBEDDINGS, REPORTED_QUERIES, get_embeddings_path
from sentence_transformers import SentenceTransformer


def main(names: list[str]) -> None:
    for name in names or EMBEDDINGS:
        if (path := get_embeddings_path(name)).exists():
            continue
        model, item_count, query_prefix, item_prefix = EMBEDDINGS[name]
        query_count = 2 * REPORTED_QUERIES.start
        passages = load_prose_passages()
        assert len(passages) >= query_count + item_count, len(passages)
        texts = [query_prefix + text for text in passages[:query_count]]
        texts += [item_prefix + text for text in passages[query_count:][:item_count]]
        print(f"Embedding {len(texts):,} passages with {model}", file=sys.stderr)
        np.save(path, SentenceTransformer(model).encode(texts, batch_size=128))


if __name__ == "__main__":
    main(sys.argv[1:])
