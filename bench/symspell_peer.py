"""Builds and runs the Rust SymSpell of the algorithm's author, as a baseline for small radii."""

import os
import string
import subprocess
from dataclasses import dataclass

import harness
from sample_data import ROOT, WORK, Strings

# The longest and fastest prefix that SymSpell's manual advises.
ADVISED_PREFIX_LENGTH = 7
# The longest prefix of its fast path. It takes more memory, and is faster still.
MAX_PREFIX_LENGTH = 32


@dataclass(frozen=True)
class SymSpellResult:
    micros: float  # Per query.
    matches: list[set[str]]  # A swap of adjacent letters counts as one edit.


def _map_capitals(data: Strings) -> dict[int, int]:
    """Maps capitals to unused characters, because SymSpell would fold their case.

    ASCII stays ASCII, for which SymSpell has a fast path.
    """
    used = {*"".join(data.items + data.queries)}
    capitals = sorted(character for character in used if character != character.lower())
    caseless = string.digits + string.punctuation + "".join(map(chr, range(0x430, 0x450)))
    unused = (character for character in caseless if character not in used)
    return {ord(capital): ord(next(unused)) for capital in capitals}


def time_lookups(data: Strings, radius: int, prefix_length: int) -> SymSpellResult:
    """Finds every match within `radius`, in an index built for that radius."""
    mapping = _map_capitals(data)
    inverse = {replacement: capital for capital, replacement in mapping.items()}
    paths = [
        harness.write_lines(f"symspell-{name}.txt", (text.translate(mapping) for text in texts))
        for name, texts in (("items", data.items), ("queries", data.queries))
    ]
    command = ["cargo", "run", "--quiet", "--release", "--target-dir", WORK / "symspell", "--"]
    micros, *rows = subprocess.run(
        list(map(str, [*command, *paths, radius, prefix_length])),
        check=True,
        cwd=ROOT / "bench" / "symspell",
        env=os.environ | {"RUSTFLAGS": "-C target-cpu=native"},
        stdout=subprocess.PIPE,
        text=True,
    ).stdout.splitlines()
    matches = [{term.translate(inverse) for term in row.split("\t") if term} for row in rows]
    return SymSpellResult(float(micros), matches)
