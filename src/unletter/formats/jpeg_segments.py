"""The parts of a JPEG file, and what its header says."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

START, END = b"\xff\xd8", b"\xff\xd9"
HUFFMAN_TABLES, SCAN, QUANTISATION_TABLES, COMMENT = 0xC4, 0xDA, 0xDB, 0xFE
BASELINE, EXTENDED, PROGRESSIVE = 0xC0, 0xC1, 0xC2
FRAME_HEADERS = set(range(0xC0, 0xD0)) - {HUFFMAN_TABLES, 0xC8, 0xCC}
APP0, APP1, APP2, APP13, ADOBE, APP15 = 0xE0, 0xE1, 0xE2, 0xED, 0xEE, 0xEF
MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")


class Part(NamedTuple):
    marker: int
    payload: bytes
    whole: bytes
    """With its marker and length, and for a scan with the coded data."""

    @property
    def is_metadata(self) -> bool:
        """Adobe's segment is not: it says how the channels are coded."""
        if self.marker == ADOBE:
            return not self.payload.startswith(b"Adobe")
        return self.marker == COMMENT or APP0 <= self.marker <= APP15


def segment(marker: int, payload: bytes) -> bytes:
    return bytes([0xFF, marker]) + (len(payload) + 2).to_bytes(2) + payload


def parts_of(content: bytes) -> Iterator[Part]:
    """To the first picture's end; previews may follow that."""
    found = MARKER.search(content, len(START))
    while found and found[0] != END:
        marker = found[0][1]
        end = found.end() + int.from_bytes(content[found.end() : found.end() + 2])
        following = MARKER.search(content, end)
        stop = (following.start() if following else len(content)) if marker == SCAN else end
        yield Part(marker, content[found.end() + 2 : end], content[found.start() : stop])
        found = following


class Component(NamedTuple):
    label: int
    across: int
    down: int
    """Its sampling factors."""


@dataclass(frozen=True)
class Header:
    process: int
    """The frame header's marker."""
    precision: int
    height: int
    width: int
    components: list[Component]

    @staticmethod
    def of(part: Part) -> Header:
        precision, height, width, count = struct.unpack_from(">BHHB", part.payload)
        fields = struct.iter_unpack("3B", part.payload[6 : 6 + 3 * count])
        components = [Component(label, *divmod(factors, 16)) for label, factors, _ in fields]
        return Header(part.marker, precision, height, width, components)

    def steps(self, component: Component) -> tuple[int, int]:
        """How many pixels one of its samples covers, down and across."""
        return (
            max(other.down for other in self.components) // component.down,
            max(other.across for other in self.components) // component.across,
        )

    def blocks(self, component: Component) -> tuple[int, int]:
        down, across = self.steps(component)
        return -(-self.height // (8 * down)), -(-self.width // (8 * across))


def frame_header(parts: Iterator[Part] | list[Part]) -> Part:
    for part in parts:
        if part.marker in FRAME_HEADERS:
            return part
    raise ValueError("it has no frame header")
