"""One frame's pixels as its file stores them, and the planes through which they are erased."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from PIL import Image

from unletter.errors import ImageError
from unletter.formats.blocks import Blocks
from unletter.formats.levels import Levels
from unletter.formats.limits import check_pixels
from unletter.formats.planes import CHANNELS, Colours, Plane, PlaneName

Alpha = Literal["straight", "premultiplied"]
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
    """(H, W, C) uint8 or uint16: the colour channels, then alpha and any others."""
    colours: Colours
    number: int = 0
    orientation: int = 1
    info: dict[Any, Any] = field(default_factory=dict)
    """Its duration, profile and other metadata, under Pillow's names."""
    depth: int = 0
    """The bits in a sample; by default, all that its type has."""
    alpha: Alpha | None = "straight"
    """What the first channel after the colours is, if there is one; None if it is no opacity."""
    blocks: Blocks | None = None
    """If its colours were coded with loss."""
    written: np.ndarray = field(init=False)
    """(H, W) bool, set on the pixels that were erased."""

    def __post_init__(self) -> None:
        self.depth = self.depth or 8 * self.pixels.itemsize
        self.written = np.zeros(self.pixels.shape[:2], bool)

    @staticmethod
    def of_array(pixels: np.ndarray, **fields: Any) -> Frame:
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
        return bool(self.written.any())

    def upright(self, array: np.ndarray) -> np.ndarray:
        """A view through which the stored array can be written too."""
        swap, rows, columns = ORIENTATIONS.get(self.orientation, (0, 1, 1))
        return (array.swapaxes(0, 1) if swap else array)[::rows, ::columns]

    def _plane(self, first: int, fitted: bool) -> Plane:
        """The colours if `first` is 0, or else that one channel."""
        colours, peak = "grey" if first else self.colours, 2**self.depth - 1
        channels = self.upright(self.pixels)[..., first : first + CHANNELS[colours]]
        fitted = fitted and colours != "cmyk"  # an amount of ink means the same in any picture
        levels = Levels.fitted(channels, peak) if fitted else Levels(peak, peak)
        name: PlaneName = "alpha" if first else "colour"
        blocks = replace(self.blocks, upright=self.upright) if self.blocks and not first else None
        return Plane(name, channels, colours, levels, self.upright(self.written), blocks)

    def planes(self) -> Iterator[Plane]:
        """Upright. Each further channel is searched apart, so none hides a copy of the text."""
        yield self._plane(0, fitted=True)
        for channel in range(CHANNELS[self.colours], self.pixels.shape[2]):
            if self.pixels[..., channel].min() != self.pixels[..., channel].max():
                yield self._plane(channel, fitted=True)

    @property
    def _has_alpha(self) -> bool:
        return bool(self.alpha) and self.pixels.shape[2] > CHANNELS[self.colours]

    def shown(self, fitted: bool = True) -> np.ndarray:
        """Upright uint8 RGB or RGBA, as bright as the eraser sees it unless `fitted` is False."""
        colour = self._plane(0, fitted).view_bytes()
        if not self._has_alpha:
            return colour
        alpha = self._plane(CHANNELS[self.colours], fitted=False).view_bytes()[..., 0]
        if self.alpha == "premultiplied":
            return np.array(Image.fromarray(np.dstack([colour, alpha]), "RGBa").convert("RGBA"))
        return np.dstack([colour, alpha])

    def show(self, picture: np.ndarray, where: np.ndarray) -> None:
        """Store a picture like `shown()`, where the upright bool mask is set."""
        mask, has_alpha = where * np.uint8(255), self._has_alpha and picture.shape[2] == 4
        if has_alpha and self.alpha == "premultiplied":
            picture = np.array(Image.fromarray(picture).convert("RGBa"))
        self._plane(0, fitted=True).put(np.ascontiguousarray(picture[..., :3]), mask)
        if has_alpha:
            self._plane(CHANNELS[self.colours], fitted=False).put(picture[..., [3, 3, 3]], mask)

    def take_from(self, original: Frame, where: np.ndarray) -> None:
        """Undo all changes where the upright bool mask is set."""
        self.upright(self.pixels)[where] = original.upright(original.pixels)[where]
        self.upright(self.written)[where] = False

    def image(self) -> Image.Image:
        """As it is stored, not upright, in the nearest mode that Pillow has."""
        is_grey = CHANNELS[self.colours] == 1
        if is_grey and self.depth > 8 and not self._has_alpha:
            grey = np.uint16(np.rint(self.pixels[..., 0] * (65535 / (2**self.depth - 1))))
            image = Image.fromarray(np.asarray(~grey if self.colours == "inverse grey" else grey))
        elif self.colours == "cmyk" and not self._has_alpha:
            inks = self.pixels[..., :4] >> max(0, self.depth - 8)
            image = Image.fromarray(inks.astype(np.uint8), "CMYK")
        else:
            shown = self.shown(fitted=False)
            stored = np.empty((*self.pixels.shape[:2], shown.shape[2]), np.uint8)
            self.upright(stored)[:] = shown
            image = Image.fromarray(stored)
            if is_grey:
                image = image.convert("LA" if self._has_alpha else "1" if self.depth == 1 else "L")
        image.info = dict(self.info)
        return image


Edit = Callable[[Frame], object]
"""Changes a frame in place, through its planes."""


def edited(frames: Iterable[Frame], edit: Edit) -> Iterator[Frame]:
    """Each frame erased by itself, with no look at its neighbours."""
    for frame in frames:
        edit(frame)
        yield frame
