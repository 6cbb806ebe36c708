"""Finding text with PaddleOCR, the built-in locator, or both."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from unletter.finding import Detector, witnesses
from unletter.finding.locator import Locator
from unletter.finding.ocr import Ocr, OcrUnavailable, model_folders, thinnest_detected
from unletter.finding.witnesses import PLAUSIBLE, READ, reads_as
from unletter.imaging.patches import Patch, patches
from unletter.imaging.regions import Box, Region, covered_share, region_mask
from unletter.runtime.threads import side_by_side

GHOST = 0.8
"""The locator's score for what is left of a line."""


def available_detector(detector: Detector, warn: Callable[[str], None]) -> Detector:
    """`auto` becomes `builtin`, with a warning, if PaddleOCR's models cannot be had."""
    try:
        if detector != "builtin":
            model_folders()
    except OcrUnavailable as error:
        if detector == "paddle":
            raise
        warn(f"using the built-in locator alone: {error}")
        return "builtin"
    return detector


class TextFinder:
    """Takes (H, W, 3) uint8 RGB images. `locator` is a model folder; the shipped one by default."""

    def __init__(self, detector: Detector, threads: int = 0, locator: Path | None = None):
        self.detector, self._threads = detector, threads
        self.locator = Locator(locator, threads)
        self.ocr = None if detector == "builtin" else Ocr(threads)

    def find(self, image: np.ndarray, pointed_at: np.ndarray | None = None) -> list[Region]:
        """From top to bottom. Within the mask `pointed_at`, the user is the second witness."""
        frame = Box.of(image)
        candidates = [] if self.detector == "paddle" else self.locator.locate(image)
        lines = [line for line in candidates if line.score >= PLAUSIBLE]
        if self.ocr is None:
            found = witnesses.located_alone(lines, frame)
        else:
            boxes, read = self.ocr.detect(image), cache(partial(self.ocr.read, image))
            if self.detector == "paddle":
                found = [box for box in boxes if witnesses.read_alone(read(box))]
            else:
                found = witnesses.joined(lines, boxes, frame, read, thinnest_detected(frame))
        if pointed_at is not None:
            known = region_mask(found, frame)
            found += [
                r for r in lines if covered_share(r, pointed_at) > 0.5 > covered_share(r, known)
            ]
        return sorted(found, key=lambda region: (region.box.top, region.box.left))

    def find_again(self, image: np.ndarray, erased: Sequence[Region]) -> list[Region]:
        """What the locator still sees where these regions were, and what can still be read."""

        def seen(patch: Patch) -> list[Region]:
            scale = patch.window.width / patch.size[0], patch.window.height / patch.size[1]
            lines = self.locator.lines(patch.crop(image))
            return [line.mapped(scale, patch.window[:2]) for line in lines if line.score >= GHOST]

        works = [partial(seen, patch) for patch in patches(erased, Box.of(image))]
        found = [line for lines in side_by_side(works, self._threads) for line in lines]
        if self.ocr:
            found += [r for r in erased if reads_as(self.ocr.read(image, r), READ, 2)]
        return found

    def with_text(
        self, image: np.ndarray, regions: Sequence[Region], doubtful: bool = False
    ) -> list[Region]:
        """The regions with what they say, if there is a recogniser; its `doubtful` guesses too."""
        if self.ocr is None:
            return list(regions)
        read = ((region, self.ocr.read(image, region)) for region in regions)
        return [
            replace(region, text=r.text if doubtful or r.score >= READ else None)
            for region, r in read
        ]
