"""PNG and APNG: new pixel chunks among those of the old ones that are harmless."""

import io
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import imagecodecs
from PIL import Image, PngImagePlugin

from unletter.formats import apng
from unletter.formats.frame import Frame
from unletter.formats.metadata import EXIF_HEADER, Metadata, orientation_of
from unletter.formats.pil import PilDocument
from unletter.formats.png_chunks import SIGNATURE, Chunk, chunks_of, joined

DEPTH_AT, COLOUR_TYPE_AT = 24, 25
GREY, PALETTE, WITH_ALPHA = 0, 3, (4, 6)
PIXELS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"acTL", b"fcTL", b"fdAT", b"IEND"}
LOOKS = {b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP", b"mDCV", b"cLLI", b"pHYs"}
NOTES = {b"tIME", b"oFFs", b"sCAL", b"pCAL", b"sTER"}
TEXTS = {b"tEXt", b"zTXt", b"iTXt"}
# The keywords that the standard defines. Under others, programs keep a picture's whole source.
KEYWORDS = {
    *b"title author description copyright software disclaimer warning source comment".split(),
    b"creation time",
}
XMP_KEY = b"XML:com.adobe.xmp"


def _kept_chunks(content: bytes, frame: Frame, metadata: Metadata) -> Iterator[Chunk]:
    for kind, data in chunks_of(content):
        is_note = kind in NOTES or (kind in TEXTS and data.partition(b"\0")[0].lower() in KEYWORDS)
        if kind in LOOKS or (is_note and not metadata.strip):
            yield kind, data
    options = metadata.options(frame.info)
    if "exif" in options:
        yield b"eXIf", options["exif"].removeprefix(EXIF_HEADER)
    if "xmp" in options:
        yield b"iTXt", XMP_KEY + b"\0" * 5 + options["xmp"]


def _description(image: Image.Image) -> dict:
    """Pillow gathers the tags from wherever the file keeps them, be that a text chunk or XMP."""
    if tags := image.getexif():
        image.info.setdefault("exif", tags.tobytes())
    return {name: image.info[name] for name in image.info.keys() - {"transparency"}}


class Png(PilDocument):
    name = codec = "PNG"
    suffixes = (".png", ".apng")
    media_type = "image/png"
    signature = SIGNATURE
    new_modes = ("1", "L", "LA", "I;16", "P", "RGB", "RGBA")

    @property
    def _depth(self) -> int:
        return self._content[DEPTH_AT]

    @property
    def _colour_type(self) -> int:
        return self._content[COLOUR_TYPE_AT]

    @property
    def _is_deep_colour(self) -> bool:
        """Of which Pillow would keep 8 bits."""
        return self._depth == 16 and self._colour_type != GREY

    def _frames(self) -> Iterator[Frame]:
        if self.extent.frames == 1 or not (self._depth == 16 or self._colour_type in WITH_ALPHA):
            yield from super()._frames()
            return
        image = self._opened(io.BytesIO(self._content))
        for frame in apng.shown_frames(self._content, _description(image)):
            frame.orientation = orientation_of(image)
            yield frame

    def _frame(self, image: Image.Image, number: int) -> Frame:
        info = _description(image)
        if not self._is_deep_colour:
            return super()._frame(image, number)
        pixels = imagecodecs.png_decode(self._content)
        return Frame.of_array(pixels, orientation=orientation_of(image), info=info)

    def _coded(self, frames: list[Frame]) -> Iterable[Chunk]:
        if len(frames) > 1 and self._depth == 16:
            return apng.deep_chunks(self._content, frames)
        if len(frames) > 1:
            replace = PngImagePlugin.Disposal.OP_NONE, PngImagePlugin.Blend.OP_SOURCE
            return chunks_of(self._recoded(frames, disposal=replace[0], blend=replace[1]))
        if self._is_deep_colour:
            return chunks_of(bytes(imagecodecs.png_encode(frames[0].pixels)))
        depth = {"bits": self._depth} if self._colour_type == PALETTE else {}
        return chunks_of(self._recoded(frames, compress_level=4, **depth))

    def _rewrite(self, frames: Iterator[Frame], stream: BinaryIO, metadata: Metadata) -> None:
        held = list(frames)
        is_changed = any(frame.is_changed for frame in held)
        coded = self._coded(held) if is_changed else chunks_of(self._content)
        header, *pixels = (chunk for chunk in coded if chunk[0] in PIXELS)
        stream.write(joined([header, *_kept_chunks(self._content, held[-1], metadata), *pixels]))
