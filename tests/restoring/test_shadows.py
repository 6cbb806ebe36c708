"""Drop shadows that are too faint or too far off for the eraser to see."""

import cv2
import numpy as np
import pytest

from pictures import lettered
from unletter import Region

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
