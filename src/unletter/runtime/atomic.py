"""Writing files and folders so that a reader finds the old one or the new one, never a part."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def draft_of(path: Path) -> Path:
    """A new, hidden name beside it."""
    return path.with_name(f".{secrets.token_hex(6)}.partial")


@contextmanager
def new_file(path: Path, like: Path | None = None) -> Iterator[BinaryIO]:
    """It is on the disk when the block ends, and no more widely readable than the file `like`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = 0o666 & (like.stat().st_mode | 0o600) if like else 0o666
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def inherit(draft: Path, original: Path) -> None:
    """Give a file the owner, group, mode and access lists of the one whose place it will take."""
    old, new = original.stat(), draft.stat()
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        try:
            os.chown(draft, old.st_uid, old.st_gid)
        except PermissionError as error:
            raise PermissionError(
                f"replacing {original} would change its owner; write to another place"
            ) from error
    shutil.copystat(original, draft)
    os.utime(draft)


@contextmanager
def replacing_file(path: Path, like: Path | None = None) -> Iterator[BinaryIO]:
    """Yield a new file, which takes the place of `path` if the block ends without error."""
    draft = draft_of(path)
    try:
        with new_file(draft, like) as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes, like: Path | None = None) -> None:
    with replacing_file(path, like) as file:
        file.write(content)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder, which takes the place of `path` if the block ends without error."""
    partial, retired = draft_of(path), draft_of(path)
    partial.mkdir(parents=True)
    try:
        yield partial
        if path.exists():
            path.rename(retired)
        partial.rename(path)
        shutil.rmtree(retired, ignore_errors=True)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
