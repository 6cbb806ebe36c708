"""Erasing a whole video, or a whole animation."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np

from unletter.finding.line import Line
from unletter.formats.document import Document
from unletter.formats.frame import Frame
from unletter.formats.moment import AnimationMoment, Moment
from unletter.formats.video.kinds import Container
from unletter.imaging.pixels import as_bytes
from unletter.imaging.regions import Box, share_inside
from unletter.runtime.threads import ahead
from unletter.selection import Selection
from unletter.stills import Result, StillEraser
from unletter.video.filling import MOST_FRAMES, Filling, planned
from unletter.video.redacting import redacted
from unletter.video.span import Span
from unletter.video.survey import SEARCH_EVERY_S, Survey

if TYPE_CHECKING:
    from unletter.formats.video.file import Video
    from unletter.formats.video.frame import VideoFrame

Progress = Callable[[float], object]
"""Is told the share that is done, after each frame. It may raise, to stop the work."""
Outliner = Callable[[np.ndarray, Result], np.ndarray]
SURVEY_SHARE = 0.3
AHEAD_PIXELS = 70e6
"""Frames that wait between the decoder, the erasing and the encoder, so that all work at once."""
SOMETIMES, SURELY = 0.4, 0.8
"""Mean scores. Text is found again and again, and what only looks like it now and then."""


class Shown(NamedTuple):
    """A line, and when it shows, in seconds."""

    line: Line
    start: float
    end: float


@dataclass
class VideoResult:
    erased: list[Shown] = field(default_factory=list)
    kept: list[Shown] = field(default_factory=list)
    remaining: list[Shown] = field(default_factory=list)
    """After a redaction: secrets that still match, and lines that could not be read."""
    mask: np.ndarray | None = None
    """(H, W) uint8, 255 wherever a frame was erased."""
    differs: bool = False
    """Whether the output is anything but the input's own bytes."""


def _divided(spans: Sequence[Span], selection: Selection) -> tuple[list[Span], list[Span]]:
    """Those that go, and those that stay."""
    going, staying = list[Span](), list[Span]()
    for span in spans:
        is_overlay = span.score > SOMETIMES and span.overlay_odds > 0
        if span.is_chosen(selection) and (is_overlay or not selection.overlay):
            going.append(span)
        elif span.score > SURELY or not span.is_chosen(selection):
            staying.append(span)
    return going, staying


def _told[M: Moment](
    moments: Iterable[M], count: int, progress: Progress, *shares: float
) -> Iterator[M]:
    for moment in moments:
        progress(float(np.interp(moment.number + 1, (0, count), shares)))
        yield moment


def _extend(shown: list[Shown], lines: Sequence[Line], moment: Moment) -> None:
    """A line in the place of one that showed in the frame before is that one still."""
    latest = [n for n in range(len(shown))[-200:] if shown[n].end > moment.start - 1e-3]
    for line in lines:
        same = (
            n for n in latest if shown[n].line is line or share_inside(line, [shown[n].line]) > 0.8
        )
        if (number := next(same, None)) is None:
            shown.append(Shown(line, moment.start, moment.end))
        else:
            shown[number] = shown[number]._replace(end=moment.end)


def selection_for_video(selection: Selection, all_text: bool) -> Selection:
    """Signs stay, unless all text is asked for, or some by what it says."""
    looks_at_all = all_text or selection.only is not None or selection.redacts
    return replace(selection, overlay=selection.overlay or not looks_at_all)


@dataclass
class Film:
    """One video's erasure. With an `outliner` nothing is erased, and what would be is drawn."""

    eraser: StillEraser
    video: Video
    selection: Selection
    read: bool = False
    progress: Progress = lambda _: None
    outliner: Outliner | None = None

    def write(
        self,
        stream: BinaryIO,
        strip_metadata: bool = False,
        into: Container | None = None,
        crf: int | None = None,
    ) -> VideoResult:
        result, redacts = VideoResult(), self.selection.redacts
        if into or crf is not None:
            self.video.check_writable(into, crf)
        self.video.check_whole()
        frames = self._redacted(result) if redacts else self._erased(result)
        strip = strip_metadata or redacts
        with self._ahead(frames) as erased:
            result.differs = self.video.write(erased, stream, strip, into, crf, redacts)
        return result

    def _ahead(self, frames: Iterable[VideoFrame]) -> closing[Generator[VideoFrame]]:
        count = 2 + int(AHEAD_PIXELS / self.video.extent.width / self.video.extent.height)
        return closing(ahead(frames, min(count, MOST_FRAMES)))

    def _frames(self, *shares: float) -> Iterator[VideoFrame]:
        return _told(self.video.frames(), self.video.extent.frames, self.progress, *shares)

    def _draw(self, moment: Moment, result: Result) -> None:
        assert self.outliner
        image = as_bytes(moment.view(frame := Box.of(moment.grey)))
        drawn = self.outliner(image.copy(), result)
        moment.put(frame, drawn.astype(np.float32), (drawn != image).any(2).view(np.uint8))

    def _erased(self, result: VideoResult) -> Iterator[VideoFrame]:
        selection = self.selection
        survey = Survey(self.eraser, selection, SEARCH_EVERY_S, self.read)
        with self._ahead(self._frames(0, SURVEY_SHARE)) as frames:
            going, staying = _divided(survey.spans(frames), selection)
        result.erased, result.kept = (
            sorted((Shown(s.summary(), s.start, s.end) for s in spans), key=lambda s: s.start)
            for spans in (going, staying)
        )
        if not (going or selection.has_marks or (self.outliner and staying)):
            return
        plans = planned(self._frames(SURVEY_SHARE, 1), selection, going, staying)
        for plan in plans if self.outliner else Filling(self.eraser).filled(plans):
            result.mask = plan.mask if result.mask is None else result.mask | plan.mask
            if self.outliner:
                self._draw(
                    plan.moment,
                    Result(plan.mask, plan.mask, [*plan.erased, *plan.marks], plan.kept, []),
                )
            yield plan.moment

    def _redacted(self, result: VideoResult) -> Iterator[VideoFrame]:
        for frame, done in redacted(self.eraser, self.selection, self._frames(0, 1)):
            _extend(result.erased, done.erased, frame)
            _extend(result.remaining, done.remaining, frame)
            result.mask = done.mask.copy() if result.mask is None else result.mask | done.mask
            if self.outliner:
                self._draw(frame, done)
            elif done.erased:
                frame.put(Box.of(done.mask), done.image.astype(np.float32), done.mask)
            yield frame


def _moments(document: Document) -> Iterator[AnimationMoment]:
    start = 0.0
    for frame in document.frames():
        yield (moment := AnimationMoment(frame, start))
        start = moment.end


def erased_animation(
    eraser: StillEraser, document: Document, selection: Selection, read: bool
) -> Iterator[tuple[Frame, Result]]:
    """Its frames, with their colours erased. Each is searched, since each may have its own text."""
    spans = Survey(eraser, selection, 0, read).spans(_moments(document))
    plans = planned(_moments(document), selection, *_divided(spans, selection))
    for plan in Filling(eraser).filled(plans):
        erased = [*plan.erased, *plan.marks]
        yield plan.moment.frame, Result(plan.moment.plane.view, plan.mask, erased, plan.kept, [])
