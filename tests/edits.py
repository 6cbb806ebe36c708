"""Edits that paint a known box, so that every pixel of a file can be checked."""

import io
import struct
from types import SimpleNamespace

import numpy as np
import tifffile
from PIL import Image

from pictures import gradient


def painting(window, level, planes=("colour",)):
    """An edit that sets that part of the view to one level."""

    def edit(view, frame=0, plane="colour"):
        image, mask = view.copy(), np.zeros(view.shape[:2], np.uint8)
        if plane in planes:
            image[window], mask[window] = level, 255
        return SimpleNamespace(image=image, mask=mask)

    return edit


def whiten_corner(view, frame=0, plane="colour"):
    """Paints the upright top left quarter white."""
    corner = np.s_[: (len(view) + 1) // 2, : (view.shape[1] + 1) // 2]
    return painting(corner, 255)(view, frame, plane)


def nothing(view, *_):
    return SimpleNamespace(image=view, mask=np.zeros(view.shape[:2], np.uint8))


def dark(size=(96, 64)):
    return Image.fromarray(gradient(0, size) // 3)


def exif_with_thumbnail(thumbnail, orientation=1):
    """As a camera writes it: the thumbnail is the second directory."""
    first = struct.pack("<HHHIHHHHI4sI", 2, 274, 3, 1, orientation, 0, 315, 2, 4, b"Ann\0", 38)
    second = struct.pack("<HHHIIHHIII", 2, 513, 4, 1, 68, 514, 4, 1, len(thumbnail), 0)
    return b"Exif\0\0II*\0\x08\0\0\0" + first + second + thumbnail


def tiff_bytes(pixels, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, pixels, **options)
    return buffer.getvalue()
