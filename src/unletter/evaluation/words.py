"""Whether words can still be found and read after erasing, and what changed away from them."""

from collections.abc import Sequence

import numpy as np

from unletter.datasets.annotations import ILLEGIBLE
from unletter.evaluation.pixels import VISIBLE_CHANGE
from unletter.finding.finder import TextFinder
from unletter.imaging.pixels import difference
from unletter.imaging.regions import Box, Region, covered_share, region_mask

MAX_BOX_HEIGHT = 2.5  # times the word's; the detector also draws huge boxes on bare panels
MIN_LETTERS = 3


def _letters(text: str | None) -> str:
    return "".join(filter(str.isalnum, text or "")).lower()


def word_outcomes(
    judge: TextFinder, after: np.ndarray, words: Sequence[Region]
) -> dict[str, list[bool]]:
    """For each word `detected`, and for those with three known letters or more `readable`."""
    frame = Box.of(after)
    boxes = judge.ocr.detect(after) if judge.ocr else judge.find(after)
    outcomes: dict[str, list[bool]] = {"detected": [], "readable": []}
    for word in (word for word in words if word.text != ILLEGIBLE and word.box.within(frame).area):
        alike = (box for box in boxes if box.thickness <= MAX_BOX_HEIGHT * word.thickness)
        outcomes["detected"].append(covered_share(word, region_mask(alike, frame)) >= 0.5)
        if judge.ocr and len(truth := _letters(word.text)) >= MIN_LETTERS:
            read = judge.ocr.read(after, word)
            outcomes["readable"].append(_letters(read.text) == truth)
    return outcomes


def harm(before: np.ndarray, after: np.ndarray, words: Sequence[Region]) -> float:
    """The percentage of pixels that changed visibly, further than half its height from any word."""
    changed = difference(before, after) > VISIBLE_CHANGE
    for word in words:
        changed[word.box.grown(int(word.thickness) // 2 + 4).within(Box.of(before)).slices] = False
    return 100 * float(changed.mean())
