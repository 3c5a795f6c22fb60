"""Writes paragraphs and a query, each with an embedding from latent semantic analysis.

Usage: embed_paragraphs.py INPUT_DIRECTORY QUERY OUTPUT_DIRECTORY
"""

import json
import re
import sys
from pathlib import Path

import numpy as np
import numpy.typing as npt

DIMENSION, MIN_WORD_COUNT = 64, 20


def read_paragraphs(directory: Path) -> dict[str, str]:
    """Maps each distinct paragraph of the files in `directory` to an id."""
    return {
        " ".join(paragraph.split()): f"{path.name}:{number}"
        for path in sorted(directory.iterdir())
        for number, paragraph in enumerate(re.split(r"\n\s*\n", path.read_text()), 1)
        if len(paragraph.split()) >= MIN_WORD_COUNT
    }


def embed_texts(texts: list[str]) -> npt.NDArray[np.float64]:
    word_lists = [re.findall("[a-z]+", text.lower()) for text in texts]
    columns = {word: column for column, word in enumerate(sorted(set().union(*word_lists)))}
    counts = np.zeros((len(texts), len(columns)))
    for row, words in zip(counts, word_lists, strict=True):
        np.add.at(row, [columns[word] for word in words], 1)
    weights = np.log1p(counts) * np.log(len(texts) / np.count_nonzero(counts, axis=0))
    eigenvalues, eigenvectors = np.linalg.eigh(weights @ weights.T)
    return np.asarray(eigenvectors[:, -DIMENSION:] * np.sqrt(eigenvalues[-DIMENSION:]))


def main(input_directory: Path, query: str, output_directory: Path) -> None:
    ids = read_paragraphs(input_directory)
    *embeddings, query_embedding = embed_texts([*ids, query]).round(4).tolist()
    with (output_directory / "paragraphs.jsonl").open("w") as output:
        for (text, item_id), embedding in zip(ids.items(), embeddings, strict=True):
            print(json.dumps({"id": item_id, "text": text, "embedding": embedding}), file=output)
    query_row = {"text": query, "embedding": query_embedding}
    (output_directory / "query.jsonl").write_text(json.dumps(query_row))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
