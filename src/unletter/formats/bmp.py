"""BMP: new rows inside the old file, which keeps its headers, alpha masks and profile."""

import io
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from unletter.formats.frame import Frame
from unletter.formats.metadata import Metadata
from unletter.formats.pil import PilDocument

PACKABLE = {"1", "L", "P", "P;1", "P;4", "BGR", "BGRA", "BGRX", "RGBA", "ABGR", "XBGR"}


class Bmp(PilDocument):
    name = codec = "BMP"
    suffixes = (".bmp",)
    media_type = "image/bmp"
    signature = rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0"

    def _rewrite(self, frames: Iterator[Frame], stream: BinaryIO, metadata: Metadata) -> None:
        (frame,), content = frames, self._content
        codec, _, start, layout = self._opened(io.BytesIO(content)).tile[0]
        assert isinstance(layout, tuple)
        if not frame.is_changed:
            stream.write(content)
        elif codec != "raw" or layout[0] not in PACKABLE:  # run-length coded, or 16 bits a pixel
            stream.write(self._recoded([frame], **metadata.options(frame.info)))
        else:
            rows = np.frombuffer(frame.image().tobytes("raw", *layout), np.uint8).copy()
            if (spare := layout[0].find("X")) >= 0:  # some programs take the spare byte for alpha
                rows[spare::4] = 255
            stream.write(content[:start] + rows.tobytes() + content[start + len(rows) :])
