"""The first pass: searching a frame now and then, and following each line through those between.

A frame's mask is made of what was seen at the search before it and at the one after it. So what
one of them misses the other has, and text that scrolls in is covered from its first frame.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import cv2
import numpy as np

from unletter.finding.line import Line
from unletter.formats.moment import Moment
from unletter.imaging.pixels import as_bytes, scaled
from unletter.imaging.regions import Box, merged, region_mask, share_inside
from unletter.selection import Selection
from unletter.stills import StillEraser
from unletter.video.arrivals import Arrivals
from unletter.video.sighting import MOVED, SAME, Match, Offset, Sighting
from unletter.video.span import SHORTEST_S, Run, Span

SEARCH_EVERY_S = 0.45
CALM_SEARCH_S, GLANCE_S = 2.0, 0.15
"""While only still overlays matter, searches are rarer, with glances for new ones in between."""
REMEMBERED_S, REMEMBERED_BYTES = 3.0, 200e6
"""How far back a line is followed, as through a fade."""
OVERLAY_PIXELS = 960 * 540
"""Overlays are made to be read on a small screen, so they are searched for at this size."""
FADE_FRAMES = 2
"""A fade's faintest frames cannot be told from the ground, so it is taken to last this longer."""
UNCHANGED = 12
STILL = 0, 0


class Seen(NamedTuple):
    number: int
    start: float
    end: float
    grey: np.ndarray


@dataclass(eq=False)
class Trail:
    """A sighting, as far as it has been followed."""

    sighting: Sighting
    span: Span
    first: int
    text: np.ndarray
    """The mask of all the lines in its own frame."""
    earlier: list[Offset] = field(default_factory=list)
    """From the frame before its own, backwards."""
    path: list[Offset] = field(default_factory=lambda: [STILL])
    match: Match | None = None
    second_ink: Future[dict[Trail, tuple[Box, np.ndarray]]] | None = None
    """As a later frame gives it. Another thread works that out, for all such lines of the frame."""

    @property
    def line(self) -> Line:
        return self.sighting.line.mapped(1, self.path[-1])

    def is_still(self, line: Line) -> bool:
        """Whether the line is this one, where it was and as it was."""
        match = self.match
        if (
            not match
            or match.offset != STILL
            or abs(match.strength - 1) > 0.1
            or match.changed.any()
        ):
            return False
        around = self.line.grown(self.line.thickness / 6)
        return _is_same(self.line, line) and share_inside(line, around) > 0.99

    def note_motion(self, path: list[Offset], grey: np.ndarray) -> None:
        kept = (
            self.sighting.ground_kept(grey, at, self.text, path[-1]) for at in (path[-1], STILL)
        )
        self.span.note_motion(path, *kept)

    def note_end(self, path: list[Offset], last: np.ndarray, grey: np.ndarray) -> None:
        """Of the last frame with it, and the first without."""
        if set(path) != {STILL}:
            return
        self.sighting.widen(last, grey)
        if len(path) > 1:
            self.span.comes_or_goes_alone |= (
                self.sighting.ground_kept(grey, STILL, self.text, STILL) > SAME
            )

    def close(self) -> None:
        if self.second_ink:
            self.sighting.add(*self.second_ink.result()[self])
        offsets = np.array([*reversed(self.earlier), *self.path], np.int16)
        self.span.runs.append(
            Run(
                self.sighting.line, self.sighting.stencil(), self.first - len(self.earlier), offsets
            )
        )


def _is_fading(match: Match | None) -> bool:
    return bool(match and match.strength < 0.7)


