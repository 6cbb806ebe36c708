"""Copying the directories of tags that TIFF and EXIF are made of, value for value.

Pillow would guess each value's type anew, and write `?` for every letter outside ASCII.
"""

import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

SHORT, LONG, UNDEFINED = 3, 4, 7
TYPE_SIZES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 129: 1}
BIG_TIFF = 43


class Entry(NamedTuple):
    kind: int
    length: int
    data: bytes
    """In the file's byte order."""

    @staticmethod
    def of(order: str, kind: int, values: Sequence[int]) -> Entry:
        code = f"{order}{len(values)}{'H' if kind == SHORT else 'I'}"
        return Entry(kind, len(values), struct.pack(code, *values))


Directory = dict[int, "Entry | Directory"]
Wanted = Mapping[int, "Wanted | None"]
"""Tags; for one that points to another directory, what is wanted of that."""


class Reader:
    def __init__(self, content: bytes):
        if content[:2] not in (b"II", b"MM"):
            raise ValueError("not a TIFF header")
        self._content, self.order = content, "<" if content.startswith(b"II") else ">"
        is_big = self._unpack("H", 2) == (BIG_TIFF,)
        self._count, self._offset = ("Q", "Q") if is_big else ("H", "I")
        (self.first,) = self._unpack(self._offset, 8 if is_big else 4)

    def _unpack(self, code: str, at: int) -> tuple:
        return struct.unpack_from(self.order + code, self._content, at)

    def _fields(self, offset: int) -> Iterator[tuple[int, int, int, int]]:
        """Each entry's tag, type and length, and where its value or the offset of that lies."""
        word, start = struct.calcsize(self._offset), offset + struct.calcsize(self._count)
        with suppress(struct.error, OverflowError):  # a directory that is cut short ends there
            for number in range(self._unpack(self._count, offset)[0]):
                at = start + number * (4 + 2 * word)
                tag, kind, length, _ = self._unpack(f"HH2{self._offset}", at)
                yield tag, kind, length, at + 4 + word

    def directory(self, offset: int, wanted: Wanted) -> Directory:
        found: Directory = {}
        for tag, kind, length, at in self._fields(offset):
            (pointer,), size = self._unpack(self._offset, at), length * TYPE_SIZES.get(kind, 0)
            if inner := wanted.get(tag):
                (start,) = self._unpack("I", at) if kind in (LONG, 13) else (pointer,)
                if entries := self.directory(start, inner):
                    found[tag] = entries
            elif tag in wanted and size:
                start = at if size <= struct.calcsize(self._offset) else pointer
                if start + size <= len(self._content):
                    found[tag] = Entry(kind, length, self._content[start : start + size])
        return found


def header(order: str) -> bytes:
    """Of a file whose first directory follows at once."""
    return (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8)


def link_place(directory: Directory) -> int:
    """Where in `packed` the offset of the next directory goes."""
    return 2 + 12 * len(directory)


def packed(directory: Directory, order: str, at: int) -> bytes:
    """The directory and its values, for that even offset in a file."""
    table, values = struct.pack(f"{order}H", len(directory)), b""
    for tag, entry in sorted(directory.items()):
        place = at + link_place(directory) + 4 + len(values)
        if isinstance(entry, dict):
            values += packed(entry, order, place)
            entry = Entry.of(order, LONG, [place])
        elif len(entry.data) > 4:
            values += entry.data + bytes(len(entry.data) % 2)
            entry = entry._replace(data=struct.pack(f"{order}I", place))
        table += struct.pack(f"{order}HHI4s", tag, *entry)
    return table + bytes(4) + values
