from dataclasses import replace

import numpy as np
import pytest

from unletter.finding.witnesses import joined, located_alone
from unletter.imaging.regions import Box, Region

FRAME, LINE = Box(0, 0, 600, 400), Box(100, 100, 400, 140)


def region(box, score=1.0):
    return Region(box.corners(), score=score)


def reading(text, score):
    return lambda candidate: replace(candidate, text=text, score=score)


@pytest.mark.parametrize(
    ("locator", "paddle", "text", "confidence", "counts"),
    [
        (0.99, True, "", 0.1, True),  # a script that the recogniser does not know
        (None, True, "Sale", 0.95, True),
        (0.8, False, "Sale", 0.95, True),
        (None, True, "", 0.1, False),
        (None, True, "V", 0.9, False),
        (0.99, False, "mmmm", 0.9, False),  # piano keys
        (0.6, True, "O", 0.8, False),
    ],
)
def test_a_candidate_needs_two_witnesses(locator, paddle, text, confidence, counts):
    lines, boxes = [region(LINE, locator)] if locator else [], [region(LINE)] * paddle
    assert len(joined(lines, boxes, FRAME, reading(text, confidence), 14)) == counts


def test_the_locators_outline_replaces_a_box_around_a_curved_line():
    angles = np.linspace(0.5, np.pi - 0.5, 12)
    arc = np.c_[np.cos(angles), -np.sin(angles)]
    curved = Region(np.float32(np.r_[200 * arc, 165 * arc[::-1]] + 300))
    assert joined([curved], [region(curved.box)], FRAME, reading("Sale", 0.9), 14) == [curved]


def test_alone_the_locator_needs_more_proof_for_larger_lines():
    sure, large = region(LINE), region(LINE.moved(0, 200), 0.93)
    small, blob = region(Box(20, 20, 80, 32), 0.6), region(Box(500, 20, 530, 50), 0.6)
    assert located_alone([sure, large, small, blob], FRAME) == [sure, small]
    assert located_alone([small], FRAME) == []
