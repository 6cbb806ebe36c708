"""Irregular ground, put together from small pieces of the known ground, from coarse to fine.

After Wexler, Shechtman and Irani, with Newson's measure of roughness. A network's fill is the
start, and keeps its say in what is too coarse for the pieces to know better.
"""

from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unletter.imaging.pixels import blended, distance_to, interpolated, mean_around, softened
from unletter.imaging.regions import Box

STEP = 3
"""A piece has twice this side, so each pixel lies in four."""
DEEPEST = 4
"""In pixels: how deep the hole is at the coarsest level."""
ROUGHNESS, GUESSED, REPETITION = 16, 0.3, 0.08
ROUNDS, MOST_PAIRS = 2, 300_000
BANDS, ROOT, REACHES, MOST = (1, 2, 4), 0.25, (24, 8), 1.6
COARSEST, LACK, OTHER = 2, 1, 40
SHARP, FINEST, RATE = 4, 1.0, 0.4


class Pieces(NamedTuple):
    """One around every STEP-th pixel, across and down."""

    shifts: np.ndarray
    """(H, W, 2) ints: the way to its source, down and across."""
    say: np.ndarray
    """(H, W) float32: how well it fits; 0 where there is none."""

    def assembled(self, source: np.ndarray, part: Box, scale: float = 1) -> np.ndarray:
        """That part of the picture `source`, in which the pieces are 1/`scale` times as large."""
        rows, columns = np.arange(part.top, part.bottom), np.arange(part.left, part.right)
        places = np.dstack(np.meshgrid(columns, rows)).astype(np.float32)
        cells = np.dstack([np.rint(self.shifts[..., ::-1] / scale), self.say]).astype(np.float32)
        sums, total = source[part.slices] * np.float32(1e-12), np.float32(1e-12)
        ys, xs = (_beside((pixels + 0.5) * scale / STEP) for pixels in (rows, columns))
        for (row, down), (column, across) in product(ys, xs):
            near = cells.take(row, 0, mode="clip").take(column, 1, mode="clip")
            moved = places + near[..., :2]
            piece = cv2.remap(source, moved, None, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
            say = near[..., 2] * np.outer(down, across)
            sums, total = sums + piece * say[..., None], total + say
        return sums / total[..., None]


def _beside(places: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The cells on either side, and their weights. The nearer mostly wins: a mean is a blur."""
    first, past = places.astype(int), (places % 1).astype(np.float32)
    return [(first, (1 - past) ** SHARP), (first + 1, past**SHARP)]


def _energy(planes: np.ndarray) -> np.ndarray:
    return cv2.transform(planes * planes, np.eye(3, planes.shape[2]).sum(0, keepdims=True))


def guided(made: np.ndarray, fill: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """`fill`, with the detail of `made`, in a hole whose pixels lie at `depth`.

    Band by band, that counts where the fill has none, and where it lies too deep to know.
    """
    inside, misses = (depth > 0).astype(np.float32), fill - made
    sigma, change = FINEST, mean_around(misses, inside, FINEST)
    while sigma < RATE * depth.max():
        beyond = (RATE * depth / sigma - 1).clip(0, 1)
        change = blended(change, mean_around(misses, inside, sigma := 2 * sigma), beyond)
    return made + change


def livelier(picture: np.ndarray, hole: np.ndarray, known: np.ndarray) -> np.ndarray:
    """With detail in the hole nearer to as strong as it is around. Calm pieces fit best."""
    result, zones = picture.copy(), [mask.astype(np.float32) for mask in (known, hole)]
    for sigma in BANDS:
        band = picture - (picture := softened(picture, sigma))
        roots = (softened(_energy(band), sigma) + 0.1) ** ROOT
        usual, had = (mean_around(roots, zone, reach) + 1e-3 for zone, reach in zip(zones, REACHES))
        result += band * ((usual / had) ** (0.5 / ROOT)).clip(1, MOST)[..., None] - band
    return result


class _Level:
    """`planes` are (H, W, 4) float32: colours and roughness."""

    def __init__(self, planes: np.ndarray, hole: np.ndarray, known: np.ndarray):
        margin, side = [(STEP, 2 * STEP)] * 2, 2 * STEP
        self._planes = np.pad(planes, [*margin, (0, 0)], "edge")
        hole, known, square = (
            np.pad(hole, margin),
            np.pad(known, margin),
            np.ones((side, side), "B"),
        )
        # These two go by a piece's top left corner.
        self.usable = cv2.erode(known.view(np.uint8), square, anchor=(0, 0), borderValue=0) > 0
        meets = cv2.dilate(hole.view(np.uint8), square, anchor=(0, 0))[::STEP, ::STEP]
        self._cells = np.nonzero(meets)
        self._corners = np.transpose(self._cells) * STEP
        self._windows = sliding_window_view(self._planes, (side, side, 4))[:, :, 0]
        weights = np.where(known[..., None], 1, GUESSED) * np.ones(4)
        weights = sliding_window_view(weights.astype(np.float32), (side, side, 4))[:, :, 0]
        self._weights = weights[tuple(self._corners.T)].reshape(len(self._corners), -1)
        self._weights /= self._weights.sum(1, keepdims=True)
        self._part = Box.of_mask(hole.view(np.uint8))
        self._depth = distance_to(~hole)[self._part.slices]
        self._fill = self._planes[self._part.slices].copy()
        self.pieces = Pieces(np.zeros((*meets.shape, 2), int), np.zeros(meets.shape, np.float32))

    def _at(self, corners: np.ndarray) -> np.ndarray:
        return self._windows[tuple(corners.T)].reshape(-1, self._weights.shape[1])

    def inherit(self, coarse: Pieces) -> None:
        rows, columns = self._cells
        above = (
            np.minimum(rows // 2, len(coarse.say) - 1),
            np.minimum(columns // 2, coarse.say.shape[1] - 1),
        )
        self.pieces.shifts[self._cells] = 2 * coarse.shifts[above]
        self.pieces.say[self._cells] = coarse.say[above]

    def paste(self) -> None:
        inner = self._planes[STEP:, STEP:]
        made = self.pieces.assembled(inner, self._part.moved(-STEP, -STEP))
        np.copyto(
            self._planes[self._part.slices],
            guided(made, self._fill, self._depth),
            where=self._depth[..., None] > 0,
        )

    def _anywhere(self, own: np.ndarray, wear: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The shifts to the best of a sample of all the pieces."""
        drawn = rng.choice(np.flatnonzero(self.usable), max(50, MOST_PAIRS // len(own)))
        corners = np.transpose(np.divmod(np.unique(drawn), self.usable.shape[1]))
        tried, weighted = self._at(corners), self._weights * own
        costs = self._weights @ (tried * tried).T - 2 * weighted @ tried.T
        costs += np.einsum("ij,ij->i", weighted, own)[:, None]
        return corners[(costs * wear[tuple(corners.T // STEP)]).argmin(1)] - self._corners

    def search(self, rng: np.random.Generator, widely: bool) -> None:
        """PatchMatch: each piece tries its neighbours' shifts, and its own with a small change."""
        (shifts, say), own = self.pieces, self._at(self._corners)
        costs, last = np.full(len(own), np.inf, np.float32), np.subtract(self._windows.shape[:2], 1)
        # A source that is used again and again would show as a pattern.
        uses = np.zeros_like(say)
        np.add.at(uses, tuple((self._corners + shifts[self._cells]).clip(0, last).T // STEP), 1)
        wear = 1 + REPETITION * 9 * cv2.blur(uses, (3, 3))

        def offer(others: np.ndarray) -> None:
            sources = (self._corners + others).clip(0, last)
            is_new = (others != shifts[self._cells]).any(1) | (costs == np.inf)
            new = np.flatnonzero(self.usable[tuple(sources.T)] & is_new)
            misses = self._at(sources[new]) - own[new]
            tried = (
                np.einsum("ij,ij->i", misses * misses, self._weights[new])
                * wear[tuple(sources[new].T // STEP)]
            )
            better = new[is_better := tried < costs[new]]
            costs[better] = tried[is_better]
            shifts[tuple(self._corners[better].T // STEP)] = (sources - self._corners)[better]

        offer(shifts[self._cells])
        if widely:
            offer(self._anywhere(own, wear, rng))
        for reach in (2, 1):
            offer(shifts[self._cells] + rng.integers(-reach, reach + 1, (len(own), 2)))
            for step, axis in product((reach, -reach), (0, 1)):
                offer(np.roll(shifts, step, axis)[self._cells])
        say[self._cells] = 1 / (costs + 20)


def _roughness(picture: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Without it, the network's smooth fill would match smooth ground best."""
    grey, sure = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.erode(known.view(np.uint8), None)
    steps = mean_around(np.abs(grey - cv2.blur(grey, (3, 3))), sure.astype(np.float32), 1)
    rough = ROUGHNESS * np.sqrt(steps.clip(0))
    return np.where(sure, rough, interpolated(rough[..., None], sure)[..., 0])


def _halved(plane: np.ndarray) -> np.ndarray:
    size = plane.shape[1] // 2, plane.shape[0] // 2
    return cv2.resize(plane[: 2 * size[1], : 2 * size[0]].astype(np.float32), size)


def _pieces(
    planes: np.ndarray, hole: np.ndarray, known: np.ndarray, is_last: bool
) -> Pieces | None:
    if not hole.any() or (level := _Level(planes, hole, known)).usable.sum() < 20:
        return None
    rounds, rng = ROUNDS + 1, np.random.default_rng(0)
    if distance_to(~hole).max() > DEEPEST and (
        coarse := _pieces(_halved(planes), _halved(hole) > 0, _halved(known) == 1, False)
    ):
        level.inherit(coarse)
        level.paste()
        rounds -= 1
    for number in range(rounds):
        if number:
            level.paste()
        level.search(rng, number <= rounds - ROUNDS)
    return level.pieces


def pieces(picture: np.ndarray, hole: np.ndarray, known: np.ndarray) -> Pieces | None:
    """For the bool `hole` of a (H, W, 3) float32 picture; None if too little is `known`."""
    return _pieces(np.dstack([picture, _roughness(picture, known)]), hole, known, True)
