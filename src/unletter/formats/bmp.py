"""BMP: new rows inside the old file, which keeps its headers, alpha masks and profile."""

import numpy as np
from PIL import Image, ImageFile

from unletter.formats.encoding import encoded
from unletter.formats.metadata import Metadata
from unletter.formats.raster import Edit, erased_image

PACKABLE = {"1", "L", "P", "P;1", "P;4", "BGR", "BGRA", "BGRX", "RGBA", "ABGR", "XBGR"}


def rewrite(content: bytes, image: Image.Image, edit: Edit, metadata: Metadata) -> bytes:
    assert isinstance(image, ImageFile.ImageFile)
    codec, _, start, layout = image.tile[0]
    assert isinstance(layout, tuple)
    if (erased := erased_image(image, edit)) is None:
        return content
    if codec != "raw" or layout[0] not in PACKABLE:  # run-length coded, or 16 bits a pixel
        return encoded(erased, "BMP", **metadata.options(image.info))
    rows = np.frombuffer(erased.tobytes("raw", *layout), np.uint8).copy()
    if (spare := layout[0].find("X")) >= 0:  # some programs take the spare byte for alpha
        rows[spare::4] = 255
    return content[:start] + rows.tobytes() + content[start + len(rows) :]
