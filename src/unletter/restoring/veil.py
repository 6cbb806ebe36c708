"""A drop shadow or a glow: the letters' own shape, blurred and moved, in one colour.

Seven numbers describe such a veil, and thousands of pixels show them. They are chosen so that the
picture has the fewest slopes left without it. That holds on any ground, where a network must guess.
"""

import math
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from unletter.imaging.colour_counts import colour_bins, colour_counts
from unletter.imaging.pixels import blurred, distance_to, dot
from unletter.restoring.quadratic import sampled

# In heights of the line:
BLURS, SHIFTS = (0.03, 0.06, 0.12, 0.22), (-0.1, 0, 0.1)
"""Where the search starts."""
REACH = 0.35
# In pixels:
CLEAR, SHARPEST, CELL, FEWEST = 2.2, 0.8, 16, 200
"""From the letters to what tells of a veil; its least blur; the side of a witness; all of them."""
FRINGE = 3.5
"""What reaches no further is the letters' own edge."""
LOWEST = 16
"""Around lower lines, a veil cannot be told from sharpening or JPEG's bleeding colour."""
# Opacities:
INKED, GLIMPSED, DENSEST = 0.7, 0.01, 0.8
"""A network's, of letters and just beside them; and a veil's, beyond which it tells nothing."""
RARE, MAIN = 0.08, 0.2
"""A colour's share of the ink."""
SLOPE = 4
"""In levels. Steeper ones count for less and less."""
LONGEST_STEPS, DAMPING = (1.5, 1.5, 0.4, 0.4, 0.25, 0.25, 0.25), 300
HOPEFUL, PROVEN = 1.5, 2.6
"""In standard errors."""
EXPLAINED = 0.48
"""A panel's edge and JPEG's ringing follow the letters too, but less well."""


class Veil(NamedTuple):
    letters: np.ndarray
    """(H, W) float32: what casts it."""
    form: np.ndarray
    """Its shift across and down, and the logarithms of its blur and of its gain."""
    colour: np.ndarray

    @property
    def blur(self) -> float:
        return max(SHARPEST, math.exp(self.form[2]))

    def opacity(self) -> np.ndarray:
        """Above 1 where the gain has made it solid."""
        soft = cv2.GaussianBlur(self.letters, (0, 0), self.blur) * math.exp(self.form[3])
        return cv2.warpAffine(soft, np.c_[np.eye(2), self.form[:2]], soft.shape[::-1])


def _cost(slopes: np.ndarray) -> np.ndarray:
    return np.log1p(np.einsum("ij,ij->i", slopes, slopes) / (3 * SLOPE**2))


