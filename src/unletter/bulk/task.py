"""Erasing one file. It runs in a thread, in another process, or on a cluster's node."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from unletter.bulk.ledger import content_digest, fingerprint
from unletter.bulk.preview import outlined
from unletter.bulk.report import Record, failure_record, frame_record
from unletter.bulk.video_task import VideoErasure
from unletter.bulk.work import Options, Task
from unletter.eraser import Eraser
from unletter.errors import ImageError
from unletter.formats.frame import Frame
from unletter.formats.images import png_bytes
from unletter.formats.masks import read_mask
from unletter.formats.planes import Plane
from unletter.formats.registry import named_container, named_format, open_document
from unletter.imaging.regions import Box, region_mask
from unletter.selection import Selection
from unletter.stills import Result


@lru_cache(maxsize=1)
def _mask(path: Path, state: str) -> np.ndarray:
    return read_mask(path)


def _union(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of masks that may differ in size, with their top left corners together."""
    union = np.zeros([*map(max, first.shape, second.shape, strict=True)], np.uint8)
    for mask in (first, second):
        union[Box.of(mask).slices] |= mask
    return union


class _Erasure:
    def __init__(self, eraser: Eraser, options: Options, task: Task):
        self._eraser, self._options, self._task = eraser, options, task
        self._document = open_document(task.job.source)
        self._erased = np.zeros((0, 0), np.uint8)
        self.records: list[Record] = []

    def _selection(self, frame: Frame) -> Selection:
        if not (path := self._task.mask):
            return self._options.selection
        mask, extent = _mask(path, str(fingerprint(path))), self._document.extent
        if extent.frames > 1 and mask.shape == (extent.height, extent.width):
            mask = mask[Box.of(frame.upright(frame.pixels)).slices]  # as `_union` laid them
        return replace(self._options.selection, mask=mask)

    def _note(
        self, frame: Frame, plane: Plane, result: Result, erased: np.ndarray | None = None
    ) -> None:
        if self._task.saved_mask:
            self._erased = _union(self._erased, result.mask if erased is None else erased)
        self.records.append(frame_record(result, frame.number, plane.name, self._options.words))

    def _previewed(self, frame: Frame) -> Frame:
        selection, results = self._selection(frame), []
        for plane, found in self._eraser.search(frame, selection, self._options.words):
            results.append(result := self._eraser.choose(plane.view, selection, found))
            self._note(frame, plane, result, region_mask(result.erased, Box.of(plane.view)))
        return outlined(frame, results, selection.mask)

    def drafts(self) -> Iterator[str | None]:
        """Writes each of the task's outputs, and gives its digest; None if none is needed."""
        task, document, options = self._task, self._document, self._options
        # A file whose name and content disagree keeps its content's format, unless it is renamed.
        named = named_format(task.job.target)
        into = None if named in (named_format(task.job.source), type(document)) else named
        if named_container(task.job.target) and task.job.target.suffix != task.job.source.suffix:
            raise ImageError("it is a picture, so its output must be one too")
        frames = self._eraser.erased_frames(document, self._selection, self._note, options.words)
        if options.dry_run:
            into, frames = into or type(document), map(self._previewed, document.frames())
        with task.image.drafting() as file:
            strip = options.strip_metadata or options.selection.redacts
            differs = document.write(frames, file, strip, into)
        yield task.image.sealed() if differs or not task.image.is_in_place else None
        if task.saved_mask:
            yield task.saved_mask.filled_with(png_bytes(self._erased))


def erase_file(
    eraser: Eraser, options: Options, is_stopped: Callable[[], bool], task: Task
) -> Record:
    """Its `status`, with `error`; or with `frames`, and `digests` of the input and each draft."""
    try:
        erasure = (
            VideoErasure(eraser, options, task, is_stopped)
            if task.is_video
            else _Erasure(eraser, options, task)
        )
        digests = [content_digest(task.job.source), *erasure.drafts()]
    except Exception as error:  # no file may end the run
        return failure_record(error)
    frames = erasure.records
    erased, kept = (any(frame[name] for frame in frames) for name in ("erased", "kept"))
    status = "erased" if erased else "kept" if kept else "no text"
    return {"status": status, "frames": frames, "digests": digests}
