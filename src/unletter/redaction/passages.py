"""Matching in text that runs on: from one line to the next, or from piece to piece of a row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from unletter.finding.line import Line

MOST_LINES = 6
# In heights of the rectangle that was read, which is about 1.4 times the type's size:
WIDEST_GAP, WIDEST_LEADING = 0.8, 2.0
UNLIKE = 2.2
Spans = Callable[[str], Iterable[tuple[int, int]]]
"""Takes one line, or several with newlines between them."""
Next = dict[Line, Line]


class Piece(NamedTuple):
    line: Line
    start: int
    end: int

    def overlaps(self, other: Piece) -> bool:
        return self.line is other.line and self.start < other.end and other.start < self.end


def _neighbours(lines: Sequence[Line]) -> tuple[Next, Next]:
    """For each line that has one: the next piece of its row, and the first piece below it."""
    corners = np.array([line.reading.corners for line in lines if line.reading]).reshape(-1, 4, 2)
    along, middles = corners[:, 1] - corners[:, 0], corners.mean(1)
    lengths, heights = np.hypot(*along.T), np.hypot(*(corners[:, 3] - corners[:, 0]).T)
    beside, below = {}, {}
    for own, line in enumerate(lines):
        # The longer of two lines tells the direction better.
        ways, offsets = along + along[own], middles - middles[own]
        ways /= np.hypot(*ways.T)[:, None] + 1e-6
        height = (heights + heights[own]) / 2
        ahead = (offsets * ways).sum(1)
        down = (offsets[:, ::-1] * ways * (1, -1)).sum(1) / height
        gap = (np.abs(ahead) - (lengths + lengths[own]) / 2) / height
        alike = (along @ along[own] > 0.95 * lengths * lengths[own]) & (
            np.abs(np.log(heights / heights[own])) < np.log(UNLIKE)
        )
        after = alike & (np.abs(down) < 0.4) & (ahead > 0) & (gap > -1.5) & (gap < WIDEST_GAP)
        if after.any():
            beside[line] = lines[int(np.where(after, gap, np.inf).argmin())]
        if (under := alike & (down >= 0.4) & (down < WIDEST_LEADING) & (gap < 0)).any():
            under &= down < down[under].min() + 0.4
            below[line] = lines[int(np.where(under, ahead, np.inf).argmin())]
    return beside, below


def _may_wrap(line: Line, after: Line) -> bool:
    """Bare numbers are a column of figures, and a short line with a full stop ends a paragraph."""
    is_short = line.area / line.thickness < after.area / after.thickness
    return not (f"{line.text}{after.text}".isdigit() or (is_short and str(line.text)[-1] == "."))


def _followed(line: Line, following: Next, most: int) -> list[Line]:
    path = [line]
    while len(path) < most and (after := following.get(path[-1])) and after not in path:
        path.append(after)
    return path


def passages(lines: Sequence[Line]) -> list[tuple[Line, ...]]:
    """Each line, and each run of lines that may be read in a row. The shortest come first.

    Text may run along a row before it goes down, or wrap within a cell of a table.
    """
    beside, below = _neighbours([line for line in lines if line.reading and line.text])
    below = {line: after for line, after in below.items() if _may_wrap(line, after)}
    back = {after: line for line, after in beside.items()}
    heads = {line: _followed(line, back, len(lines))[-1] for line in lines}
    # A row goes on with the one below the first of its pieces that has any.
    rows = {line: _followed(heads[line], beside, len(lines)) for line in lines}
    under = {line: [below[piece] for piece in row if piece in below] for line, row in rows.items()}
    by_rows = {line: heads[pieces[0]] for line, pieces in under.items() if pieces} | beside
    paths = [_followed(line, way, MOST_LINES) for way in (by_rows, below) for line in lines]
    runs = (tuple(path[:n]) for n in range(1, MOST_LINES + 1) for path in paths if n <= len(path))
    return list(dict.fromkeys(runs))


def matches(
    spans: Spans,
    runs: Iterable[Sequence[Line]],
    grows: bool = False,
    spellings: Sequence[Callable[[Line], str]] = (lambda line: line.text or "",),
) -> Iterator[list[Piece]]:
    """Each match, as its piece of each line. Unless it `grows`, one on fewer lines is final.

    Each of the `spellings` gives a line's text, or one as long with other characters in it.
    """
    taken: dict[Line, list[Piece]] = {}
    for run in runs:
        texts = [line.text or "" for line in run]
        starts = list(accumulate((len(text) + 1 for text in texts), initial=0))
        spelt = dict.fromkeys("\n".join(map(spelling, run)) for spelling in spellings)
        for start, end in (span for text in spelt for span in spans(text)):
            pieces = [
                Piece(line, max(0, start - at), min(len(text), end - at))
                for line, text, at in zip(run, texts, starts, strict=False)
            ]
            if len(run) > 1 and not all(piece.start < piece.end for piece in pieces):
                continue  # a shorter run has it
            if grows or not any(p.overlaps(old) for p in pieces for old in taken.get(p.line, ())):
                for piece in pieces:
                    taken.setdefault(piece.line, []).append(piece)
                yield pieces
