"""Benchmarks and verifies BM25 on a million passages, beside Tantivy and PISA."""

import statistics
from functools import partial

import harness
import nearwell
import numpy as np
import numpy.typing as npt
import passages
import sample_data
from harness import Targets, measure_seconds
from keyword_peers import ROUND_COUNT, Pisa, Tantivy
from sklearn.feature_extraction.text import CountVectorizer

PASSAGE_COUNT = 1_000_000


class Bm25Reference:
    """Computes every passage's distance from a sparse matrix of scores."""

    def __init__(self, texts: list[str]) -> None:
        self._vectorizer = CountVectorizer(analyzer=str.split, dtype=np.float64)
        counts = self._vectorizer.fit_transform(texts).tocsc()
        lengths = np.asarray(counts.sum(axis=1)).ravel()
        # A blank text is a missing field.
        document_count = np.count_nonzero(lengths)
        mean_length = lengths.sum() / document_count
        counts.data /= counts.data + 1.2 * (0.25 + 0.75 * lengths / mean_length)[counts.indices]
        frequencies = np.diff(counts.indptr)
        self._idfs = np.log(1 + (document_count - frequencies + 0.5) / (frequencies + 0.5))
        self._scores = counts

    def compute_distances(self, query: str) -> npt.NDArray[np.float64]:
        counts = self._vectorizer.transform([query])
        weights = counts.data * self._idfs[counts.indices]
        return np.asarray(1 - self._scores[:, counts.indices] @ weights / (weights.sum() or 1))

    def check_answer(self, query: str, answer: nearwell.Answer) -> None:
        distances = self.compute_distances(query)
        nearest = np.sort(np.partition(distances, 10)[:10])
        np.testing.assert_allclose(answer.distances, nearest[nearest < 1], atol=1e-12)
        np.testing.assert_allclose(
            answer.distances, distances[list(map(int, answer.ids))], atol=1e-12
        )


def time_engine(collection: nearwell.Collection, queries: list[str]) -> float:
    """Returns the server's mean time for a top 10. It searches a batch one query at a time."""
    rounds = [collection.search_batch(queries) for _ in range(1 + ROUND_COUNT)]
    return statistics.median(
        statistics.mean(answer.stats.micros for answer in answers) for answers in rounds[1:]
    )


def compare_writes(client: nearwell.Client, texts: nearwell.Collection, targets: Targets) -> None:
    vectors = client.create("vectors", "cosine")
    rows = np.random.default_rng(1).standard_normal((2000, 384), np.float32)
    vectors.upsert(rows)
    vectors.optimize()
    text_times, vector_times = [], []
    for row, text in enumerate(passages.generate_passages(len(rows), seed=3)):
        text_times.append(measure_seconds(partial(texts.upsert, [text], [f"new{row}"])))
        vector_times.append(measure_seconds(partial(vectors.upsert, rows[[row]], [f"new{row}"])))
    micros, vector_micros = (1e6 * statistics.mean(times) for times in (text_times, vector_times))
    targets.check_ratio("Write one more passage", micros, "One vector", vector_micros, 2)


def main() -> None:
    targets, texts = Targets(), passages.generate_passages(PASSAGE_COUNT)
    workloads = [
        ("2 to 10 words", passages.generate_short_queries(500, sample_data.REPORTED_SEED), 1),
        ("a passage as the query", passages.generate_passages(40, seed=4), 2),
    ]
    reference, pisa, tantivy = Bm25Reference(texts), Pisa(texts), Tantivy(texts)
    with harness.start_temp_server(threads=1, memory="8GiB") as server:
        client = nearwell.Client(server.address)
        collection = client.create("passages", "bm25")
        seconds = measure_seconds(partial(collection.upsert, texts))
        seconds += measure_seconds(partial(collection.optimize, new_items_only=True))
        targets.check_ratio("Indexing", seconds, "Tantivy", tantivy.indexing_seconds, 1.5, "s")
        for name, queries, pisa_target in workloads:
            for query, answer in zip(queries, collection.search_batch(queries), strict=True):
                reference.check_answer(query, answer)
            check = partial(
                targets.check_speedup, f"Top 10, {name}", time_engine(collection, queries)
            )
            check("Tantivy", tantivy.time_searches(queries), 2)
            pisa_micros, algorithm = pisa.time_searches(queries)
            check(f"PISA, `{algorithm}`", pisa_micros, pisa_target)
        compare_writes(client, collection, targets)
    print("### Keywords\n")
    targets.print()


if __name__ == "__main__":
    main()
