"""APNG as Pillow cannot do it: at 16 bits, and with frames blended over one another by alpha."""

import struct
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import imagecodecs
import numpy as np

from unletter.formats.frame import Frame
from unletter.formats.png_chunks import Chunk, chunks_of, joined

CONTROL = ">4I2H2B"
CLEAR, RESTORE = 1, 2  # what happens to a frame's area before the next is drawn


class Control(NamedTuple):
    width: int
    height: int
    left: int
    top: int
    ticks: int
    ticks_per_second: int
    disposal: int
    blends: int


def _coded_frames(content: bytes) -> list[tuple[Control | None, list[Chunk]]]:
    """A first picture without a control is a poster, and not part of the animation."""
    frames: list[tuple[Control | None, list[Chunk]]] = [(None, [])]
    for kind, data in chunks_of(content):
        if kind == b"fcTL":
            frames.append((Control(*struct.unpack(CONTROL, data[4:])), []))
        elif kind in (b"IDAT", b"fdAT"):
            frames[-1][1].append((b"IDAT", data if kind == b"IDAT" else data[4:]))
    return [frame for frame in frames if frame[1]]


def _over(under: np.ndarray, over: np.ndarray) -> np.ndarray:
    peak = np.float32(np.iinfo(under.dtype).max)
    top = over[..., -1:] / peak
    alpha = top + under[..., -1:] / peak * (1 - top)
    share = np.divide(top, alpha, out=np.zeros_like(top), where=alpha > 0)
    colour = under[..., :-1] * (1 - share) + over[..., :-1] * share
    return np.rint(np.dstack([colour, alpha * peak]))


def shown_frames(content: bytes, info: dict) -> Iterator[Frame]:
    chunks = dict(chunks_of(content))
    header, canvas = chunks[b"IHDR"], None
    width, height = struct.unpack_from(">2I", header)
    key = [(b"tRNS", chunks[b"tRNS"])] if b"tRNS" in chunks else []
    for number, (given, data) in enumerate(_coded_frames(content)):
        control = given or Control(width, height, 0, 0, 0, 0, CLEAR, False)
        if control.left + control.width > width or control.top + control.height > height:
            raise ValueError(f"its frame {number} lies outside the picture")
        size = struct.pack(">2I", control.width, control.height)
        still = joined([(b"IHDR", size + header[8:]), *key, *data, (b"IEND", b"")])
        part = np.atleast_3d(imagecodecs.png_decode(still))
        if canvas is None:
            canvas = np.zeros((height, width, part.shape[2]), part.dtype)
        area = canvas[control.top :, control.left :][: control.height, : control.width]
        before = area.copy()
        area[:] = _over(area, part) if control.blends and part.shape[2] % 2 == 0 else part
        duration = 1000 * control.ticks / (control.ticks_per_second or 100)
        yield Frame.of_array(canvas.copy(), number=number, info=info | {"duration": duration})
        if control.disposal in (CLEAR, RESTORE):
            area[:] = 0 if control.disposal == CLEAR else before


def deep_chunks(content: bytes, frames: list[Frame]) -> Iterator[Chunk]:
    """Each frame whole, with the timing that it has in `content`."""
    sequence = (number.to_bytes(4) for number in count())
    for frame, (control, _) in zip(frames, _coded_frames(content), strict=True):
        header, *chunks = chunks_of(bytes(imagecodecs.png_encode(frame.pixels)))
        data = b"".join(data for kind, data in chunks if kind == b"IDAT")
        if frame is frames[0]:
            yield header
            yield next(chunk for chunk in chunks_of(content) if chunk[0] == b"acTL")
        if control:
            timing = control.ticks, control.ticks_per_second
            whole = struct.pack(CONTROL, *frame.pixels.shape[1::-1], 0, 0, *timing, 0, False)
            yield b"fcTL", next(sequence) + whole
        yield (b"IDAT", data) if frame is frames[0] else (b"fdAT", next(sequence) + data)
    yield b"IEND", b""