class _Slopes:
    """Between pairs of pixels that lie two apart, across or down."""

    def __init__(self, picture: np.ndarray, usable: np.ndarray):
        places, self._width = sampled(usable), usable.shape[1]
        self._ends = np.stack([np.r_[places + n, places + n * self._width] for n in (-1, 1)])
        first, last = picture.reshape(-1, 3)[self._ends]
        self._slopes, self._colours = last - first, (last + first) / 2

    def _without(self, opacity: np.ndarray, colour: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What is left of each; and how much deeper the veil is at its end than at its start."""
        first, last = np.log1p(-opacity.take(self._ends).clip(0, DENSEST))
        deeper = (first - last)[:, None]
        return self._slopes - (colour - self._colours) * deeper, deeper

    def gains(self, veil: Veil, parts: np.ndarray) -> np.ndarray:
        """For each number in the (H, W) `parts`: by how much the veil lowers the cost there."""
        gains = _cost(self._slopes) - _cost(self._without(veil.opacity(), veil.colour)[0])
        return np.bincount(parts.take(self._ends[0]), gains, parts.max() + 1)

    def explained(self, veil: Veil) -> float:
        """The share that it removes of how much steeper its slopes are than the others."""
        left = self._without(veil.opacity(), veil.colour)[0]
        is_own = (own := _cost(self._slopes - left)) > np.percentile(own, 75)
        before, after = (_cost(slopes)[is_own].sum() for slopes in (self._slopes, left))
        usual = _cost(left)[~is_own].mean() * is_own.sum()
        return float((before - after) / max(before - usual, before - after, 1e-6))

    def proof(self, veil: Veil) -> float:
        """A real veil shows in all cells of the picture, and a bend of the ground in few."""
        side = max(CELL, round(2.5 * veil.blur))
        rows, columns = (np.arange(length) // side for length in veil.letters.shape)
        gains = self.gains(veil, rows[:, None] * (columns[-1] + 1) + columns)
        return float(gains.sum() / (np.linalg.norm(gains) + 1e-6))

    def first_guess(self, letters: np.ndarray, ground: np.ndarray, height: float) -> Veil:
        """The form that agrees best with the slopes, in the strongest colour that gives them."""
        weights = np.exp(-_cost(self._slopes) / 2)
        shifts = np.rint(np.array([*product(SHIFTS, SHIFTS)]) * height).astype(int)
        ends, tried = self._ends[:, None] - (shifts @ (1, self._width))[:, None], []
        for blur in (max(SHARPEST, share * height) for share in BLURS):
            first, last = blurred(letters, blur).take(ends, mode="clip")
            agreed = (last - first) @ (self._slopes * weights[:, None])
            spread = np.square(last - first) @ weights + 1e-3
            best = (merits := np.square(agreed).sum(1) / spread).argmax()
            tried.append((merits[best], shifts[best], blur, agreed[best] / spread[best]))
        _, shift, blur, change = max(tried, key=lambda each: each[0])
        room = np.where(change > 0, 255 - ground, ground) + 20
        gain = max(0.02, (np.abs(change) / room).max())
        form = np.r_[shift, np.log([blur, min(gain, 1.5)])]
        return Veil(letters, form, (ground + change / gain).clip(0, 255))

    def refined(self, veil: Veil, steps: int) -> Veil:
        """By Gauss and Newton's method."""
        for _ in range(steps):
            opacity, colour = veil.opacity(), veil.colour.astype(np.float32)
            moved = [cv2.Sobel(opacity, -1, *axis, None, 1, -0.5) for axis in ((1, 0), (0, 1))]
            wider = cv2.Laplacian(opacity, -1, scale=veil.blur**2)
            changes = np.dstack([plane.take(self._ends) for plane in (*moved, wider, opacity)])
            first, last = changes / (1 - changes[..., 3:].clip(0, DENSEST))
            left, deeper = self._without(opacity, colour)
            weights = (np.exp(-_cost(left) / 2) * (changes[..., 3].max(0) < DENSEST))[:, None]
            by_form = ((colour - self._colours) * weights)[..., None] * (last - first)[:, None]
            by_colour = (255 * deeper * weights)[..., None] * np.eye(3, dtype=np.float32)
            terms = np.concatenate([by_form, by_colour], 2).reshape(-1, 7)
            pull = (left * weights).ravel() @ terms
            # A colour at the end of its range stays there, if it would go on.
            is_free = np.r_[[True] * 4, np.where(pull[4:] > 0, colour < 255, colour > 0)]
            normal = terms.T @ terms * np.outer(is_free, is_free) + DAMPING * np.eye(7)
            step = np.linalg.solve(normal, pull * is_free)
            step /= max(1, np.abs(step / LONGEST_STEPS).max())
            veil = Veil(veil.letters, veil.form + step[:4], (colour + 255 * step[4:]).clip(0, 255))
        return veil


def _in_own_colours(picture: np.ndarray, letters: np.ndarray, least: float) -> np.ndarray:
    """Without the scraps of ground that a network took for ink: their colours are rare in it."""
    bins = colour_bins(picture)
    return letters * (colour_counts(bins[letters > 0])[bins] > least * letters.sum())


def _bodies(picture: np.ndarray, fill: np.ndarray, veil: Veil) -> np.ndarray:
    """Its letters, without what may be the veil itself at its densest."""
    way, gone = veil.colour.astype(np.float32) - fill, picture - fill
    length = dot(way, way) + 400
    share = dot(way, gone) / length
    astray = dot(gone, gone) - share * share * length
    return _in_own_colours(picture, veil.letters * ((share < 0.3) | (astray > 0.12 * length)), MAIN)


def fitted_veil(
    picture: np.ndarray, fill: np.ndarray, opacity: np.ndarray, lines: np.ndarray, height: float
) -> Veil | None:
    """`picture` is (H, W, 3) float32, and the next two are a network's view of the text in it.

    `lines` numbers each pixel by the line that is nearest, and is 0 where none is to be looked at.
    """
    if height < LOWEST:
        return None
    away = distance_to(inked := opacity > INKED)
    usable = (lines > 0) & (away > CLEAR) & (away < REACH * height)
    usable[[0, -1]] = usable[:, [0, -1]] = False
    if usable.sum() < FEWEST or opacity[(away > 1.5) & (away < 4)].mean() < GLIMPSED:
        return None
    slopes = _Slopes(picture, usable)
    letters = _in_own_colours(picture, inked.astype(np.float32), RARE)
    veil = slopes.first_guess(letters, np.median(fill[inked], 0), height)
    if slopes.proof(veil := slopes.refined(veil, 2)) < HOPEFUL:
        return None
    veils = [slopes.refined(veil, 3)]
    if (bodies := _bodies(picture, fill, veil)).any():
        veils.append(slopes.refined(veil._replace(letters=bodies), 4))
    best = max(veils, key=lambda each: slopes.gains(each, lines).sum())
    best = best._replace(letters=best.letters * (slopes.gains(best, lines) > 0)[lines])
    is_soft = np.hypot(*best.form[:2]) + 2 * best.blur > FRINGE
    is_proven = slopes.proof(best) > PROVEN and slopes.explained(best) > EXPLAINED
    return best if is_soft and is_proven and best.blur < REACH * height else None
