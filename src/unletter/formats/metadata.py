"""What of a file's metadata is written back: all of it but small copies of the picture."""

import re
import struct
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import ExifTags, Image

EXIF_HEADER = b"Exif\0\0"
EMBEDDED_JPEG = re.compile(rb"\xff\xd8\xff[\xc4\xdb\xe0-\xef].*?(?:\xff\xd9|\Z)", re.DOTALL)
THUMBNAIL_TAGS = ((513, 514), (273, 279))  # where it starts and its size: as JPEG, and as strips
ORIENTATION = ExifTags.Base.Orientation
XMP_PICTURES = "x[am]p:Thumbnails|G(?:Image|Depth):Data|xmpNote:HasExtendedXMP|Container:Directory"
PHOTOSHOP_THUMBNAILS = (0x0409, 0x040C)
PHOTOSHOP_EXIF, PHOTOSHOP_XMP = 0x0422, 0x0424


def orientation_of(image: Image.Image) -> int:
    value = image.getexif().get(ORIENTATION, 1)
    return value if isinstance(value, int) else 1


def holds_picture(value: object) -> bool:
    return isinstance(value, bytes) and bool(EMBEDDED_JPEG.search(value))


def clean_exif(raw: bytes) -> bytes:
    """With its thumbnail and any maker's preview blanked, and with `EXIF_HEADER`.

    Nothing moves, because makers' notes hold offsets that no library knows how to correct.
    """
    block, exif = bytearray(raw.removeprefix(EXIF_HEADER)), Image.Exif()
    with suppress(SyntaxError, struct.error):  # a viewer cannot follow it either
        exif.load(raw)
        second = exif.get_ifd(ExifTags.IFD.IFD1)
        for starts, sizes in THUMBNAIL_TAGS:
            for start, size in zip(
                *(np.atleast_1d(second.get(tag, 0)) for tag in (starts, sizes)), strict=False
            ):
                block[start : start + size] = bytes(len(block[start : start + size]))
        (first,) = struct.unpack_from(f"{exif.endian}I", block, 4)
        (entries,) = struct.unpack_from(f"{exif.endian}H", block, first)
        struct.pack_into(
            "I", block, first + 2 + 12 * entries, 0
        )  # the link to the second directory
    return EXIF_HEADER + EMBEDDED_JPEG.sub(lambda found: bytes(len(found[0])), block)


def clean_xmp(packet: bytes) -> bytes:
    names = XMP_PICTURES.encode()
    packet = re.sub(rb"<(%b)\b[^>]*(?<!/)>.*?(?:</\1>|\Z)" % names, b"", packet, flags=re.DOTALL)
    return re.sub(rb"\s(?:%b)\s*=\s*(?:\"[^\"]*\"|'[^']*')" % names, b"", packet)


def clean_photoshop(resources: bytes) -> bytes:
    """Photoshop's resource blocks, which hold IPTC captions, without those that hold thumbnails."""
    kept, start = [], 0
    while resources.startswith(b"8BIM", start):
        code, name_length = struct.unpack_from(">HB", resources, start + 4)
        size_at = start + 6 + (name_length + 2) // 2 * 2
        (size,) = struct.unpack_from(">I", resources, size_at)
        end = size_at + 4 + size + size % 2
        if code not in (*PHOTOSHOP_THUMBNAILS, PHOTOSHOP_EXIF, PHOTOSHOP_XMP):
            kept.append(resources[start:end])
        start = end
    return b"".join(kept)


@dataclass(frozen=True)
class Metadata:
    """Stripping keeps what decides how the picture looks: orientation, profile and resolution."""

    strip: bool

    def exif(self, raw: bytes) -> bytes | None:
        if not self.strip:
            return clean_exif(raw)
        old, new = Image.Exif(), Image.Exif()
        old.load(raw)
        if old.get(ORIENTATION, 1) == 1:
            return None
        new[ORIENTATION] = old[ORIENTATION]
        return new.tobytes()

    def xmp(self, packet: bytes | str) -> bytes | None:
        return (
            None
            if self.strip
            else clean_xmp(packet.encode() if isinstance(packet, str) else packet)
        )

    def options(self, info: dict[Any, Any]) -> dict[str, Any]:
        """From a PIL image's `info` to what `save` takes."""
        options = {name: info.get(name) for name in ("icc_profile", "dpi")}
        options["exif"] = info.get("exif") and self.exif(info["exif"])
        options["xmp"] = info.get("xmp") and self.xmp(info["xmp"])
        return {name: value for name, value in options.items() if value}
