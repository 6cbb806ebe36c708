"""One frame's pixels as its file stores them, and erasing them through an 8-bit RGB view."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import cv2
import numpy as np
from PIL import Image

from unletter.errors import ImageError
from unletter.formats.images import DECODING_ERRORS, check_pixels

Colours = Literal["grey", "rgb", "cmyk"]
CHANNELS: dict[Colours, int] = {"grey": 1, "rgb": 3, "cmyk": 4}
MODES: dict[str, Colours] = {"L": "grey", "LA": "grey", "RGB": "rgb", "RGBA": "rgb", "CMYK": "cmyk"}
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
COLOURS_AT_ONCE = 4096


class Edited(Protocol):
    @property
    def image(self) -> np.ndarray: ...
    @property
    def mask(self) -> np.ndarray: ...


class Edit(Protocol):
    def __call__(
        self, view: np.ndarray, frame: int, plane: Literal["colour", "alpha"], /
    ) -> Edited:
        """Takes an upright (H, W, 3) uint8 RGB view; gives the new one, and where it differs."""


def nearest_entries(colours: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """For (N, 4) RGBA colours, the index of the likest entry in the (M, 4) palette."""

    def seen(rgba: np.ndarray) -> np.ndarray:
        rgba = rgba.astype(np.float64)
        return np.c_[rgba[:, :3] * (rgba[:, 3:] + 1) / 256, 2 * rgba[:, 3]]

    distinct, which = np.unique(np.ascontiguousarray(colours).view(np.uint32), return_inverse=True)
    wanted, entries = seen(distinct.view(np.uint8).reshape(-1, 4)), seen(palette)
    parts = np.array_split(wanted, len(wanted) // COLOURS_AT_ONCE + 1)
    return np.concatenate(
        [((entries**2).sum(1) - 2 * part @ entries.T).argmin(1) for part in parts]
    )[which.ravel()]


@dataclass
class Raster:
    pixels: np.ndarray
    """(H, W, C) uint8 or uint16: the colour channels, then alpha if there is any."""
    colours: Colours
    orientation: int = 1

    @classmethod
    def of_array(cls, pixels: np.ndarray, orientation: int = 1) -> "Raster":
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
        return cls(pixels, "grey" if pixels.shape[2] < 3 else "rgb", orientation)

    def upright(self, array: np.ndarray) -> np.ndarray:
        """A view through which the stored array can be written too."""
        swap, rows, columns = ORIENTATIONS.get(self.orientation, (0, 1, 1))
        return (array.swapaxes(0, 1) if swap else array)[::rows, ::columns]

    def erase(self, edit: Edit, frame: int = 0) -> np.ndarray:
        """Erase in place, and give the (H, W) bool mask of the pixels written.

        Colour and alpha are searched apart, so neither hides a copy of the text from the other.
        """
        written = np.zeros(self.pixels.shape[:2], bool)
        colour, alpha = np.split(self.upright(self.pixels), [CHANNELS[self.colours]], axis=2)
        self.upright(written)[:] = _erase_channels(colour, lambda view: edit(view, frame, "colour"))
        if alpha.size and alpha.min() != alpha.max():
            self.upright(written)[
                _erase_channels(alpha[..., :1], lambda view: edit(view, frame, "alpha"))
            ] = True
        return written


def _erase_channels(channels: np.ndarray, edit: Callable[[np.ndarray], Edited]) -> np.ndarray:
    # Scanners and cameras often use only 10 or 12 of 16 bits.
    peak = 255 if channels.dtype == np.uint8 else 2 ** max(8, int(channels.max()).bit_length()) - 1
    if channels.shape[2] == 4:
        peak = np.iinfo(channels.dtype).max
    view = np.ascontiguousarray(channels)
    if view.dtype != np.uint8:
        view = np.atleast_3d(cv2.convertScaleAbs(view, alpha=255 / peak))
    black = None
    if view.shape[2] == 4:
        black = np.ascontiguousarray(view[..., 3])
        view = np.asarray(Image.fromarray(view, "CMYK").convert("RGB"))
    elif view.shape[2] == 1:
        view = cv2.cvtColor(view, cv2.COLOR_GRAY2RGB)
    try:
        result = edit(view)
    except DECODING_ERRORS as error:  # or the reader around this would call the file damaged
        raise ImageError(f"erasing failed, through no fault of the file: {error!r}") from error
    written = result.mask > 0
    if not written.any():
        return written
    if channels.dtype == np.uint8 and channels.shape[2] == 3:  # the usual case needs no conversion
        channels[:] = cv2.copyTo(result.image, written.view(np.uint8), view.copy())
        return written
    new = result.image[written].astype(np.float32)
    if black is not None:
        # The same share of black ink as around it, or the fill would show in print.
        key = np.minimum(
            cv2.inpaint(black, result.mask, 2, cv2.INPAINT_NS)[written], 255 - new.max(1)
        )[:, None]
        new = np.c_[255 - new * 255 / np.maximum(255 - key, 1), key]
    elif channels.shape[2] == 1:
        new = new.mean(1, keepdims=True)
    channels[written] = np.rint(new * (peak / 255)).clip(0, peak)
    return written


def erased_image(
    image: Image.Image, edit: Edit, orientation: int = 1, frame: int = 0
) -> Image.Image | None:
    """A new image of the same mode, palette and `info`; None if nothing had to change."""
    check_pixels(image.width * image.height)
    key = image.info.get("transparency")
    if image.mode in ("P", "1") or (key is not None and image.mode in ("L", "RGB")):
        working = image.convert("RGBA")
    elif image.mode in ("YCbCr", "RGBX", "PA"):
        working = image.convert("RGBA" if image.mode == "PA" else "RGB")
    elif image.mode in MODES or image.mode.startswith("I;16"):
        working = image
    else:
        raise ImageError(
            f"pixels of mode {image.mode} are not supported; convert them to 8 or 16 bits"
        )
    pixels: np.ndarray = np.array(working, np.uint16 if working.mode.startswith("I") else np.uint8)
    raster = replace(Raster.of_array(pixels, orientation), colours=MODES.get(working.mode, "grey"))
    written = raster.erase(edit, frame)
    if not written.any():
        return None

    if working is image:
        stored = pixels.astype(">u2") if image.mode == "I;16B" else pixels
        result = Image.frombytes(image.mode, image.size, stored.data)
    else:
        result, patch = image.copy(), np.zeros(written.shape, np.uint8)
        if image.mode == "P":
            entries = image.crop((0, 0, len(image.getpalette() or ()) // 3 or 256, 1))
            entries.frombytes(bytes(range(entries.width)))
            patch[written] = nearest_entries(
                pixels[written], np.asarray(entries.convert("RGBA"))[0]
            )
            new = Image.frombytes("P", image.size, patch.data)
        else:
            if key is not None:
                pixels[pixels[..., 3] < 128, :3] = key
            new = Image.fromarray(pixels).convert(image.mode, dither=Image.Dither.NONE)
        result.paste(new, mask=Image.fromarray(written))
    result.info = dict(image.info)
    return result
