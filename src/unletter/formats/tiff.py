"""TIFF: every page, each with its own depth, channels, compression and tags."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import accumulate
from typing import Any, BinaryIO

import tifffile
from PIL import Image
from PIL.ExifTags import Base as Tag

from unletter.errors import ImageError
from unletter.formats.document import Extent
from unletter.formats.frame import Frame
from unletter.formats.metadata import Metadata, directories
from unletter.formats.metadata.directories import LONG, SHORT, Directory, Entry, Wanted
from unletter.formats.pil import PilDocument, checked_extent
from unletter.formats.tiff_pixels import check_page, frame_of, orientation_of_page, strips_of

MEANING: Wanted = dict.fromkeys(
    (Tag.ColorMap, Tag.ExtraSamples, Tag.InkSet, Tag.InkNames, Tag.NumberOfInks, Tag.DotRange)
)
"""The tags that say what the samples stand for."""
UNITS_PER_INCH = {tifffile.RESUNIT.INCH: 1, tifffile.RESUNIT.CENTIMETER: 2.54}


def _info(page: Any) -> dict[str, Any]:
    names = {"icc_profile": Tag.InterColorProfile, "xmp": Tag.XMLPacket}
    info = {name: page.tags[tag].value for name, tag in names.items() if tag in page.tags}
    if Tag.XResolution in page.tags and (units := UNITS_PER_INCH.get(page.resolutionunit)):
        info["dpi"] = tuple(units * dots for dots in page.resolution)
    return info


def _packed_page(tags: Directory, strips: list[bytes], order: str, at: int) -> bytearray:
    sizes = [len(strip) for strip in strips]
    tags[Tag.StripOffsets] = tags[Tag.StripByteCounts] = Entry.of(order, LONG, sizes)
    start = at + len(directories.packed(tags, order, at))
    tags[Tag.StripOffsets] = Entry.of(order, LONG, list(accumulate(sizes[:-1], initial=start)))
    return bytearray().join([directories.packed(tags, order, at), *strips, bytes(sum(sizes) % 2)])


class Tiff(PilDocument):
    name = codec = "TIFF"
    suffixes = (".tif", ".tiff")
    media_type = "image/tiff"
    has_pages = True
    signature = rb"(?!.{128}DICM)(?:II[*+]\0|MM\0[*+])"
    new_modes = ("1", "L", "LA", "I;16", "P", "RGB", "RGBA")

    @contextmanager
    def _pages(self) -> Iterator[list[Any]]:
        """Without those that are reduced copies of another."""
        plain = {"is_lsm": False, "is_ndpi": False, "is_scanimage": False}
        with self._reader() as file, tifffile.TiffFile(file, **plain) as tiff:  # type: ignore[arg-type]
            pages = [page.aspage() for page in tiff.pages]
            file.seek(tiff.pages.next_page_offset or 0)
            if not pages or any(file.read(tiff.tiff.offsetsize)):  # tifffile stops in silence
                raise ValueError(f"its page {len(pages) + 1} cannot be found")
            if pages[0].is_reduced:
                raise ImageError("its first page is only a preview, as in a camera's raw file")
            yield [page for page in pages if not page.is_reduced]

    def _measure(self) -> Extent:
        sizes = []
        with self._pages() as pages:
            for page in pages:
                check_page(page)
                is_turned = orientation_of_page(page) in (5, 6, 7, 8)
                sizes.append((page.imagewidth, page.imagelength)[:: -1 if is_turned else 1])
        return checked_extent(sizes)

    def _frames(self) -> Iterator[Frame]:
        image = cache(lambda: self._opened(io.BytesIO(self._content)))

        def by_pillow(number: int) -> Image.Image:
            image().seek(number)
            image().load()
            return image()

        with self._pages() as pages:
            for page in pages:
                yield frame_of(page, _info(page), partial(by_pillow, page.index))

    def _rewrite(self, frames: Iterator[Frame], stream: BinaryIO, metadata: Metadata) -> None:
        source = directories.Reader(self._content)
        order = source.order
        at = stream.write(directories.header(order))
        with self._pages() as pages:
            for page, frame in zip(pages, frames, strict=True):
                strips, coding = strips_of(frame, page, order)
                tags = metadata.directory(source, page.offset)
                tags |= source.directory(page.offset, MEANING)
                for tag, values in coding.items():
                    tags[tag] = Entry.of(order, LONG if max(values) >> 16 else SHORT, values)
                packed = _packed_page(tags, strips, order, at)
                at += len(packed)
                if page is not pages[-1]:
                    link = directories.link_place(tags)
                    packed[link : link + 4] = Entry.of(order, LONG, [at]).data
                stream.write(packed)
