"""Compares the stemmer with Snowball on Snowball's published vocabularies and stems."""

import json
import random
import time
from collections import Counter
from collections.abc import Hashable, Iterable
from pathlib import Path

import harness
import sample_data
import snowballstemmer
from harness import Server, format_number

# The metric's constants were fitted to the first three only.
TARGETS = {
    "spanish": 0.80,
    "italian": 0.73,
    "english": None,
    "portuguese": None,
    "french": None,
    "russian": None,
    "german": None,
}


def count_pairs(classes: Iterable[Hashable]) -> int:
    return sum(size * (size - 1) // 2 for size in Counter(classes).values())


def compute_pairwise_f1(predicted: list[str], expected: list[str]) -> float:
    return (
        2
        * count_pairs(zip(predicted, expected, strict=True))
        / (count_pairs(predicted) + count_pairs(expected))
    )


def stem_words(server: Server, collection: str, words: list[str]) -> list[str]:
    lines = server.run(
        "stem",
        collection,
        "--queries",
        harness.write_lines("words.txt", words),
        "--format",
        "jsonl",
    )
    return [json.loads(line)["stem"] for line in lines.splitlines()]


def add_typo(word: str, letters: str, rng: random.Random) -> str:
    """Returns `word` with one random insertion, deletion, substitution or transposition."""
    while True:
        i, letter = rng.randrange(len(word)), rng.choice(letters)
        head, tail = word[:i], word[i:]
        swapped = tail[1:2] + tail[:1] + tail[2:]
        typo = head + rng.choice([letter + tail, tail[1:], letter + tail[1:], swapped])
        if typo != word:
            return typo


def compute_match_rate(before: list[str], after: list[str]) -> float:
    return sum(a == b for a, b in zip(before, after, strict=True)) / len(before)


def mark_if_missed(value: float, text: str, target: float | None) -> str:
    return text + ("" if target is None or value >= target else " **missed**")


def evaluate_language(server: Server, language: str) -> list[str]:
    directory = Path("/usr/share/snowball/data", language)
    columns = ((directory / name).read_text().splitlines() for name in ("voc.txt", "output.txt"))
    snowball_stems = {word: stem for word, stem in zip(*columns, strict=True) if word.strip()}
    words, rng = list(snowball_stems), random.Random(sample_data.REPORTED_SEED)
    server.run(
        "import", language, harness.write_lines("vocabulary.txt", words), "--metric", "morph"
    )
    start = time.perf_counter()
    stems = stem_words(server, language, words)
    micros = (time.perf_counter() - start) / len(words) * 1e6
    f1 = compute_pairwise_f1(stems, list(snowball_stems.values()))

    letters = "".join(sorted({letter for word in words for letter in word if letter.isalpha()}))
    long_words = rng.sample([word for word in words if len(word) >= 7], 2000)
    typos = [add_typo(word, letters, rng) for word in long_words]
    typo_match_rate = compute_match_rate(
        stem_words(server, language, long_words), stem_words(server, language, typos)
    )
    snowball = snowballstemmer.stemmer(language).stemWords

    # A held-out word is correct if its class contains another word with the same Snowball stem.
    sizes = Counter(snowball_stems.values())
    held_out = set(rng.sample([word for word in words if sizes[snowball_stems[word]] > 2], 1000))
    training_words = [word for word in words if word not in held_out]
    server.run(
        "import", "rest", harness.write_lines("vocabulary.txt", training_words), "--metric", "morph"
    )
    known = {
        (predicted, snowball_stems[word])
        for word, predicted in zip(
            training_words, stem_words(server, "rest", training_words), strict=True
        )
    }
    held_out_stems = zip(held_out, stem_words(server, "rest", list(held_out)), strict=True)
    held_out_accuracy = sum(
        (predicted, snowball_stems[word]) in known for word, predicted in held_out_stems
    ) / len(held_out)
    server.run("drop", "rest")
    return [
        f"{language.title()}, {len(words):,} words",
        mark_if_missed(f1, f"{f1:.3f}", TARGETS[language]),
        mark_if_missed(typo_match_rate, f"{typo_match_rate:.1%}", 0.85),
        f"{compute_match_rate(snowball(long_words), snowball(typos)):.1%}",
        f"{held_out_accuracy:.1%}",
        f"{format_number(micros)} us",
    ]


def main() -> None:
    with harness.start_temp_server(threads=1) as server:
        rows = [evaluate_language(server, language) for language in TARGETS]
    header = ["Vocabulary", "Pairwise F1", "Typos kept", "By Snowball", "Unseen placed", "Per word"]
    harness.print_table(header, rows)


if __name__ == "__main__":
    main()
