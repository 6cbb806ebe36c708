"""Erasing: find the text, choose what goes, remove it, and look again."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypeVar, get_args, overload

import numpy as np
from PIL import Image

from unletter.errors import ImageError, UsageError
from unletter.finding import Detector
from unletter.finding.finder import TextFinder, available_detector
from unletter.formats.kinds import rewritten
from unletter.imaging.regions import Box, Region, covered_share, region_mask
from unletter.restoring import Method
from unletter.restoring.methods import StrokeEraser, remover
from unletter.restoring.work import Work
from unletter.selection import Selection, unexplained_marks

Picture = TypeVar("Picture", bytes, Image.Image, np.ndarray)
FilePath = str | os.PathLike[str]
EVERYTHING = Selection()
ESCALATION = (False, True)  # where text remains: its strokes once more, then its whole region
STILL_THERE = 0.3


@dataclass(frozen=True)
class Result:
    image: np.ndarray
    """(H, W, 3) uint8 RGB."""
    mask: np.ndarray
    """(H, W) uint8, 255 on the erased area. Every other pixel is as it was."""
    erased: list[Region]
    kept: list[Region]
    """Text that was found, and left because the selection did not ask for it."""
    remaining: list[Region]
    """Text that should have gone, and can still be detected."""


def _check_rgb(image: np.ndarray) -> None:
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        raise ImageError(f"expected uint8 RGB of shape (H, W, 3), not {image.dtype} {image.shape}")


def _changeable(area: np.ndarray | None, chosen: Result) -> np.ndarray | None:
    """`area` less the kept text. Where two boxes overlap, the erased line has its own core."""
    if not chosen.kept:
        return area
    frame = Box.of(chosen.image)
    cores = (part for region in chosen.erased for part in region.grown(-0.12 * region.thickness))
    free = ~region_mask(chosen.kept, frame) | region_mask(cores, frame)
    return free if area is None else area & free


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
        models = [self._finder.locator.model, getattr(self._remover, "model", None)]
        return " ".join(
            [self.detector, self.method, *(model.digest() for model in models if model)]
        )

    def require_recogniser(self) -> None:
        if self._finder.ocr is None:
            raise UsageError(
                "reading the text needs PaddleOCR's recogniser, and the builtin detector has none"
            )

    def find(
        self, image: np.ndarray, read: bool = False, selection: Selection = EVERYTHING
    ) -> list[Region]:
        """The text in an (H, W, 3) uint8 RGB image; with what it says if `read` is set.

        Where the selection points, doubtful candidates count as text too.
        """
        _check_rgb(image)
        if read := read or selection.needs_text:
            self.require_recogniser()
        found = self._finder.find(image, selection.area(Box.of(image)))
        return self._finder.with_text(image, found, doubtful=True) if read else found

    def process(
        self,
        image: np.ndarray,
        selection: Selection = EVERYTHING,
        found: Sequence[Region] | None = None,
    ) -> Result:
        """Erase an (H, W, 3) uint8 RGB image, and tell what was done. `found` saves the search."""
        chosen, frame = self.choose(image, selection, found), Box.of(image)
        erased, kept = chosen.erased, chosen.kept
        work = Work(image.copy(), chosen.mask, _changeable(selection.area(frame), chosen), kept)
        self._remover.remove(work, erased, whole=False)
        remaining = self._remaining(work, erased)
        for whole in ESCALATION if isinstance(self._remover, StrokeEraser) else ():
            if remaining:
                self._remover.remove(work, remaining, whole)
                remaining = self._remaining(work, remaining)
        if (marked := selection.marked(frame)) is not None:
            free = marked if work.allowed is None else marked & work.allowed
            erased = erased + self._fill(work, free, unexplained_marks(marked, erased + kept))
        if (brushed := selection.brushed(frame)) is not None:
            erased = erased + self._fill(work, brushed, unexplained_marks(brushed, []))
        return Result(work.image, work.mask, erased, kept, remaining)

    def _fill(self, work: Work, mask: np.ndarray, parts: list[Region]) -> list[Region]:
        """The user has pointed at what no detector found, so all of it is replaced."""
        self._remover.remove(replace(work, allowed=mask, marks=mask), parts, whole=True)
        return parts

    def choose(
        self, image: np.ndarray, selection: Selection, found: Sequence[Region] | None = None
    ) -> Result:
        """What `process` would erase and keep. The image in the result is the one given."""
        erased, kept, area = list[Region](), list[Region](), selection.area(Box.of(image))
        for region in self.find(image, selection=selection) if found is None else found:
            (erased if selection.wants(region, area) else kept).append(region)
        return Result(image, np.zeros(image.shape[:2], np.uint8), erased, kept, [])

    def _remaining(self, work: Work, erased: Sequence[Region]) -> list[Region]:
        if not erased:
            return []
        target = region_mask(erased, Box.of(work.image))
        if work.allowed is not None:
            target &= work.allowed
        return [
            r
            for r in self._finder.find_again(work.image, erased)
            if covered_share(r, target) >= STILL_THERE
        ]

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
