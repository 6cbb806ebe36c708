"""Irregular ground, put together from small pieces."""

import cv2
import numpy as np
import pytest
from skimage import data

from pictures import lettered
from unletter import Region
from unletter.imaging.regions import Box
from unletter.restoring.pieces import pieces

OUTLINED = {"fill": "#fd3", "stroke_fill": "#c10"}


@pytest.mark.parametrize(("ground", "height"), [("gravel", 44), ("grass", 44), ("gravel", 150)])
def test_rough_ground_is_as_rough_under_a_thick_outline_as_beside_it(ground, height, eraser):
    ground = np.dstack([getattr(data, ground)()] * 3)
    lines = [("Open", height, (70, 150))]
    picture = lettered(ground=ground, lines=lines, stroke_width=height // 6, **OUTLINED)
    result = eraser.process(picture.image, found=[Region(b.corners()) for b in picture.boxes]).image
    deep = cv2.erode((picture.image != ground).any(2).view(np.uint8), np.ones((7, 7))) > 0
    for sigma in (1, 2):
        ours, true = (
            (plane - cv2.GaussianBlur(plane, (0, 0), sigma))[deep].std()
            for plane in (result[..., 1].astype("f"), ground[..., 1].astype("f"))
        )
        assert 0.7 < ours / true < 1.3
    assert np.abs(result[deep].mean(0) - ground[deep].mean(0)).max() < 20


@pytest.mark.parametrize("seed", range(12))
def test_pieces_come_only_from_known_ground_whatever_the_sizes(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(30, 90, 2)
    hole = np.zeros((height, width), bool)
    left, top = rng.integers(-8, 20, 2).clip(0)
    hole[top : top + rng.integers(1, 18), left : left + rng.integers(1, 60)] = True
    known = ~hole
    known[:, -rng.integers(1, 8) :] = False
    picture = rng.uniform(0, 100, (height, width, 3)).astype(np.float32)
    picture[~known] = 255
    made = pieces(picture, hole, known).assembled(picture, Box.of(hole))
    assert made[hole].max() <= 100


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (40, 40)])
def test_without_room_for_a_piece_there_are_none(shape):
    hole = np.indices(shape).sum(0) % 4 == 0
    assert pieces(np.zeros((*shape, 3), np.float32), hole, ~hole) is None
