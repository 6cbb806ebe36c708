"""Edits that paint a known box, so that every pixel of a file can be checked."""

import io
import struct

import numpy as np
import tifffile
from PIL import Image

from pictures import gradient
from unletter.formats.frame import Frame


def painting(window, level, planes=("colour",)):
    """An edit that sets that part of the view to one level."""

    def edit(frame):
        for plane in frame.planes():
            if plane.name in planes:
                image, mask = plane.view.copy(), np.zeros(plane.view.shape[:2], np.uint8)
                image[window], mask[window] = level, 255
                plane.put(image, mask)

    return edit


def whiten_corner(frame):
    """Paints the upright top left quarter white."""
    height, width = frame.upright(frame.written).shape
    painting(np.s_[: (height + 1) // 2, : (width + 1) // 2], 255)(frame)


def with_white_corner(pixels):
    whiten_corner(frame := Frame.of_array(pixels.copy()))
    return frame.pixels


def nothing(frame):
    pass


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
