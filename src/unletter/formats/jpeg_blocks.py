"""Coding again only those blocks of a JPEG in which something was erased.

Such a block is made from the frame's new pixels alone. To add the change to its old coefficients
would keep their rounding error, which has the letters' shapes.
"""

import numpy as np

from unletter.formats.blocks import LUMA_AND_CHROMA, touched_blocks
from unletter.formats.frame import Frame
from unletter.formats.jpeg_coefficients import YCC, YCCK, Coefficients

BLOCKS_AT_ONCE = 4096
COSINES = np.cos(np.outer(np.arange(8), np.arange(8) + 0.5) * np.pi / 8).astype(np.float32) / 2
COSINES[0] /= np.sqrt(2)


def _samples(pixels: np.ndarray, component: int, colour_space: int) -> np.ndarray:
    """One component of (..., C) pixels as Pillow gives them, centred on 0."""
    if colour_space in (YCC, YCCK) and component < 3:
        return (pixels[..., :3] - np.float32(128)) @ LUMA_AND_CHROMA[component]
    if pixels.shape[-1] == 4:  # inks are stored inverted
        return np.float32(127) - pixels[..., component]
    return pixels[..., component] - np.float32(128)


def replace_blocks(coefficients: Coefficients, frame: Frame) -> None:
    header = coefficients.header
    for number, component in enumerate(header.components):
        down, across = header.steps(component)
        touched = np.argwhere(touched_blocks(frame.written.view(np.uint8), 8 * down, 8 * across))
        for some in np.array_split(touched, len(touched) // BLOCKS_AT_ONCE + 1):
            # Past the picture's edge, a block repeats its last pixels.
            ys = np.minimum(some[:, :1] * 8 * down + np.arange(8 * down), header.height - 1)
            xs = np.minimum(some[:, 1:] * 8 * across + np.arange(8 * across), header.width - 1)
            pixels = frame.pixels.reshape(-1, frame.pixels.shape[2]).take(
                ys[:, :, None] * header.width + xs[:, None, :], axis=0
            )
            samples = _samples(pixels, number, coefficients.colour_space)
            # Each cosine is spread over the pixels that a sample covers, which averages them.
            vertical, horizontal = (COSINES.repeat(step, 1) / step for step in (down, across))
            spectrum = vertical @ samples @ horizontal.T / coefficients.tables[number]
            coefficients.planes[number][some[:, 0], some[:, 1]] = np.rint(spectrum)
