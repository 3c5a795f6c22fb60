"""Indexes and searches passages with Tantivy and PISA, on one thread and without stemming."""

import shutil
from collections import Counter
from collections.abc import Callable
from functools import partial

import pandas as pd
import tantivy
from harness import measure_seconds
from pyterrier_pisa import PisaIndex
from sample_data import WORK

ROUND_COUNT = 3


class Tantivy:
    """Stores each passage, as Nearwell does, and indexes its counts without positions."""

    def __init__(self, passages: list[str]) -> None:
        shutil.rmtree(directory := WORK / "tantivy", ignore_errors=True)
        directory.mkdir()
        builder = tantivy.SchemaBuilder()
        builder.add_text_field("body", stored=True, index_option="freq")
        self._schema = builder.build()
        self._index = tantivy.Index(self._schema, str(directory))
        self.indexing_seconds = measure_seconds(partial(self._add_passages, passages))

    def _add_passages(self, passages: list[str]) -> None:
        # This heap holds all passages, so the result is one segment.
        writer = self._index.writer(heap_size=2_000_000_000, num_threads=1)
        for passage in passages:
            writer.add_document(tantivy.Document(body=passage))
        writer.commit()
        writer.wait_merging_threads()
        self._index.reload()

    def prepare_searches(self, queries: list[str]) -> Callable[[], object]:
        """Returns a function that finds each top 10. Counting the matches would prevent pruning."""
        searcher = self._index.searcher()
        term_queries = [
            tantivy.Query.boolean_query(
                [
                    (tantivy.Occur.Should, self._create_term_query(word, count))
                    for word, count in Counter(query.split()).items()
                ]
            )
            for query in queries
        ]
        return lambda: [searcher.search(query, 10, count=False) for query in term_queries]

    def time_searches(self, queries: list[str]) -> float:
        """Returns the microseconds of a top 10."""
        return 1e6 * measure_seconds(self.prepare_searches(queries), ROUND_COUNT) / len(queries)

    def _create_term_query(self, word: str, count: int) -> tantivy.Query:
        query = tantivy.Query.term_query(self._schema, "body", word, index_option="freq")
        return query if count == 1 else tantivy.Query.boost_query(query, count)


class Pisa:
    """Building the index takes minutes, so it is kept for later runs."""

    ALGORITHMS = ("maxscore", "block_max_maxscore", "block_max_wand")

    def __init__(self, passages: list[str]) -> None:
        directory = WORK / f"pisa-{len(passages)}"
        self._index = PisaIndex(str(directory), "text", stemmer="none", stops="none", threads=2)
        if not self._index.built():
            self._index.index({"docno": str(i), "text": text} for i, text in enumerate(passages))

    def time_searches(self, queries: list[str]) -> tuple[float, str]:
        """Returns the microseconds of a top 10 under the fastest algorithm, and its name."""
        frame = pd.DataFrame({"qid": list(map(str, range(len(queries)))), "query": queries})
        times = []
        for algorithm in self.ALGORITHMS:
            retriever = self._index.bm25(
                k1=1.2, b=0.75, num_results=10, threads=1, query_algorithm=algorithm
            )
            seconds = measure_seconds(partial(retriever, frame), ROUND_COUNT)
            times.append((1e6 * seconds / len(queries), algorithm))
        return min(times)
