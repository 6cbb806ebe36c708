"""Finding image files, and reading them as upright 8-bit RGB."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from unletter.errors import ImageError
from unletter.formats.document import Document
from unletter.formats.folders import walk
from unletter.formats.frame import Frame
from unletter.formats.limits import decoding
from unletter.formats.pil import on_white
from unletter.formats.registry import named_container, open_document


def walk_images(folder: Path, *skip: Path) -> Iterator[Path]:
    """Image files below `folder` in a fixed order, without hidden ones or those below `skip`."""
    return (
        entry.path
        for entry in walk(folder, *skip)
        if not (entry.reason or named_container(entry.path))
    )


@contextmanager
def opened(file: Path | bytes) -> Iterator[Image.Image]:
    """As Pillow reads it; whatever is wrong with it, now or in the block, is an ImageError."""
    open_document(file)  # for its limits, and its account of a file that is no picture
    with decoding(), Image.open(io.BytesIO(file) if isinstance(file, bytes) else file) as image:
        yield image


def read_rgb(file: Path | bytes) -> np.ndarray:
    """(H, W, 3) uint8: the first frame, upright, as a viewer shows it on white."""
    return shown_on_white(next(open_document(file).frames()))


def read_shown(file: Path | bytes) -> np.ndarray:
    """(H, W, 3 or 4) uint8: the first frame, upright, with its alpha."""
    return frame_of(open_document(file), 0).shown()


def frame_of(document: Document, number: int) -> Frame:
    if number >= document.extent.frames:
        raise ImageError(f"it has no frame {number}")
    return next(islice(document.frames(), number, None))


def shown_on_white(frame: Frame) -> np.ndarray:
    shown = frame.shown()
    return shown if shown.shape[2] == 3 else np.array(on_white(Image.fromarray(shown)))


def png_bytes(pixels: np.ndarray) -> bytes:
    """From grey, RGB or RGBA uint8. OpenCV's defaults are several times faster than Pillow's."""
    order = cv2.COLOR_RGBA2BGRA if pixels.shape[2:] == (4,) else cv2.COLOR_RGB2BGR
    stored = cv2.cvtColor(pixels, order) if pixels.ndim == 3 else pixels
    return cv2.imencode(".png", stored)[1].tobytes()
