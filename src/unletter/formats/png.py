"""PNG and APNG: new pixel chunks among the old descriptive ones."""

import zlib
from collections.abc import Iterator

import imagecodecs
from PIL import Image, PngImagePlugin

from unletter.formats import animation
from unletter.formats.encoding import encoded
from unletter.formats.metadata import EXIF_HEADER, Metadata, orientation_of
from unletter.formats.raster import Edit, Raster, erased_image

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


def _kept_chunks(content: bytes, image: Image.Image, metadata: Metadata) -> Iterator[Chunk]:
    """Editors' private chunks are left out: they hold the layers, text and all."""
    for kind, data in _chunks(content):
        is_note = kind in NOTES or (kind in TEXTS and not data.startswith((XMP_KEY, *RAW_PROFILES)))
        if kind in LOOKS or (is_note and not metadata.strip):
            yield kind, data
    # Pillow has gathered these two from wherever the file kept them.
    if (tags := image.getexif()) and (
        exif := metadata.exif(image.info.get("exif") or tags.tobytes())
    ):
        yield b"eXIf", exif.removeprefix(EXIF_HEADER)
    if xmp := metadata.xmp(image.info.get("xmp", b"")):
        yield b"iTXt", XMP_KEY + b"\0" * 5 + xmp


def _new_pixels(content: bytes, image: Image.Image, edit: Edit) -> bytes | None:
    if getattr(image, "is_animated", False):
        erased = animation.erased_frames(image, edit)
        options = {
            "disposal": PngImagePlugin.Disposal.OP_NONE,
            "blend": PngImagePlugin.Blend.OP_SOURCE,
        }
        return erased.encoded("PNG", **options) if erased.changed else None
    if content[DEPTH_AT] == 16 and content[COLOUR_TYPE_AT]:  # Pillow would keep 8 bits of colour
        raster = Raster.of_array(imagecodecs.png_decode(content), orientation_of(image))
        return bytes(imagecodecs.png_encode(raster.pixels)) if raster.erase(edit).any() else None
    still = erased_image(image, edit, orientation_of(image))
    depth = {"bits": content[DEPTH_AT]} if image.mode == "P" else {}
    return None if still is None else encoded(still, "PNG", compress_level=4, **depth)


def rewrite(content: bytes, image: Image.Image, edit: Edit, metadata: Metadata) -> bytes:
    coded = _new_pixels(content, image, edit)
    if coded is None and not metadata.strip:
        return content
    header, *pixels = (chunk for chunk in _chunks(coded or content) if chunk[0] in PIXELS)
    return _joined([header, *_kept_chunks(content, image, metadata), *pixels])
