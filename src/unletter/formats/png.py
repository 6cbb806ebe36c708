"""PNG and APNG: new pixel chunks among the old descriptive ones."""

import zlib
from collections.abc import Iterator
from typing import BinaryIO

import imagecodecs
from PIL import Image, PngImagePlugin

from unletter.formats.frame import Frame
from unletter.formats.metadata import EXIF_HEADER, Metadata, orientation_of
from unletter.formats.pil import PilDocument

SIGNATURE = b"\x89PNG\r\n\x1a\n"
DEPTH_AT, COLOUR_TYPE_AT = 24, 25
PIXELS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"acTL", b"fcTL", b"fdAT", b"IEND"}
LOOKS = {b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP", b"mDCV", b"cLLI", b"pHYs"}
TEXTS = {b"tEXt", b"zTXt", b"iTXt"}
NOTES = {b"tIME", b"oFFs", b"sCAL", b"pCAL", b"sTER"}
XMP_KEY = b"XML:com.adobe.xmp"
RAW_PROFILES = (
    b"Raw profile type exif",
    b"Raw profile type APP1",
    b"Raw profile type 8bim",
    b"Raw profile type xmp",
)
Chunk = tuple[bytes, bytes]


def _chunks(content: bytes) -> Iterator[Chunk]:
    start, kind = len(SIGNATURE), b""
    while kind != b"IEND" and start < len(content):
        size, kind = int.from_bytes(content[start : start + 4]), content[start + 4 : start + 8]
        yield kind, content[start + 8 : start + 8 + size]
        start += size + 12


def _joined(chunks: list[Chunk]) -> bytes:
    return SIGNATURE + b"".join(
        len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)
        for kind, data in chunks
    )


def _kept_chunks(content: bytes, frame: Frame, metadata: Metadata) -> Iterator[Chunk]:
    """Editors' private chunks are left out: they hold the layers, text and all."""
    for kind, data in _chunks(content):
        is_note = kind in NOTES or (kind in TEXTS and not data.startswith((XMP_KEY, *RAW_PROFILES)))
        if kind in LOOKS or (is_note and not metadata.strip):
            yield kind, data
    # Pillow has gathered these two from wherever the file kept them.
    if frame.info.get("exif") and (exif := metadata.exif(frame.info["exif"])):
        yield b"eXIf", exif.removeprefix(EXIF_HEADER)
    if xmp := metadata.xmp(frame.info.get("xmp", b"")):
        yield b"iTXt", XMP_KEY + b"\0" * 5 + xmp


class Png(PilDocument):
    name = codec = "PNG"
    suffixes = (".png",)
    media_type = "image/png"
    signature = SIGNATURE
    new_modes = ("1", "L", "LA", "I;16", "P", "RGB", "RGBA")

    @property
    def _is_deep(self) -> bool:
        """Pillow would keep 8 bits of colour."""
        content = self._content
        return content[DEPTH_AT] == 16 and content[COLOUR_TYPE_AT] > 0 and self.extent.frames == 1

    def _frame(self, image: Image.Image, number: int) -> Frame:
        if tags := image.getexif():  # they may be in a text chunk, or in XMP
            image.info.setdefault("exif", tags.tobytes())
        if not self._is_deep:
            return super()._frame(image, number)
        pixels = imagecodecs.png_decode(self._content)
        return Frame.of_array(pixels, orientation=orientation_of(image), info=dict(image.info))

    def _coded(self, frames: list[Frame]) -> bytes:
        if len(frames) > 1:
            return self._recoded(
                frames,
                disposal=PngImagePlugin.Disposal.OP_NONE,
                blend=PngImagePlugin.Blend.OP_SOURCE,
            )
        if self._is_deep:
            return bytes(imagecodecs.png_encode(frames[0].pixels))
        depth = {"bits": self._content[DEPTH_AT]} if self._content[COLOUR_TYPE_AT] == 3 else {}
        return self._recoded(frames, compress_level=4, **depth)

    def _rewrite(self, frames: Iterator[Frame], stream: BinaryIO, metadata: Metadata) -> None:
        held = list(frames)
        coded = self._coded(held) if any(frame.is_changed for frame in held) else self._content
        header, *pixels = (chunk for chunk in _chunks(coded) if chunk[0] in PIXELS)
        stream.write(_joined([header, *_kept_chunks(self._content, held[-1], metadata), *pixels]))
