import cv2
import numpy as np
import pytest

from pictures import lettered
from unletter import Region
from unletter.restoring.contours import continued_contours

LINE = {"lines": [("HUMMER", 64, (40, 60))], "stroke_width": 7, "stroke_fill": "#502"}


def _sky(seed):
    grain = np.random.default_rng(seed).normal(0, 3, (200, 400, 1))
    return (grain + np.array((110, 165, 200))).astype(np.uint8)


def _bar():
    hole = np.zeros((200, 400), bool)
    hole[75:125, 30:370] = True
    return hole


@pytest.mark.parametrize("seed", range(4))
def test_masts_that_lean_each_their_own_way_go_on_behind_a_caption(seed, eraser):
    ground, masts = _sky(seed), np.zeros((200, 400), np.uint8)
    leans = np.random.default_rng(seed).integers(-35, 35, 3).tolist()
    for left, lean in zip((100, 180, 260), leans, strict=True):
        for plane, colour, width in ((ground, (250, 250, 250), 4), (masts, 1, 1)):
            cv2.line(plane, (left - lean, 0), (left + lean, 199), colour, width, cv2.LINE_AA)
    picture = lettered(ground=ground, fill="#fd9", **LINE)
    result = eraser.process(picture.image, found=[Region(picture.boxes[0].corners())]).image
    assert np.percentile(result[..., 0][masts > 0], 3) > 200


@pytest.mark.parametrize("radius", [60, 90, 150])
def test_an_outline_keeps_its_curve(radius):
    ground, hole = _sky(radius), _bar()
    cv2.circle(ground, (200, 100), radius, (200, 120, 40), -1, cv2.LINE_AA)
    drawn = continued_contours(np.where(hole[..., None], 0, ground).astype(np.float32), hole, hole)
    assert (drawn.cover[100, [200 - radius, 200 + radius]] == 1).all()
    assert np.abs(drawn.colours - ground)[drawn.cover == 1].mean() < 10


@pytest.mark.parametrize(("left", "colour"), [(200, (20, 20, 20)), (230, (250, 250, 250))])
def test_ends_that_look_unlike_or_pass_each_other_are_not_joined(left, colour):
    ground = _sky(0)
    cv2.line(ground, (200, 0), (200, 90), (250, 250, 250), 3)
    cv2.line(ground, (left, 110), (left, 199), colour, 3)
    assert continued_contours(ground.astype(np.float32), _bar(), _bar()) is None


def test_a_line_is_not_drawn_where_a_gap_shows_that_there_is_none():
    ground, hole = _sky(0), _bar()
    cv2.line(ground, (200, 0), (200, 199), (250, 250, 250), 3)
    ground[hole], hole[96:103] = _sky(0)[hole], False
    assert continued_contours(ground.astype(np.float32), hole, hole) is None
