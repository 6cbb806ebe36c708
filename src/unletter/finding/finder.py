"""Finding text with PaddleOCR, the built-in locator, or both."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from unletter.finding import Detector
from unletter.finding.decision import MODEL, Decision, reading_odds
from unletter.finding.evidence import UNLIKE, Candidate, candidates, ink_evidence
from unletter.finding.joining import joined, repeats
from unletter.finding.line import READ, Line
from unletter.finding.locator import PYRAMID_STEP, Locator
from unletter.finding.ocr import Ocr, OcrUnavailable, model_folders
from unletter.finding.small_print import small_print
from unletter.finding.watermarks import watermarks
from unletter.imaging.patches import Patch, patches
from unletter.imaging.regions import Box, Region, covered_share, neighbours, share_inside
from unletter.models.session import Model, digest_of
from unletter.runtime.threads import beside, side_by_side

LIKELY, POINTED_AT = 0.5, 0.1
"""The score that makes a candidate text; and the one that does where the user has pointed."""
GHOST = 0.85
"""The locator's score for what is left of a line."""
BOTH_AT_ONCE = 4e6
"""In pixels. In a larger picture the detectors take turns, which saves 0.3 GB."""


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


def _with_witnesses(found: list[Candidate]) -> list[Candidate]:
    """Each of the locator's lines gets the score of the box that PaddleOCR drew around it."""
    lines, result = [candidate.line for candidate in found], []
    for candidate, near in zip(found, neighbours(lines, 0), strict=True):
        line = candidate.line
        boxes = (lines[index] for index in near if lines[index].detected)
        around = (
            b.detected
            for b in boxes
            if b.thickness < 2 * UNLIKE * line.thickness and share_inside(line, [b]) > 0.4
        )
        result.append(
            replace(candidate, line=replace(line, detected=line.detected or max(around, default=0)))
        )
    return result


