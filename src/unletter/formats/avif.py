"""AVIF. Pillow writes 8-bit lossy files; deep and lossless ones need another encoder."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, BinaryIO, ClassVar

import imagecodecs
from PIL import Image

from unletter.errors import ImageError
from unletter.formats.boxes import box, is_rgb_coded
from unletter.formats.frame import Frame
from unletter.formats.metadata import Metadata, orientation_of
from unletter.formats.pil import PilDocument

LOSSY_QUALITY = 92
SUBSAMPLINGS = {0x1C: "4:0:0", 0x0C: "4:2:0", 0x08: "4:2:2", 0: "4:4:4"}


class Avif(PilDocument):
    name = codec = "AVIF"
    suffixes = (".avif",)
    media_type = "image/avif"
    signature = rb"....ftyp(?:....){0,12}?avi[fs]"
    new_options: ClassVar[dict[str, Any]] = {"quality": LOSSY_QUALITY}

    @cached_property
    def _flags(self) -> int:
        return box(self._content, b"av1C")[2]

    @property
    def _depth(self) -> int:
        return 12 if self._flags & 0x20 else 10 if self._flags & 0x40 else 8

    @cached_property
    def _is_lossy(self) -> bool:
        return not is_rgb_coded(self._content)

    @property
    def _is_exact(self) -> bool:
        return self._depth > 8 or not self._is_lossy

    def _frame(self, image: Image.Image, number: int) -> Frame:
        if not self._is_exact:
            return super()._frame(image, number)
        if self.extent.frames > 1:
            raise ImageError("animated AVIF is supported at 8 bits and lossy only")
        pixels = imagecodecs.avif_decode(self._content)
        return Frame.of_array(
            pixels, orientation=orientation_of(image), info=dict(image.info), depth=self._depth
        )

    def _rewrite(self, frames: Iterator[Frame], stream: BinaryIO, metadata: Metadata) -> None:
        held = list(frames)
        info, options = held[0].info, metadata.options(held[0].info)
        if not (any(frame.is_changed for frame in held) or info.get("exif") or info.get("xmp")):
            stream.write(self._content)
        elif not self._is_exact:
            options |= {"quality": LOSSY_QUALITY, "subsampling": SUBSAMPLINGS[self._flags & 0x1C]}
            stream.write(self._recoded(held, **options))
        elif options:
            raise ImageError(
                "a lossless or deep AVIF cannot be written with its profile, "
                "orientation or EXIF; give an output name ending in .png"
            )
        else:
            stream.write(self._exact(held[0]))

    def _exact(self, frame: Frame) -> bytes:
        """This encoder takes no metadata."""
        colours, lossless = box(self._content, b"colrnclx"), not self._is_lossy
        return bytes(
            imagecodecs.avif_encode(
                frame.pixels,
                imagecodecs.AVIF.QUALITY.LOSSLESS if lossless else LOSSY_QUALITY,
                bitspersample=self._depth,
                primaries=int.from_bytes(colours[:2]) or None,
                transfer=int.from_bytes(colours[2:4]) or None,
            )
        )
