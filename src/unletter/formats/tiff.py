"""TIFF: every page, each with its own depth, compression and tags."""

import io
from typing import Any

import numpy as np
import tifffile
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from unletter.errors import ImageError
from unletter.formats.encoding import encoded, frames
from unletter.formats.metadata import ORIENTATION, Metadata, clean_photoshop, holds_picture
from unletter.formats.raster import Edit, Raster, erased_image

Tag = ExifTags.Base
HEADER = b"II*\0\x08\0\0\0"
PREVIEW = 1  # the bit of NewSubfileType that marks a reduced copy of another page
CODING = {
    *(256, 257, 258, 259, 262, 266, 273, 277, 278, 279, 280, 281, 284, 292, 293, 317, 320),
    *(322, 323, 324, 325, 338, 339, 347, *range(512, 522), 529, 530, 531, 532),
}
"""The tags that say how the pixels are stored."""
LOOKS = {ORIENTATION, Tag.XResolution, Tag.YResolution, Tag.ResolutionUnit, Tag.InterColorProfile}
OTHER_PICTURES = {Tag.SubIFDs, 37724}  # previews and pyramids; Photoshop's layers
DIRECTORIES = (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo)
WRITABLE = {"raw", "tiff_lzw", "tiff_adobe_deflate", "packbits", "group3", "group4", "lzma", "zstd"}
TURN_BACK = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def _kept_tags(image: TiffImageFile, metadata: Metadata) -> dict[int, tuple[int, Any]]:
    """By number: type and value."""
    tags = {}
    for tag, value in image.tag_v2.items():
        if tag in CODING | OTHER_PICTURES or (metadata.strip and tag not in LOOKS):
            continue
        kind = image.tag_v2.tagtype[tag]
        if tag in DIRECTORIES:
            inner = image.getexif().get_ifd(tag).items()
            kind, value = (
                4,
                {t: v for t, v in inner if not holds_picture(v) and t != ExifTags.IFD.Interop},
            )
        elif tag == Tag.XMLPacket:
            value = metadata.xmp(value[0] if isinstance(value, tuple) else value)
        elif tag == Tag.ImageResources:
            value = clean_photoshop(value)
        if value not in (b"", None):
            tags[tag] = kind, value
    return tags


def _deep_page(content: bytes, number: int, edit: Edit, orientation: int) -> tuple[bytes, bool]:
    """16-bit colour, of which Pillow would keep 8 bits."""
    with tifffile.TiffFile(io.BytesIO(content)) as file:
        page = file.pages[number].aspage()
        pixels = np.ascontiguousarray(np.moveaxis(page.asarray(), page.axes.index("S"), -1))
    raster = Raster(
        pixels, "cmyk" if page.photometric == tifffile.PHOTOMETRIC.SEPARATED else "rgb", orientation
    )
    changed, buffer = raster.erase(edit, number).any(), io.BytesIO()
    tifffile.imwrite(
        buffer,
        pixels,
        photometric=page.photometric,
        planarconfig="contig",
        extrasamples=page.extrasamples,
        compression=page.compression,
        byteorder="<",
    )
    return buffer.getvalue(), bool(changed)


def _page(content: bytes, image: TiffImageFile, number: int, edit: Edit) -> tuple[bytes, bool]:
    """The erased page as a TIFF of its own, and whether anything was erased."""
    orientation = image.tag_v2.get(ORIENTATION, 1)
    depths = image.tag_v2.get(Tag.BitsPerSample, (1,))
    if len(depths) > 2 and depths[0] == 16:
        return _deep_page(content, number, edit, orientation)
    compression = image.info.get("compression", "raw")
    erased = erased_image(image, edit, 1, number)  # Pillow turns a TIFF upright as it loads it
    page = image.copy() if erased is None else erased
    if page.mode == "I;16B":
        page = Image.fromarray(np.asarray(page).astype("<u2"))
    if orientation in TURN_BACK:
        page = page.transpose(TURN_BACK[orientation])
    page.info = {}
    return encoded(
        page, "TIFF", compression=compression if compression in WRITABLE else "tiff_adobe_deflate"
    ), erased is not None


def _append(file: bytearray, coded: bytes, tags: dict[int, tuple[int, Any]]) -> int:
    """Add a page, and give the place of its link to the next.

    Written here because libtiff, which Pillow compresses with, drops EXIF and GPS directories.
    """
    page = TiffImageFile(io.BytesIO(coded)).tag_v2
    strips = [
        coded[start : start + size]
        for start, size in zip(page[Tag.StripOffsets], page[Tag.StripByteCounts], strict=True)
    ]
    starts = np.cumsum([0, *map(len, strips[:-1])]).tolist()  # counted from the directory's end
    coding = {tag: (page.tagtype[tag], page[tag]) for tag in CODING & page.keys()}
    directory = ImageFileDirectory_v2()
    for tag, (kind, value) in (tags | coding | {Tag.StripOffsets: (4, tuple(starts))}).items():
        directory.tagtype[tag], directory[tag] = kind, value
    link = len(file) + 2 + 12 * len(directory)
    file += directory.tobytes(len(file)) + b"".join(strips)
    file += b"\0" * (len(file) % 2)
    return link


def rewrite(content: bytes, image: Image.Image, edit: Edit, metadata: Metadata) -> bytes:
    assert isinstance(image, TiffImageFile)
    file, link, changed = bytearray(HEADER), 4, False
    for number in frames(image):
        if image.tag_v2.get(Tag.NewSubfileType, 0) & PREVIEW:
            if number == 0:
                raise ImageError("its first page is only a preview, as in a camera's raw file")
            continue
        tags = _kept_tags(image, metadata)
        coded, erased = _page(content, image, number, edit)
        changed |= erased
        file[link : link + 4] = len(file).to_bytes(4, "little")
        link = _append(file, coded, tags)
    return bytes(file) if changed or metadata.strip else content
