"""Makes the benchmarks' passages and keyword queries from the text of Debian's packages."""

import gzip
import random
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import sample_data

MIN_WORDS, MAX_PROSE_WORDS, MAX_SENTENCE_WORDS = 5, 12, 40


def read_prose_texts() -> Iterator[str]:
    yield from sample_data.read_kernel_files()
    for path in sorted(Path("/usr/share/games/fortunes").glob("*.u8")):
        yield path.read_text(errors="replace").replace("\n%\n", "\n\n")
    for path in sorted(Path("/usr/share/man").glob("man[23457]/*.[23457].gz")):
        lines = gzip.decompress(path.read_bytes()).decode(errors="replace").splitlines()
        yield "\n".join(line for line in lines if not line.startswith((".", "'")))


def load_prose_passages() -> list[str]:
    """Returns distinct passages of prose in random order. Long sentences are split."""
    passages: dict[str, str] = {}
    for text in read_prose_texts():
        for sentence in re.split(r"(?<=[.!?:;])\s+|\n\s*\n", text):
            words = [word for word in sentence.split() if re.fullmatch(r"[A-Za-z'-]+\W?", word)]
            for begin in range(0, len(words), MAX_PROSE_WORDS):
                passage = words[begin : begin + MAX_PROSE_WORDS]
                if len(passage) >= MIN_WORDS:
                    passages[" ".join(passage).lower()] = " ".join(passage)
    return random.Random(0).sample(list(passages.values()), len(passages))


def to_plain_words(text: str) -> str:
    """Returns the lowercase ASCII words of `text`, which every tokenizer splits alike."""
    return " ".join(re.findall("[a-z]{1,20}", text.lower()))


@cache
def load_sentences() -> list[str]:
    """Returns the distinct sentences of the kernel's documentation, as lowercase ASCII words."""
    sentences: dict[str, None] = {}
    for text in sample_data.read_kernel_files():
        for sentence in re.split(r"(?<=[.!?:;])\s+|\n\s*\n", text):
            words = to_plain_words(sentence).split()
            if MIN_WORDS <= len(words) <= MAX_SENTENCE_WORDS:
                sentences[" ".join(words)] = None
    return list(sentences)


def generate_passages(count: int, seed: int = sample_data.REPORTED_SEED) -> list[str]:
    """Returns passages of two to five sentences, each drawn from 400 consecutive ones."""
    sentences, generator = load_sentences(), random.Random(seed)
    neighbourhood_size = 400
    starts = (generator.randrange(len(sentences) - neighbourhood_size) for _ in range(count))
    return [
        " ".join(
            sentences[start + generator.randrange(neighbourhood_size)]
            for _ in range(generator.randint(2, 5))
        )
        for start in starts
    ]


def generate_short_queries(count: int, seed: int) -> list[str]:
    """Returns runs of 2 to 10 consecutive words, with any stop words among them."""
    generator = random.Random(seed)
    queries = []
    for sentence in generator.sample([s for s in load_sentences() if s.count(" ") >= 10], count):
        words, length = sentence.split(), generator.randint(2, 10)
        start = generator.randrange(len(words) - length + 1)
        queries.append(" ".join(words[start : start + length]))
    return queries
