"""Erasing a picture: find the text, choose, take off the ink, restore the ground, and check."""

import math
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
from PIL import Image

from unletter.errors import UsageError
from unletter.finding import Detector
from unletter.finding.finder import TextFinder, available_detector
from unletter.finding.line import Line
from unletter.formats.blocks import Blocks
from unletter.formats.frame import Frame
from unletter.formats.kinds import rgb_pixels, still
from unletter.formats.planes import Plane
from unletter.imaging.pixels import as_bytes, dilated
from unletter.imaging.regions import Box, Region, covered_share, outlines, region_mask
from unletter.redaction.cover import covered
from unletter.redaction.secrets import added, is_unread, parted
from unletter.restoring import Method
from unletter.restoring.ground import Aides, restore_ground
from unletter.restoring.methods import MASKOUT_GREY, Remover, remover
from unletter.restoring.plain import erase_plain_lines
from unletter.restoring.unveiling import lift_veils
from unletter.restoring.work import Work
from unletter.selection import Selection

FilePath = str | os.PathLike[str]
Still = np.ndarray | Image.Image | bytes | FilePath
"""An array is (H, W, 3) RGB from 0 to 255, as uint8 or float32."""
EVERYTHING = Selection()
STILL_THERE = 0.6
AROUND_MARKS = 6
"""In pixels. The network takes the ground from inside a region, and a thin mark has none."""
TALLEST_FILLED = 0.1
PLAIN, CALM = 2, 6
"""In levels."""
LOOKS = 3
"""How often a redacted picture is read again, at most."""


@dataclass(frozen=True)
class Result:
    image: np.ndarray
    """(H, W, 3) RGB, of the type that was given."""
    mask: np.ndarray
    """(H, W) uint8, 255 on the erased area. Every other pixel is as it was."""
    erased: list[Line]
    kept: list[Line]
    """Text that was found, and left because the selection did not ask for it."""
    remaining: list[Line]
    """Text that should have gone, and can still be detected. After a redaction: secrets that still
    match, and lines that could not be read, whose `secret` is None."""


def _seen(image: np.ndarray) -> np.ndarray:
    """What the detectors look at."""
    return image if image.dtype == np.uint8 else as_bytes(image)


def _detail(image: np.ndarray, ring: np.ndarray, percentile: float) -> float:
    """Of the ground in the mask, in levels."""
    grey = cv2.cvtColor(_seen(image), cv2.COLOR_RGB2GRAY)
    detail = cv2.absdiff(grey, cv2.medianBlur(grey, 5))[ring > 0]
    return float(np.percentile(detail, percentile)) if len(detail) else math.inf


def _fillable(image: np.ndarray, remaining: Sequence[Line]) -> np.ndarray:
    """Text that is seen again goes whole, unless that would wipe a good part of a drawing."""
    frame = Box.of(image)

    def is_harmless(line: Line) -> bool:
        box = line.box.grown(8).within(frame)
        ring = region_mask(line.grown(8), box) & ~region_mask([line], box)
        is_small = line.thickness < TALLEST_FILLED * frame.area**0.5
        return is_small or _detail(image[box.slices], ring, 90) <= CALM

    return region_mask((line for line in remaining if is_harmless(line)), frame)