class TextFinder:
    """Takes (H, W, 3) uint8 RGB images. The model folders are the shipped ones by default."""

    def __init__(
        self,
        detector: Detector,
        threads: int = 0,
        locator: Path | None = None,
        unblender: Path | None = None,
    ):
        self.detector, self._threads = detector, threads
        self.locator, self._decision = Locator(locator, threads), Decision()
        self.unblender = Model("unblender", unblender, threads)
        self.ocr = None if detector == "builtin" else Ocr(threads)

    @cached_property
    def _eraser(self) -> Model:
        """The shipped one, whose view of ink the decision was fitted to."""
        return Model("eraser", threads=self._threads)

    @cached_property
    def _shipped_locator(self) -> Locator:
        return Locator(threads=self._threads)

    def identity(self) -> str:
        digests = (
            self.locator.model.digest(),
            self.unblender.digest(),
            digest_of(MODEL),
            self.ocr.digest() if self.ocr else "",
        )
        return " ".join([self.detector, *digests])

    def find(
        self, image: np.ndarray, pointed_at: np.ndarray | None = None, quickly: bool = False
    ) -> list[Line]:
        """From top to bottom. Within the mask `pointed_at`, the user is a witness too.

        `quickly`, only what the locator takes for text is judged, unless PaddleOCR alone detects.
        """
        ocr = None if quickly and self.detector != "paddle" else self.ocr
        read = cache(partial(ocr.skim, image)) if ocr else None
        if ocr and self.detector == "paddle":
            boxes = ocr.detect(image)
            legible = (replace(b, reading=ocr.read(image, b), score=b.detected) for b in boxes)
            return joined([b for b in legible if b.reading and reading_odds(b.reading) > 1], image)

        def ink(line: Line) -> np.ndarray:
            return ink_evidence(self._eraser, image, line)

        threads = self._threads if Box.of(image).area < BOTH_AT_ONCE else 1
        with beside(lambda: ocr.detect(image) if ocr else [], threads) as detected:
            levels, lines = self.locator.levels(image), list[Line]()
        found = candidates(levels, detected(), Box.of(image))
        if ocr:
            seen = [candidate.line for candidate in found]
            found += small_print(image, self.locator, ocr, levels[0], seen, self._threads)
        # The likelier outline of the same text wins, and the locator's are tighter than boxes.
        ranked = sorted(
            _with_witnesses(found),
            key=lambda c: (not c.line.located, -self._decision.first_odds(c)),
        )
        ranked = [c for c in ranked if not quickly or self._decision.first_odds(c) > 0]
        doubted = list[Line]()
        for candidate in (c for c in ranked if not repeats(c.line, lines, read)):
            line = self._decision.judged(candidate, ink, read)
            is_meant = pointed_at is not None and covered_share(line, pointed_at) > 0.5
            (lines if line.score >= (POINTED_AT if is_meant else LIKELY) else doubted).append(line)
        doubted = [r for r in doubted if r.located and not quickly and share_inside(r, lines) < 0.6]
        for line in watermarks(image, doubted, self.unblender, self.locator, ocr):
            lines += [line] * (not repeats(line, lines, None))
        return joined(lines, image)

    def may_hold_text(self, image: np.ndarray) -> bool:
        return any(
            r.located >= LIKELY for level in self.locator.levels(image) for r in level.lines()
        )

    def find_again(self, image: np.ndarray, erased: Sequence[Region]) -> list[Line]:
        """What the locator still sees where these regions were."""

        def seen(patch: Patch) -> list[Line]:
            crop = patch.crop(image)
            scale = patch.window.width / patch.size[0], patch.window.height / patch.size[1]
            lines = (r for r in self.locator.level(crop, crop).lines() if r.located >= GHOST)
            return [replace(r.mapped(scale, patch.window[:2]), score=r.located) for r in lines]

        views = [*patches(erased, Box.of(image))]
        # Small print that a title's outline took in is too small at the title's scale.
        views += [replace(p, scale=min(1, PYRAMID_STEP * p.scale)) for p in views if p.scale < 1]
        works = [partial(seen, patch) for patch in views]
        return [line for lines in side_by_side(works, self._threads) for line in lines]

    def with_kinds(self, image: np.ndarray, lines: Sequence[Line]) -> list[Line]:
        """Lines from elsewhere, or from a locator that cannot tell, go to the shipped one."""
        if all(line.kind for line in lines):
            return list(lines)
        seen = candidates(self._shipped_locator.levels(image), lines, Box.of(image))
        return [candidate.line for candidate in seen[-len(lines) :]]

    def with_text(
        self, image: np.ndarray, regions: Sequence[Region], doubtful: bool = False
    ) -> list[Line]:
        """The lines with what they say, if there is a recogniser; its `doubtful` guesses too."""
        lines = [*map(Line.of, regions)]
        if self.ocr is None:
            return lines
        unread = [line for line in lines if line.text is None and not line.reading]
        fresh = dict(zip(unread, self.ocr.read_all(image, unread), strict=True))

        def told(line: Line) -> Line:
            if line.text is not None:
                return line
            reading = line.reading or fresh[line]
            text = reading.text if doubtful or reading.confidence >= READ else None
            return replace(line, reading=reading, text=text)

        return [*map(told, lines)]

    def every_line(self, image: np.ndarray) -> list[Line]:
        """Whatever either detector takes for text, read and not judged, so that none is missed.

        PaddleOCR's boxes keep a table's cells apart. The locator's lines are added where no box
        explains them: it may be missing, misread, or hold several lines. So lines may overlap.
        """
        boxes = self.ocr.detect(image, closely=True) if self.ocr else []
        boxes = self.with_text(image, boxes, doubtful=True)
        seen = [r for level in self.locator.levels(image) for r in level.lines()]
        lines = [*(r for r in seen if r.located >= LIKELY), *boxes]

        def explains(box: Line, line: Line) -> bool:
            is_read = bool(box.reading and box.reading.confidence >= 0.9)
            return is_read and box.thickness < 2 * UNLIKE * line.thickness

        more = [
            line
            for line, near in zip(lines, neighbours(lines, 0), strict=True)
            if line.located
            and share_inside(line, (lines[n] for n in near if explains(lines[n], line))) < 0.25
        ]
        lines = [*boxes, *self.with_text(image, joined(more, image), doubtful=True)]
        lines = [replace(line, score=line.detected or line.located) for line in lines]
        return sorted(lines, key=lambda line: (line.box.top, line.box.left))
