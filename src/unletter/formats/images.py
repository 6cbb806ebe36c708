"""Finding image files, and reading them as upright 8-bit RGB."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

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


def shown_on_white(frame: Frame) -> np.ndarray:
    shown = frame.shown()
    return shown if shown.shape[2] == 3 else np.array(on_white(Image.fromarray(shown)))


def png_bytes(pixels: np.ndarray) -> bytes:
    """From (H, W) or (H, W, 3) uint8. OpenCV's defaults are several times faster than Pillow's."""
    stored = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(".png", stored)[1].tobytes()
