"""The box of some words in a line: all of their ink, and as little as possible of their shape.

Its top and bottom follow from the line's baseline and the size of its type. Each end goes on to the
next thing in the picture, or to a coarse grid, so it does not show where the last letter stopped.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from unletter.finding.line import Reading
from unletter.imaging.pixels import difference, dilated
from unletter.imaging.regions import Box
from unletter.redaction.turn import Turn

TILT_STEP = 0.25
INK = 0.35
"""As a share of the text's contrast."""
# In heights of a capital letter:
ABOVE, BELOW, DEEPEST_UNDERLINE = 0.2, 0.42, 0.7
LETTER_GAP = 0.35
FAINTEST_EDGE = 4
"""In levels: of a panel, or a rule."""


def _runs(flags: np.ndarray) -> np.ndarray:
    """(N, 2): where each run of set flags starts and ends."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _long(ink: np.ndarray, down: float, across: float) -> np.ndarray:
    """Its straight runs of that size."""
    kernel = np.ones((round(down) | 1, round(across) | 1), np.uint8)
    return cv2.morphologyEx(ink.view(np.uint8), cv2.MORPH_OPEN, kernel) > 0


class _Strip:
    """The surroundings of the words, turned level. Rows and columns count from its corner."""

    def __init__(self, image: np.ndarray, reading: Reading, start: int, end: int, turn: Turn):
        corners = turn.points(reading.corners)
        left, right = corners[[0, 3]].mean(0), corners[[1, 2]].mean(0)
        centres = left + np.outer(reading.places.clip(0, 1), right - left)
        self.height = height = max(4, round(float(np.hypot(*corners[3] - corners[0]))))
        middle = round(centres[start:end, 1].mean())
        first, last = (round(x) for x in centres[[start, end - 1], 0])
        self.turn = turn
        self.window = Box(first - 4 * height, middle - height, last + 4 * height, middle + height)
        self.pixels = turn.view(image, self.window)
        self.centres = centres[:, 0].round().astype(int) - self.window.left
        self.ends = round(left[0]) - self.window.left, round(right[0]) - self.window.left
        self.rows = slice(height - height // 2, height + height // 2 + 1)
        columns = np.median(self.pixels[self.rows], 0).astype(np.uint8)[None]
        self.ground = cv2.medianBlur(columns, min(255, 2 * height + 1))
        contrast = difference(self.pixels, self.ground.repeat(len(self.pixels), 0))
        own = contrast[self.rows, 4 * height - height // 4 : -4 * height + height // 4 + 1]
        self.noise = float(np.percentile(own, 35))
        self.strength = (contrast - self.noise) / max(8, np.percentile(own, 97) - self.noise)
        ink = self.strength > INK
        self.rules = _long(ink, 1, 2 * height)
        self.letters = ink & ~self.rules & ~_long(ink, 1.3 * height, 1)
        first, last = self.centres[0] - height // 4, self.centres[-1] + height // 4
        self.letters[:, : max(0, first)] = self.letters[:, last + 1 :] = False

    def type_rows(self) -> tuple[int, int, int]:
        """The top of the tallest letters, the row below the baseline, and that below all ink."""
        counts, rows = self.letters.sum(1), self.rows
        third = self.height // 6 + 1
        middle = (
            self.height - third + int(counts[self.height - third : self.height + third].argmax())
        )
        # Where lines touch, they part at the emptiest row.
        top = middle - int(counts[rows.start - 1 : middle][::-1].argmin())
        bottom = middle + 1 + int(counts[middle + 1 : rows.stop + 1].argmin())
        # Few strokes cross the rows of descenders, or of an underline.
        strokes = np.diff(self.letters[top:bottom], prepend=False).sum(1)
        dense = np.flatnonzero(strokes >= 0.45 * np.percentile(strokes, 75))
        return top, top + int(dense[-1]) + 1, bottom

    def underlines(self, tallest: int, baseline: int) -> np.ndarray:
        """(N, 3): the row, start and end of each line beneath the text that ends where it does."""
        size = baseline - tallest
        deepest = min(baseline + round(DEEPEST_UNDERLINE * size) + 1, 2 * self.height)
        if deepest <= baseline:
            return np.zeros((0, 3), int)
        # A browser breaks an underline around descenders.
        dashes = _long(self.strength[baseline:deepest] > INK, 1, 0.5 * size)
        whole = ~_long(~dashes, 1, 1.3 * size)
        found = (
            (baseline + row, start, end)
            for row in range(len(whole))
            for start, end in _runs(whole[row])
            if end - start > 2 * size and dashes[row, start:end].mean() > 0.5
        )
        left, right = self.ends[0] - size // 2, self.ends[1] + size // 2
        return np.array([run for run in found if left < run[1] < run[2] < right], int).reshape(
            -1, 3
        )


def _ink_end(
    strength: np.ndarray, is_rule: np.ndarray, last: int, limit: int, is_word: bool, size: int
) -> tuple[int, int]:
    """The column after the words' ink, and that of the next ink. All count along the strip.

    `last` is the middle of the last character. `limit` is that of the next, if `is_word`, and else
    the end of the line.
    """
    limit = int(np.clip(limit, last + 1, len(strength) - 1))
    if is_word:
        between = strength[last : limit + 1]
        gaps = last + _runs(between < max(INK, between.min() + 0.1))
        widths = gaps[:, 1] - gaps[:, 0]
        # Ink between two wide gaps is a character that was not read.
        return tuple(gaps[widths > 0.7 * widths.max()][-1])
    end = last + 1
    for start, stop in last + _runs(strength[last:] > INK):
        if is_rule[start:stop].any() or (start > limit and start - end > LETTER_GAP * size):
            return end, max(start, end)
        end = min(stop, limit + 2 * size)
    return end, len(strength)


@dataclass(frozen=True)
class _Band:
    """The rows of a strip that its letters stand in."""

    strip: _Strip
    rows: slice
    size: int
    is_ruled: np.ndarray
    """For each column, whether a rule that is no underline runs through the box."""

    def _next_edge(self, start: int, stop: int, way: int) -> int | None:
        """The first column where a panel ends, or an upright rule stands, or a level one ends."""
        strip = self.strip
        ground = strip.ground[0, ::way][max(0, start - self.size)].astype(np.float32)
        tones = strip.pixels[self.rows, ::way][:, start:stop] - ground
        thirds = [np.abs(np.median(third, 0)) for third in np.array_split(tones.mean(2), 3)]
        is_edge = np.max(thirds, 0) > FAINTEST_EDGE + 1.5 * strip.noise
        ruled = self.is_ruled[::way][start:stop]
        return next(iter((start + np.flatnonzero(is_edge | (ruled[:1] & ~ruled))).tolist()), None)

    def far_end(self, last: int, other: int | None, way: int) -> int:
        """The box's last column: to the right if `way` is 1, and to the left if it is -1.

        `last` is the middle of its last character, and `other` that of the next one, if any.
        """
        strip, rows, size, width = self.strip, self.rows, self.size, self.strip.window.width

        def along(column: int) -> int:
            return column if way > 0 else width - 1 - column

        by_rules = dilated(strip.rules.view(np.uint8), 1) > 0
        by_rules[: rows.start + size] = False  # blurred letters run together, and look like one
        letters = np.where(by_rules, 0, strip.strength)[rows, ::way].max(0)
        taller = slice(max(0, rows.start - 1 - size // 8), rows.start + size + 1 + size // 5)
        is_rule = (strip.strength[taller, ::way] > INK).all(0)
        limit = along(strip.ends[way > 0] if other is None else other)
        end, following = _ink_end(letters, is_rule, along(last), limit, other is not None, size)
        least = min(end + 1 + size // 8, (end + following + 1) // 2, width - 1)
        origin = strip.window.left if way > 0 else 1 - strip.window.right
        grid_line = -(-(origin + end + size // 2) // size) * size - origin
        most, clearance = min(grid_line, following - 1), 1 + size // 3
        if edge := self._next_edge(least, min(most + clearance, following - 1), way):
            most = edge - clearance
        return along(max(least, most) - 1)


def _level_strip(image: np.ndarray, reading: Reading, start: int, end: int) -> _Strip:
    """A detector's box is a little askew. The strip takes the turn at which rows are sharpest."""
    length, height = np.linalg.norm(reading.corners[[1, 3]] - reading.corners[0], axis=1)
    doubt, given = min(6, np.degrees(0.35 * height / length)), Turn.along(reading.direction).degrees
    square = 90 * round(given / 90)
    first = _Strip(
        image, reading, start, end, Turn(square if abs(given - square) < doubt else given)
    )
    steps = range(int((given - doubt) // TILT_STEP), int((given + doubt) // TILT_STEP) + 2)
    points = first.turn.points_back(np.argwhere(first.letters[first.rows])[:, ::-1])

    def sharpness(turn: Turn) -> float:
        rows = turn.points(points)[:, 1]
        whole, part = np.divmod(rows - np.floor(rows.min(initial=0)), 1)
        counts = np.bincount(np.r_[whole, whole + 1].astype(int), np.r_[1 - part, part])
        return (counts**2).sum() * (1.02 if turn.degrees == square else 1)

    best = max((Turn(step * TILT_STEP) for step in steps), key=sharpness)
    return first if best == first.turn else _Strip(image, reading, start, end, best)


def false_spaces(image: np.ndarray, reading: Reading) -> list[int]:
    """The spaces that are no gap in the ink: a dot, an underscore or an underline is there."""
    strip = _level_strip(image, reading, 0, len(reading.text))
    tallest, baseline, _ = strip.type_rows()
    size, ink = baseline - tallest, (strip.strength > INK) & ~strip.rules
    ink[:baseline] |= strip.rules[:baseline]  # blurred letters run together
    is_blank = ~ink[tallest : baseline + round(BELOW * size)].any(0)
    for _, start, end in strip.underlines(tallest, baseline):
        is_blank[start:end] = False

    def widest_gap(index: int) -> int:
        gaps = _runs(is_blank[strip.centres[index - 1] : strip.centres[index + 1]])
        return np.diff(gaps).max(initial=0)

    inner = (n for n in range(1, len(reading.text) - 1) if reading.text[n] == " ")
    return [index for index in inner if widest_gap(index) <= size / 8]


def box_around(image: np.ndarray, reading: Reading, start: int, end: int) -> np.ndarray:
    """(4, 2): corners around those characters, in a (H, W, 3) uint8 picture."""
    strip = _level_strip(image, reading, start, end)
    tallest, baseline, lowest = strip.type_rows()
    size = max(baseline - tallest, round(0.3 * strip.height), 3)
    top = max(0, baseline - size - int(np.ceil(ABOVE * size)))
    bottom = max(lowest + 1, baseline + int(np.ceil(BELOW * size)))
    shown = np.flatnonzero([character != " " for character in reading.text])
    before = next(iter(strip.centres[shown[shown < start]][::-1]), None)
    after = next(iter(strip.centres[shown[shown >= end]]), None)
    rows = slice(baseline - size, max(baseline, lowest))
    underlines, rules = strip.underlines(tallest, baseline), strip.rules[:bottom].copy()
    rules[underlines[underlines[:, 0] < bottom, 0]] = False
    band = _Band(strip, rows, size, rules[top:].max(0))
    left = band.far_end(int(strip.centres[start]), before, -1)
    right = band.far_end(int(strip.centres[end - 1]), after, 1)
    for row, first, last in underlines:
        bottom = max(bottom, row + 2) if first < right and left < last else bottom
    # On a curved line, letters rise out of those rows.
    blots = cv2.connectedComponents(strip.letters[:, left : right + 1].astype(np.uint8))[1]
    inked = np.flatnonzero((np.isin(blots, blots[rows]) & (blots > 0))[strip.rows].any(1))
    top = min(top, strip.rows.start + int(inked.min(initial=strip.height)) - 1)
    bottom = max(bottom, strip.rows.start + int(inked.max(initial=0)) + 2)
    box = Box(left, top, right + 1, bottom).moved(*strip.window[:2])
    return strip.turn.points_back(box.corners())
