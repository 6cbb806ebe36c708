"""Ground that runs straight through a line: edges, stripes, folds, rays, a gradient on a pill.

Each hidden pixel lies between two known ones in such a direction. How well those agree tells how
far what is drawn between them can be off, and so whether it is better than the fill that is there.
"""

from typing import NamedTuple

import cv2
import numpy as np

from unletter.imaging.pixels import blended, distance_to, dot, mean_around, softened

MOST_DIRECTIONS, FAINTEST, BINS = 4, 0.08, 90
"""A direction counts if it has this share of the edges that the commonest has."""
RIM, NEAR, LAG = 1, 16, 5
"""In pixels: stained ground beside the ink; ground that tells; and a step along it."""
ENDS, STEPS = 0.6, 0.3
"""The error to expect, for each level that two ends differ by, and known pixels a step apart."""
STAINS = 40
"""In levels: how far the fringe may differ from the ground."""
FAR = 8
"""In `sigma`s, which are a twelfth of the line's height. Further from an end, the error grows."""
NOISE, SURE, CHANCE = 0.6, 4, 10
"""Errors, in levels. On ground with more than the last, ends agree by chance."""


class Straight(NamedTuple):
    """The arrays are (H, W) float32, but `colours`, which is a picture."""

    colours: np.ndarray
    drawn: np.ndarray
    """1 where there are any."""
    error: np.ndarray
    sigma: float

    def trust(self, picture: np.ndarray) -> np.ndarray:
        """Against the fill in that picture. Two guesses differ by both of their errors."""
        both = mean_around(_apart(self.colours, picture), self.drawn, self.sigma)
        share = (1 - self.error / (both + 1e-6)).clip(0, 1)
        return share * self.drawn / (1 + np.square(self.error / CHANCE))

    def with_better(self, other: Straight) -> Straight:
        mine, theirs = (s.drawn / np.square(np.square(s.error)) for s in (self, other))
        share = theirs / (mine + theirs + 1e-20)
        colours, error = blended(self.colours, other.colours, share), self.error * (1 - share)
        drawn = cv2.max(self.drawn, other.drawn)
        return Straight(colours, drawn, error + other.error * share, self.sigma)

    def settled(self) -> np.ndarray:
        """1 where they are so sure that no texture is missing from them."""
        some = softened(self.drawn, self.sigma) > 0.02
        return some * (2 - mean_around(self.error, self.drawn, self.sigma) / SURE).clip(0, 1)


def _apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    misses = first - second
    return cv2.sqrt(dot(misses, misses))


def _directions(picture: np.ndarray, clear: np.ndarray) -> list[float]:
    """In radians: those in which most of the edges among the bool `clear` pixels run."""
    across, down = (cv2.Scharr(picture, -1, *order) for order in ((1, 0), (0, 1)))
    # Doubled angles add up whichever side is the brighter one.
    parts = down * down - across * across, -2 * across * down
    real, imaginary = (cv2.blur(cv2.transform(p, np.ones((1, 3))) * clear, (5, 5)) for p in parts)
    turns = real[clear] + 1j * imaginary[clear]
    turns /= np.abs(turns) ** 0.5 + 1e-6
    bins = np.rint(np.angle(turns) * BINS / (2 * np.pi)).astype(int) % BINS
    sums = np.bincount(bins, turns.real, BINS) + 1j * np.bincount(bins, turns.imag, BINS)
    votes = np.abs(sums := sums + (np.roll(sums, 1) + np.roll(sums, -1)) / 2)
    is_peak = (votes > np.roll(votes, 1)) & (votes >= np.roll(votes, -1))
    peaks = np.flatnonzero(is_peak & (votes > FAINTEST * votes.max()))
    return (np.angle(sums[peaks[votes[peaks].argsort()[-MOST_DIRECTIONS:]]]) / 2).tolist()


def _steps(known: np.ndarray, slope: float) -> list[np.ndarray]:
    """How many rows back and ahead the nearest known pixel lies, on a way that leans by `slope`."""
    height, width = known.shape
    rows = np.arange(height, dtype=np.int16)[:, None]
    shifts = np.rint(-slope * rows).astype(int)
    stride = width + np.ptp(shifts)
    places = np.arange(width) + (shifts - shifts.min() + stride * rows)
    sheared = np.zeros((height, stride), bool)
    sheared.ravel()[places] = known
    before = np.maximum.accumulate(np.where(sheared, rows, -height))
    after = np.minimum.accumulate(np.where(sheared, rows, 2 * height)[::-1])[::-1]
    return [(ends.take(places) - rows).astype(np.float32) for ends in (before, after)]


def _unweighted(sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(sums, cv2.COLOR_RGBA2RGB) / cv2.merge([weights + 1e-6] * 3)


def _drawn(
    weighted: np.ndarray, hole: np.ndarray, near: np.ndarray, angle: float, sigma: float
) -> Straight:
    """In one direction. `weighted` has the known pixels' colours and then 1, and is 0 elsewhere."""
    way, known = np.array([np.cos(angle), np.sin(angle)], np.float32), weighted[..., 3] > 0
    way /= way[np.abs(way).argmax()]
    across, down = way.tolist()
    steps = _steps(known, across) if down == 1 else [s.T for s in _steps(known.T, down)]
    rows, columns = np.indices(known.shape, np.float32)

    def seen(step: np.ndarray | int) -> np.ndarray:
        return cv2.remap(weighted, columns + step * across, rows + step * down, cv2.INTER_LINEAR)

    ends = [seen(step) + seen(step + 2 * np.sign(step)) for step in steps]
    weights = [cv2.extractChannel(end, 3) for end in ends]
    drawn = (hole & (cv2.min(*weights) > 0.2)).astype(np.float32)
    first, last = map(_unweighted, ends, weights, strict=True)
    pairs = (near & ((ahead := seen(LAG))[..., 3] > 0.99)).astype(np.float32)
    error = NOISE + ENDS * mean_around(_apart(first, last), drawn, sigma)
    error += STEPS * mean_around(_apart(ahead, weighted), pairs, 2 * sigma)
    error *= 1 + np.square(np.minimum(-steps[0], steps[1]) / (FAR * sigma))
    colours = blended(first, last, steps[0] / (steps[0] - steps[1] - 1e-6))
    return Straight(colours, drawn, error, sigma)


def straight_ground(
    picture: np.ndarray, ink: np.ndarray, own: np.ndarray, hidden: np.ndarray, thickness: float
) -> Straight | None:
    """`picture` is (H, W, 3) float32, filled in the bool `ink`, of which `own` is this line's.

    Outside the bool `hidden`, the ink was so faint that the picture shows the ground.
    """
    known, to_own = distance_to(ink) > RIM, distance_to(own)
    hole, near, sigma = ~known & (to_own <= RIM), known & (to_own < NEAR), max(3, thickness / 12)
    angles = _directions(picture, near & (cv2.erode(known.view(np.uint8), None) > 0))
    weighted = cv2.merge([picture, weights := known.astype(np.float32)]) * cv2.merge([weights] * 4)
    best = None
    for angle in angles:
        each = _drawn(weighted, hole, near, angle, sigma)
        # Both ends may lie beyond a tight panel, which shows only in the letters' fringe.
        belied = (_apart(each.colours, picture) - STAINS).clip(0)
        each.error[:] += mean_around(belied, each.drawn * ~hidden, sigma)
        best = best.with_better(each) if best else each
    return best
