"""What of a file's metadata is written back: only what is known to be harmless.

Any field may hold a copy of the picture or of its words, and each program invents new ones. So
these modules list what stays, and no list of what goes is kept anywhere.
"""

import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from xml.parsers.expat import ExpatError

from PIL import Image

from unletter.formats.metadata import directories, photoshop, tags, xmp
from unletter.formats.metadata.directories import Directory, Entry
from unletter.formats.metadata.tags import ORIENTATION

EXIF_HEADER = b"Exif\0\0"
XMP_TAG, IPTC_TAG, PHOTOSHOP_TAG = 700, 33723, 34377


def orientation_of(image: Image.Image) -> int:
    value = image.getexif().get(ORIENTATION, 1)
    return value if isinstance(value, int) else 1


@dataclass(frozen=True)
class Metadata:
    """Each method gives what may stay of a block, or None; of one that cannot be followed, nothing.

    Stripping keeps what decides how the picture looks: orientation, profile and resolution.
    """

    strip: bool

    def _filtered(self, harmless: Callable[[bytes], bytes], block: bytes) -> bytes | None:
        with suppress(ValueError, LookupError, RecursionError, ExpatError, struct.error):
            return None if self.strip else harmless(block) or None
        return None

    def xmp(self, packet: bytes | str) -> bytes | None:
        return self._filtered(xmp.harmless, packet.encode() if isinstance(packet, str) else packet)

    def photoshop(self, resources: bytes) -> bytes | None:
        return self._filtered(photoshop.harmless_resources, resources)

    def keeps_comment(self, comment: bytes) -> bool:
        """Some cameras put their own data there, so it must be text."""
        return not self.strip and b"\0" not in comment.rstrip(b"\0")

    def directory(self, file: directories.Reader, offset: int) -> Directory:
        """Of a TIFF page, or of an EXIF block."""
        kept = file.directory(offset, tags.LOOKS if self.strip else tags.HARMLESS)
        for tag, harmless in (
            (XMP_TAG, xmp.harmless),
            (IPTC_TAG, photoshop.harmless_iptc),
            (PHOTOSHOP_TAG, photoshop.harmless_resources),
        ):
            entry = file.directory(offset, {tag: None}).get(tag)
            if isinstance(entry, Entry) and (block := self._filtered(harmless, entry.data)):
                kept[tag] = Entry(directories.UNDEFINED, len(block), block)
        return kept

    def exif(self, raw: bytes) -> bytes | None:
        """With `EXIF_HEADER`."""
        with suppress(ValueError, struct.error):
            file = directories.Reader(raw.removeprefix(EXIF_HEADER))
            if kept := self.directory(file, file.first):
                header = directories.header(file.order)
                return EXIF_HEADER + header + directories.packed(kept, file.order, len(header))
        return None

    def options(self, info: dict[Any, Any]) -> dict[str, Any]:
        """From a PIL image's `info` to what `save` takes."""
        options = {name: info.get(name) for name in ("icc_profile", "dpi")}
        options["exif"] = info.get("exif") and self.exif(info["exif"])
        options["xmp"] = info.get("xmp") and self.xmp(info["xmp"])
        return {name: value for name, value in options.items() if value}
