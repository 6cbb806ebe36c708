"""Erasing: find the text, choose what goes, take off its ink, restore the ground, and check."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar, get_args, overload

import numpy as np
from PIL import Image

from unletter.errors import UsageError
from unletter.finding import Detector
from unletter.finding.finder import TextFinder, available_detector
from unletter.finding.line import Line
from unletter.formats.kinds import rewritten, rgb_pixels
from unletter.imaging.pixels import as_bytes
from unletter.imaging.regions import Box, Region, covered_share, outlines, region_mask
from unletter.restoring import Method
from unletter.restoring.ground import restore_ground
from unletter.restoring.methods import remover
from unletter.restoring.work import Work
from unletter.selection import Selection

Picture = TypeVar("Picture", bytes, Image.Image, np.ndarray)
FilePath = str | os.PathLike[str]
Still = np.ndarray | Image.Image | bytes | FilePath
"""An array is (H, W, 3) RGB from 0 to 255, as uint8 or float32."""
EVERYTHING = Selection()
STILL_THERE = 0.3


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
    """Text that should have gone, and can still be detected."""


def _seen(image: np.ndarray) -> np.ndarray:
    """What the detectors look at."""
    return image if image.dtype == np.uint8 else as_bytes(image)


class Eraser:
    """Loads the models once. One instance can serve many images, from many threads.

    `model` is a folder that `unletter train` wrote, for the chosen `method`; `locator` is one for
    the built-in detector. Both default to the shipped weights. `seed` picks the inpainter's fill.
    `threads` is how many each network uses; 0 is one for each core.
    """

    def __init__(
        self,
        model: FilePath | None = None,
        detector: Detector = "auto",
        method: Method = "erase",
        *,
        locator: FilePath | None = None,
        seed: int = 0,
        threads: int = 0,
    ):
        for value, kind in ((detector, Detector), (method, Method)):
            if value not in get_args(kind):
                raise UsageError(f"{value!r} is not one of {', '.join(get_args(kind))}")
        if seed < 0:
            raise UsageError("the seed must not be negative")
        self.method = method
        self._remover = remover(method, Path(model) if model else None, seed, threads)
        self.detector = available_detector(detector, warnings.warn)
        """The one in use: `builtin` if `auto` could not have PaddleOCR's models."""
        self._finder = TextFinder(self.detector, threads, Path(locator) if locator else None)

    def identity(self) -> str:
        """Differs between two erasers whose results may differ."""
        return f"{self._finder.identity()} {self.method} {self._remover.identity()}"

    def require_recogniser(self) -> None:
        if self._finder.ocr is None:
            raise UsageError(
                "reading the text needs PaddleOCR's recogniser, and the builtin detector has none"
            )

    def find(
        self, image: Still, read: bool = False, selection: Selection = EVERYTHING
    ) -> list[Line]:
        """The lines of text, with what they say if `read` is set. No two of them overlap.

        Where the selection points, doubtful candidates count as text too.
        """
        if read := read or selection.needs_text:
            self.require_recogniser()
        seen = _seen(rgb_pixels(image))
        found = self._finder.find(seen, selection.area(Box.of(seen)))
        return self._finder.with_text(seen, found, doubtful=True) if read else found

    def choose(
        self, image: Still, selection: Selection, found: Sequence[Region] | None = None
    ) -> Result:
        """What `process` would erase and keep. The image in the result is the one given."""
        image = rgb_pixels(image)
        lines = [*map(Line.of, self.find(image, selection=selection) if found is None else found)]
        if selection.needs_text:
            self.require_recogniser()
            lines = self._finder.with_text(_seen(image), lines, doubtful=True)
        if selection.overlay:
            lines = self._finder.with_kinds(_seen(image), lines)
        erased, kept = selection.divided(lines, Box.of(image))
        return Result(image, np.zeros(image.shape[:2], np.uint8), erased, kept, [])

    def process(
        self, image: Still, selection: Selection = EVERYTHING, found: Sequence[Region] | None = None
    ) -> Result:
        """Erase one picture, and tell what was done. `found` saves the search."""
        chosen = self.choose(image, selection, found)
        erased, kept, frame = chosen.erased, chosen.kept, Box.of(chosen.image)
        work = Work(chosen.image, selection.changeable(frame, erased, kept), kept)
        self._erase(work, erased)
        remaining = self._remaining(work, erased)
        if remaining:  # what is seen again goes whole
            self._erase(work, remaining, region_mask(remaining, frame))
            remaining = self._remaining(work, remaining)
        for marks in selection.marks(frame, erased, work.allowed):
            work.allowed, parts = marks, [*map(Line.of, outlines(marks))]
            self._erase(work, parts, marks)
            erased = erased + parts
        return Result(work.image, work.changed, erased, kept, remaining)

    def _erase(self, work: Work, lines: Sequence[Line], marks: np.ndarray | None = None) -> None:
        self._remover.take_ink_off(work, lines, marks)
        restore_ground(work, lines)

    def _remaining(self, work: Work, erased: Sequence[Line]) -> list[Line]:
        if not erased:
            return []
        target = region_mask(erased, Box.of(work.image))
        if work.allowed is not None:
            target &= work.allowed
        seen = self._finder.find_again(_seen(work.image), erased)
        return [line for line in seen if covered_share(line, target) >= STILL_THERE]

    @overload
    def erase(
        self, image: FilePath, selection: Selection = ..., *, strip_metadata: bool = ...
    ) -> Image.Image: ...
    @overload
    def erase(
        self, image: Picture, selection: Selection = ..., *, strip_metadata: bool = ...
    ) -> Picture: ...

    def erase(
        self,
        image: Picture | FilePath,
        selection: Selection = EVERYTHING,
        *,
        strip_metadata: bool = False,
    ) -> Picture | Image.Image:
        """Gives back the kind that it was given, and a PIL image for a path. Arrays are RGB."""
        return rewritten(image, lambda view, *_: self.process(view, selection), strip_metadata)


@cache
def _default_eraser() -> Eraser:
    return Eraser()


@overload
def erase(image: FilePath, selection: Selection = ...) -> Image.Image: ...
@overload
def erase(image: Picture, selection: Selection = ...) -> Picture: ...


def erase(image: Picture | FilePath, selection: Selection = EVERYTHING) -> Picture | Image.Image:
    """`Eraser().erase`, with the shipped models loaded on the first call and kept."""
    return _default_eraser().erase(image, selection)
