"""Measures nDCG@10 of keyword, vector and hybrid search on the Cranfield collection.

Usage: relevance.py DIRECTORY

DIRECTORY holds cranfield-documents.jsonl.gz, whose rows have `id` and `text`, and
cranfield-queries.jsonl.gz, whose rows have `text` and the list of `relevant` ids.
"""

import gzip
import json
import math
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import harness
import nearwell
from sample_data import EMBEDDINGS, Matrix
from sentence_transformers import SentenceTransformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

DISCOUNTS = [1 / math.log2(rank + 1) for rank in range(1, 11)]
MIN_KEYWORD_NDCG, MIN_HYBRID_GAIN = 0.38, 0.01


def read_rows(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path, "rt") as lines:
        return [row for row in map(json.loads, lines) if row["text"].strip()]


def compute_mean_ndcg(answers: nearwell.Answers, relevant_ids: list[set[str]]) -> float:
    return statistics.mean(
        sum(DISCOUNTS[rank] for rank, item_id in enumerate(answer.ids) if item_id in relevant)
        / sum(DISCOUNTS[: len(relevant)])
        for answer, relevant in zip(answers, relevant_ids, strict=True)
    )


def embed_texts(documents: list[str], queries: list[str]) -> Iterator[tuple[str, Matrix, Matrix]]:
    """Yields each model's name, with the vectors of `documents` and of `queries`."""
    lsa = make_pipeline(
        TfidfVectorizer(stop_words="english", sublinear_tf=True), TruncatedSVD(200, random_state=0)
    )
    yield "LSA, 200 dimensions", lsa.fit_transform(documents), lsa.transform(queries)
    model = SentenceTransformer(EMBEDDINGS["minilm"][0])
    yield "all-MiniLM-L6-v2", model.encode(documents), model.encode(queries)


def format_ndcg(ndcg: float, target: float = 0) -> str:
    return f"{ndcg:.3f}" + ("" if ndcg >= target else " **missed**")


def main(directory: Path) -> None:
    documents = read_rows(directory / "cranfield-documents.jsonl.gz")
    queries = read_rows(directory / "cranfield-queries.jsonl.gz")
    texts, query_texts = [row["text"] for row in documents], [row["text"] for row in queries]
    relevant_ids = [set(row["relevant"]) for row in queries]
    rows = []
    with harness.start_temp_server() as server:
        client = nearwell.Client(server.address)
        for name, vectors, query_vectors in embed_texts(texts, query_texts):
            collection = client.create(
                "cranfield",
                fields={
                    "text": {"metric": "bm25", "options": {"language": "english"}},
                    "vector": "cosine",
                },
            )
            collection.upsert({"text": texts, "vector": vectors}, [row["id"] for row in documents])
            fused_queries = {"text": query_texts, "vector": query_vectors}
            keyword_ndcg, vector_ndcg, sum_ndcg, rrf_ndcg = (
                compute_mean_ndcg(answers, relevant_ids)
                for answers in (
                    collection.search_batch(query_texts),
                    collection.search_batch(query_vectors),
                    collection.search_batch(fused_queries),
                    collection.search_batch(fused_queries, fusion="rrf"),
                )
            )
            rows.append(
                [
                    name,
                    format_ndcg(keyword_ndcg, MIN_KEYWORD_NDCG),
                    format_ndcg(vector_ndcg),
                    format_ndcg(sum_ndcg, max(keyword_ndcg, vector_ndcg) + MIN_HYBRID_GAIN),
                    format_ndcg(rrf_ndcg),
                ]
            )
            collection.drop()
    harness.print_table(["Vectors", "`bm25`", "`cosine`", "Their sum", "RRF"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
