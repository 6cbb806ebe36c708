"""Which mask file belongs to which image."""

from pathlib import Path

from unletter.errors import ImageError
from unletter.formats.registry import SUFFIXES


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
        for s in SUFFIXES
        for suffix in (s, s.upper())
        if (path := Path(f"{stem}{suffix}")).is_file()
    }
    if len({path.stat().st_ino for path in found}) != 1:
        raise ImageError(f"{'several masks are' if found else 'no mask is'} named {stem}.*")
    return found.pop()
