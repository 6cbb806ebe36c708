"""For each block of a hole, the piece of known ground that fits it best.

A piece is compared with the known pixels around the block and, more faintly, with the network's
fill. How well it predicts those pixels is the evidence for trusting it.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from unletter.imaging.pixels import as_bytes, distance_to, mean_around, softened
from unletter.imaging.regions import Box
from unletter.restoring.shifts import Shifts, correlation, spectrum

BLOCKS_OF_REACH, FEWEST_TRIED, HOPELESS = 4.5, 4, 0.15
GAP_WEIGHT, COPY_WEIGHT, FILL_WEIGHT = 0.5, 0.3, 0.04
"""Against 1 for a pixel that is clear of the line."""
TINT_WEIGHT, SHIFT_WEIGHT, ROUGHNESS_SCALE = 0.1, 0.5, 6
EXACT, REGULAR, IRREGULAR = 0.03, 0.15, 0.4
"""Of the known pixels' variance, the share that the pieces leave unexplained."""
STRANGE = 20
"""In levels."""
FLAT = 25
"""A variance, in levels squared."""


class Match(NamedTuple):
    block: Box
    source: Box
    trust: float
    """1 where pieces predict the ground, as on screentone or bricks; 0 where they resemble it."""


def block_side(thickness: float) -> int:
    return 4 * max(4, round(thickness / 20))


