"""TIFF: every page, each with its own depth, compression and tags."""

import io
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from unletter.errors import ImageError
from unletter.formats.frame import Frame
from unletter.formats.metadata import ORIENTATION, Metadata, clean_photoshop, holds_picture
from unletter.formats.pil import PilDocument, PilFrame, encoded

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


def _coded(frame: Frame, page: Any, image: TiffImageFile) -> bytes:
    """The frame as a TIFF of its own."""
    if not isinstance(frame, PilFrame):
        buffer = io.BytesIO()
        tifffile.imwrite(
            buffer,
            frame.pixels,
            photometric=page.photometric,
            planarconfig="contig",
            extrasamples=page.extrasamples,
            compression=page.compression,
            byteorder="<",
        )
        return buffer.getvalue()
    picture, compression = frame.image(), image.info.get("compression", "raw")
    if picture.mode == "I;16B":
        picture = Image.fromarray(np.asarray(picture).astype("<u2"))
    if (orientation := image.tag_v2.get(ORIENTATION)) in TURN_BACK:  # Pillow turned it upright
        picture = picture.transpose(TURN_BACK[orientation])
    picture.info = {}
    return encoded(
        picture,
        "TIFF",
        compression=compression if compression in WRITABLE else "tiff_adobe_deflate",
    )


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


class Tiff(PilDocument):
    name = codec = "TIFF"
    suffixes = (".tif", ".tiff")
    media_type = "image/tiff"
    signature = rb"II[*+]\0|MM\0[*+]"
    new_modes = ("1", "L", "LA", "I;16", "P", "RGB", "RGBA")

    def _page(self, number: int) -> Any:
        return tifffile.TiffFile(io.BytesIO(self._content)).pages[number]

    def _frames(self) -> Iterator[Frame]:
        image: Any = self._opened(io.BytesIO(self._content))
        for number in range(self.extent.frames):
            image.seek(number)
            depths = image.tag_v2.get(Tag.BitsPerSample, (1,))
            if image.tag_v2.get(Tag.NewSubfileType, 0) & PREVIEW:
                if number == 0:
                    raise ImageError("its first page is only a preview, as in a camera's raw file")
            elif len(depths) > 2 and depths[0] == 16:  # Pillow would keep 8 bits of colour
                page = self._page(number)
                pixels = np.ascontiguousarray(np.moveaxis(page.asarray(), page.axes.index("S"), -1))
                is_cmyk = page.photometric == tifffile.PHOTOMETRIC.SEPARATED
                orientation = image.tag_v2.get(ORIENTATION, 1)
                yield Frame(pixels, "cmyk" if is_cmyk else "rgb", number, orientation, image.info)
            else:
                yield PilFrame.of_image(image, number)

    def _rewrite(self, frames: Iterator[Frame], stream: BinaryIO, metadata: Metadata) -> None:
        image: Any = self._opened(io.BytesIO(self._content))
        file, link = bytearray(HEADER), 4
        for frame in frames:
            image.seek(frame.number)
            file[link : link + 4] = len(file).to_bytes(4, "little")
            coded = _coded(frame, self._page(frame.number), image)
            link = _append(file, coded, _kept_tags(image, metadata))
        stream.write(file)
