"""Edges and stripes that run through a line."""

import cv2
import numpy as np
import pytest

from pictures import lettered, psnr
from unletter import Region
from unletter.restoring.straight import straight_ground

LINES = [("Summer 4071", 60, (30, 50))]
ROWS, COLUMNS = np.indices((170, 440), np.float32)


def bands(degrees, seed=0):
    """Of uneven widths, so that nothing repeats. Their edges are not jagged."""
    rng, angle = np.random.default_rng(seed), np.radians(degrees)
    across = (COLUMNS - 220) * np.sin(angle) - (ROWS - 85) * np.cos(angle)
    ground = np.full((*ROWS.shape, 3), 90, np.float32)
    for start in np.cumsum(rng.uniform(25, 70, 14)) - 330:
        ground += (rng.uniform(30, 170, 3) - ground) * (across - start).clip(0, 1)[..., None]
    return ground.round().astype(np.uint8)


def erased(eraser, picture):
    return eraser.process(picture.image, found=[Region(b.corners()) for b in picture.boxes]).image


@pytest.mark.parametrize("degrees", [90, 62, 131])
def test_edges_go_straight_through_bold_letters(degrees, eraser):
    picture = lettered(ground=(ground := bands(degrees)), lines=LINES, fill="white", stroke_width=3)
    place = picture.boxes[0].slices
    assert psnr(erased(eraser, picture)[place], ground[place]) > 37


@pytest.mark.parametrize("seed", range(12))
def test_any_direction_is_found(seed):
    degrees = np.random.default_rng(seed).uniform(0, 180)
    ground, hole = bands(degrees, seed).astype(np.float32), np.hypot(ROWS - 85, COLUMNS - 220) < 24
    hole |= np.roll(hole, 70, 1) | np.roll(hole, -70, 1)
    straight = straight_ground(np.where(hole[..., None], 255, ground), hole, hole, hole, 48)
    assert straight.drawn[hole].all()
    assert np.abs(straight.colours - ground)[hole].mean() < 1.5


def test_on_rough_ground_it_has_no_say():
    noise = np.random.default_rng(0).normal(128, 150, (*ROWS.shape, 3)).astype(np.float32)
    ground, hole = cv2.GaussianBlur(noise, (0, 0), 2), np.hypot(ROWS - 85, COLUMNS - 220) < 24
    straight = straight_ground(
        filled := np.where(hole[..., None], 128, ground), hole, hole, hole, 48
    )
    assert straight.trust(filled)[hole].mean() < 0.05
    assert not straight.settled()[hole].any()


def test_ends_that_are_far_apart_do_not_wipe_out_what_lies_between_them():
    glow = 120 * np.exp(-np.square((COLUMNS - 220) / 70))
    ground = np.dstack([20 + glow, 20 + 0 * glow, 40 + 30 * (ROWS < 60)]).astype(np.float32)
    hole = (np.abs(ROWS - 85) < 20) & (np.abs(COLUMNS - 220) < 200)
    straight = straight_ground(ground, hole, hole, hole, 40)
    assert (np.abs(straight.colours - ground).max(2) * straight.trust(ground)).max() < 5


@pytest.mark.parametrize("shape", [(1, 1), (2, 50), (40, 40)])
def test_without_known_edges_there_is_nothing_to_draw(shape):
    hole = np.ones(shape, bool)
    assert straight_ground(np.zeros((*shape, 3), np.float32), hole, hole, hole, 20) is None


def test_a_panel_that_shows_only_in_the_fringe_is_not_cut_through():
    ground = np.dstack([150 + COLUMNS / 5, 0 * ROWS + 200, 0 * ROWS + 240])
    ground[70:90] = 40, 80, 20
    ground[:40, 200:] = 0
    ink = (np.abs(ROWS - 80) < 12) & (np.abs(COLUMNS - 220) < 150)
    straight = straight_ground(ground, ink, ink, ink & (COLUMNS % 6 < 4), 20)
    assert (np.abs(straight.colours - ground).max(2) * straight.trust(ground)).max() < 5
