"""BMP: new rows inside the old file, which keeps its headers, alpha masks and profile."""

import io
import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from unletter.formats.frame import Frame
from unletter.formats.metadata import Metadata
from unletter.formats.pil import PilDocument

V5_HEADER, PROFILE_AT = 124, 126
PACKABLE = {"1", "L", "P", "P;1", "P;4", "BGR", "BGRA", "BGRX", "RGBA", "ABGR", "XBGR"}


def _with_rows(content: bytes, start: int, rows: bytes) -> bytes:
    """Of what follows the old rows only a profile stays. The rest may be of an older picture."""
    file = bytearray(content[:start] + rows)
    if content[14] == V5_HEADER and content[70:74] == b"DEBM":
        offset, size = struct.unpack_from("<2I", content, PROFILE_AT)
        if 14 + offset >= start:
            struct.pack_into("<I", file, PROFILE_AT, len(file) - 14)
            file += content[14 + offset :][:size]
    struct.pack_into("<I", file, 2, len(file))
    return bytes(file)


class Bmp(PilDocument):
    name = codec = "BMP"
    suffixes = (".bmp",)
    media_type = "image/bmp"
    signature = rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0"

    def _rewrite(self, frames: Iterator[Frame], stream: BinaryIO, metadata: Metadata) -> None:
        (frame,), content = frames, self._content
        codec, _, start, layout = self._opened(io.BytesIO(content)).tile[0]
        assert isinstance(layout, tuple)
        if codec == "raw" and layout[0] in PACKABLE:
            rows = np.frombuffer(frame.image().tobytes("raw", *layout), np.uint8).copy()
            if (spare := layout[0].find("X")) >= 0:  # some programs take the spare byte for alpha
                rows[spare::4] = 255
            stream.write(_with_rows(content, start, rows.tobytes()))
        else:  # run-length coded, or 16 bits a pixel
            stream.write(self._recoded([frame], **metadata.options(frame.info)))
