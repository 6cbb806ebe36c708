"""One frame's pixels as its file stores them, and the planes through which they are erased."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

import cv2
import numpy as np
from PIL import Image

from unletter.errors import ImageError
from unletter.formats.limits import check_pixels

Colours = Literal["grey", "rgb", "cmyk"]
PlaneName = Literal["colour", "alpha"]
CHANNELS: dict[Colours, int] = {"grey": 1, "rgb": 3, "cmyk": 4}
# For each EXIF orientation: swap the axes, then step through rows, then through columns.
ORIENTATIONS = {
    2: (0, 1, -1),
    3: (0, -1, -1),
    4: (0, -1, 1),
    5: (1, 1, 1),
    6: (1, 1, -1),
    7: (1, -1, -1),
    8: (1, -1, 1),
}


@dataclass(eq=False)
class Frame:
    pixels: np.ndarray
    """(H, W, C) uint8 or uint16: the colour channels, then alpha if there is any."""
    colours: Colours
    number: int = 0
    orientation: int = 1
    info: dict[Any, Any] = field(default_factory=dict)
    """Its duration, profile and other metadata, under Pillow's names."""
    written: np.ndarray | None = field(default=None, init=False)
    """(H, W) bool, set on the pixels that were erased; None if there are none."""

    @staticmethod
    def of_array(pixels: np.ndarray, **fields: Any) -> "Frame":
        """Grey or RGB, with or without alpha. The pixels are shared, not copied."""
        if (
            pixels.dtype not in (np.uint8, np.uint16)
            or pixels.ndim not in (2, 3)
            or not pixels.size
            or (pixels.ndim == 3 and pixels.shape[2] > 4)
        ):
            raise ImageError(
                "expected uint8 or uint16 pixels of shape (H, W) or (H, W, 1 to 4), "
                f"not {pixels.dtype} {pixels.shape}"
            )
        check_pixels(pixels.shape[0] * pixels.shape[1])
        pixels = np.atleast_3d(pixels)
        return Frame(pixels, "grey" if pixels.shape[2] < 3 else "rgb", **fields)

    @property
    def is_changed(self) -> bool:
        return self.written is not None

    def upright(self, array: np.ndarray) -> np.ndarray:
        """A view through which the stored array can be written too."""
        swap, rows, columns = ORIENTATIONS.get(self.orientation, (0, 1, 1))
        return (array.swapaxes(0, 1) if swap else array)[::rows, ::columns]

    def planes(self) -> Iterator["Plane"]:
        """Colour and alpha are searched apart, so neither hides a copy of text from the other."""
        colour, alpha = np.split(self.upright(self.pixels), [CHANNELS[self.colours]], axis=2)
        yield Plane(self, "colour", colour)
        if alpha.size and alpha.min() != alpha.max():
            yield Plane(self, "alpha", alpha[..., :1])

    def image(self) -> Image.Image:
        """As it is stored, not upright, in a mode that Pillow has."""
        pixels = self.pixels if self.pixels.dtype == np.uint8 else np.uint8(self.pixels >> 8)
        mode = "CMYK" if self.colours == "cmyk" else None
        image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels, mode)
        image.info = dict(self.info)
        return image


class Plane:
    """Some of a frame's channels, as the RGB picture in which text is looked for."""

    def __init__(self, frame: Frame, name: PlaneName, channels: np.ndarray):
        self.frame, self.name, self._channels = frame, name, channels
        # Scanners and cameras often use only 10 or 12 of 16 bits.
        self._peak = np.iinfo(channels.dtype).max
        if channels.dtype != np.uint8 and channels.shape[2] != 4:
            self._peak = 2 ** max(8, int(channels.max()).bit_length()) - 1

    @cached_property
    def _levels(self) -> np.ndarray:
        view = np.ascontiguousarray(self._channels)
        if view.dtype == np.uint8:
            return view
        return np.atleast_3d(cv2.convertScaleAbs(view, alpha=255 / self._peak))

    @cached_property
    def view(self) -> np.ndarray:
        """Upright (H, W, 3) uint8 RGB. It may share the frame's memory."""
        if self._levels.shape[2] == 4:
            return np.asarray(Image.fromarray(self._levels, "CMYK").convert("RGB"))
        if self._levels.shape[2] == 1:
            return cv2.cvtColor(self._levels, cv2.COLOR_GRAY2RGB)
        return self._levels

    def put(self, image: np.ndarray, mask: np.ndarray) -> None:
        """Store a picture like `view` in the frame, where the (H, W) uint8 mask is set."""
        if not mask.any():
            return
        channels, frame, written = self._channels, self.frame, mask > 0
        if frame.written is None:
            frame.written = np.zeros(frame.pixels.shape[:2], bool)
        frame.upright(frame.written)[written] = True
        new = image[written].astype(np.float32)
        if channels.shape[2] == 4:
            # The same share of black ink as around it, or the fill would show in print.
            black = cv2.inpaint(self._levels[..., 3].copy(), mask, 2, cv2.INPAINT_NS)
            key = np.minimum(black[written], 255 - new.max(1))[:, None]
            new = np.c_[255 - new * 255 / np.maximum(255 - key, 1), key]
        elif channels.shape[2] == 1:
            new = new.mean(1, keepdims=True)
        channels[written] = np.rint(new * (self._peak / 255)).clip(0, self._peak)


class Edited(Protocol):
    @property
    def image(self) -> np.ndarray: ...
    @property
    def mask(self) -> np.ndarray: ...


class Edit(Protocol):
    def __call__(self, view: np.ndarray, frame: int, plane: PlaneName, /) -> Edited:
        """Takes a `Plane.view`; gives the new one, and where it differs."""


def edited(frames: Iterable[Frame], edit: Edit) -> Iterator[Frame]:
    """Each frame erased by itself, with no look at its neighbours."""
    for frame in frames:
        for plane in frame.planes():
            result = edit(plane.view, frame.number, plane.name)
            plane.put(result.image, result.mask)
            del result  # as large as the frame, and the writer needs the room
        yield frame
