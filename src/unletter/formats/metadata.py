"""What of a file's metadata is written back: all of it but small copies of the picture."""

import re
import struct
from dataclasses import dataclass
from typing import Any

from PIL import ExifTags, Image

EXIF_HEADER = b"Exif\0\0"
JPEG_START = b"\xff\xd8\xff"
ORIENTATION = ExifTags.Base.Orientation
XMP_PICTURES = "x[am]p:Thumbnails|G(?:Image|Depth):Data|xmpNote:HasExtendedXMP|Container:Directory"
PHOTOSHOP_THUMBNAILS = (0x0409, 0x040C)
PHOTOSHOP_EXIF, PHOTOSHOP_XMP = 0x0422, 0x0424


def orientation_of(image: Image.Image) -> int:
    value = image.getexif().get(ORIENTATION, 1)
    return value if isinstance(value, int) else 1


def holds_picture(value: object) -> bool:
    return isinstance(value, bytes) and JPEG_START in value


def clean_exif(raw: bytes) -> bytes:
    """Without its thumbnail, or a maker's note that holds a preview. It has `EXIF_HEADER`."""
    exif = Image.Exif()
    exif.load(raw)
    for tags in (exif, exif.get_ifd(ExifTags.IFD.Exif)):
        for tag in [tag for tag, value in tags.items() if holds_picture(value)]:
            del tags[tag]
    return exif.tobytes()  # Pillow writes the first directory only; the thumbnail is the second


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
