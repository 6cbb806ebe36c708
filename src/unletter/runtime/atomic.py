"""Writing files and folders so that a reader finds the old one or the new one, never a part."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def _hidden_sibling(path: Path) -> Path:
    return path.with_name(f".{secrets.token_hex(6)}.partial")


@contextmanager
def replacing_file(path: Path, like: Path | None = None) -> Iterator[BinaryIO]:
    """Yield a new file, which takes the place of `path` if the block ends without error.

    It is no more widely readable than the file `like`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _hidden_sibling(path)
    mode = 0o666 & (like.stat().st_mode | 0o600) if like else 0o666
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes, like: Path | None = None) -> None:
    with replacing_file(path, like) as file:
        file.write(content)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder, which takes the place of `path` if the block ends without error."""
    partial, retired = _hidden_sibling(path), _hidden_sibling(path)
    partial.mkdir(parents=True)
    try:
        yield partial
        if path.exists():
            path.rename(retired)
        partial.rename(path)
        shutil.rmtree(retired, ignore_errors=True)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
