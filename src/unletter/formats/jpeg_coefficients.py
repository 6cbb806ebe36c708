"""A JPEG's quantised DCT coefficients, read and written by the libjpeg builds that jpeglib ships.

Its C functions are called directly. The Python around them copies the unerased picture to the
temporary folder, leaves it there after an error, and is not safe in threads. Even so, libjpeg ends
the process at an error here: give it only files that `can_transcode`, and that Pillow has decoded.
"""

import ctypes
import locale
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from unletter.formats import jpeg_segments as markers
from unletter.formats.jpeg_segments import Header, Part, frame_header, parts_of, segment

GREY, RGB, YCC, CMYK, YCCK = range(1, 6)  # libjpeg's numbers for the colour spaces
SEQUENTIAL_BUILD, PROGRESSIVE_BUILD = "turbo210", "mozjpeg403"  # each writes only its own kind
OPTIMISE_TABLES = 1 << 6
MFD_CLOEXEC = 1
MAX_BLOCKS_IN_UNIT, MAX_COEFFICIENT = 10, 1023


@cache
def _library(build: str) -> ctypes.CDLL | None:
    """None where jpeglib has no wheel."""
    if not (spec := find_spec("jpeglib")):
        return None
    files = Path(str(spec.origin)).parent.glob(f"cjpeglib/cjpeglib_{build}.*")
    return ctypes.CDLL(str(next(path for path in files if path.suffix in (".so", ".pyd"))))


@contextmanager
def _file(content: bytes = b"") -> Iterator[Path]:
    """The library takes only paths. On Linux this one leads to memory."""
    if sys.platform == "linux":
        # Not `os.memfd_create`, which conda's builds of Python lack.
        descriptor = ctypes.CDLL(None).memfd_create(b"jpeg", MFD_CLOEXEC)
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            yield Path(f"/proc/self/fd/{file.fileno()}")
    else:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "jpeg")).write_bytes(content)
            yield path


def _call(build: str, function: str, *arguments: Any) -> None:
    def for_c(value: Any) -> Any:
        if isinstance(value, Path):
            return str(value).encode(locale.getencoding())
        return value.ctypes if isinstance(value, np.ndarray) else value

    if not getattr(_library(build), function)(*map(for_c, arguments)):
        raise OSError(0, "libjpeg could not open its working file")


def _four(planes: Sequence[np.ndarray]) -> list[np.ndarray | None]:
    return [*planes, None, None, None][:4]


def can_transcode(parts: list[Part]) -> bool:
    header, order = Header.of(frame_header(parts)), [part.marker for part in parts]
    return (
        header.process in (markers.BASELINE, markers.EXTENDED, markers.PROGRESSIVE)
        and sum(c.across * c.down for c in header.components) <= MAX_BLOCKS_IN_UNIT
        and markers.QUANTISATION_TABLES not in order[order.index(markers.SCAN) :]
        and _library(SEQUENTIAL_BUILD) is not None
    )


def colour_space_of(parts: list[Part], header: Header) -> int:
    """By the rules that libjpeg follows as it decodes."""
    early = parts[: [part.marker for part in parts].index(markers.SCAN)]
    adobe = [p.payload[11:12] for p in early if p.marker == markers.ADOBE and not p.is_metadata]
    is_plain = adobe[-1:] == [b"\0"]
    if len(header.components) != 3:
        return GREY if len(header.components) == 1 else CMYK if is_plain or not adobe else YCCK
    if any(part.marker == markers.APP0 and part.payload.startswith(b"JFIF\0") for part in early):
        return YCC
    is_labelled = bytes(component.label for component in header.components) == b"RGB"
    return RGB if is_plain or (is_labelled and not adobe) else YCC


def _written(
    build: str,
    planes: Sequence[np.ndarray],
    size: tuple[int, int],
    colour_space: int,
    template: Path | None = None,
) -> bytes:
    shapes = np.array(size, np.int32), np.array([p.shape[:2] for p in planes], np.int32), None
    tables, no_segments = (None, -1, None), (0, None, None, None)
    with _file() as target:
        picture = *_four(planes), *shapes, colour_space, len(planes)
        coding = *tables, *no_segments, OPTIMISE_TABLES, OPTIMISE_TABLES
        _call(build, "write_jpeg_dct", template, target, *picture, *coding)
        return target.read_bytes()


class Coefficients:
    def __init__(self, parts: list[Part]):
        self._parts, self.header = parts, Header.of(frame_header(parts))
        self.colour_space = colour_space_of(parts, self.header)
        self.planes = [
            np.zeros((*self.header.blocks(component), 8, 8), np.int16)
            for component in self.header.components
        ]
        """For each component: rows of blocks, columns of blocks, 8, 8."""
        tables, slots = np.zeros((4, 8, 8), np.uint16), np.zeros(4, np.int16)
        picture = (part.whole for part in parts if not part.is_metadata)
        with _file(b"".join([markers.START, *picture, markers.END])) as source:
            _call(SEQUENTIAL_BUILD, "read_jpeg_dct", source, *_four(self.planes), tables, slots)
        self.tables = tables[slots[: len(self.planes)]].clip(1)
        """For each component."""

    def _template(self) -> bytes:
        """A file with the same header, and a scan of the last component alone.

        The library takes the header from such a file. It writes three components itself, and
        copies a fourth from there: from the original, the black of a CMYK file would keep its text.
        """
        last = self.planes[-1] if len(self.planes) == 4 else np.zeros_like(self.planes[-1])
        alone = _written(SEQUENTIAL_BUILD, [last], (8 * last.shape[0], 8 * last.shape[1]), GREY)
        *before, scan = parts_of(alone)
        label = bytes([self.header.components[-1].label])
        space = {RGB: 0, CMYK: 0, YCC: 1, YCCK: 2}.get(self.colour_space, 0)
        return b"".join(
            [
                markers.START,
                segment(markers.ADOBE, b"Adobe\0\x64\0\0\0\0" + bytes([space])),
                *(p.whole for p in self._parts if p.marker == markers.QUANTISATION_TABLES),
                segment(markers.EXTENDED, frame_header(self._parts).payload),
                *(part.whole for part in before if part.marker == markers.HUFFMAN_TABLES),
                scan.whole[:5] + label + scan.whole[6:],
                markers.END,
            ]
        )

    def encoded(self) -> bytes:
        for plane in self.planes:  # a damaged file may hold values that cannot be coded
            darkest = plane[..., 0, 0] < -MAX_COEFFICIENT
            np.clip(plane, -MAX_COEFFICIENT, MAX_COEFFICIENT, out=plane)
            plane[..., 0, 0] -= darkest  # a mean has room for one more
        header = self.header
        build = PROGRESSIVE_BUILD if header.process == markers.PROGRESSIVE else SEQUENTIAL_BUILD
        with _file(self._template()) as template:
            size = header.height, header.width
            return _written(build, self.planes, size, self.colour_space, template)
