"""Finding image files, and reading them as upright 8-bit RGB."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from unletter.errors import ImageError

FORMATS = {
    ".avif": "AVIF",
    ".bmp": "BMP",
    ".gif": "GIF",
    ".heic": "HEIF",
    ".heif": "HEIF",
    ".jfif": "JPEG",
    ".jpeg": "JPEG",
    ".jpg": "JPEG",
    ".png": "PNG",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".webp": "WEBP",
}
MAX_PIXELS = 80_000_000
# What the codecs raise on damaged data.
DECODING_ERRORS = (
    OSError,
    SyntaxError,
    ValueError,
    TypeError,
    LookupError,
    EOFError,
    RuntimeError,
    struct.error,
)
TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 1_000_000} megapixels"


def check_pixels(count: int) -> None:
    if count > MAX_PIXELS:
        raise ImageError(TOO_LARGE)


def walk_images(folder: Path, *skip: Path) -> Iterator[Path]:
    """Image files below `folder` in a fixed order, without hidden ones or those below `skip`."""
    skipped = {path.resolve() for path in skip}
    for parent, folders, names in os.walk(folder):
        visible = (name for name in sorted(folders) if not name.startswith("."))
        folders[:] = [name for name in visible if Path(parent, name).resolve() not in skipped]
        for name in sorted(names):
            if Path(name).suffix.lower() in FORMATS and not name.startswith("."):
                yield Path(parent, name)


@cache
def readable_formats() -> list[str]:
    if find_spec("pillow_heif"):
        import_module("pillow_heif").register_heif_opener()
        return sorted(set(FORMATS.values()))
    return sorted(set(FORMATS.values()) - {"HEIF"})


@contextmanager
def opened(file: Path | bytes) -> Iterator[Image.Image]:
    """Open an image; whatever is wrong with it, now or in the block, is an ImageError."""
    stream = io.BytesIO(file) if isinstance(file, bytes) else file
    try:
        with Image.open(stream, formats=readable_formats()) as image:
            check_pixels(image.width * image.height)
            yield image
    except Image.DecompressionBombError as error:
        raise ImageError(TOO_LARGE) from error
    except UnidentifiedImageError as error:
        hint = "" if "HEIF" in readable_formats() else "; HEIC needs the heic extra"
        raise ImageError(
            f"not an image in one of these formats: {', '.join(readable_formats())}{hint}"
        ) from error
    except DECODING_ERRORS as error:
        raise ImageError(getattr(error, "strerror", None) or f"damaged image: {error}") from error


def visible_rgb(image: Image.Image) -> np.ndarray:
    """(H, W, 3) uint8: the image as a viewer shows it on white."""
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.array(image.convert("RGB"))


def read_rgb(file: Path | bytes) -> np.ndarray:
    with opened(file) as image:
        ImageOps.exif_transpose(image, in_place=True)
        return visible_rgb(image)


def png_bytes(pixels: np.ndarray) -> bytes:
    """From (H, W) or (H, W, 3) uint8. OpenCV's defaults are several times faster than Pillow's."""
    stored = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(".png", stored)[1].tobytes()
