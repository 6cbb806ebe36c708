"""Mask files: white on text."""

from pathlib import Path

import numpy as np
from PIL import ImageOps

from unletter.errors import ImageError
from unletter.images import FORMATS, opened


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


def saved_name(name: Path) -> Path:
    """`a.jpg` and `a.png` must not share one mask."""
    return name if name.suffix == ".png" else name.with_name(f"{name.name}.png")


def matching_mask(folder: Path, name: Path) -> Path:
    """For `sub/a.jpg`: `sub/a.jpg.png`, or else `sub/a` with any image suffix."""
    if (exact := folder / saved_name(name)).is_file():
        return exact
    stem = folder / name.with_suffix("")
    found = {
        path.resolve()
        for s in FORMATS
        for suffix in (s, s.upper())
        if (path := Path(f"{stem}{suffix}")).is_file()
    }
    if len({path.stat().st_ino for path in found}) != 1:
        raise ImageError(f"{'several masks are' if found else 'no mask is'} named {stem}.*")
    return found.pop()
