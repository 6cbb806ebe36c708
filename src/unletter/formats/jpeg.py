"""JPEG: new blocks among the old ones, and those of the old segments that are harmless."""

import io
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO, ClassVar

import numpy as np
from PIL import Image, JpegImagePlugin

from unletter.errors import ImageError
from unletter.formats import jpeg_segments as markers
from unletter.formats.document import Extent
from unletter.formats.frame import Frame
from unletter.formats.jpeg_blocks import replace_blocks
from unletter.formats.jpeg_coefficients import YCC, Coefficients, can_transcode, colour_space_of
from unletter.formats.jpeg_segments import Header, Part, frame_header, parts_of, segment
from unletter.formats.metadata import EXIF_HEADER, Metadata
from unletter.formats.pil import PilDocument

XMP_HEADER, PHOTOSHOP_HEADER = b"http://ns.adobe.com/xap/1.0/\0", b"Photoshop 3.0\0"
MAX_PAYLOAD = 65_533


def _kept_metadata(parts: list[Part], metadata: Metadata) -> Iterator[tuple[int, bytes | None]]:
    photoshop = b""
    for marker, payload, _ in parts:
        if marker == markers.APP0 and payload.startswith(b"JFIF\0"):
            yield marker, payload[:12] + b"\0\0"  # a thumbnail of no size
        elif marker == markers.APP1 and payload.startswith(EXIF_HEADER):
            yield marker, metadata.exif(payload)
        elif marker == markers.APP1 and payload.startswith(XMP_HEADER):
            packet = metadata.xmp(payload.removeprefix(XMP_HEADER))
            yield marker, packet and XMP_HEADER + packet
        elif marker == markers.APP13 and payload.startswith(PHOTOSHOP_HEADER):
            photoshop += payload.removeprefix(PHOTOSHOP_HEADER)
        elif (marker == markers.APP2 and payload.startswith(b"ICC_PROFILE\0")) or (
            marker == markers.COMMENT and metadata.keeps_comment(payload)
        ):
            yield marker, payload
    resources, room = metadata.photoshop(photoshop) or b"", MAX_PAYLOAD - len(PHOTOSHOP_HEADER)
    for start in range(0, len(resources), room):
        yield markers.APP13, PHOTOSHOP_HEADER + resources[start : start + room]


class Jpeg(PilDocument):
    name = codec = "JPEG"
    suffixes = (".jpg", ".jpeg", ".jpe", ".jfif", ".jif", ".mpo")
    media_type = "image/jpeg"
    has_pages = True
    signature = rb"\xff\xd8\xff"
    new_options: ClassVar[dict[str, Any]] = {"quality": 95, "subsampling": 0}
    new_modes = ("L", "RGB")

    def _measure(self) -> Extent:
        try:
            return super()._measure()
        except ValueError:
            if (bits := Header.of(frame_header(parts_of(self._content))).precision) != 8:
                raise ImageError(f"JPEG of {bits} bits is not supported, only of 8") from None
            raise

    def _frame_count(self, image: Image.Image) -> int:
        """What phones put after the first picture is no frame."""
        return 1

    def _as_stored(self) -> np.ndarray:
        image = self._opened(io.BytesIO(self._content))
        image.draft("YCbCr", None)
        return np.asarray(image)

    def _frame(self, image: Image.Image, number: int) -> Frame:
        frame, parts = super()._frame(image, number), list(parts_of(self._content))
        header = Header.of(frame_header(parts))
        if frame.blocks and colour_space_of(parts, header) == YCC:
            down, across = header.steps(header.components[0])
            own = 8 * down, 8 * across
            frame.blocks = replace(frame.blocks, brightness=own, decode=self._as_stored)
        return frame

    def _coded(self, frame: Frame, parts: list[Part]) -> bytes:
        if can_transcode(parts):
            replace_blocks(coefficients := Coefficients(parts), frame)
            return coefficients.encoded()
        image: Any = self._opened(io.BytesIO(self._content))
        return self._recoded(
            [frame],
            qtables=image.quantization or [[1] * 64],  # a lossless file has none
            subsampling=max(0, JpegImagePlugin.get_sampling(image)),  # none for one that it lacks
            progressive="progressive" in image.info,
            optimize=True,
        )

    def _rewrite(self, frames: Iterator[Frame], stream: BinaryIO, metadata: Metadata) -> None:
        (frame,), parts = frames, list(parts_of(self._content))
        kept = (
            segment(marker, payload)
            for marker, payload in _kept_metadata(parts, metadata)
            if payload and len(payload) <= MAX_PAYLOAD
        )
        coded = parts_of(self._coded(frame, parts)) if frame.is_changed else parts
        picture = (part.whole for part in coded if not part.is_metadata)
        stream.writelines([markers.START, *kept, *picture, markers.END])
