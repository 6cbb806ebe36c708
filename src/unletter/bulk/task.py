"""Erasing one file. It runs in a thread, in another process, or on a cluster's node."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from unletter.bulk.ledger import fingerprint
from unletter.bulk.plan import Job
from unletter.bulk.report import Record, failure_record, frame_record
from unletter.eraser import Eraser, Result
from unletter.errors import ImageError
from unletter.formats.frame import edited
from unletter.formats.images import png_bytes
from unletter.formats.masks import read_mask
from unletter.formats.registry import named_format, open_document
from unletter.imaging.regions import Box, region_mask
from unletter.runtime.atomic import replacing_file, write_atomically
from unletter.selection import Selection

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


@dataclass(frozen=True)
class Task:
    job: Job
    mask: Path | None
    saved_mask: Path | None
    pixels: int
    """Of all its frames."""


class _NothingToWrite(Exception):
    pass


def _outlined(image: np.ndarray, result: Result, marked: np.ndarray | None) -> Result:
    drawn, width = image.copy(), max(2, min(image.shape[:2]) // 300)
    for regions, colour in ((result.kept, STAYS), (result.erased, GOES)):
        outlines = [region.polygon.round().astype(np.int32) for region in regions]
        cv2.polylines(drawn, outlines, True, colour, width)
    if marked is not None:
        drawn[marked > 0] = drawn[marked > 0] // 2 + np.array(GOES, np.uint8) // 2
    return replace(result, image=drawn, mask=(drawn != image).any(2) * np.uint8(255))


@lru_cache(maxsize=1)
def _mask(path: Path, state: str) -> np.ndarray:
    return read_mask(path)


def _erase(eraser: Eraser, options: Options, task: Task) -> list[Record]:
    job, selection = task.job, options.selection
    frames, masks = list[Record](), list[np.ndarray]()
    if task.mask:
        selection = replace(selection, mask=_mask(task.mask, str(fingerprint(task.mask))))

    def edit(view: np.ndarray, frame: int, plane: str) -> Result:
        found = eraser.find(view, options.words, selection)
        if options.dry_run:
            result = eraser.choose(view, selection, found)
            erased = region_mask(result.erased, Box.of(view))
            result = _outlined(view, result, selection.mask) if plane == "colour" else result
        else:
            result = eraser.process(view, selection, found)
            erased = result.mask
        if task.saved_mask and not masks:
            masks.append(erased.copy())
        elif masks and masks[0].shape == erased.shape:
            masks[0] |= erased
        frames.append(frame_record(result, frame, plane, options.words))
        return result

    # A file whose name and content disagree keeps its content's format, unless it is renamed.
    document, named = open_document(job.source), named_format(job.target)
    into = None if named in (named_format(job.source), type(document)) else named
    with suppress(_NothingToWrite), replacing_file(job.target, like=job.source) as file:
        differs = document.write(
            edited(document.frames(), edit), file, options.strip_metadata, into
        )
        if not differs and job.target.resolve() == job.source.resolve():
            raise _NothingToWrite
    if task.saved_mask:
        write_atomically(task.saved_mask, png_bytes(masks[0]), like=job.source)
    return frames


def erase_file(eraser: Eraser, options: Options, task: Task) -> Record:
    """Its `status`, with `frames` or `error`."""
    try:
        frames = _erase(eraser, options, task)
    except (ImageError, OSError, MemoryError) as error:
        return failure_record(error)
    erased, kept = (any(frame[name] for frame in frames) for name in ("erased", "kept"))
    return {"status": "erased" if erased else "kept" if kept else "no text", "frames": frames}
