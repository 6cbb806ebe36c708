"""Erasing whatever a Python caller holds: a path, bytes, a PIL image or an array."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from unletter.errors import ImageError
from unletter.formats.files import rewrite_file
from unletter.formats.images import opened
from unletter.formats.metadata import Metadata, orientation_of
from unletter.formats.raster import Edit, Raster, erased_image

HARMLESS_INFO = ("transparency", "duration", "loop", "background")


def _rewritten_image(image: Image.Image, edit: Edit, metadata: Metadata) -> Image.Image:
    image.load()  # first, because a TIFF loses its orientation as it is turned upright
    result = erased_image(image, edit, orientation_of(image)) or image.copy()
    result.info = {name: image.info[name] for name in HARMLESS_INFO if name in image.info}
    result.info.update(metadata.options(image.info).items())
    return result


def rewritten(image: object, edit: Edit, strip_metadata: bool) -> Any:
    """The caller's own object is never changed."""
    if isinstance(image, bytes):
        return rewrite_file(image, edit, strip_metadata)
    if isinstance(image, np.ndarray):
        pixels = image.copy()
        Raster.of_array(pixels).erase(edit)
        return pixels
    if isinstance(image, Image.Image):
        return _rewritten_image(image, edit, Metadata(strip_metadata))
    if isinstance(image, str | os.PathLike):
        try:
            with opened(Path(image)) as picture:
                if picture.format == "MPO" or getattr(picture, "n_frames", 1) == 1:
                    return _rewritten_image(picture, edit, Metadata(strip_metadata))
            return Image.open(
                io.BytesIO(rewrite_file(Path(image).read_bytes(), edit, strip_metadata))
            )
        except ImageError as error:
            raise ImageError(f"{os.fspath(image)}: {error}") from error
    raise TypeError(f"expected a path, bytes, a PIL image or an array, not {type(image).__name__}")
