"""Erase text from images: `unletter.erase(image)`, or `unletter.Eraser` for more control."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from unletter.errors import ImageError, RedactionInDoubt, UnletterError, UsageError

if TYPE_CHECKING:
    from unletter.eraser import Eraser, erase
    from unletter.imaging.regions import Region
    from unletter.selection import Selection
    from unletter.stills import Result

# ONNX Runtime reports its use to Microsoft unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = [
    "Eraser",
    "ImageError",
    "RedactionInDoubt",
    "Region",
    "Result",
    "Selection",
    "UnletterError",
    "UsageError",
    "erase",
]
_HOMES = {
    "Eraser": "eraser",
    "Result": "stills",
    "erase": "eraser",
    "Region": "imaging.regions",
    "Selection": "selection",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """NumPy, OpenCV and the rest load on first use, so that the import is instant."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"unletter.{_HOMES[name]}"), name)
