import cv2
import numpy as np
import pytest

from pictures import gradient, lettered, loaded, psnr, saved
from unletter import Region
from unletter.restoring import ground as restoring
from unletter.restoring.defocus import defocused

LINES = [("Summer Sale 4071", 40, (30, 50))]
OUTLINE = {"fill": (255, 240, 90), "stroke_width": 3, "stroke_fill": (20, 20, 20)}


def blurred_photo(seed):
    noise = np.random.default_rng(seed).normal(0, 1, (160, 400, 3)).astype(np.float32)
    field = cv2.GaussianBlur(noise @ (np.eye(3, dtype=np.float32) + 1), (0, 0), 14)
    return (128 + 35 * (field - field.mean()) / field.std()).clip(0, 255).astype(np.uint8)


def erased(eraser, picture, image=None):
    found = [Region(box.corners()) for box in picture.boxes]
    return eraser.process(picture.image if image is None else image, found=found).image


@pytest.mark.parametrize("quality", [None, 85])
@pytest.mark.parametrize("seed", range(3))
def test_outlined_text_on_a_blurred_photo_leaves_no_edge(seed, quality, eraser, monkeypatch):
    picture = lettered(lines=LINES, ground=blurred_photo(seed), **OUTLINE)
    image = quality and np.array(loaded(saved(picture.image, "JPEG", quality=quality)))
    place = picture.boxes[0].slices
    result = erased(eraser, picture, image)
    detail = result - cv2.GaussianBlur(result.astype(np.float32), (0, 0), 1.5)
    assert np.abs(detail[place]).max() < 3
    monkeypatch.setattr(restoring, "defocused", lambda *_: None)
    without = erased(eraser, picture, image)
    assert psnr(result[place], picture.ground[place]) > psnr(without[place], picture.ground[place])


@pytest.mark.parametrize("padding", [0, 3, 8])
def test_a_panel_on_a_blurred_photo_keeps_its_edges(padding, eraser):
    ground = blurred_photo(padding)
    ground[lettered(lines=LINES, ground=ground).boxes[0].grown(padding).slices] = 200, 40, 60
    picture = lettered(lines=LINES, ground=ground, fill=(255, 255, 255))
    assert psnr(erased(eraser, picture), ground) > 45


def test_grain_gradients_and_a_picture_without_known_ground_are_left_to_other_ways():
    own = np.zeros((160, 400), bool)
    own[60:100, 40:360] = True
    soft = blurred_photo(0).astype(np.float32)
    grain = np.random.default_rng(0).normal(0, 4, (160, 400, 1)).astype(np.float32)
    assert defocused(soft, own, own, 40).soft[own].min() == 1
    assert defocused(soft + grain, own, own, 40) is None
    assert defocused(gradient(0, (400, 160)).astype(np.float32), own, own, 40) is None
    assert defocused(soft, own | True, own, 40) is None
