"""HEIC. libheif turns the pictures upright as it decodes them, and they are written so."""

from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import Any, BinaryIO, ClassVar

import numpy as np

from unletter.errors import ImageError
from unletter.formats.boxes import IDENTITY_MATRIX, is_rgb_coded
from unletter.formats.document import Extent
from unletter.formats.frame import Frame
from unletter.formats.metadata import Metadata
from unletter.formats.pil import PilDocument, checked_extent

LOSSY = {"quality": 80}
LOSSLESS = {"quality": -1, "chroma": 444, "matrix_coefficients": IDENTITY_MATRIX}
CODING_INFO = ("primary", "bit_depth", "nclx_profile", "icc_profile_type")


def _library() -> Any:
    if not find_spec("pillow_heif"):
        raise ImageError("HEIC needs the heic extra")
    library = import_module("pillow_heif")
    library.register_heif_opener()
    return library


class Heic(PilDocument):
    name, codec = "HEIC", "HEIF"
    suffixes = (".heic", ".heif", ".hif")
    media_type = "image/heif"
    has_pages = True
    signature = rb"....ftyp(?:he[iv][cxms]|m[is]f1)"
    new_options: ClassVar[dict[str, Any]] = LOSSY

    @cached_property
    def _is_lossy(self) -> bool:
        return not is_rgb_coded(self._content)

    def _pictures(self) -> Any:
        return _library().open_heif(self._content, convert_hdr_to_8bit=False)

    def _measure(self) -> Extent:
        return checked_extent([picture.size for picture in self._pictures()])

    def _frames(self) -> Iterator[Frame]:
        for number, picture in enumerate(self._pictures()):
            info = dict(picture.info, mode=picture.mode)
            _library().set_orientation(info)
            yield Frame.of_array(np.array(picture), number=number, info=info)

    def _rewrite(self, frames: Iterator[Frame], stream: BinaryIO, metadata: Metadata) -> None:
        result = _library().HeifFile()
        for frame in frames:
            info, size = frame.info, frame.pixels.shape[1::-1]
            added = result.add_frombytes(info["mode"], size, frame.pixels.tobytes())
            added.info = {name: info[name] for name in CODING_INFO if name in info}
            added.info |= metadata.options(info)
        result.save(stream, **LOSSY if self._is_lossy else LOSSLESS)

    @classmethod
    def create(cls, frames: Iterator[Frame], stream: BinaryIO, metadata: Metadata) -> None:
        _library()
        super().create(frames, stream, metadata)