class Survey:
    def __init__(self, eraser: StillEraser, selection: Selection, every_s: float, read: bool):
        self._eraser, self._selection, self._every_s = eraser, selection, every_s
        self._reads = read or selection.needs_text
        self._recent, self._trails = deque[Seen](), list[Trail]()
        self._searched: Seen | None = None
        self._spans: list[Span] = []
        self._glanced_at = 0.0
        self._arrivals: Arrivals | None = None
        self._beside = ThreadPoolExecutor(1)

    def spans(self, moments: Iterable[Moment]) -> list[Span]:
        with self._beside:
            self._go_through(moments)
        return self._spans

    def _go_through(self, moments: Iterable[Moment]) -> None:
        last = None
        for moment in moments:
            self._take(last := moment)
            own = self._selection.for_frame(moment.number)
            for trail in self._trails if own.spare else ():
                trail.span.is_spared |= own.spares(trail.line)
        if last and self._searched and self._searched.number < last.number:
            self._search(last, Box.of(last.grey), [])
        for trail in self._trails:
            self._close(trail, self._recent[-1])

    def _take(self, moment: Moment) -> None:
        recent, frame = self._recent, Box.of(moment.grey)
        recent.append(now := Seen(moment.number, moment.start, moment.end, moment.grey))
        while len(recent) > 2 and (
            now.start - recent[1].start > REMEMBERED_S
            or len(recent) * frame.area > REMEMBERED_BYTES
        ):
            recent.popleft()
        lost = [trail for trail in self._trails if not self._followed(trail, now)]
        self._trails = [trail for trail in self._trails if trail not in lost]
        if self._is_due(now):
            self._searched = now
            self._search(moment, frame, lost)
            return
        # The place of a lost line may hold the next one, or the same one grown or turned.
        lost = [trail for trail in lost if self._matters(trail.span)]
        lines = [trail.line for trail in lost]
        places = [r.box.grown(round(1.5 * r.thickness)) for r in lines] + self._glance(moment, now)
        # Whole rows, since the new line may be any length.
        for window in merged([box._replace(left=0, right=frame.right) for box in places], frame):
            self._search(moment, window, lost)

    def _is_calm(self) -> bool:
        moving = (t for t in self._trails if t.path[-1] != STILL and self._matters(t.span))
        return bool(self._selection.overlay and self._every_s and not any(moving))

    def _is_due(self, now: Seen) -> bool:
        if not (last := self._searched):
            return True
        is_remembered = self._recent[1].number <= last.number + 1
        if now.start - last.start < (
            CALM_SEARCH_S if is_remembered and self._is_calm() else self._every_s
        ):
            return False
        return cv2.norm(now.grey, last.grey, cv2.NORM_INF) > UNCHANGED * bool(self._every_s)

    def _glance(self, moment: Moment, now: Seen) -> list[Box]:
        if (
            now.start - self._glanced_at < GLANCE_S
            or min(now.grey.shape) < 32
            or not self._is_calm()
        ):
            return []
        self._glanced_at, frame = now.start, Box.of(now.grey)
        self._arrivals = self._arrivals or Arrivals(self._recent[0].grey)
        followed = region_mask((p for t in self._trails for p in t.line.grown(6)), frame)
        places = (box.grown(box.height // 2) for box in self._arrivals.new_in(now.grey, followed))
        # Most are no text, which shows far sooner in them than in their whole rows.
        return [
            box
            for box in merged([*places], frame)
            if self._eraser.finder.may_hold_text(self._shrunk(as_bytes(moment.view(box)), frame))
        ]

    def _matters(self, span: Span) -> bool:
        if not self._selection.overlay:
            return any(span.chosen)
        return span.overlay_odds > 0 or (not span.motions and min(span.looks) > 0)

    def _followed(self, trail: Trail, now: Seen) -> bool:
        path = trail.path
        if match := trail.sighting.found_in(now.grey, path[-1], path[-2:][0]):
            path.append(match.offset)
            trail.match, trail.span.end = match, max(trail.span.end, now.end)
            return True
        trail.note_end(path, self._recent[-2].grey, now.grey)
        self._close(trail, self._recent[-2], FADE_FRAMES * _is_fading(trail.match))
        return False

    def _close(self, trail: Trail, last: Seen, more: int = 0) -> None:
        trail.note_motion(trail.path, last.grey)
        trail.path += trail.path[-1:] * more
        trail.close()

    def _shrunk(self, part: np.ndarray, frame: Box) -> np.ndarray:
        most = OVERLAY_PIXELS if self._selection.overlay else frame.area
        return scaled(part, min(1, (most / frame.area) ** 0.5))

    def _lines(self, image: np.ndarray, window: Box, frame: Box) -> list[Line]:
        """In the frame's pixels. `image` is its part in the window."""
        finder, pointed = self._eraser.finder, self._selection.area(frame)
        small = self._shrunk(image, frame)
        pointed = None if pointed is None else self._shrunk(pointed[window.slices], frame)
        lines = finder.with_kinds(small, finder.find(small, pointed, self._selection.overlay))
        back = window.width / small.shape[1], window.height / small.shape[0]
        lines = [replace(line.mapped(back), reading=None) for line in lines]
        return finder.with_text(image, lines, doubtful=True) if self._reads else lines

    def _search(self, moment: Moment, window: Box, lost: Sequence[Trail]) -> None:
        now, frame = self._recent[-1], Box.of(moment.grey)
        image, (left, top) = as_bytes(moment.view(window)), window[:2]
        lines = [line.mapped(1, (left, top)) for line in self._lines(image, window, frame)]
        chosen = replace(self._selection, overlay=False, spare=()).divided(lines, frame)[0]
        text = region_mask((p for r in lines for p in r.grown(3 + r.thickness / 6)), frame)
        waiting, renewed = list(self._trails), set[Trail]()
        still = {r: trail for r in lines for trail in waiting if trail.is_still(r)}

        def holes(some: Iterable[Line]) -> list[tuple[Box, np.ndarray]]:
            found = self._eraser.holes(image, [r.mapped(1, (-left, -top)) for r in some])
            return [(box.moved(left, top), hole) for box, hole in found]

        if again := {trail: line for line, trail in still.items() if not trail.second_ink}:
            ink = self._beside.submit(lambda: dict(zip(again, holes(again.values()), strict=True)))
            for trail in again:
                trail.second_ink = ink
        new = [line for line in lines if line not in still]
        for line, (box, hole) in zip(new, holes(new) if new else (), strict=True):
            if hole.any():
                sighting = Sighting(line, box, hole, now.grey)
                same = [old for old in [*waiting, *lost] if self._goes_on(old, line, old in lost)]
                self._begin(sighting, same, text).note_sighting(line, line in chosen)
                renewed.update(old for old in same if share_inside(old.line, lines) > 0.8)
        for line, trail in still.items():
            trail.span.note_sighting(line, line in chosen)
            trail.note_motion(trail.path, now.grey)
        for trail in waiting:
            if trail in renewed:
                self._trails.remove(trail)
                self._close(trail, now)
            elif window == frame and not any(_is_same(trail.line, line) for line in lines):
                trail.span.scores.append(0)

    def _goes_on(self, trail: Trail, line: Line, is_lost: bool) -> bool:
        """A counter is lost with each frame, and would never last long enough for an overlay."""
        if is_lost:
            is_brief = len(trail.path) < 3 or trail.span.end - trail.span.start < SHORTEST_S
            return self._selection.overlay and is_brief and _is_same(trail.line, line)
        return (not trail.match or trail.match.likeness > MOVED) and _is_same(trail.line, line)

    def _begin(self, sighting: Sighting, same: Sequence[Trail], text: np.ndarray) -> Span:
        now = self._recent[-1]
        span = same[0].span if same else Span(sighting.line, now.start, now.end)
        self._spans += [span] * (not same)
        span.end = now.end
        self._trails.append(trail := Trail(sighting, span, now.number, text))
        self._follow_back(trail, max((old.first for old in same), default=-1))
        return span

    def _follow_back(self, trail: Trail, until: int) -> None:
        path, match, oldest = [STILL], None, self._recent[-1]
        for seen in list(self._recent)[-2::-1]:
            if seen.number <= until:
                break
            if not (found := trail.sighting.found_in(seen.grey, path[-1], path[-2:][0])):
                trail.note_end(path, oldest.grey, seen.grey)
                trail.earlier += path[-1:] * min(FADE_FRAMES * _is_fading(match), seen.number + 1)
                break
            path.append((match := found).offset)
            trail.earlier.append(found.offset)
            trail.span.start = min(trail.span.start, (oldest := seen).start)
        trail.note_motion(path, oldest.grey)


def _is_same(first: Line, second: Line) -> bool:
    small, large = sorted((first, second), key=lambda line: line.area)
    is_alike = max(small.thickness, large.thickness) < 2 * min(small.thickness, large.thickness)
    return is_alike and share_inside(small, [large]) > 0.6
