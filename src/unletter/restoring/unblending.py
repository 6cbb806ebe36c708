"""Translucent ink: one opacity and one colour for the line, and the ground that shows through it.

Such ink scales each pixel's distance from its colour by one factor. In the logarithm of that
distance it is a step of known height, and the strokes are what takes most edges out of the picture.
"""

from typing import NamedTuple

import cv2
import numpy as np

from unletter.imaging.pixels import as_bytes, blurred, difference, dilated
from unletter.restoring.quadratic import sampled

OPACITIES = [percent / 100 for percent in range(20, 87, 2)]
ACROSS = 2.0
"""In pixels, from a stroke's edge to the samples on either side of it."""
STEPS, STRIDE = 60, 0.125
# Against 1 for an edge that is left in the ground:
OUTLINE, GUESS = 0.5, 0.3
"""The cost of the strokes' outline, and that of a pixel at odds with the network."""
OPAQUE = 0.95
TRACE = 1.4
"""How much rougher than the ground around them the strokes' place may come out."""


class Unblended(NamedTuple):
    ground: np.ndarray
    """(H, W, 3) float32."""
    gain: np.ndarray
    """(H, W): the factor by which detail was raised; 0 at the strokes' edges, which are painted."""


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


def _ink(picture: np.ndarray, strokes: np.ndarray) -> tuple[float, np.ndarray] | None:
    """Its opacity and colour; None unless the ground shows through."""
    inner, outer = _pairs(picture, strokes)
    if len(inner) < 60:
        return None

    def fit(opacity: float) -> tuple[float, np.ndarray]:
        added = inner - (1 - opacity) * outer
        colour = (np.median(added, 0) / opacity).clip(0, 255).astype(np.float32)
        return float(np.sqrt(np.abs(added - opacity * colour).mean(1)).mean() ** 2), colour

    # Misses count in the ground's own levels too, or rough ground would make all ink seem opaque.
    opacity = min(OPACITIES, key=lambda share: fit(share)[0] / (1 - share) ** 0.35)
    miss, colour = fit(opacity)
    # Translucent ink is nearly always white or black. Other colours need clear proof.
    proof = 1 if colour.min() > 215 or colour.max() < 40 else 0.55
    return (opacity, colour) if miss + 0.2 < proof * fit(1)[0] else None


def _strokes(
    picture: np.ndarray, guess: np.ndarray, opacity: float, colour: np.ndarray
) -> np.ndarray:
    """The bool mask with the least total variation of ground and outline, near the `guess`.

    It is found by Chambolle and Pock's primal-dual steps.
    """
    distance = np.abs(picture - colour).mean(2)
    height = np.log(distance + 4) / np.float32(np.log(1 - opacity))
    # Where the ground has the ink's colour, the picture tells nothing.
    trust = np.minimum(1, cv2.blur(distance, (3, 3)) / 30)
    # No stroke lies where the ground would have to be whiter than white, or blacker than black.
    beyond = difference(colour + (picture - colour) / (1 - opacity), (127.5,) * 4) - 127.5
    pull = GUESS * (guess - 0.45).clip(max=0.4) - ((beyond - 15) / 30).clip(0, 1)
    most = dilated((guess > 0.15).view(np.uint8), 2).astype(np.float32)
    edges, bounds = [np.diff(height, axis=axis) for axis in (0, 1)], [trust[1:], trust[:, 1:]]
    duals = [np.zeros((2, *edge.shape), np.float32) for edge in edges]
    cover = ahead = (guess > 0.45).astype(np.float32)
    for _ in range(STEPS):
        force = pull.copy()
        for axis, (ground, own) in enumerate(duals):
            step, bound = np.diff(ahead, axis=axis), bounds[axis]
            np.clip(ground + (step - edges[axis]) / (16 * STRIDE), -bound, bound, out=ground)
            np.clip(own + step / (16 * STRIDE), -OUTLINE, OUTLINE, out=own)
            flow = (ground + own).swapaxes(0, axis)
            force.swapaxes(0, axis)[:-1] += flow
            force.swapaxes(0, axis)[1:] -= flow
        moved = (cover + STRIDE * force).clip(0, most)
        cover, ahead = moved, 2 * moved - cover
    return cover > 0.5


def unblended(original: np.ndarray, opacity: np.ndarray) -> Unblended | None:
    """`original` is (H, W, 3) float32, and `opacity` a network's for this line, from 0 to 1."""
    if not (inked := opacity[opacity > 0.1]).size or (usual := np.percentile(inked, 70)) > OPAQUE:
        return None
    guess = np.minimum(1, opacity / usual)
    if not (ink := _ink(original, guess > 0.5)):
        return None
    strokes = _strokes(original, guess, *ink)
    share, colour = _ink(original, strokes) or ink
    gain = np.where(strokes, np.float32(1 / (1 - share)), np.float32(1))
    ground = colour + (original - colour) * gain[..., None]
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    rim = cv2.morphologyEx(strokes.view(np.uint8), cv2.MORPH_GRADIENT, cross)
    rim |= strokes & (difference(ground, (127.5,) * 4) > 150)
    painted = cv2.inpaint(as_bytes(ground), rim, 2, cv2.INPAINT_NS)
    ground = np.where(rim[..., None], painted, ground.clip(0, 255))
    edges, place = difference(blurred(ground, 1), blurred(ground, 3)), guess > 0.5
    around = (dilated(place.view(np.uint8), 8) > 0) & (dilated(place.view(np.uint8), 2) == 0)
    if edges[place].mean() > TRACE * (edges[around].mean() + 0.3):
        return None
    return Unblended(ground, gain * (rim == 0))