def _shades(picture: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The picture along its main axis of colour, with much of its lighting taken out."""
    samples = picture[::3, ::3][known[::3, ::3]]
    shades = cv2.transform(picture, cv2.PCACompute(samples, None, maxComponents=1)[1])
    return shades - 0.7 * softened(shades, 8)


class _Search:
    """Masked squared differences to every window of one area, by Fourier transforms."""

    def __init__(
        self, area: Box, shades: np.ndarray, tints: np.ndarray, barred: np.ndarray, side: int
    ):
        self.corners = Box(*area[:2], area.right - side + 1, area.bottom - side + 1)
        self._shape = cv2.getOptimalDFTSize(area.height), cv2.getOptimalDFTSize(area.width)
        self._plain, self._squared = (
            spectrum(shades[area.slices] ** n, self._shape) for n in (1, 2)
        )
        middles = self.corners.moved(side // 2, side // 2).slices
        self._tints = np.ascontiguousarray(tints[middles])
        self._barred = barred[middles] + np.einsum("ijk,ijk->ij", *[self._tints] * 2)
        self.is_empty = not (barred[middles] == 0).any()

    def best(
        self, shades: np.ndarray, weights: np.ndarray, tint: np.ndarray, prior: np.ndarray
    ) -> Box:
        """`weights` add up to 1, and `prior` is a cost for each of the `corners`."""
        costs = correlation(
            (self._squared, spectrum(weights, self._shape)),
            (self._plain, spectrum(-2 * weights * shades, self._shape)),
        )[: len(prior), : prior.shape[1]]
        costs = costs + prior + TINT_WEIGHT * (self._barred - self._tints @ (2 * tint))
        return Box.of(shades).moved(*cv2.minMaxLoc(costs)[2]).moved(*self.corners[:2])


class _Evidence(NamedTuple):
    say: float
    """The clear pixels, as a share of a block. Where both they and the piece are flat, none."""
    unexplained: float
    """The share of their variance that the piece leaves, times `say`."""
    missed: float
    gaps: float
    """How many pixels between the strokes the piece misses, and how many there are."""
    busier: float
    """Than the known pixels in the block itself; 1 if it matches exactly."""
    astray: float
    """The error against the variance. Above 1, no copy at all would be nearer."""


def _evidence(
    true: np.ndarray, piece: np.ndarray, clear: np.ndarray, gaps: np.ndarray
) -> _Evidence:
    error, variance = (float(v[clear].var()) if clear.any() else 0 for v in (true - piece, true))
    say = 4 * clear.mean() * (error + variance) / (error + variance + FLAT)
    unexplained = min(1, (error + 0.2) / (variance + 0.2))
    misses = (true - piece)[gaps] ** 2 > 0.5 * piece.var() + 25
    block = Box.of(true).grown(-len(true) // 4).slices
    known = true[block][(clear | gaps)[block]]
    is_telling = len(known) > true.size / 30 and unexplained > EXACT
    busier = piece[block].var() / (known.var() + 4) if is_telling else 1
    return _Evidence(
        say, say * unexplained, misses.sum(), len(misses), busier, error / (variance + FLAT)
    )


def _trust(found: Sequence[tuple[Box, Box, _Evidence]], side: int) -> np.ndarray:
    """One block's few pixels are easily matched by chance, so its neighbours' count too.

    Each has its say whatever its contrast, or one well-matched edge would vouch for all near it.
    """
    blocks, _, evidence = map(np.array, zip(*found, strict=True))
    places = blocks[:, :2] / side
    nearness = np.exp(-np.square(places[:, None] - places).sum(2) / 12)
    say, unexplained, missed, gaps = (nearness @ evidence[:, :4]).T
    unexplained = (unexplained + 0.02) / (say + 0.02)
    outside = (IRREGULAR - unexplained) / (IRREGULAR - REGULAR)
    # The network may have missed some ink, but a panel on the pattern fills all the gaps.
    inside = (0.6 - missed / (gaps + side**2 / 2)) / 0.15
    # A balloon's edge is easily matched, and says nothing for a scrap of drawing inside it.
    busier, astray = evidence[:, 4:].T
    calm = np.where(unexplained < 2 * EXACT, 1, 3 - busier)
    return np.minimum.reduce([outside, inside, calm, 2 - astray]).clip(0, 1)


def _at_home(
    picture: np.ndarray, known: np.ndarray, blocks: Sequence[Box], pieces: Sequence[Box]
) -> np.ndarray:
    """0 for a piece with colours that are nowhere near its block. A pattern has all of its own."""
    square, levels = np.ones((4 * (side := blocks[0].width) + 1,) * 2, np.uint8), as_bytes(picture)
    highs, lows = (
        cv2.dilate(cv2.copyTo(p, known.view(np.uint8)), square) for p in (levels, ~levels)
    )

    def strangeness(block: Box, piece: Box) -> float:
        high, low = highs[block.slices].max((0, 1)), (~lows[block.slices]).min((0, 1))
        own = picture[piece.grown(side // 4).slices]
        beyond = np.abs(own - own.clip(low, high)).max(2)
        return float(np.percentile(beyond, 95)) if (low <= high).all() else 0

    return (2 - np.array([*map(strangeness, blocks, pieces, strict=True)]) / STRANGE).clip(0, 1)


def matches(picture: np.ndarray, hole: np.ndarray, known: np.ndarray, side: int) -> list[Match]:
    """There are none unless the ground repeats itself.

    `picture` is (H, W, 3) float32. The bool `hole` may have `known` pixels in it, the gaps.
    """
    if (known & ~hole)[::3, ::3].sum() < 16:
        return []
    margin, context, reach = 2 * side, side // 2, round(BLOCKS_OF_REACH * side)
    picture = cv2.copyMakeBorder(picture, *[margin] * 4, cv2.BORDER_REPLICATE)
    hole, clear, gaps = (np.pad(mask, margin) for mask in (hole, known & ~hole, known & hole))
    shades, sure = _shades(picture, clear), clear.astype(np.float32)
    x, y, width, height = cv2.boundingRect(hole.view(np.uint8))
    shifts = Shifts(shades, clear & (distance_to(hole) < side), clear)
    if not shifts.repeat(side, axis=int(width < height)):  # along the line, any panel does
        return []
    sources, weights = shades.copy(), np.maximum(sure + np.float32(GAP_WEIGHT) * gaps, FILL_WEIGHT)
    # Without its roughness, the network's smooth fill would match smooth ground best.
    roughness = mean_around(np.abs(shades - cv2.blur(shades, (5, 5))), sure, side)
    tints = cv2.merge([cv2.blur(picture, (2 * side, 2 * side)), roughness * ROUGHNESS_SCALE])
    pasted = np.ones((side + context + 1,) * 2, np.uint8)
    barred = (1 - cv2.erode(clear.view(np.uint8), pasted, borderValue=0)) * np.float32(1e12)
    y -= -height % side // 2
    grid = (
        Box(left, top, left + side, top + side)
        for top in range(y, y + height + -height % side // 2, side)
        for left in range(x, x + width, side)
    )
    holes = (block for block in grid if hole[block.slices].any())
    search_in = cache(lambda area: _Search(area, sources, tints, barred, 2 * side))

    def best_source(search: _Search, window: Box) -> Box:
        """The best nearby, or the one that the best shift leads to, however far."""
        own, shares = shades[window.slices], weights[window.slices] / weights[window.slices].sum()
        tint = tints[window.top + side, window.left + side]

        def cost(source: Box) -> float:
            return float(
                (shares * np.square(sources[source.slices] - own)).sum()
                + SHIFT_WEIGHT * shifts.costs(window, source)[0, 0]
                + TINT_WEIGHT * np.square(tints[source.top + side, source.left + side] - tint).sum()
            )

        near = search.best(own, shares, tint, SHIFT_WEIGHT * shifts.costs(window, search.corners))
        return min([near, *shifts.best(window, barred)], key=cost)

    found: list[tuple[Box, Box, _Evidence]] = []
    in_turn = sorted(holes, key=lambda b: -cv2.sumElems(weights[b.grown(context).slices])[0])
    for block in in_turn:
        # The first have most known pixels. Where those are not predicted, the rest is not either.
        if len(found) == FEWEST_TRIED + len(in_turn) // 5 and _trust(found, side).mean() < HOPELESS:
            return []
        cell = Box(0, 0, 3 * side, 2 * side).moved(
            block.left - (block.left - x) % (3 * side), block.top - (block.top - y) % (2 * side)
        )
        areas = cell.grown(reach).within(Box.of(picture)), Box.of(picture)
        if not (search := next((s for s in map(search_in, areas) if not s.is_empty), None)):
            break
        source, seen = best_source(search, window := block.grown(context)), window.slices
        evidence = _evidence(shades[seen], sources[source.slices], clear[seen], gaps[seen])
        found.append((block, source := source.grown(-context), evidence))
        unknown = weights[block.slices] < COPY_WEIGHT
        shades[block.slices][unknown] = sources[source.slices][unknown]
        weights[block.slices][unknown] = COPY_WEIGHT
    if not found:
        return []
    blocks, pieces, _ = zip(*found, strict=True)
    trusts = _trust(found, side) * _at_home(picture, clear | gaps, blocks, pieces)
    return [
        Match(block.moved(-margin, -margin), source.moved(-margin, -margin), float(trust))
        for block, source, trust in zip(blocks, pieces, trusts, strict=True)
    ]
