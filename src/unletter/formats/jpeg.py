"""JPEG: new pixels with the old tables and subsampling, among the old segments."""

import io
import re
from collections.abc import Iterator
from typing import Any, BinaryIO, ClassVar

from PIL import Image, JpegImagePlugin

from unletter.formats.frame import Frame
from unletter.formats.metadata import EXIF_HEADER, Metadata, clean_photoshop, holds_picture
from unletter.formats.pil import PilDocument

START, END, SCAN, COMMENT = b"\xff\xd8", 0xD9, 0xDA, 0xFE
APP0, APP1, APP2, APP13, APP14, APP15 = 0xE0, 0xE1, 0xE2, 0xED, 0xEE, 0xEF
XMP_HEADER, PHOTOSHOP_HEADER = b"http://ns.adobe.com/xap/1.0/\0", b"Photoshop 3.0\0"
MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
MAX_PAYLOAD = 65_533


def _segment(marker: int, payload: bytes) -> bytes:
    return bytes([0xFF, marker]) + (len(payload) + 2).to_bytes(2) + payload


def _parts(content: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Marker, payload and the whole part, to the first image's end; previews may follow that."""
    found = MARKER.search(content, len(START))
    while found and (marker := found[0][1]) != END:
        end = found.end() + int.from_bytes(content[found.end() : found.end() + 2])
        following = MARKER.search(content, end)
        stop = (following.start() if following else len(content)) if marker == SCAN else end
        yield marker, content[found.end() + 2 : end], content[found.start() : stop]
        found = following


def _is_metadata(marker: int) -> bool:
    """Adobe's segment is not: it says how the channels are coded."""
    return marker == COMMENT or (APP0 <= marker <= APP15 and marker != APP14)


def _kept_metadata(content: bytes, metadata: Metadata) -> Iterator[tuple[int, bytes | None]]:
    parts = [(marker, payload) for marker, payload, _ in _parts(content) if _is_metadata(marker)]
    # A preview may run over several segments of one kind, and only the first shows what it is.
    with_pictures = {marker for marker, payload in parts if holds_picture(payload)}
    photoshop = b""
    for marker, payload in parts:
        if marker == APP0 and payload.startswith(b"JFIF\0"):
            yield marker, payload[:12] + b"\0\0"  # a thumbnail of no size
        elif marker == APP1 and payload.startswith(EXIF_HEADER):
            yield marker, metadata.exif(payload)
        elif marker == APP1 and payload.startswith(XMP_HEADER):
            yield marker, metadata.xmp(payload)
        elif marker == APP2 and payload.startswith(b"ICC_PROFILE\0"):
            yield marker, payload
        elif marker == APP13 and payload.startswith(PHOTOSHOP_HEADER):
            photoshop += payload.removeprefix(PHOTOSHOP_HEADER)
        elif marker not in {APP0, APP1, APP2, *with_pictures} and not metadata.strip:
            yield (
                marker,
                payload,
            )  # the rest of those three are previews, depth maps and their index
    resources, room = (
        b"" if metadata.strip else clean_photoshop(photoshop),
        MAX_PAYLOAD - len(PHOTOSHOP_HEADER),
    )
    for start in range(0, len(resources), room):
        yield APP13, PHOTOSHOP_HEADER + resources[start : start + room]


class Jpeg(PilDocument):
    name = codec = "JPEG"
    suffixes = (".jpg", ".jpeg", ".jfif")
    media_type = "image/jpeg"
    signature = rb"\xff\xd8\xff"
    new_options: ClassVar[dict[str, Any]] = {"quality": 95, "subsampling": 0}
    new_modes = ("L", "RGB")

    def _frame_count(self, image: Image.Image) -> int:
        """What phones put after the first picture is no frame."""
        return 1

    def _rewrite(self, frames: Iterator[Frame], stream: BinaryIO, metadata: Metadata) -> None:
        (frame,), coded = frames, self._content
        if frame.is_changed:
            image: Any = self._opened(io.BytesIO(coded))
            coded = self._recoded(
                [frame],
                qtables=image.quantization,
                subsampling=JpegImagePlugin.get_sampling(image),
                progressive="progressive" in image.info,
                optimize=True,
            )
        kept = (
            _segment(marker, payload)
            for marker, payload in _kept_metadata(self._content, metadata)
            if payload
        )
        picture = (part for marker, _, part in _parts(coded) if not _is_metadata(marker))
        stream.writelines([START, *kept, *picture, bytes([0xFF, END])])
