"""WebP, whose encoder has no setting that matches a lossy file's own."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, BinaryIO, ClassVar

from unletter.formats.frame import Frame
from unletter.formats.metadata import Metadata
from unletter.formats.pil import PilDocument

LOSSY_QUALITY = 92
PICTURE_CHUNKS = {b"VP8 ", b"VP8L", b"ALPH", b"ANIM", b"ANMF", b"ICCP"}
EXIF_FLAG, XMP_FLAG = 0x08, 0x04


def _chunks(content: bytes, start: int = 12) -> list[tuple[bytes, bytes]]:
    chunks = []
    while start + 8 <= len(content):
        size = int.from_bytes(content[start + 4 : start + 8], "little")
        chunks.append((content[start : start + 4], content[start + 8 : start + 8 + size]))
        start += 8 + size + size % 2
    return chunks


def _stripped(content: bytes, exif: bytes | None) -> bytes:
    body = b"WEBP"
    for kind, data in _chunks(content):
        if kind == b"VP8X":
            data = bytes([data[0] & ~XMP_FLAG & ~(0 if exif else EXIF_FLAG)]) + data[1:]
        elif kind not in PICTURE_CHUNKS:
            data = (exif or b"") if kind == b"EXIF" else b""
        if data:
            body += kind + len(data).to_bytes(4, "little") + data + b"\0" * (len(data) % 2)
    return b"RIFF" + len(body).to_bytes(4, "little") + body


class Webp(PilDocument):
    name, codec = "WebP", "WEBP"
    suffixes = (".webp",)
    media_type = "image/webp"
    signature = rb"RIFF....WEBP"
    new_options: ClassVar[dict[str, Any]] = {"lossless": True}

    @cached_property
    def _is_lossy(self) -> bool:
        chunks = _chunks(self._content)
        chunks += [inner for kind, data in chunks if kind == b"ANMF" for inner in _chunks(data, 16)]
        return any(kind == b"VP8 " for kind, _ in chunks)

    def _rewrite(self, frames: Iterator[Frame], stream: BinaryIO, metadata: Metadata) -> None:
        held = list(frames)
        options = metadata.options(held[0].info)
        if not any(frame.is_changed for frame in held):
            stream.write(_stripped(self._content, options.get("exif")))
            return
        lossless = not self._is_lossy
        quality = 50 if lossless else LOSSY_QUALITY
        stream.write(self._recoded(held, lossless=lossless, exact=True, quality=quality, **options))
