"""Drop shadows and glow that the eraser does not see."""

import cv2
import numpy as np
import pytest

from pictures import lettered
from unletter import Region
from unletter.restoring.panel import tight_panel

BOLD = {"lines": [("Summer 4071", 60, (30, 50))], "stroke_width": 2}


@pytest.mark.parametrize(
    ("offset", "blur", "darkness"), [(8, 1, 0.1), (8, 2, 0.14), (11, 1, 0.1), (11, 2, 0.14)]
)
def test_a_faint_shadow_goes_with_its_letters(offset, blur, darkness, eraser):
    ground = np.full((170, 440, 3), (0, 8, 20), np.uint8)
    ground[..., 0] = 190 - np.arange(440) / 12
    letters = lettered(ground=0 * ground, fill="white", **BOLD).image / np.float32(255)
    shadow = cv2.GaussianBlur(np.roll(letters, offset, 0), (0, 0), blur)
    shaded = (ground * (1 - darkness * shadow)).astype(np.uint8)
    picture = lettered(ground=shaded, fill="#fd9", **BOLD)
    result = eraser.process(picture.image, found=[Region(picture.boxes[0].corners())]).image
    assert cv2.absdiff(result, ground).max() <= 3


@pytest.mark.parametrize(("size", "blur"), [(30, 5), (30, 8), (30, 11), (44, 11)])
def test_a_glow_is_taken_for_no_panel(size, blur):
    ground = np.full((170, 300, 3), 30, np.uint8)
    word = {"lines": [("GARDEN", size, (60, 60))], "stroke_width": 1, "fill": "white"}
    letters = lettered(ground=0 * ground, **word).image[..., 0] / np.float32(255)
    glow = (3 * cv2.GaussianBlur(cv2.dilate(letters, None), (0, 0), blur)).clip(0, 1)[..., None]
    picture = lettered(ground=(ground + glow * (0, 200, 220)).astype(np.uint8), **word)
    assert tight_panel(picture.image.astype(np.float32), letters) is None
