"""Edges and thin lines that go into a hole and come out again: a mast, a joint, a figure's outline.

Two ends belong together if one smooth curve joins them, and both look alike across it. That curve
is drawn from them. The other fills then see it as ground, and keep to their own sides of it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from unletter.imaging.pixels import blurred, distance_to, dot
from unletter.imaging.regions import Box

# In pixels:
RIM, BACK, HALF_WIDTH = 1, 4, 5
"""Stained ground beside the ink; how far from the ink an end is looked at; and how widely."""
MOST_ENDS = 120
FAINTEST = 4
"""A slope, in levels for each pixel."""
CLEAR = 0.7
"""The share of the slopes around an end that must lie in one direction."""
GRAZING = 0.3
"""The sine of the flattest angle at which an edge still enters the hole."""
WOBBLE = 0.1
"""In radians. An end that leans less is straight, or a long edge would bow."""
# What costs 1:
KINK, BEND = 0.14, 0.9
"""In radians: by which two ends fail to lie on one circle, and by which that turns."""
UNLIKE = 0.3
"""The share of their contrast by which they differ, or by which known pixels on the way do."""
LONG = 400
"""In pixels."""
DEAREST = 4


class _Ends(NamedTuple):
    places: np.ndarray
    """(N,) complex, as the next."""
    ways: np.ndarray
    """Of length 1, into the hole."""
    looks: np.ndarray
    """(N, 2 * HALF_WIDTH + 1, 3): the colours across each."""


class Contours(NamedTuple):
    colours: np.ndarray
    cover: np.ndarray
    """(H, W) float32, from 0 to 1."""


def _at(plane: np.ndarray, places: np.ndarray) -> np.ndarray:
    x, y = (np.atleast_2d(part).astype(np.float32) for part in (places.real, places.imag))
    found = cv2.remap(plane, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return found.reshape(*places.shape, *plane.shape[2:])


def _ends(picture: np.ndarray, to_ink: np.ndarray, own: np.ndarray) -> _Ends | None:
    across, down = (cv2.Scharr(picture, -1, *order, scale=1 / 32) for order in ((1, 0), (0, 1)))
    clear = (to_ink > RIM + 1).astype(np.float32)
    total = blurred(clear, 2) + 1e-3
    xx, yy, xy = (
        blurred(dot(*pair) * clear, 2) / total
        for pair in ((across, across), (down, down), (across, down))
    )
    strength = cv2.magnitude(xx - yy, 2 * xy)
    ring = strength * (np.abs(to_ink - BACK) < 0.75) * (distance_to(own) < BACK + 1)
    is_end = (ring == cv2.dilate(ring, np.ones((5, 5)))) & (ring > CLEAR * (xx + yy) + FAINTEST**2)
    at = np.flatnonzero(is_end)
    at = at[ring.flat[at].argsort()[-MOST_ENDS:]]
    if len(at) < 2:
        return None
    rows, columns = np.divmod(at, own.shape[1])
    places = columns + 1j * rows
    ways = 1j * np.exp(0.5j * np.arctan2(2 * xy.flat[at], xx.flat[at] - yy.flat[at]))
    entering = (_at(to_ink, places - 3 * ways) - _at(to_ink, places + 3 * ways)) / 6
    places, ways = (part[np.abs(entering) > GRAZING] for part in (places, ways * np.sign(entering)))
    if len(places) < 2:
        return None
    # Onto the middle of the edge, between pixels.
    before, middle, after = (_at(strength, places + n * 1j * ways) for n in (-1.5, 0, 1.5))
    shift = 0.75 * (after - before) / np.maximum(2 * middle - before - after, 1e-3)
    places = places + 1j * ways * shift.clip(-1.5, 1.5)
    sideways = places[:, None] + 1j * ways[:, None] * np.arange(-HALF_WIDTH, HALF_WIDTH + 1)
    looks = np.mean([_at(picture, sideways + n * ways[:, None]) for n in range(-2, 3)], 0)
    return _Ends(places, ways, looks)


def _pairs(ends: _Ends) -> Iterator[tuple[int, int, float]]:
    """Those that are each other's best, and their cost."""
    chords = ends.places - ends.places[:, None]
    leaving = np.angle(ends.ways[:, None] * chords.conj())
    mine, theirs = ends.looks[:, None], ends.looks[:, ::-1]
    contrast = ends.looks.var(1).sum(1)
    costs = (
        np.square((leaving + leaving.T) / KINK)
        + np.square((leaving - leaving.T) / BEND)
        + np.square(mine - theirs).mean(2).sum(2) / (contrast + contrast[:, None]) / UNLIKE**2
        + np.abs(chords) / LONG
    )
    costs[np.abs(chords) < 2 * BACK] = np.inf
    for first, second in enumerate(best := costs.argmin(1)):
        if first < second and best[second] == first and costs[first, second] < DEAREST:
            yield first, second, costs[first, second]


def _band(ends: _Ends, pair: list[int], box: Box) -> tuple[np.ndarray, np.ndarray]:
    """The colours along the curve in that box, and how far each pixel lies beside it."""
    start, end = ends.places[pair]
    rows, columns = np.mgrid[box.slices]
    local = (columns + 1j * rows - start) / (chord := end - start)
    first, last = np.tan(np.angle(ends.ways[pair] * (1, -1) / chord))
    first, last = (tilt / (1 + (WOBBLE / (abs(tilt) + 1e-6)) ** 4) for tilt in (first, last))
    share = local.real.clip(0, 1)
    course = share * (1 - share) * (first * (1 - share) - last * share)
    slope = first * (1 - share) * (1 - 3 * share) - last * share * (2 - 3 * share)
    beside = (local.imag - course) * abs(chord) / np.hypot(1, slope)
    looks = np.stack([ends.looks[pair[0]], ends.looks[pair[1], ::-1]])
    colours = _at(looks, beside + HALF_WIDTH + 1j * share)
    return colours, np.where(share == local.real, np.abs(beside), np.inf)


def continued_contours(picture: np.ndarray, ink: np.ndarray, own: np.ndarray) -> Contours | None:
    """`picture` is (H, W, 3) float32, filled in the bool `ink`, of which `own` is this line's."""
    if not (ends := _ends(picture, to_ink := distance_to(ink), own)):
        return None
    drawn = Contours(picture.copy(), np.zeros(own.shape, np.float32))
    for *pair, cost in sorted(_pairs(ends), key=lambda found: -found[2]):
        start, end = ends.places[pair]
        box = Box.around(np.array([(start.real, start.imag), (end.real, end.imag)]))
        box = box.grown(HALF_WIDTH + round(abs(end - start) / 6)).within(Box.of(own))
        colours, beside = _band(ends, pair, box)
        known = (beside < HALF_WIDTH - 1) & (to_ink[box.slices] > RIM)
        misses = np.square(colours - picture[box.slices])[known].sum(1)
        cost += misses.mean() / ends.looks[pair].var(1).sum() / UNLIKE**2 if len(misses) else 0
        if cost < DEAREST:
            cover = ((HALF_WIDTH + 1 - beside) / 3).clip(0, 1) * ink[box.slices]
            mixed = drawn.colours[box.slices]
            share = cover / np.maximum(cover + (1 - cover) * drawn.cover[box.slices], 1e-6)
            mixed += (colours - mixed) * share[..., None]
            drawn.cover[box.slices] += cover * (1 - drawn.cover[box.slices])
    return drawn if drawn.cover.any() else None
