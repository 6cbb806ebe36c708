"""Erasing the files of a plan, a few at a time, in constant memory."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from unletter.batch.ledger import Ledger, fingerprint
from unletter.batch.masks import matching_mask, read_mask, saved_name
from unletter.batch.plan import Job, Plan, same_file
from unletter.batch.report import Record, frame_record
from unletter.eraser import Eraser, Result
from unletter.errors import ImageError
from unletter.files import write_atomically
from unletter.formats.files import rewrite_file
from unletter.images import FORMATS, opened, png_bytes
from unletter.regions import Box, region_mask
from unletter.selection import Selection

AT_ONCE = 2  # one file is decoded or written while the other is in the networks
LARGE_PIXELS = 12_000_000
GOES, STAYS = (230, 30, 30), (20, 170, 60)


@dataclass(frozen=True)
class Options:
    selection: Selection
    mask: Path | None = None
    """One file for every image, or a folder of them matched by name."""
    save_mask: Path | None = None
    dry_run: bool = False
    strip_metadata: bool = False
    overwrite: bool = False
    words: bool = False
    """Whether records hold what the text said."""


def _outlined(image: np.ndarray, result: Result, marked: np.ndarray | None) -> Result:
    drawn, width = image.copy(), max(2, min(image.shape[:2]) // 300)
    for regions, colour in ((result.kept, STAYS), (result.erased, GOES)):
        cv2.polylines(
            drawn,
            [region.polygon.round().astype(np.int32) for region in regions],
            True,
            colour,
            width,
        )
    if marked is not None:
        drawn[marked > 0] = drawn[marked > 0] // 2 + np.array(GOES, np.uint8) // 2
    return replace(result, image=drawn, mask=(drawn != image).any(2) * np.uint8(255))


class Runner:
    def __init__(
        self, eraser: Eraser, plan: Plan, options: Options, ledger: Ledger, settings: object
    ):
        """`settings` is whatever, besides the files themselves, decides a result."""
        self._eraser, self._plan, self._options = eraser, plan, options
        self._ledger, self._settings = ledger, settings

    def _mask_path(self, job: Job) -> Path | None:
        mask = self._options.mask
        return matching_mask(mask, job.name) if mask and mask.is_dir() else mask

    def _saved_mask_path(self, job: Job) -> Path | None:
        place = self._options.save_mask
        if place is None or (self._plan.is_single and place.suffix and not place.is_dir()):
            return place
        return place / saved_name(job.name)

    def _outputs(self, job: Job) -> Iterator[Path]:
        return filter(None, (job.target, self._saved_mask_path(job)))

    def _state(self, job: Job) -> object:
        paths = job.source, job.target, self._mask_path(job), self._saved_mask_path(job)
        return [self._settings, *map(fingerprint, paths)]

    def _erase(self, job: Job) -> list[Record]:
        options, eraser, frames = self._options, self._eraser, list[Record]()
        selection, masks = options.selection, list[np.ndarray]()
        if mask_path := self._mask_path(job):
            selection = replace(selection, mask=read_mask(mask_path))

        def edit(view: np.ndarray, frame: int, plane: str) -> Result:
            found = eraser.find(view, options.words, selection)
            if options.dry_run:
                result = eraser.choose(view, selection, found)
                erased = region_mask(result.erased, Box.of(view))
                result = _outlined(view, result, selection.mask) if plane == "colour" else result
            else:
                result = eraser.process(view, selection, found)
                erased = result.mask
            if options.save_mask and not masks:
                masks.append(erased.copy())
            elif masks and masks[0].shape == erased.shape:
                masks[0] |= erased
            frames.append(frame_record(result, frame, plane, options.words))
            return result

        # A file whose name and content disagree keeps its content's format, unless it is renamed.
        formats = [FORMATS.get(path.suffix.lower()) for path in (job.source, job.target)]
        target = None if formats[0] == formats[1] else formats[1]
        content = job.source.read_bytes()
        erased_content = rewrite_file(content, edit, options.strip_metadata, target)
        if erased_content is not content or job.target.resolve() != job.source.resolve():
            write_atomically(job.target, erased_content, like=job.source)
        if mask_target := self._saved_mask_path(job):
            write_atomically(mask_target, png_bytes(masks[0]), like=job.source)
        return frames

    def _check_free(self, job: Job) -> None:
        """Only a file that was named, or that an earlier run wrote, is replaced unasked."""
        if self._options.overwrite:
            return
        for path in self._outputs(job):
            if same_file(path, job.source):
                raise ImageError(f"{path} is the input itself; give --overwrite to replace it")
            if (
                path.exists()
                and not self._plan.is_single
                and not self._ledger.knows(self._key(job, path))
            ):
                raise ImageError(
                    f"{path} exists, and was not written by unletter; "
                    "give --overwrite to replace it"
                )

    def _key(self, job: Job, path: Path) -> Path:
        """The ledger's name for an output: relative for images, so that their folder can move."""
        return job.name if path == job.target else path.resolve()

    def _start(self, job: Job, pool: ThreadPoolExecutor) -> Future[list[Record]] | Record:
        done = (
            None
            if self._options.words
            else self._ledger.record_if_current(job.name, self._state(job))
        )
        if done:
            return done | {"skipped": True}
        self._check_free(job)
        with opened(job.source) as image:
            is_large = image.width * image.height * getattr(image, "n_frames", 1) > LARGE_PIXELS
        for path in self._outputs(job):
            self._ledger.note(self._key(job, path))
        future = pool.submit(self._erase, job)
        if is_large:  # two of these at once would double the memory
            future.exception()
        return future

    def _finish(self, job: Job, outcome: Future[list[Record]] | Record) -> Record:
        names = {"input": str(job.source), "output": str(job.target)}
        if not isinstance(outcome, Future):
            return names | outcome
        try:
            frames = outcome.result()
        except (ImageError, OSError, MemoryError) as error:
            for path in self._outputs(job):
                if not path.exists():
                    self._ledger.forget(self._key(job, path))
            return names | _failure(error)
        status = (
            "no text"
            if not any(f["erased"] or f["kept"] for f in frames)
            else "erased"
            if any(f["erased"] for f in frames)
            else "kept"
        )
        record = {"status": status, "frames": frames}
        if not self._options.words:
            self._ledger.note(job.name, self._state(job), record)
        return names | record

    def __iter__(self) -> Iterator[Record]:
        """One record for each job, in the plan's order."""
        pending: deque[tuple[Job, Future[list[Record]] | Record]] = deque()
        with ThreadPoolExecutor(AT_ONCE) as pool:
            for job in self._plan:
                try:
                    pending.append((job, self._start(job, pool)))
                except (ImageError, OSError) as error:
                    pending.append((job, _failure(error)))
                if len(pending) >= AT_ONCE:
                    yield self._finish(*pending.popleft())
            while pending:
                yield self._finish(*pending.popleft())


def _failure(error: Exception) -> Record:
    return {"status": "failed", "error": str(error) or type(error).__name__}
