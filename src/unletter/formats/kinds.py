"""Erasing whatever a Python caller holds: a path, bytes, a PIL image or an array."""

import io
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from unletter.errors import ImageError
from unletter.formats.blocks import Blocks
from unletter.formats.document import Document
from unletter.formats.frame import Edit, Frame, edited
from unletter.formats.images import shown_on_white
from unletter.formats.metadata import Metadata
from unletter.formats.pil import PilFrame, upright_image
from unletter.formats.registry import open_document

Frames = Callable[[Document], Iterator[Frame]]
HARMLESS_INFO = ("transparency", "duration", "loop", "background")


def _wrong_kind(image: object) -> TypeError:
    return TypeError(f"expected a path, bytes, a PIL image or an array, not {type(image).__name__}")


def _described(image: Image.Image, metadata: Metadata) -> Image.Image:
    info = image.info
    image.info = {name: info[name] for name in HARMLESS_INFO if name in info}
    image.info.update(metadata.options(info).items())
    return image


def _written(document: Document, frames: Frames, strip_metadata: bool) -> io.BytesIO:
    document.write(frames(document), stream := io.BytesIO(), strip_metadata)
    return stream


def _from_path(path: Path, frames: Frames, strip_metadata: bool) -> Image.Image:
    if (document := open_document(path)).extent.frames == 1:
        (frame,) = frames(document)
        image = frame.image() if frame.info.get("exif") else upright_image(frame)
        return _described(image, Metadata(strip_metadata))
    return Image.open(_written(document, frames, strip_metadata))


def rewritten(image: object, edit: Edit, frames: Frames, strip_metadata: bool) -> Any:
    """`edit` erases a lone frame, and `frames` a file's. The caller's object is never changed."""
    if isinstance(image, bytes):
        return _written(open_document(image), frames, strip_metadata).getvalue()
    if isinstance(image, np.ndarray):
        (frame,) = edited([Frame.of_array(image.copy())], edit)
        return frame.pixels.reshape(image.shape)
    if isinstance(image, Image.Image):
        (frame,) = edited([PilFrame.of_image(image)], edit)
        return _described(frame.image(), Metadata(strip_metadata))
    if isinstance(image, str | os.PathLike):
        try:
            return _from_path(Path(image), frames, strip_metadata)
        except ImageError as error:
            raise ImageError(f"{os.fspath(image)}: {error}") from error
    raise _wrong_kind(image)


def still(
    image: np.ndarray | Image.Image | bytes | str | os.PathLike[str],
) -> tuple[np.ndarray, Blocks | None]:
    """(H, W, 3) from 0 to 255: an array as it is, and of anything else the upright first frame."""
    if isinstance(image, np.ndarray):
        if image.dtype not in (np.uint8, np.float32) or image.shape[2:] != (3,) or not image.size:
            raise ImageError(
                f"expected uint8 or float32 RGB of shape (H, W, 3), not {image.dtype} {image.shape}"
            )
        return image, None
    if isinstance(image, Image.Image):
        frame: Frame = PilFrame.of_image(image)
    elif isinstance(image, bytes | str | os.PathLike):
        frame = next(open_document(image if isinstance(image, bytes) else Path(image)).frames())
    else:
        raise _wrong_kind(image)
    return shown_on_white(frame), next(frame.planes()).blocks


def rgb_pixels(image: np.ndarray | Image.Image | bytes | str | os.PathLike[str]) -> np.ndarray:
    return still(image)[0]
