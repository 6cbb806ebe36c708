"""Finding text: PaddleOCR, the built-in locator, or the two as witnesses for each other.

Either detector alone fires on photos without text. So a candidate counts only if it is very sure,
or the other detector sees it too, or the recogniser can read it. The first two need no reading,
so scripts that the recogniser does not know are kept.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from unletter.locating import Locator, expanded_kernels
from unletter.ocr import Ocr, OcrUnavailable, model_folders
from unletter.patches import patches
from unletter.regions import Box, Region, covered_share, region_mask
from unletter.settings import Detector

SURE, SURE_UNWITNESSED, PLAUSIBLE = 0.85, 0.93, 0.55
READ, READ_ALONE = 0.6, 0.85
GHOST = 0.7
WITNESSED = 0.35
MAX_LOOSENESS = 1.9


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


def _characters(region: Region) -> int:
    return sum(map(str.isalnum, region.text or ""))


def _is_loose(box: Region, lines: Sequence[Region]) -> bool:
    """Whether a quadrilateral spans a curved line, or several, and so takes in what is not text."""
    near = [line for line in lines if line.box.within(box.box).area > 0.5 * line.box.area]
    if not near or box.thickness <= MAX_LOOSENESS * max(line.thickness for line in near):
        return False
    # Scraps of one large letter are thin too, but they do not reach from end to end of the box.
    spanned = cv2.convexHull(np.concatenate([line.polygon for line in near]))
    return cv2.contourArea(spanned) > 0.5 * cv2.contourArea(box.polygon)


class TextFinder:
    """Takes (H, W, 3) uint8 RGB images. `locator` is a model folder; the shipped one by default."""

    def __init__(self, detector: Detector, threads: int = 0, locator: Path | None = None):
        self.detector = detector
        self.locator = Locator(locator, threads)
        self.ocr = None if detector == "builtin" else Ocr(threads)

    def find(self, image: np.ndarray, pointed_at: np.ndarray | None = None) -> list[Region]:
        """From top to bottom. Within the mask `pointed_at`, the user is the second witness."""
        lines = (
            []
            if self.detector == "paddle"
            else [r for r in self.locator.locate(image) if r.score >= PLAUSIBLE]
        )
        if self.ocr is None:
            found = [line for line in lines if line.score >= SURE]
        elif self.detector == "paddle":
            read = self.ocr.read(image, self.ocr.detect(image))
            found = [region for region in read if region.score >= READ and _characters(region)]
        else:
            found = self._joined(image, self.ocr, lines)
        if pointed_at is not None:
            known = region_mask(found, Box.of(image))
            found += [
                r for r in lines if covered_share(r, pointed_at) > 0.5 > covered_share(r, known)
            ]
        return sorted(found, key=lambda region: (region.box.top, region.box.left))

    def _joined(self, image: np.ndarray, ocr: Ocr, lines: list[Region]) -> list[Region]:
        frame = Box.of(image)
        located = region_mask(lines, frame)
        sure = region_mask((line for line in lines if line.score >= SURE), frame)

        def is_read(region: Region, witnessed: bool) -> bool:
            (read,) = ocr.read(image, [region])
            if witnessed:
                return read.score >= READ and _characters(read) >= 1
            return read.score >= READ_ALONE and _characters(read) >= 2

        boxes = [
            box
            for box in ocr.detect(image)
            if covered_share(box, sure) >= WITNESSED
            or is_read(box, covered_share(box, located) >= WITNESSED)
        ]
        boxed = region_mask(boxes, frame)
        lines = [
            line
            for line in lines
            if line.score >= SURE_UNWITNESSED
            or covered_share(line, boxed) >= WITNESSED
            or (line.score >= SURE and is_read(line, True))
        ]
        boxes = [
            box
            for box in boxes
            if not (covered_share(box, located) >= 0.2 and _is_loose(box, lines))
        ]
        boxed = region_mask(boxes, frame)
        return boxes + [line for line in lines if covered_share(line, boxed) < 0.85]

    def find_again(self, image: np.ndarray, erased: Sequence[Region]) -> list[Region]:
        """What the locator still sees where these regions were, each looked at in its own scale."""
        found = []
        for patch in patches(erased, Box.of(image)):
            scale = patch.window.width / patch.size[0], patch.window.height / patch.size[1]
            seen = expanded_kernels(self.locator.maps(patch.crop(image)))
            found += [
                region.mapped(scale, patch.window[:2]) for region in seen if region.score >= GHOST
            ]
        return found

    def with_text(
        self, image: np.ndarray, regions: Sequence[Region], doubtful: bool = False
    ) -> list[Region]:
        """The regions with what they say, if there is a recogniser; its `doubtful` guesses too."""
        if self.ocr is None:
            return list(regions)
        read = self.ocr.read(image, regions)
        return [
            replace(region, text=r.text if doubtful or r.score >= READ else None)
            for region, r in zip(regions, read, strict=True)
        ]
