"""Mask files: white on text."""

from pathlib import Path

import cv2
import numpy as np

from unletter.errors import ImageError
from unletter.formats.registry import open_document


def read_mask(file: Path | bytes) -> np.ndarray:
    """(H, W) bool. In a mask with transparency, whatever was painted counts, in any colour."""
    try:
        shown = next(open_document(file).frames()).shown()
    except ImageError as error:
        raise ImageError(
            f"the mask{f' {file}' if isinstance(file, Path) else ''} cannot be read: {error}"
        ) from error
    if shown.shape[2] == 4 and shown[..., 3].min() < 128:
        return shown[..., 3] >= 128
    levels = cv2.cvtColor(shown, cv2.COLOR_RGB2GRAY)
    # Arrays saved as 0 and 1 are masks too; in any other, faint levels are JPEG's noise.
    return levels > (0 if levels.max() == 1 else 127)
