"""Writes a file that appears only when it is complete and durable."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def create_atomically(path: str | os.PathLike[str], *, replace: bool) -> Iterator[BinaryIO]:
    """Yields a file with mode 0600, which a clean exit publishes at `path`."""
    target = Path(path)
    if target.exists() and not (replace and target.is_file()):
        raise FileExistsError(f"{target} exists; replace=True overwrites a file")
    with tempfile.TemporaryDirectory(
        dir=target.parent, prefix=f"{target.name}.partial-"
    ) as temporary_directory:
        temporary_path = Path(temporary_directory, target.name)
        temporary_path.touch(mode=0o600)
        with temporary_path.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file)
        temporary_path.replace(target)
    _sync_directory(target.parent)


def _sync_directory(directory: Path) -> None:
    """Makes a rename within `directory` durable, on platforms that can open a directory."""
    if os.name == "posix":
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
