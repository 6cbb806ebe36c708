"""Erasing one video of a run."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from unletter.bulk.preview import drawn_on
from unletter.bulk.report import Record, video_record
from unletter.bulk.work import Options, Task
from unletter.errors import ImageError, UnletterError
from unletter.formats.images import png_bytes
from unletter.formats.masks import read_mask
from unletter.formats.registry import converted_container, named_container, open_video
from unletter.runtime.console import progress_bar
from unletter.stills import StillEraser
from unletter.video.film import Film, selection_for_video


class VideoErasure:
    def __init__(
        self, eraser: StillEraser, options: Options, task: Task, is_stopped: Callable[[], bool]
    ):
        self._eraser, self._options, self._task = eraser, options, task
        self._is_stopped = is_stopped
        self.records: list[Record] = []

    def drafts(self) -> Iterator[str | None]:
        """Writes each of the task's outputs, and gives its digest; None if none is needed."""
        task, options, video = self._task, self._options, open_video(self._task.job.source)
        source, target = task.job.source, task.job.target
        if not named_container(target) and target.suffix != source.suffix:
            raise ImageError("it is a video, so its output must be one too")
        selection = selection_for_video(options.selection, options.all_text)
        selection = replace(selection, mask=read_mask(task.mask) if task.mask else None)
        with task.image.drafting() as file, progress_bar(task.job.source.name) as show:

            def progress(share: float) -> None:
                if self._is_stopped():
                    raise UnletterError("interrupted")
                show(share)

            outliner = drawn_on if options.dry_run else None
            result = Film(self._eraser, video, selection, options.words, progress, outliner).write(
                file,
                options.strip_metadata,
                converted_container(source, video.container, target),
                options.crf,
            )
        mask = np.zeros_like(next(video.frames()).grey) if result.mask is None else result.mask
        self.records.append(video_record(result, mask.shape, options.words))
        yield task.image.sealed() if result.differs or not task.image.is_in_place else None
        if task.saved_mask:
            yield task.saved_mask.filled_with(png_bytes(mask))
