"""A line as one frame shows it, and the cheap test of whether another frame shows it too."""

import zlib
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from unletter.finding.line import Line
from unletter.imaging.pixels import blurred, dilated
from unletter.imaging.regions import Box, region_mask

SAME, MOVED, FAINT = 0.85, 0.55, 0.35
"""How alike a frame must be: to need no search, to count at a new place, and at the old one."""
NOISE = 2.0
"""In levels."""
Offset = tuple[int, int]


class Stencil(NamedTuple):
    """A mask in its place, small enough to keep for the whole of a film."""

    box: Box
    packed: bytes

    @staticmethod
    def of(box: Box, mask: np.ndarray) -> Stencil:
        return Stencil(box, zlib.compress(np.packbits(mask).tobytes()))

    def mask(self) -> np.ndarray:
        bits = np.unpackbits(np.frombuffer(zlib.decompress(self.packed), np.uint8))
        return bits[: self.box.area].reshape(self.box.height, -1) * np.uint8(255)


def detail(grey: np.ndarray, box: Box) -> np.ndarray:
    """The fine edges in the box, as float32; 0 where it lies outside the frame."""
    edges = np.zeros((box.height, box.width), np.float32)
    if (seen := box.within(Box.of(grey))).area:
        part = grey[seen.slices].astype(np.float32)
        edges[seen.moved(-box.left, -box.top).slices] = blurred(part, 0.7) - cv2.blur(part, (7, 7))
    return edges


class Match(NamedTuple):
    offset: Offset
    likeness: float
    """The correlation of the ink's edges, whatever their strength."""
    strength: float
    """1 if they are as they were, and less in a fade."""
    changed: np.ndarray
    """For each cell along the line, whether it shows something else."""


@dataclass(eq=False)
class Sighting:
    line: Line
    box: Box
    hole: np.ndarray
    """As large as the box: what must go."""
    grey: np.ndarray
    """The whole frame."""

    def __post_init__(self) -> None:
        self._outline = region_mask(self.line.grown(2), self.box)
        self._weights = ((self.hole & self._outline) > 0).astype(np.float32)
        self._edges = detail(self.grey, self.box) * self._weights
        self._across = int(self.box.height > 1.5 * self.box.width)
        step = max(6, round(self.line.thickness / 2))
        self._cells = np.arange(0, self.hole.shape[1 - self._across], step)
        self._missed = np.zeros_like(self.hole)
        self._restless = np.zeros(len(self._cells), bool)

    def _by_cell(self, plane: np.ndarray) -> np.ndarray:
        return np.add.reduceat(plane.sum(self._across), self._cells)

    def _compared(self, grey: np.ndarray, offset: Offset) -> Match:
        box = self.box.moved(*offset)
        found, own = detail(grey, box) * self._weights, np.zeros_like(self._edges)
        seen = box.within(Box.of(grey)).moved(-box.left, -box.top).slices
        own[seen] = self._edges[seen]
        both, ours, theirs = map(self._by_cell, (found * own, own * own, found * found))
        likeness = both.sum() / (np.sqrt(ours.sum() * theirs.sum()) + 1e-3)
        strength = both.sum() / (ours.sum() + 1e-3)
        is_inked = ours > 0.15 * ours.mean()
        changed = is_inked & (both < SAME * np.sqrt(ours * theirs))
        return Match(offset, float(likeness), float(strength), changed)

    def _searched(self, grey: np.ndarray, near: Offset) -> Offset:
        reach = round(12 + self.line.thickness / 3)
        around = detail(grey, self.box.moved(*near).grown(reach))
        x, y = cv2.minMaxLoc(cv2.matchTemplate(around, self._edges, cv2.TM_CCORR))[3]
        return near[0] + x - reach, near[1] + y - reach

    def found_in(self, grey: np.ndarray, last: Offset, before: Offset) -> Match | None:
        """`last` and `before` are where it was in the two frames that led here."""
        expected = 2 * last[0] - before[0], 2 * last[1] - before[1]
        match = self._compared(grey, expected)
        may_move = match.likeness < SAME or expected != (0, 0)
        if may_move and (offset := self._searched(grey, expected)) != expected:
            moved = self._compared(grey, offset)
            match = moved if moved.likeness > max(MOVED, match.likeness) else match
        if match.likeness < FAINT:
            return None
        if match.offset == (0, 0) and match.changed.mean() < 0.4:
            self._restless |= match.changed
        return match

    def add(self, box: Box, hole: np.ndarray) -> None:
        """Its hole as another frame gives it."""
        both = box.within(self.box)
        mine, theirs = (both.moved(-own.left, -own.top).slices for own in (self.box, box))
        self._missed[mine] |= hole[theirs]

    def widen(self, shown: np.ndarray, gone: np.ndarray) -> None:
        """Ink that the network missed lies beside the rest, stays with it and goes with it."""
        own, shown, gone = (grey[self.box.slices] for grey in (self.grey, shown, gone))
        is_ink = (cv2.absdiff(own, shown) < 4 * NOISE) & (cv2.absdiff(own, gone) > 25 * NOISE)
        missed = dilated(self.hole, 2 + round(self.line.thickness / 20)) & ~self.hole
        self._missed |= dilated(missed * is_ink, 1)

    def stencil(self) -> Stencil:
        """Where characters changed, as a clock's do, their whole cells go."""
        restless = np.repeat(
            self._restless, np.diff(self._cells, append=self.hole.shape[1 - self._across])
        )
        cells = np.expand_dims(restless, self._across) * dilated(self._outline, 1)
        return Stencil.of(self.box, self.hole | self._missed | cells)

    def ground_kept(
        self, grey: np.ndarray, offset: Offset, text: np.ndarray, shift: Offset
    ) -> float:
        """The share of the edges around it that lie around that place too. On plain ground, all do.

        `text` masks all the lines of its own frame, which have moved by `shift` since.
        """
        frame = Box.of(grey)
        around = self.box.grown(round(self.line.thickness)).within(frame)
        around = around.within(frame.moved(-offset[0], -offset[1]))
        if not around.area:
            return 1.0
        move = np.c_[np.eye(2), np.subtract(shift, offset) - around[:2]]
        covered = cv2.warpAffine(text, move, (around.width, around.height), flags=cv2.INTER_NEAREST)
        ground = (text[around.slices] | covered) == 0
        then, now = detail(self.grey, around)[ground], detail(grey, around.moved(*offset))[ground]
        weights = np.minimum(np.abs(then), 3 * NOISE) ** 2
        is_lost = np.abs(then - now) > 0.6 * np.abs(then) + NOISE / 4
        return float(1 - weights @ is_lost / (weights.sum() + NOISE / 4 * (len(then) + 1)))
