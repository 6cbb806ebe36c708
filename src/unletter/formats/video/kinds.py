"""The containers of video."""

import re
from importlib.util import find_spec
from typing import NamedTuple

NEEDS_EXTRA = "video needs the video extra: run pip install '.[video]' in unletter's checkout"


class Container(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    signature: bytes
    """A regular expression for how its files begin."""
    reader: str
    writer: str
    """FFmpeg's names. Told the reader, it cannot take the file for a list of others to open."""
    encoder: str
    """For a picture whose own codec cannot be written, or not into this container."""

    def recognises(self, head: bytes) -> bool:
        return bool(re.match(self.signature, head, re.DOTALL))


EBML = rb"\x1a\x45\xdf\xa3"
CONTAINERS = (
    Container(
        "MOV", (".mov",), rb"....(?:ftypqt|moov|mdat|wide|free|skip)", "mov", "mov", "libx264"
    ),
    Container("MP4", (".mp4", ".m4v"), rb"....ftyp", "mov", "mp4", "libx264"),
    Container("WebM", (".webm",), EBML + rb".{0,48}webm", "matroska", "webm", "libvpx-vp9"),
    Container("MKV", (".mkv",), EBML, "matroska", "matroska", "libx264"),
    Container("AVI", (".avi",), rb"RIFF....AVI ", "avi", "avi", "libx264"),
)


def has_video_extra() -> bool:
    return find_spec("av") is not None
