"""The second pass: each frame's hole from the survey's spans, filled a stretch at a time."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np

from unletter.finding.line import Line
from unletter.formats.moment import Moment
from unletter.imaging.pixels import as_bytes, dilated
from unletter.imaging.regions import Box, merged, outlines, region_mask
from unletter.selection import Selection
from unletter.stills import AROUND_MARKS, StillEraser
from unletter.video.carrying import UNKNOWN, Carried, Carrier
from unletter.video.flow import cuts
from unletter.video.span import Run, Span

MOST_FRAMES, MOST_BYTES = 120, ((1e6, 2e6), (450e6, 280e6))
"""In a stretch. The bytes go by a frame's pixels, since the codecs need more for larger ones."""
BYTES_PER_PIXEL, BYTES_PER_HOLE_PIXEL = 5, 70
FLOW_PIXELS = 854 * 480
"""The size of frame at which motion is measured."""
AROUND = 24
"""How much ground around a hole is looked at, in pixels of such a frame."""


class Timeline:
    """What some spans cover in each frame. It is asked in order."""

    def __init__(self, spans: Sequence[Span]):
        runs = ((run, span) for span in spans for run in span.runs)
        self._waiting = deque(sorted(runs, key=lambda pair: pair[0].first))
        self._open: list[tuple[Run, Span, np.ndarray]] = []

    def at(self, number: int, frame: Box, covered: np.ndarray | None = None) -> dict[Span, Line]:
        """Where each span's line is. Their masks are added to `covered`."""
        while self._waiting and self._waiting[0][0].first <= number:
            run, span = self._waiting.popleft()
            self._open.append((run, span, run.stencil.mask()))
        self._open = [o for o in self._open if number < o[0].first + len(o[0].offsets)]
        lines = {}
        for run, span, mask in self._open:
            box = run.stencil.box.moved(*(offset := run.offsets[number - run.first].tolist()))
            if (seen := box.within(frame)).area:
                lines[span] = run.line.mapped(1, offset)
                if covered is not None:
                    covered[seen.slices] |= mask[seen.moved(-box.left, -box.top).slices]
        return lines


@dataclass
class Planned[M: Moment]:
    moment: M
    hole: np.ndarray
    """What is no ground, whether it may change or not."""
    changeable: np.ndarray | None
    erased: list[Line]
    kept: list[Line]
    marks: list[Line]
    """Around what a mask or the brush adds."""
    held: list[Line]
    """Around the lines that the selection leaves."""

    def mask_in(self, box: Box) -> np.ndarray:
        hole = self.hole[box.slices]
        return hole if self.changeable is None else hole & self.changeable[box.slices]

    def carried(self, doubt: np.ndarray) -> Carried:
        """Text that is still there is no ground."""
        if self.held:
            doubt[region_mask(self.held, Box.of(doubt)) > 0] = UNKNOWN
        if self.changeable is not None:
            doubt[self.hole > self.changeable] = UNKNOWN
        return Carried(self.moment, self.hole, doubt)

    @property
    def mask(self) -> np.ndarray:
        return self.mask_in(Box.of(self.hole))


def planned[M: Moment](
    moments: Iterable[M], selection: Selection, erased: Sequence[Span], kept: Sequence[Span]
) -> Iterator[Planned[M]]:
    """A line that the selection leaves is held as it is; but a subtitle may lie over a sign."""
    going, staying = Timeline(erased), Timeline(kept)
    marked, selection = None, replace(selection, spare=())  # those are among the kept spans
    for moment in moments:
        frame = Box.of(moment.grey)
        if marked is None:
            allowed = selection.changeable(frame, [], [])
            marked = np.zeros_like(moment.grey)
            for part in selection.marks(frame, [], allowed):
                marked |= part
            allowed = allowed if allowed is None else allowed | marked
            marks = [*map(Line.of, outlines(dilated(marked, AROUND_MARKS)))]
        hole = marked.copy()
        lines, left = going.at(moment.number, frame, hole), staying.at(moment.number, frame)
        changeable = allowed
        if held := [line for span, line in left.items() if not span.is_chosen(selection)]:
            changeable = selection.changeable(frame, [*lines.values()], held)
        yield Planned(
            moment,
            hole,
            changeable,
            [*lines.values()],
            [*left.values()],
            marks,
            [part for line in held for part in line.grown(line.thickness / 4)],
        )


def _stretches[M: Moment](plans: Iterable[Planned[M]]) -> Iterator[list[Planned[M]]]:
    """One ends where a frame has no hole, or when it is as long as memory allows."""
    stretch, size = list[Planned[M]](), 0
    for plan in plans:
        stretch.append(plan)
        count = cv2.countNonZero(plan.hole)
        size += BYTES_PER_PIXEL * plan.hole.size + BYTES_PER_HOLE_PIXEL * count
        if (
            not count
            or len(stretch) >= MOST_FRAMES
            or size > np.interp(plan.hole.size, *MOST_BYTES)
        ):
            yield stretch
            stretch, size = [], 0
    yield from [stretch] * bool(stretch)


class Filling:
    def __init__(self, eraser: StillEraser):
        self._eraser = eraser
        self._before: Carried | None = None

    def filled[M: Moment](self, plans: Iterable[Planned[M]]) -> Iterator[Planned[M]]:
        for stretch in _stretches(plans):
            if self._eraser.method in ("blur", "maskout"):
                self._obscure(stretch)
            elif cv2.countNonZero(stretch[0].hole):
                greys = [plan.moment.grey for plan in stretch]
                is_new = cuts([self._before.moment.grey if self._before else greys[0], *greys])
                starts = sorted({0, *np.flatnonzero(is_new).tolist(), len(stretch)})
                for start, end in pairwise(starts):
                    self._fill(stretch[start:end], None if is_new[start] else self._before)
            else:
                self._before = stretch[0].carried(np.zeros(stretch[0].hole.shape, np.float32))
            yield from stretch

    def _obscure(self, stretch: Sequence[Planned]) -> None:
        for plan in (plan for plan in stretch if plan.hole.any()):
            frame, lines = Box.of(plan.hole), [*plan.erased, *plan.marks]
            plan.hole |= dilated(region_mask(lines, frame), 2)
            image = self._eraser.filled(plan.moment.view(frame), lines, plan.hole)
            plan.moment.put(frame, image, plan.mask)

    def _fill(self, shot: Sequence[Planned], before: Carried | None) -> None:
        moments, frame = [plan.moment for plan in shot], Box.of(shot[0].hole)
        scale = min(1, (FLOW_PIXELS / frame.area) ** 0.5)
        ever, doubt = np.zeros_like(shot[0].hole), np.zeros(shot[0].hole.shape, np.float32)
        for plan in shot:
            ever |= plan.hole

        def guess(
            index: int, area: Box, picture: np.ndarray, hole: np.ndarray, is_whole: bool
        ) -> np.ndarray:
            lines = [*shot[index].erased, *shot[index].marks] * is_whole
            near = [r.mapped(1, (-area.left, -area.top)) for r in lines if r.box.within(area).area]
            return self._eraser.filled(as_bytes(picture), near, hole, is_whole).astype(np.float32)

        for area in merged([r.box.grown(round(AROUND / scale)) for r in outlines(ever)], frame):
            holes = [plan.hole[area.slices] for plan in shot]
            carrier = Carrier(moments, holes, area, before, scale, [plan.held for plan in shot])
            for index, state in carrier.filled(guess).items():
                moments[index].put(area, state[..., :3], shot[index].mask_in(area))
                if index == len(shot) - 1:
                    doubt[area.slices] = state[..., 3]
        self._before = shot[-1].carried(doubt)
