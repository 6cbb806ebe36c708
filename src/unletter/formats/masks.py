"""Mask files: white on text."""

from pathlib import Path

import numpy as np
from PIL import ImageOps

from unletter.errors import ImageError
from unletter.formats.images import opened


def read_mask(file: Path | bytes) -> np.ndarray:
    """(H, W) bool. In a mask with transparency, whatever was painted counts, in any colour."""
    try:
        with opened(file) as image:
            ImageOps.exif_transpose(image, in_place=True)
            if (
                image.has_transparency_data
                and (alpha := np.asarray(image.convert("RGBA"))[..., 3]).min() < 128
            ):
                return alpha >= 128
            levels = np.asarray(image if image.mode.startswith("I") else image.convert("L"))
    except ImageError as error:
        raise ImageError(
            f"the mask{f' {file}' if isinstance(file, Path) else ''} cannot be read: {error}"
        ) from error
    # Arrays saved as 0 and 1 are masks too; in any other, faint levels are JPEG's noise.
    return levels > (0 if levels.max() == 1 else 127)
