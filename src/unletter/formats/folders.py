"""Finding the pictures and videos below a folder, and accounting for all else that is there."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from unletter.formats.registry import named_container, named_format, sniffed_format
from unletter.formats.video.kinds import NEEDS_EXTRA, has_video_extra

FOREIGN = "not a format that unletter reads"


class Entry(NamedTuple):
    path: Path
    reason: str | None = None
    """Why it is passed over; None for a picture or a video."""


def _file_reason(entry: os.DirEntry, path: Path) -> str | None:
    """Only a name without a suffix is judged by the content. A camera's raw file begins as a TIFF
    does, and `a.jpg.bak` is a backup: neither may be written over.
    """
    if not entry.is_file():
        return "not a regular file" if path.exists() else "a link that leads nowhere"
    if named_container(path):
        return None if has_video_extra() else NEEDS_EXTRA
    return None if (named_format(path) if path.suffix else sniffed_format(path)) else FOREIGN


def _below(folder: Path, reached: tuple[Path, ...], skipped: set[Path]) -> Iterator[Entry]:
    """`reached` holds the real paths of the folders on the way here, and last of this one."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: (os.path.isdir(entry), entry.name))  # noqa: PTH112
    except OSError as error:
        yield Entry(folder, f"a folder that cannot be read ({error.strerror})")
        return
    for entry in entries:
        path, real = folder / entry.name, reached[-1] / entry.name
        try:
            if entry.is_symlink():
                real = Path(os.path.realpath(path))
                if not skipped.isdisjoint(real.parents):
                    continue
            if real in skipped or entry.name.startswith("._"):
                continue
            if entry.name.startswith("."):
                if entry.is_dir() or named_format(path) or named_container(path):
                    yield Entry(path, "hidden")
            elif not entry.is_dir():
                yield Entry(path, _file_reason(entry, path))
            elif any(place.is_relative_to(real) for place in reached):
                yield Entry(path, "a link back to a folder above it")
            else:
                yield from _below(path, (*reached, real), skipped)
        except OSError as error:
            yield Entry(path, f"cannot be read ({error.strerror})")


def walk(folder: Path, *skip: Path) -> Iterator[Entry]:
    """In a fixed order, through links. Left out are `skip`, and the system's own hidden files."""
    root = folder.resolve()
    skipped = {place for place in map(Path.resolve, skip) if not root.is_relative_to(place)}
    return _below(folder, (root,), skipped)
