"""A TIFF page's samples, read and written as they are stored: any depth, any number of channels."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
import tifffile
from PIL import Image, TiffImagePlugin
from PIL.ExifTags import Base as Tag
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, SAMPLEFORMAT

from unletter.errors import ImageError
from unletter.formats.frame import Alpha, Frame
from unletter.formats.limits import check_pixels
from unletter.formats.pil import PilFrame, encoded
from unletter.formats.planes import CHANNELS, Colours

COLOURS: dict[int, Colours] = {
    PHOTOMETRIC.MINISWHITE: "inverse grey",
    PHOTOMETRIC.MINISBLACK: "grey",
    PHOTOMETRIC.RGB: "rgb",
    PHOTOMETRIC.PALETTE: "grey",
    PHOTOMETRIC.MASK: "grey",
    PHOTOMETRIC.SEPARATED: "cmyk",
    PHOTOMETRIC.YCBCR: "rgb",
}
ALPHAS: dict[int, Alpha] = {
    EXTRASAMPLE.ASSOCALPHA: "premultiplied",
    EXTRASAMPLE.UNASSALPHA: "straight",
}
FAX = {COMPRESSION.CCITTFAX3: "group3", COMPRESSION.CCITTFAX4: "group4"}
PREDICTED = (
    COMPRESSION.LZW,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.DEFLATE,
    COMPRESSION.LZMA,
    COMPRESSION.ZSTD,
)
LOSSLESS = (COMPRESSION.NONE, COMPRESSION.PACKBITS, *FAX, *PREDICTED)
DIFFERENCES = 2  # the predictor that stores each sample less its left neighbour
STRIP_SAMPLES = 2**22


def _name(value: object) -> str:
    return str(getattr(value, "name", value))


def check_page(page: Any) -> None:
    """Names what this page has that cannot be erased."""
    check_pixels(page.imagewidth * page.imagelength * max(1, page.samplesperpixel // 4))
    if page.sampleformat != SAMPLEFORMAT.UINT or page.bitspersample not in range(1, 17):
        kind = {SAMPLEFORMAT.IEEEFP: "floating-point ", SAMPLEFORMAT.INT: "signed "}
        raise ImageError(
            f"{kind.get(page.sampleformat, '')}pixels of {page.bitspersample} bits are not "
            "supported; convert them to 8 or 16 bits, unsigned"
        )
    colours = COLOURS.get(page.photometric)
    if not colours or page.samplesperpixel < CHANNELS[colours] or page.imagedepth > 1:
        raise ImageError(
            f"TIFF pages of {_name(page.photometric)} colours with the shape {page.shape} "
            "are not supported; convert it to grey, RGB or CMYK"
        )
    if not (_needs_libtiff(page) or page.compression in tifffile.TIFF.DECOMPRESSORS):
        raise ImageError(f"the TIFF compression {_name(page.compression)} is not supported")
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is None:
        raise ValueError("its palette is missing")
    if max(np.add(page.dataoffsets, page.databytecounts)) > page.parent.filehandle.size:
        raise ValueError("it is cut short")


def _needs_libtiff(page: Any) -> bool:
    """Faxes, and luma with chroma that is not plain JPEG."""
    return page.compression in (COMPRESSION.CCITTRLE, *FAX, COMPRESSION.OJPEG) or (
        page.photometric == PHOTOMETRIC.YCBCR
        and (page.compression != COMPRESSION.JPEG or page.planarconfig != 1)
    )


def orientation_of_page(page: Any) -> int:
    return int(page.tags.valueof(Tag.Orientation, 1))


def _indexed(frame: Frame, colour_map: np.ndarray) -> Frame:
    colours = np.uint8(colour_map.T >> 8)
    if frame.depth > 8 or frame.pixels.shape[2] > 1:  # Pillow has no such palette
        scaled = colour_map.T >> (16 - frame.depth if frame.depth >= 8 else 8)
        shown = scaled.astype(frame.pixels.dtype)[frame.pixels[..., 0]]
        frame.pixels = np.dstack([shown, frame.pixels[..., 1:]])
        frame.colours, frame.depth = "rgb", max(8, frame.depth)
        return frame
    image = Image.fromarray(frame.pixels[..., 0])
    image.putpalette(colours.tobytes())
    image.info = frame.info
    indexed = PilFrame.of_image(image, frame.number)
    indexed.orientation = frame.orientation
    return indexed


def frame_of(page: Any, info: dict[str, Any], by_pillow: Callable[[], Image.Image]) -> Frame:
    """`by_pillow` gives the same page as Pillow, and so libtiff, reads it."""
    shape = page.imagelength, page.imagewidth, page.samplesperpixel
    frame = Frame(
        np.empty(shape, np.uint16 if page.bitspersample > 8 else np.uint8),
        COLOURS[page.photometric],
        page.index,
        orientation_of_page(page),
        info,
        page.bitspersample,
        ALPHAS.get(page.extrasamples[0]) if page.extrasamples else None,
    )
    if _needs_libtiff(page):
        image = by_pillow()  # upright, and with white as the largest value
        shown = np.asarray(image.convert("RGB") if frame.colours == "rgb" else image)
        frame.upright(frame.pixels)[:] = np.atleast_3d(
            ~shown if frame.colours == "inverse grey" else shown
        )
    else:
        samples = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        frame.pixels[:] = np.moveaxis(samples, 0, 2).reshape(shape)
    return _indexed(frame, page.colormap) if page.photometric == PHOTOMETRIC.PALETTE else frame


def _row_bytes(rows: np.ndarray, depth: int, order: str) -> np.ndarray:
    """(H, W, C) samples as (H, N) uint8."""
    rows = rows.reshape(len(rows), -1)
    if depth in (8, 16):
        return rows.astype(f"{order}u{depth // 8}").view(np.uint8)
    bits = rows[..., None] >> np.arange(depth - 1, -1, -1, dtype=rows.dtype) & 1
    return np.packbits(bits.reshape(len(rows), -1), axis=1)


def _compressed(rows: np.ndarray, width: int, compression: COMPRESSION) -> bytes:
    if compression in FAX:
        image = Image.frombytes("1", (width, len(rows)), rows.data)
        file = encoded(image, "TIFF", compression=FAX[compression], strip_size=rows.size)
        tags = TiffImagePlugin.TiffImageFile(io.BytesIO(file)).tag_v2
        return file[tags[Tag.StripOffsets][0] :][: tags[Tag.StripByteCounts][0]]
    if compression == COMPRESSION.NONE:
        return rows.tobytes()
    return bytes(tifffile.TIFF.COMPRESSORS[compression](rows))


def strips_of(frame: Frame, page: Any, order: str) -> tuple[list[bytes], dict[int, list[int]]]:
    """The frame coded as its page was, but never with loss; and the tags that say how."""
    pixels, depth, photometric = frame.pixels, frame.depth, page.photometric
    if isinstance(frame, PilFrame):
        pixels, depth = np.atleast_3d(np.asarray(frame.image())), page.bitspersample
    elif frame.colours == "rgb":
        photometric = PHOTOMETRIC.RGB
    height, width, count = pixels.shape
    compression = page.compression if page.compression in LOSSLESS else COMPRESSION.ADOBE_DEFLATE
    predicts = page.predictor == DIFFERENCES and compression in PREDICTED and depth in (8, 16)
    strips, step = [], min(height, max(1, STRIP_SAMPLES // (width * count)))
    for rows in np.split(pixels, range(step, height, step)):
        if predicts:
            rows = np.diff(rows, axis=1, prepend=rows.dtype.type(0))
        strips.append(_compressed(_row_bytes(rows, depth, order), width, compression))
    return strips, {
        Tag.ImageWidth: [width],
        Tag.ImageLength: [height],
        Tag.BitsPerSample: [depth] * count,
        Tag.Compression: [compression],
        Tag.PhotometricInterpretation: [photometric],
        Tag.SamplesPerPixel: [count],
        Tag.RowsPerStrip: [step],
        Tag.PlanarConfiguration: [1],
        **({Tag.Predictor: [DIFFERENCES]} if predicts else {}),
    }
