"""Translucent ink: one opacity and one colour for the line, and the ground that shows through it.

Such ink scales each pixel's distance from its colour by one factor. The colour is fitted here, at
the strokes' edges, and the unblender takes the ink off the picture of those distances.
"""

from typing import NamedTuple

import cv2
import numpy as np

from unletter.imaging.pixels import blurred, difference, dilated, joined_to
from unletter.models.session import Model
from unletter.restoring.quadratic import sampled

OPACITIES = np.array([*np.arange(0.2, 0.86, 0.04), 1], np.float32)
ACROSS = 2.0
"""In pixels, from a stroke's edge to the samples on either side of it."""
FEWEST_PAIRS, FAINTEST = 60, 0.1
OPAQUE = 0.95
PLAIN = 5
"""In levels. Ground that varies less is as well filled in."""
TRACE = 1.4
"""How much rougher than the ground around them the strokes' place may come out."""


class Unblended(NamedTuple):
    ground: np.ndarray
    """(H, W, 3) float32."""
    gain: np.ndarray
    """(H, W): the factor by which detail was raised; 0 at the strokes' edges, which are mended."""


def _pairs(picture: np.ndarray, strokes: np.ndarray) -> list[np.ndarray]:
    """(N, 3) colours just inside the bool strokes, and just outside."""
    shape = blurred(strokes.astype(np.float32), 1)
    down, along = np.gradient(shape)
    places = sampled((np.abs(shape - 0.5) < 0.2) & ((slope := np.hypot(down, along)) > 0.25))
    points = np.c_[np.divmod(places, strokes.shape[1])]
    steps = ACROSS * np.c_[down.flat[places], along.flat[places]] / slope.flat[places][:, None]
    last = np.subtract(strokes.shape, 1)
    inner, outer = (
        tuple((points + s).round().astype(int).clip(0, last).T) for s in (steps, -steps)
    )
    is_pair = strokes[inner] & ~strokes[outer]
    return [picture[inner][is_pair], picture[outer][is_pair]]


def _colour(inner: np.ndarray, outer: np.ndarray) -> np.ndarray | None:
    """The ink's, from `_pairs`; None unless the ground shows through."""
    if len(inner) < FEWEST_PAIRS:
        return None

    shares, few = OPACITIES[:, None, None], np.s_[:: 1 + len(inner) // 500]
    added = inner[few].T - (1 - shares) * outer[few].T
    colours = (np.median(added, 2, keepdims=True) / shares).clip(0, 255)
    misses = np.sqrt(np.abs(added - shares * colours).mean(1)).mean(1) ** 2
    # Misses count in the ground's own levels too, or rough ground would make all ink seem opaque.
    best = (misses[:-1] / (1 - OPACITIES[:-1]) ** 0.35).argmin()
    colour = colours[best, :, 0]
    # Translucent ink is nearly always white or black. Other colours need clear proof.
    if is_plain := colour.min() > 215 or colour.max() < 40:
        colour = np.round(colour / 255) * 255
    return colour if misses[best] + 0.2 < (1 if is_plain else 0.55) * misses[-1] else None


def _first_colour(inner: np.ndarray, outer: np.ndarray) -> np.ndarray | None:
    """From the eraser's strokes, which may be too rough to prove it. None if it is of no use."""
    if len(inner) < FEWEST_PAIRS or np.percentile(np.abs(outer - np.median(outer, 0)), 90) < PLAIN:
        return None
    if (colour := _colour(inner, outer)) is not None:
        return colour
    colour = np.full(3, 255 * (np.median(inner - outer) > 0), np.float32)
    left = np.abs(inner - colour).sum(1) / (np.abs(outer - colour).sum(1) + 1)
    return colour if OPACITIES[0] < 1 - np.median(left) < OPACITIES[-2] else None


def _levelled(distances: np.ndarray, cover: np.ndarray, strokes: np.ndarray) -> np.ndarray:
    """Without the step that is left at the strokes' edges. On plain ground the least one shows."""
    inner, outer = (side.sum(1).clip(1) for side in _pairs(distances, strokes))
    steps = np.log(outer / inner)[outer > 60]
    return distances * np.exp(cover * (np.median(steps) if len(steps) else 0))[..., None]


def unblended(
    model: Model, original: np.ndarray, opacity: np.ndarray, reach: np.ndarray
) -> Unblended | None:
    """`original` is (H, W, 3) float32, and `opacity` an eraser's for this line, from 0 to 1.

    Each of the line's strokes touches the bool `reach`.
    """
    if not (inked := opacity[opacity > 0.1]).size or (usual := np.percentile(inked, 70)) > OPAQUE:
        return None
    if (colour := _first_colour(*_pairs(original, opacity > usual / 2))) is None:
        return None
    distances, *matte = model.run(np.abs(original - colour))
    cover, opacity = (plane[..., 0] for plane in matte)
    strokes = joined_to(cover > 0.5, reach)
    if _colour(*_pairs(original, strokes)) is None:
        return None
    away = np.sign(original - 0.999 * colour - 0.1275)  # from white and from black, inwards
    ground = (colour + away * _levelled(distances * 255, cover, strokes)).clip(0, 255)
    edges, place = difference(blurred(ground, 1), blurred(ground, 3)), strokes.view(np.uint8)
    around = (dilated(place, 8) > 0) & (dilated(place, 2) == 0)
    if edges[strokes].mean() > TRACE * (edges[around].mean() + 0.3):
        return None
    is_ink = (dilated((cover > FAINTEST).view(np.uint8), 2) > 0) & (reach | (dilated(place, 2) > 0))
    gain = (dilated(place, 1) == cv2.erode(place, None)) / (1 - opacity)
    return Unblended(np.where(is_ink[..., None], ground, original), np.where(is_ink, gain, 1))
