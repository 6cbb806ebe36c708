"""Choosing colours, and fields of colour. A colour is (3,) float32 RGB, 0 to 255."""

import cv2
import numpy as np
from numpy.random import Generator

from unletter_synth.rendering.chance import pick

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
MIN_CONTRAST = 32


def contrast(first: np.ndarray, second: np.ndarray) -> float:
    """The difference in brightness, or a part of the largest one in any channel."""
    difference = first - second
    return max(abs(float(difference @ LUMA)), 0.45 * float(np.abs(difference).max()))


def any_colour(rng: Generator) -> np.ndarray:
    """Designers like white, black and strong colours; cameras see muted ones."""
    kind, colour = rng.random(), rng.random(3, np.float32)
    if kind < 0.2:
        return 255 - colour * pick(rng, (0, 12, 40))
    if kind < 0.32:
        return colour * pick(rng, (0, 20, 50))
    if kind < 0.55:
        return (colour - colour.min()) / (np.ptp(colour) + 1e-6) * rng.uniform(170, 255)
    return colour * 255 if kind < 0.75 else colour * 70 + rng.uniform(10, 180)


def standing_out(rng: Generator, colour: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """`colour` if it can be told from `ground`, or else another that can."""
    wanted = pick(rng, (MIN_CONTRAST, 55, 75, 90))
    while contrast(colour, ground) < wanted:
        colour = any_colour(rng)
    return colour


def borrowed(rng: Generator, picture: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """A colour that the picture has too, if it has any that can be told from `ground`."""
    rows, columns = (rng.integers(side, size=24) for side in picture.shape[:2])
    found = picture[rows, columns].astype(np.float32)
    telling = (colour for colour in found if contrast(colour, ground) > 2 * MIN_CONTRAST)
    return standing_out(rng, next(telling, found[0]), ground)


def extreme_against(colour: np.ndarray) -> np.ndarray:
    return np.full(3, 0 if colour @ LUMA > 128 else 255, np.float32)


def nearby(rng: Generator, colour: np.ndarray, spread: float) -> np.ndarray:
    change = rng.normal(0, spread) + rng.normal(0, spread / 2, 3)
    return np.clip(colour + change, 0, 255).astype(np.float32)


def ramp(height: int, width: int, radians: float) -> np.ndarray:
    """(H, W) float32, rising from 0 to 1 in the given direction."""
    across, down = float(np.cos(radians)), float(np.sin(radians))
    field = (
        np.arange(width, dtype=np.float32) * across
        + np.arange(height, dtype=np.float32)[:, None] * down
    )
    low = min(0, across * width) + min(0, down * height)
    return (field - low) / (abs(across) * width + abs(down) * height)


def clouds(rng: Generator, height: int, width: int, cell: float, stretch: float = 1) -> np.ndarray:
    """(H, W) float32 smooth noise, about 0 to 1, with features `cell` pixels high."""
    noise = rng.random((int(height / cell) + 2, int(width / cell / stretch) + 2), np.float32)
    return cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)
