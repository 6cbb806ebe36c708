"""Finding image files, and reading them as upright 8-bit RGB."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from unletter.formats.limits import decoding
from unletter.formats.pil import on_white
from unletter.formats.registry import SUFFIXES, open_document


def walk_images(folder: Path, *skip: Path) -> Iterator[Path]:
    """Image files below `folder` in a fixed order, without hidden ones or those below `skip`."""
    skipped = {path.resolve() for path in skip}
    for parent, folders, names in os.walk(folder):
        visible = (name for name in sorted(folders) if not name.startswith("."))
        folders[:] = [name for name in visible if Path(parent, name).resolve() not in skipped]
        for name in sorted(names):
            if Path(name).suffix.lower() in SUFFIXES and not name.startswith("."):
                yield Path(parent, name)


@contextmanager
def opened(file: Path | bytes) -> Iterator[Image.Image]:
    """Open an image; whatever is wrong with it, now or in the block, is an ImageError."""
    open_document(file)
    with decoding(), Image.open(io.BytesIO(file) if isinstance(file, bytes) else file) as image:
        yield image


def read_rgb(file: Path | bytes) -> np.ndarray:
    with opened(file) as image:
        ImageOps.exif_transpose(image, in_place=True)
        return np.array(on_white(image))


def png_bytes(pixels: np.ndarray) -> bytes:
    """From (H, W) or (H, W, 3) uint8. OpenCV's defaults are several times faster than Pillow's."""
    stored = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(".png", stored)[1].tobytes()
