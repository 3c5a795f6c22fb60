"""Benchmarks and verifies tf-idf search against SciPy's sparse matrix product."""

import json
import random
import re
from collections import Counter
from pathlib import Path

import harness
import numpy as np
import sample_data
import scipy
from harness import DATA, Targets, measure_seconds

# The analyzer's words, for lowercase ASCII text.
WORD = re.compile(r"[a-z\d]+(?:(?<=\d)[.,]\d[a-z\d]*)*")


def replace_non_ascii(texts: list[str]) -> list[str]:
    """Replaces non-ASCII characters with spaces, because the baseline has no ICU tokenizer."""
    return [re.sub(r"[^\t\n -~]", " ", text) for text in texts]


def compute_tfidf_matrix(texts: list[str]) -> scipy.sparse.csr_matrix:
    columns: dict[str, int] = {}
    indices, counts, row_offsets = [], [], [0]
    for text in texts:
        words = Counter(WORD.findall(text.lower())) or {"": 1}
        indices += [columns.setdefault(word, len(columns)) for word in words]
        counts += list(words.values())
        row_offsets.append(len(indices))
    idf = np.log((len(texts) + 1) / np.bincount(indices))
    rows = scipy.sparse.csr_matrix((np.array(counts) * idf[indices], indices, row_offsets))
    return scipy.sparse.diags(1 / scipy.sparse.linalg.norm(rows, axis=1)) @ rows


def write_jsonl(name: str, texts: list[str]) -> Path:
    return harness.write_lines(f"{name}.jsonl", map(json.dumps, texts))


def benchmark_exact_search(name: str, texts: list[str], targets: Targets) -> None:
    query_indices = random.Random(sample_data.REPORTED_SEED).sample(range(len(texts)), 500)
    queries = write_jsonl("queries", [texts[i] for i in query_indices])
    rows = compute_tfidf_matrix(texts)
    ground_truth = 1 - (rows[query_indices] @ rows.T).toarray()
    left, right = rows[query_indices].astype(np.float32), rows.T.tocsr().astype(np.float32)
    scipy_micros = measure_seconds(lambda: left @ right, rounds=3) / len(query_indices) * 1e6

    with harness.start_temp_server() as server:
        server.run("import", "auto", write_jsonl("items", texts), "--metric", "tfidf")
    timing = harness.time_search(
        "engine", DATA, "auto", queries, "--field", "text", "--min-seconds", 1
    )
    for row, ids, distances in zip(ground_truth, timing.ids, timing.distances, strict=True):
        np.testing.assert_allclose(distances, row[ids], atol=1e-12)
        np.testing.assert_allclose(distances, np.sort(row[row < 1])[:10], atol=1e-12)
    targets.check_speedup(
        f"{name}, {len(texts):,} documents", timing.micros, "SciPy", scipy_micros, 4
    )


def main() -> None:
    print(f"SciPy {scipy.__version__}\n")
    sections, targets = replace_non_ascii(sample_data.load_kernel_sections()), Targets()
    benchmark_exact_search("kernel-docs", sections, targets)
    benchmark_exact_search("blended", sample_data.blend_sections(sections, 100_000), targets)
    targets.print()


if __name__ == "__main__":
    main()
