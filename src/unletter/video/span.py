"""One line of text from its first frame to its last, and whether it was laid over the picture."""

import math
from dataclasses import dataclass, field, replace
from statistics import fmean, median

import numpy as np

from unletter.finding.line import Line
from unletter.selection import Selection
from unletter.video.sighting import Offset, Stencil

SHORTEST_S = 0.2
"""Nobody could read an overlay that is shown for less."""
SUREST_LOOK = 2.0
"""In log-odds, as the rest. How a line behaves says more than how it looks."""
SURELY_TEXT = 2.0
"""Overlays are plain to see. One that is found less surely must show it by its behaviour."""
STANDS_WHILE_GROUND_MOVES, COMES_OR_GOES_ALONE, SCROLLS = 4.0, 3.0, 2.5
MOVES_WITH_GROUND, WANDERS = -5.0, -3.0


def _odds(chance: float) -> float:
    return math.log((chance + 0.01) / (1.01 - chance))


@dataclass
class Run:
    """Where one stencil lies, in consecutive frames."""

    line: Line
    stencil: Stencil
    first: int
    offsets: np.ndarray
    """(N, 2)."""


@dataclass(eq=False)
class Span:
    line: Line
    """As it was seen most surely."""
    start: float
    end: float
    runs: list[Run] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    """At each search while it lasted; 0 where that missed it."""
    looks: list[float] = field(default_factory=list)
    """The locator's log-odds for an overlay."""
    motions: list[float] = field(default_factory=list)
    """Those that its motion gives."""
    chosen: list[bool] = field(default_factory=list)
    """Whether the selection asked for it, each time."""
    comes_or_goes_alone: bool = False
    is_spared: bool = False

    def note_sighting(self, line: Line, is_chosen: bool) -> None:
        self.line = max(self.line, line, key=lambda seen: seen.score * seen.area)
        look = _odds(0.5 if line.overlay is None else line.overlay)
        self.looks.append(max(-SUREST_LOOK, min(look, SUREST_LOOK)))
        self.scores.append(line.score)
        self.chosen.append(is_chosen)

    def note_motion(self, path: list[Offset], with_it: float, in_place: float) -> None:
        """The last two say how far the ground kept its look: along with the line, and in place."""
        if len(path) < 3:
            return
        if not (far := max(map(abs, path[-1]))):
            moving = np.interp(in_place, (0.5, 0.85), (STANDS_WHILE_GROUND_MOVES, 0))
            self.motions.append(float(moving))
        elif with_it > in_place + 0.15:
            self.motions.append(MOVES_WITH_GROUND)
        elif far > 1:
            even = np.linspace(path[0], path[-1], len(path))
            is_straight = min(map(abs, path[-1])) == 0 and np.abs(even - path).max() <= 1.5
            self.motions.append(SCROLLS if is_straight else WANDERS)

    @property
    def overlay_odds(self) -> float:
        if self.end - self.start < SHORTEST_S or not self.motions:
            return MOVES_WITH_GROUND
        motion = median(self.motions)
        if min(self.motions) >= 0:  # it never moved, so one spell of moving ground tells
            motion = (
                max(self.motions) / 2 + motion / 2 + COMES_OR_GOES_ALONE * self.comes_or_goes_alone
            )
        # Its look tells which kind of text it is, and not whether it is text at all.
        return motion + min(fmean(self.looks), _odds(self.score) - SURELY_TEXT)

    @property
    def score(self) -> float:
        return fmean(self.scores)

    def is_chosen(self, selection: Selection) -> bool:
        """A reading may fail now and then, and never matches by chance."""
        is_asked = any(self.chosen) if selection.keep is None else fmean(self.chosen) > 0.5
        return is_asked and not self.is_spared

    def summary(self) -> Line:
        return replace(self.line, overlay=1 / (1 + math.exp(-self.overlay_odds)))
