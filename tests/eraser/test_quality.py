"""The shipped weights, offline, on pictures whose ground is known."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import data

from pictures import gradient, lettered, psnr
from unletter import Eraser, Region, Selection
from unletter.imaging.regions import Box, covered_share, region_mask
from unletter.models.presets import SHIPPED
from unletter.restoring.methods import remover
from unletter_synth.samples.holes import random_holes


def flat(height, width, colour=(250, 244, 230)):
    return np.full((height, width, 3), colour, np.uint8)


def test_the_weights_fit_their_budget():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*") if path.is_file()) <= 25e6


@pytest.mark.parametrize("seed", range(4))
def test_text_on_a_gradient_goes_without_trace(seed, eraser):
    picture = lettered(seed, stroke_width=seed % 3, stroke_fill="#c33")
    result = eraser.process(picture.image)
    assert psnr(result.image, picture.ground) > 42
    assert result.remaining == []
    assert np.array_equal(result.image[result.mask == 0], picture.image[result.mask == 0])


def test_flat_ground_comes_out_exactly_flat(eraser):
    picture = lettered(ground=flat(220, 400))
    assert np.array_equal(eraser.erase(picture.image), picture.ground)


def test_text_on_a_photo(eraser):
    picture = lettered(ground=data.chelsea(), fill="white", stroke_width=2, stroke_fill="black")
    assert (
        psnr(eraser.erase(picture.image), picture.ground) > psnr(picture.image, picture.ground) + 11
    )


@pytest.mark.parametrize("height", [11, 24, 70, 200])
def test_small_and_large_text(height, eraser):
    picture = lettered(ground=gradient(1, (800, 330)), lines=[("Market", height, (60, 40))])
    assert np.abs(eraser.erase(picture.image).astype(int) - picture.ground).max() < 40


def test_a_panel_and_a_rule_beside_the_text_survive(eraser):
    ground = Image.fromarray(flat(200, 420))
    ImageDraw.Draw(ground).rounded_rectangle((30, 50, 350, 110), 30, "#1565c0")
    ImageDraw.Draw(ground).line((20, 122, 400, 122), "black", 2)
    picture = lettered(
        ground=np.array(ground), lines=[("Order Online", 38, (75, 56))], fill="white"
    )
    assert psnr(eraser.erase(picture.image), picture.ground) > 40


@pytest.mark.parametrize("colour", ["#ff2d7a", "#0b57d0"])
def test_a_neighbours_panel_does_not_run_into_a_fill(colour, eraser):
    ground = Image.fromarray(gradient(2, (520, 230)))
    ImageDraw.Draw(ground).rounded_rectangle((60, 130, 460, 166), 8, colour)
    picture = lettered(
        ground=np.array(ground), lines=[("Free delivery this week", 28, (100, 131))], fill="white"
    )
    headline = lettered(
        ground=picture.image,
        lines=[("BIG SALE", 92, (50, 22))],
        stroke_width=10,
        stroke_fill="white",
    )
    boxes = [Region(box.corners()) for box in (headline.boxes[0].grown(8), *picture.boxes)]
    result = eraser.process(headline.image, found=boxes).image
    assert np.abs(result[:124].astype(int) - picture.ground[:124]).max() < 11


def test_grain_continues_through_the_fill(eraser):
    noise = np.random.default_rng(0).normal(0, 6, (300, 600, 1))
    picture = lettered(
        ground=(flat(300, 600, (180, 170, 150)) + noise).astype(np.uint8),
        lines=[("GRAIN", 110, (110, 80))],
        stroke_width=3,
    )
    inked = (picture.image != picture.ground).any(2)
    assert 3 < eraser.erase(picture.image)[inked][:, 0].std() < 8


def test_curved_text_is_followed(eraser):
    straight = lettered(ground=flat(300, 560), lines=[("ROUND THE CORNER", 40, (80, 70))]).image
    x, y = np.meshgrid(np.arange(560, dtype=np.float32), np.arange(300, dtype=np.float32))
    curved = cv2.remap(
        straight, x, y - (x - 280) ** 2 / 420, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    result = eraser.process(curved)
    assert psnr(result.image, flat(300, 560)) > 45
    assert not region_mask(result.erased, Box.of(curved))[165, 280], (
        "the inside of the arch is no text"
    )


@pytest.mark.parametrize("photo", ["chelsea", "coffee"])
def test_a_photo_without_text_is_untouched(photo, reading_eraser):
    image = getattr(data, photo)()
    assert np.array_equal(reading_eraser.erase(image), image)


@pytest.mark.parametrize(("photo", "most"), [("chelsea", 0), ("coffee", 200)])
def test_the_locator_alone_takes_a_highlight_at_most(photo, most, eraser):
    assert sum(line.area for line in eraser.find(getattr(data, photo)())) <= most


def test_the_default_pipeline_keeps_scripts_that_paddleocr_cannot_read(reading_eraser):
    from unletter_synth.rendering.fonts import Fonts, sized

    faces = Fonts().by_script.get("arabic") or pytest.skip("no Arabic font is installed")
    image = Image.fromarray(flat(160, 480))
    ImageDraw.Draw(image).text((60, 40), "مرحبا بكم في السوق", "black", sized(faces[0], 40, True))
    assert psnr(reading_eraser.erase(np.array(image)), flat(160, 480)) > 45


@pytest.mark.parametrize("detector", ["auto", "paddle"])
def test_the_other_detectors(detector, ocr_models):
    picture, other = lettered(), Eraser(detector=detector)
    assert psnr(other.erase(picture.image), picture.ground) > 42
    assert other.find(data.chelsea()) == []


def test_where_text_remains_it_goes_whole_and_at_last_is_reported(eraser, monkeypatch):
    picture, real = lettered(), eraser._remover.take_ink_off

    def only_whole(work, regions, marks):
        if marks is not None:
            real(work, regions, marks)

    monkeypatch.setattr(eraser._remover, "take_ink_off", only_whole)
    result = eraser.process(picture.image)
    assert result.remaining == []
    assert psnr(result.image, picture.ground) > 32
    monkeypatch.setattr(eraser._remover, "take_ink_off", lambda *_: None)
    result = eraser.process(picture.image)
    remaining = region_mask(result.remaining, Box.of(picture.image))
    assert all(covered_share(region, remaining) > 0.5 for region in result.erased)


@pytest.mark.parametrize("method", ["inpaint", "blur", "maskout"])
def test_the_other_methods_leave_no_text(method, eraser):
    picture = lettered()
    result = Eraser(detector="builtin", method=method).erase(picture.image)
    assert eraser.find(result) == []
    assert np.array_equal(result[-20:], picture.image[-20:])
    assert (psnr(result, picture.ground) > 38) == (method == "inpaint")


def test_the_seed_picks_the_inpainters_fill():
    hole = np.zeros((300, 451), bool)
    hole[100:140, 120:300] = True
    first, again, other = (
        Eraser(detector="builtin", method="inpaint", seed=seed).erase(
            data.chelsea(), Selection(mask=hole)
        )
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again)
    assert np.abs(first.astype(int) - other)[hole].mean() > 0.5


def test_a_random_fill_keeps_smooth_ground_smooth():
    picture = lettered()
    result = Eraser(detector="builtin", method="inpaint", seed=3).erase(picture.image)
    assert psnr(result, picture.ground) > 38


def test_the_inpainter_beats_telea():
    inpainter, gains = remover("inpaint", None, 0, 0), []
    for seed, photo in enumerate([data.chelsea(), data.coffee(), data.astronaut()]):
        hole = random_holes(np.random.default_rng(seed), *photo.shape[:2])
        ours = np.where(hole[..., None], inpainter.fill(photo, hole).clip(0, 1) * 255, photo)
        gains.append(
            psnr(ours, photo) - psnr(cv2.inpaint(photo, hole, 3, cv2.INPAINT_TELEA), photo)
        )
    assert np.mean(gains) > 1


def test_dashes_and_dots_go_from_a_speech_bubble(eraser):
    image = Image.fromarray(
        lettered(
            ground=flat(120, 420), lines=[("Wait", 30, (30, 40)), ("for me", 30, (135, 40))]
        ).image
    )
    ImageDraw.Draw(image).line((100, 60, 122, 60), "black", 2)
    ImageDraw.Draw(image).ellipse((228, 65, 232, 69), "black")
    found = [Region(Box(26, 42, 224, 76).corners())]
    assert np.array_equal(eraser.process(np.array(image), found=found).image, flat(120, 420))


def test_scraps_found_inside_large_letters_bring_no_ink_back(eraser):
    picture = lettered(ground=gradient(2, (700, 300)), lines=[("HILL", 220, (100, 20))])
    (line,) = picture.boxes
    scrap = Box(line.left + 10, line.top + 20, line.left + 80, line.top + 45)
    result = eraser.process(picture.image, found=[Region(box.corners()) for box in (line, scrap)])
    assert np.abs(result.image.astype(int) - picture.ground).max() < 40


def test_what_a_mask_covers_has_no_part_in_its_fill(eraser):
    for seed in range(4):
        ground = gradient(seed, (320, 176)) // 2
        image, mask = ground.copy(), np.zeros(ground.shape[:2], np.uint8)
        image[20:60, 30:240], mask[20:60, 30:240] = 80 * seed, 255
        assert np.abs(np.int16(eraser.erase(image, Selection(brush=mask))) - ground).max() <= 3
