"""Finding the files that a list names, after the set was moved, renamed or brought from Windows."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path, PureWindowsPath

from unletter.errors import UsageError
from unletter.formats.images import walk_images


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class Names:
    """Looks names up as Windows and macOS do, whatever their case. It reads each folder once."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, list[str]]] = {}

    def _in(self, folder: Path, name: str) -> list[str]:
        if folder not in self._folders:
            self._folders[folder] = spellings = defaultdict[str, list[str]](list)
            for _, folders, files in os.walk(folder):
                for found in sorted(folders + files):
                    spellings[_folded(found)].append(found)
                break
        return self._folders[folder].get(_folded(name), [])

    def find(self, folder: Path, *parts: str) -> Path | None:
        for part in parts:
            if not os.path.lexists(folder / part):
                if not (spellings := self._in(folder, part)):
                    return None
                if len(spellings) > 1:
                    raise UsageError(f"{folder / part} could be {' or '.join(spellings)}")
                part = spellings[0]
            folder = folder / part
        return folder


class _Search:
    def __init__(self, listing: Path):
        self._listing, self._root, self.names = listing, listing.parent, Names()

    @cached_property
    def _nearby(self) -> list[Path]:
        return list(dict.fromkeys(path.parent for path in walk_images(self._root)))

    def _share(self, folder: Path | None, files: Sequence[str]) -> float:
        return sum(bool(folder and self.names.find(folder, file)) for file in files) / len(files)

    def as_written(self, folder: PureWindowsPath, files: Sequence[str]) -> Path | None:
        """PPOCRLabel keeps its list inside the image folder, but names files from the one above."""
        parts = Path(folder.as_posix()).parts
        starts = self._root, self._root.absolute().parent
        places = (self.names.find(start, *parts) for start in starts)
        return next((place for place in places if self._share(place, files)), None)

    def moved(self, folder: PureWindowsPath, files: Sequence[str], taken: set[Path]) -> Path | None:
        """The folder at or below the list's that holds most of these files."""

        def fits(place: Path | None) -> bool:
            return place not in taken and self._share(place, files) > 0.5

        parts = folder.parts[bool(folder.anchor) :]
        for start in range(len(parts) + 1):  # the longest end of its path first
            if fits(place := self.names.find(self._root, *parts[start:])):
                return place
        if len(places := [*filter(fits, self._nearby)]) > 1:
            raise UsageError(
                f"{self._listing} names images in {folder.as_posix()}, which could now be "
                f"{places[0]} or {places[1]}; correct the paths in it"
            )
        return next(iter(places), None)

    def is_copied_with(self, written: Path, files: Sequence[str]) -> bool:
        """Whether the list points away from its own folder, though that holds all the files."""
        is_outside = not written.resolve().is_relative_to(self._root.resolve())
        return is_outside and self._share(self._root, files) == 1


def located(listing: Path, names: Iterable[Path]) -> dict[Path, Path]:
    """Where each listed name is now. One that is nowhere is given as if beside the list."""
    search, groups = _Search(listing), defaultdict(list)
    for name in dict.fromkeys(names):
        groups[PureWindowsPath(name.parent)].append(name)
    files = {folder: [name.name for name in group] for folder, group in groups.items()}
    homes = {folder: search.as_written(folder, files[folder]) for folder in groups}
    if len(groups) == 1:
        ((folder, home),) = homes.items()
        if home and search.is_copied_with(home, files[folder]):
            homes[folder] = listing.parent
    taken, found, owners = set(filter(None, homes.values())), {}, dict[Path, Path]()
    for folder, group in groups.items():
        home = homes[folder] or search.moved(folder, files[folder], taken)
        for name in group:
            found[name] = path = (
                home and search.names.find(home, name.name)
            ) or listing.parent / name
            if not homes[folder] and (other := owners.setdefault(path, name)) != name:
                raise UsageError(
                    f"{listing} names {other} and {name}, which could both be {path}; "
                    "correct the paths in it"
                )
    return found