class StillEraser:
    """The part of `Eraser` that knows nothing of files, or of time."""

    def __init__(
        self,
        model: FilePath | None = None,
        detector: Detector = "auto",
        method: Method = "erase",
        *,
        locator: FilePath | None = None,
        unblender: FilePath | None = None,
        seed: int = 0,
        threads: int = 0,
    ):
        for value, kind in ((detector, Detector), (method, Method)):
            if value not in get_args(kind):
                raise UsageError(f"{value!r} is not one of {', '.join(get_args(kind))}")
        if seed < 0:
            raise UsageError("the seed must not be negative")
        self.method, self._threads = method, threads
        self._remover = remover(method, Path(model) if model else None, seed, threads)
        self.detector = available_detector(detector, warnings.warn)
        """The one in use: `builtin` if `auto` could not have PaddleOCR's models."""
        self.finder = TextFinder(
            self.detector, threads, *(Path(f) if f else None for f in (locator, unblender))
        )
        self._aides = Aides(self.finder.unblender, threads) if method == "erase" else None

    @property
    def _filler(self) -> Remover:
        """For holes that need not hold text. An eraser's fill leans on the letters that it sees."""
        return self._aides.inpainter if self._aides else self._remover

    def identity(self) -> str:
        """Differs between two erasers whose results may differ."""
        return f"{self.finder.identity()} {self.method} {self._remover.identity()}"

    def validate(self, selection: Selection, read: bool = False) -> None:
        """Raises `UsageError` if this eraser cannot do what is asked, whatever the picture."""
        if selection.redacts and self.method == "blur":
            raise UsageError("a blur can be undone, so a redaction needs another method")
        if read or selection.needs_text:
            if self.finder.ocr is None:
                raise UsageError(
                    "reading needs PaddleOCR's recogniser, and the builtin detector has none"
                )
            selection.check_readable("".join(self.finder.ocr.alphabet))

    def find(
        self, image: Still, read: bool = False, selection: Selection = EVERYTHING
    ) -> list[Line]:
        """The lines of text, with what they say if `read` is set. No two of them overlap.

        Where the selection points, doubtful candidates count as text too. For a redaction all of
        them do, overlapping or not.
        """
        self.validate(selection, read)
        seen = _seen(rgb_pixels(image))
        if selection.redacts:
            found = self.finder.every_line(seen)
        else:
            found = self.finder.find(seen, selection.area(Box.of(seen)))
            found = self.finder.with_kinds(seen, found)
        read = read or selection.needs_text
        return self.finder.with_text(seen, found, doubtful=True) if read else found

    def choose(
        self, image: Still, selection: Selection, found: Sequence[Region] | None = None
    ) -> Result:
        """What `process` would erase and keep. The image in the result is the one given."""
        self.validate(selection)
        image = rgb_pixels(image)
        lines = [*map(Line.of, self.find(image, selection=selection) if found is None else found)]
        if selection.redacts:  # it needs each character's place, and not the words alone
            lines = [line if line.reading else replace(line, text=None) for line in lines]
        if selection.needs_text:
            lines = self.finder.with_text(_seen(image), lines, doubtful=True)
        if selection.overlay:
            lines = self.finder.with_kinds(_seen(image), lines)
        if selection.redacts:
            lines = parted(_seen(image), lines, selection.redact, selection.redact_patterns)
        erased, kept = selection.divided(lines, Box.of(image))
        return Result(image, np.zeros(image.shape[:2], np.uint8), erased, kept, [])

    def process(
        self,
        image: Still,
        selection: Selection = EVERYTHING,
        found: Sequence[Region] | None = None,
        blocks: Blocks | None = None,
    ) -> Result:
        """Erase one picture, and tell what was done. `found` saves the search.

        `blocks` are those of the lossy file that an array was decoded from.
        """
        image, own_blocks = still(image)
        chosen = self.choose(image, selection, found)
        if selection.redacts:
            return self._redacted(chosen, selection, blocks or own_blocks, found is None)
        erased, kept, frame = chosen.erased, chosen.kept, Box.of(chosen.image)
        work = Work(chosen.image, selection.changeable(frame, erased, kept), kept)
        harder = erase_plain_lines(work, erased) if self.method == "erase" else erased
        self._erase(work, harder)
        remaining = self._remaining(work, harder)
        if remaining:
            self._erase(work, remaining, _fillable(work.image, remaining))
            remaining = self._remaining(work, remaining)
        for marks in selection.marks(frame, erased, work.allowed):
            work.allowed, parts = marks, [*map(Line.of, outlines(dilated(marks, AROUND_MARKS)))]
            self._filler.take_ink_off(work, parts, marks)
            restore_ground(work, parts, threads=self._threads)
            erased = erased + parts
        return Result(work.image, work.changed, erased, kept, remaining)

    def holes(self, image: np.ndarray, lines: Sequence[Line]) -> list[tuple[Box, np.ndarray]]:
        """For each line, a box and the mask in it of what must go from frames that are like this.

        That is its ink, with the rim that coding has stained. On plain ground, where a faint trace
        would show and a fill costs nothing, it is the whole line.
        """
        work, frame, holes = Work(image), Box.of(image), []
        self._remover.take_ink_off(work, lines)
        ink = work.ink if work.ink.any() else work.changed
        ink |= _fillable(work.image, self._remaining(work, lines))
        for line in lines:
            margin, reach = 1 + round(line.thickness / 60), 6 + line.thickness / 3
            box = line.box.grown(round(reach) + 3 * margin).within(frame)
            hole = dilated(ink[box.slices] & region_mask(line.grown(reach), box), margin)
            whole = dilated(hole | region_mask([line], box), 2 * margin)
            ring = dilated(whole, 4) & ~dilated(ink[box.slices], 2 * margin)
            holes.append(
                (
                    box,
                    whole if hole.any() and _detail(image[box.slices], ring, 98) <= PLAIN else hole,
                )
            )
        return holes

    def filled(
        self, image: np.ndarray, lines: Sequence[Line], hole: np.ndarray, restored: bool = True
    ) -> np.ndarray:
        """The picture with a hole filled that lies in and around these lines.

        Unless the ground is `restored`, the fill is the network's alone: quick, and smooth.
        """
        loose = hole & ~region_mask(
            (p for r in lines for p in r.grown(r.thickness / 3)), Box.of(hole)
        )
        work, lines = Work(image), [*lines, *map(Line.of, outlines(dilated(loose, AROUND_MARKS)))]
        self._filler.take_ink_off(work, lines, hole)
        restore_ground(work, lines if restored else [])
        return work.image

    def _erase(self, work: Work, lines: Sequence[Line], marks: np.ndarray | None = None) -> None:
        self._remover.take_ink_off(work, lines, marks)
        if self._aides and marks is None:
            veiled, ink = lift_veils(work, lines, self._threads)
            if veiled:
                self._remover.take_ink_off(work, veiled, ink)
        painted = {line for line in lines if line.is_paint}
        restore_ground(work, lines, painted, self._aides, self._threads)

    def _remaining(self, work: Work, erased: Sequence[Line]) -> list[Line]:
        if not erased:
            return []
        target = region_mask(erased, Box.of(work.image))
        if work.allowed is not None:
            target &= work.allowed
        seen = self.finder.find_again(_seen(work.image), erased)
        return [line for line in seen if covered_share(line, target) >= STILL_THERE]

    def _redacted(
        self, chosen: Result, selection: Selection, blocks: Blocks | None, is_searched: bool
    ) -> Result:
        """Cover the boxes, and read it all afresh. If that finds more, cover those too."""
        original, erased, frame = chosen.image, chosen.erased, Box.of(chosen.image)
        allowed = selection.changeable(frame, erased, [])
        for marks in selection.marks(frame, erased, allowed):
            erased = [*erased, *map(Line.of, outlines(marks))]
            allowed = None if allowed is None else allowed | marks
        for looks_left in reversed(range(LOOKS)):
            image, mask = covered(original, erased, chosen.kept, blocks)
            if self.method == "maskout":
                image[region_mask(erased, frame) > 0] = MASKOUT_GREY
            if allowed is not None:
                cv2.copyTo(original, ~allowed, image)
                mask &= allowed
            again = chosen if is_searched and not erased else self.choose(image, selection)
            if not (again.erased and looks_left):
                break
            erased = added(erased, again.erased)
        unread = added([], selection.in_reach([*filter(is_unread, again.kept)], frame))
        unread = [line for line in unread if not line.continues]
        return Result(image, mask, erased, chosen.kept, [*again.erased, *unread])

    def search(
        self, frame: Frame, selection: Selection, read: bool = False
    ) -> Iterator[tuple[Plane, list[Line] | None]]:
        """Each plane of a file's frame, and its lines; or None, to leave the search to `choose`.

        A secret's box goes from every plane: one that cannot be read may still show its shape.
        """
        if not selection.redacts:
            yield from ((plane, self.find(plane.view, read, selection)) for plane in frame.planes())
        elif len(planes := list(frame.planes())) == 1:
            yield planes[0], None
        else:
            chosen = [self.choose(plane.view, selection) for plane in planes]
            boxes = reduce(added, (result.erased for result in chosen))
            for plane, result in zip(planes, chosen, strict=True):
                yield plane, [*boxes, *result.kept]
                boxes = [replace(box, continues=True) for box in boxes]

    def process_plane(
        self, plane: Plane, selection: Selection, found: Sequence[Line] | None
    ) -> Result:
        """Erases it in place."""
        result = self.process(plane.view, selection, found, plane.blocks)
        plane.put(result.image, result.mask)
        return result
