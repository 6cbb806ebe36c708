"""Drop shadows and glow."""

import cv2
import numpy as np
import pytest
from skimage import data

from pictures import lettered
from unletter import Region
from unletter.restoring.panel import tight_panel
from unletter.restoring.veil import fitted_veil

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


def _veiled(seed, colour, gain):
    """A line with a random veil on a photo; the photo; the letters' opacity, and the veil's."""
    rng, ground = np.random.default_rng(seed), data.coffee()[30 * seed :][:170, 80:520]
    letters = lettered(ground=0 * ground, fill="white", **BOLD).image[..., 0] / np.float32(255)
    shift, blur = rng.integers(-4, 5, 2).tolist(), rng.uniform(3, 7)
    veil = (gain * cv2.GaussianBlur(np.roll(letters, shift, (0, 1)), (0, 0), blur)).clip(0, 1)
    shaded = (ground + veil[..., None] * (np.array(colour) - ground)).round().astype(np.uint8)
    return lettered(ground=shaded, fill="#9df", **BOLD), ground, letters, veil


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("colour", "gain"), [((0, 0, 0), 0.8), ((20, 255, 90), 1.1)])
def test_the_photo_comes_back_from_under_a_shadow_or_a_glow(seed, colour, gain, eraser):
    picture, ground, letters, veil = _veiled(seed, colour, gain)
    given = picture.image.copy()
    result = eraser.process(given, found=[Region(picture.boxes[0].corners())])
    under = (veil > 0.1) & (cv2.dilate(letters, np.ones((7, 7))) == 0)
    assert np.abs(result.image.astype(int) - ground)[under].mean() < 7
    assert (given == picture.image).all()
    assert (result.image == given)[result.mask == 0].all()


@pytest.mark.parametrize("seed", range(6))
def test_bare_letters_on_a_photo_have_no_veil(seed):
    picture, ground, letters, _ = _veiled(seed, (0, 0, 0), 0)
    opacity = np.maximum(letters, 0.3 * cv2.dilate(letters, np.ones((7, 7))))
    planes = picture.image.astype(np.float32), ground.astype(np.float32), opacity
    assert fitted_veil(*planes, np.ones(letters.shape, int), 48) is None


def test_a_line_without_a_shadow_is_not_given_that_of_its_neighbours(eraser):
    ground = data.coffee()[150:370, 80:520]
    rows = [("Summer Market 4071", 40, (30, top)) for top in (20, 66, 112)]
    shaded = lettered(ground=0 * ground, lines=rows[:2], fill="white", stroke_width=1).image
    shadow = cv2.GaussianBlur(np.roll(shaded / 255, 3, 0), (0, 0), 3)
    lit = (ground * (1 - shadow)).astype(np.uint8)
    picture = lettered(ground=lit, lines=rows, fill="#9df", stroke_width=1)
    result = eraser.process(picture.image, found=[Region(b.corners()) for b in picture.boxes]).image
    gaps = cv2.dilate((picture.image != lit).any(2).view(np.uint8), np.ones((7, 7))) == 0
    first, _, last = (cv2.absdiff(result, ground)[b.slices][gaps[b.slices]] for b in picture.boxes)
    assert first.mean() < 2
    assert last.mean() < 2
