"""Each way to restore the ground, on pictures where it is known."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import data

from pictures import gradient, lettered, loaded, psnr, saved
from unletter import Eraser, Region, Selection
from unletter.imaging.regions import Box, region_mask
from unletter.restoring import matching
from unletter.restoring.matching import _at_home
from unletter.restoring.showing import lost_detail
from unletter.restoring.surface import _seamless

SIZE = 420, 200
LINE = [("Market Day", 44, (90, 70))]


def pattern(kind):
    x, y = np.meshgrid(*map(np.arange, SIZE))
    shade = {
        "stripes": (x + y) % 12 < 5,
        "screentone": np.hypot(x % 7 - 3, y % 7 - 3) < 2,
        "grid": (x % 14 < 2) | (y % 14 < 2),
    }[kind]
    return np.where(shade[..., None], (120, 150, 190), (235, 235, 225)).astype(np.uint8)


def erased(eraser, picture):
    return eraser.process(picture.image, found=[Region(b.corners()) for b in picture.boxes]).image


def near_ink(picture):
    return cv2.dilate((picture.image != picture.ground).any(2).view(np.uint8), np.ones((7, 7))) > 0


@pytest.mark.parametrize("seed", range(4))
def test_a_surface_restores_a_tight_panel_on_a_pattern(seed, eraser):
    panel = lettered(size=SIZE, lines=LINE).boxes[0].grown(2)
    ground = pattern("stripes")
    ground[panel.slices] = gradient(seed, (panel.width, panel.height)) - 140
    picture = lettered(ground=ground, lines=LINE, fill="white")
    inside = panel.grown(-2).slices
    assert np.abs(erased(eraser, picture).astype(int) - ground)[inside].max() < 12


@pytest.mark.parametrize("kind", ["stripes", "screentone", "grid"])
def test_a_pattern_is_copied_into_the_strokes(kind, eraser):
    picture = lettered(ground=pattern(kind), lines=LINE, fill="#a11", stroke_width=2)
    zone = near_ink(picture)
    assert psnr(erased(eraser, picture)[zone], picture.ground[zone]) > 26


@pytest.mark.parametrize("method", ["erase", "inpaint"])
def test_a_pattern_is_copied_under_a_mask(method):
    image, hole = (
        pattern("screentone"),
        region_mask([Region(Box(150, 80, 260, 115).corners())], Box(0, 0, *SIZE)),
    )
    image[84:111, 154:256] = 200, 30, 30
    result = Eraser(detector="builtin", method=method).process(image, Selection(mask=hole), [])
    assert psnr(result.image[hole > 0], pattern("screentone")[hole > 0]) > 30


@pytest.mark.parametrize("height", [44, 130])
def test_the_ground_is_recovered_from_under_translucent_ink(height, eraser):
    """No fill from outside can know random grain, so only unblending correlates with it."""
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 22, (300, 451)), (0, 0), 0.8)
    ground = (data.chelsea() * 0.6 + 20 + grain[..., None]).clip(0, 255).astype(np.uint8)
    opaque = lettered(
        ground=ground, lines=[("SOLD", height, (50, 70))], fill="white", stroke_width=2
    )
    picture = opaque._replace(image=cv2.addWeighted(opaque.image, 0.45, ground, 0.55, 0))
    inked, result = opaque.image.min(2) == 255, erased(eraser, picture).mean(2)
    detail = result - cv2.GaussianBlur(result, (0, 0), 2)
    assert np.corrcoef(detail[inked], grain[inked])[0, 1] > 0.5
    assert psnr(result[inked], ground.mean(2)[inked]) > 25


def letter_shapes(result, picture):
    """How well the ink's shape explains the result's detail, and its roughness: the larger."""
    ink = (np.abs(picture.image.astype(int) - picture.ground).max(2) > 40).astype(np.float32)
    grey = np.asarray(result, np.float32).mean(2)
    roughness = cv2.GaussianBlur(np.abs(grey - cv2.GaussianBlur(grey, (0, 0), 1)), (0, 0), 1)
    shape, *views = (
        (plane - cv2.GaussianBlur(plane, (0, 0), 6))[picture.boxes[0].slices].ravel()
        for plane in (ink, grey, roughness)
    )
    return max(
        abs(view @ shape) / np.linalg.norm(shape) / (np.linalg.norm(view) + 1e-3) for view in views
    )


@pytest.mark.parametrize("file_format", ["PNG", "JPEG"])
@pytest.mark.parametrize("seed", range(10))
def test_smooth_ground_keeps_no_letter_shapes(seed, file_format, eraser):
    rng = np.random.default_rng(seed)
    is_dark = seed % 2
    corners = rng.uniform(*((10, 90) if is_dark else (160, 250)), (2, 2, 3)).astype(np.float32)
    ground = np.dstack([Image.fromarray(c).resize(SIZE, Image.BICUBIC) for c in corners.T])
    colour = tuple(rng.integers(*((190, 256) if is_dark else (0, 80)), 3).tolist())
    text = f"PIN {rng.integers(10**7, 10**8)}"
    lines = [(text, int(rng.integers(18, 52)), (30, 70))]
    picture = lettered(ground=ground.round().astype(np.uint8), lines=lines, fill=colour)
    result = loaded(eraser.erase(saved(picture.image, file_format, quality=88)))
    assert letter_shapes(picture.image, picture) > 0.8
    assert letter_shapes(result, picture) < 0.15


def test_a_rule_between_the_letters_survives_the_surface(eraser):
    ground = Image.fromarray(gradient(0, SIZE))
    ImageDraw.Draw(ground).line((0, 122, SIZE[0], 122), "#333", 2)
    picture = lettered(ground=np.array(ground), lines=LINE, fill="#a11")
    is_pale = erased(eraser, picture)[122:124].max((0, 2)) > 70
    assert is_pale.sum() < 12, "only where the y crosses it"


@pytest.mark.parametrize("seed", range(4))
def test_a_stroke_that_leaves_the_line_goes_and_a_mark_of_its_colour_stays(seed, eraser):
    colour = [(170, 20, 30), (20, 110, 40), (200, 30, 140), (30, 40, 160)][seed]
    ground = Image.fromarray(gradient(seed, SIZE))
    ImageDraw.Draw(ground).ellipse((58, 90, 70, 102), colour)
    picture = lettered(ground=np.array(ground), lines=LINE, fill=colour, stroke_width=1)
    image = Image.fromarray(picture.image)
    ImageDraw.Draw(image).line([(96, 100), (96, 64), (130, 60)], colour, 6)
    result = erased(eraser, picture._replace(image=np.array(image)))
    assert np.abs(result.astype(int) - picture.ground).max() < 25


@pytest.mark.parametrize("gap", [3, 5, 8])
def test_a_pattern_beside_the_line_is_not_copied_onto_plain_ground(gap, eraser):
    ground = np.full((*SIZE[::-1], 3), 225, np.uint8)
    style = {"lines": [("HUSH HUSH", 30, (90, 70))], "fill": "#a21", "stroke_width": 2}
    edge = lettered(ground=ground, **style).boxes[0].top + 1 - gap
    ground[:edge] = np.where(pattern("screentone")[:edge] > 200, 30, (170, 170, 60))
    result = erased(eraser, lettered(ground=ground, **style))
    assert np.abs(result.astype(int) - ground)[edge + 4 :].max() < 25


@pytest.mark.parametrize("seed", range(3))
def test_long_edges_go_on_under_the_whole_line(seed, eraser):
    rows = np.random.default_rng(seed).uniform(90, 220, 50).repeat(4)
    ground = (rows[:, None, None] * np.ones((1, 600, 1)) * (1, 0.6, 0.5)).astype(np.uint8)
    style = {"fill": "white", "stroke_width": 4, "stroke_fill": "black"}
    picture = lettered(ground=ground, lines=[("Harbour Market Day", 44, (100, 70))], **style)
    zone = near_ink(picture)
    assert psnr(erased(eraser, picture)[zone], ground[zone]) > 30


@pytest.mark.parametrize("seed", range(6))
def test_a_faint_tight_pill_stays_with_its_icon(seed, eraser):
    rng = np.random.default_rng(seed)
    outside, lines = rng.integers(30, 90, 3), [("CLASSIC DELIVERY", 18 + 3 * seed, (70, 80))]
    left, top, right, bottom = lettered(size=SIZE, lines=lines).boxes[0]
    ground = Image.new("RGB", SIZE, tuple(outside.tolist()))
    draw, middle = ImageDraw.Draw(ground), (top + bottom) // 2
    draw.rounded_rectangle(
        (left - 44, top, right + 8, bottom - 1), 9, tuple((outside + 22).tolist())
    )
    draw.rectangle((left - 34, middle - 3, left - 28, middle + 3), "orange")
    picture = lettered(ground=np.array(ground), lines=lines, fill="white")
    assert np.abs(erased(eraser, picture).astype(int) - picture.ground).max() < 12


@pytest.mark.parametrize("seed", range(8))
def test_a_tight_panel_in_a_jpeg_comes_out_flat(seed, eraser):
    rng = np.random.default_rng(seed)
    outside, colour = rng.permutation([(20, 110, 40), (160, 20, 140), (10, 30, 120)])[:2]
    lines = [("Member Weekend 48%", 16 + seed, (70, 80))]
    panel = lettered(size=SIZE, lines=lines).boxes[0].grown(1 + seed % 3)
    ground = np.full((*SIZE[::-1], 3), outside, np.uint8)
    ground[panel.slices] = colour
    picture = lettered(ground=ground, lines=lines, fill="#ffc")
    coded = np.array(loaded(saved(picture.image, "JPEG", quality=78)))
    inside = erased(eraser, picture._replace(image=coded))[panel.grown(-3).slices].astype(
        np.float32
    )
    assert np.abs(inside - cv2.blur(inside, (5, 5))).max() < 3
    assert np.abs(inside.mean((0, 1)) - colour).max() < 20


@pytest.mark.parametrize("clear_rows", [1, 3, 8])
def test_a_well_matched_border_does_not_vouch_for_a_bright_bar_below_it(clear_rows):
    plain = np.random.default_rng(0).normal(0, 2, (32, 32))
    border, bar, rows = plain.copy(), plain.copy(), np.indices(plain.shape)[0]
    border[:8] = bar[:, 12:16] = 150
    nothing, good = rows < 0, matching._evidence(border, border, rows < 16, rows < 0)
    evidence = [good] * 5 + [matching._evidence(plain, bar, rows < clear_rows, nothing)]
    blocks = [*(Box(0, 0, 16, 16).moved(16 * n, 0) for n in range(5)), Box(32, 16, 48, 32)]
    found = [*zip(blocks, blocks, evidence, strict=True)]
    assert matching._trust(found, 16).round().tolist() == [1] * 5 + [0]


@pytest.mark.parametrize("roughness", [0, 12])
def test_detail_under_a_shadow_is_kept_and_a_hairline_on_plain_ground_is_not(roughness):
    grain = np.random.default_rng(0).normal(0, roughness, (60, 120, 1)) * np.ones(3)
    cover = region_mask([Region(Box(20, 24, 100, 36).corners())], Box(0, 0, 120, 60)) / np.float32(
        255
    )
    source = (150 + grain) * (1 - 0.15 * cover[..., None])
    source[30, 30:90] -= 0 if roughness else 100
    detail = lost_detail(source, np.full((60, 120, 3), 150, np.float32), cover, 0.15 * cover)
    inner = np.s_[27:33, 30:90]
    assert np.abs(detail - grain)[inner].mean() < 0.5 + 0.4 * roughness


@pytest.mark.parametrize("colour", ["white", "black"])
@pytest.mark.parametrize("opacity", [0.35, 0.6])
def test_translucent_ink_leaves_no_step_on_a_photo(colour, opacity, eraser):
    ground = data.astronaut()[200:400]
    opaque = lettered(
        ground=ground, lines=[("Preview", 70, (120, 60))], fill=colour, stroke_width=2
    )
    picture = opaque._replace(image=cv2.addWeighted(opaque.image, opacity, ground, 1 - opacity, 0))
    zone = near_ink(picture)
    assert psnr(erased(eraser, picture)[zone], ground[zone]) > 25


def test_an_edge_that_slants_under_a_caption_is_carried_through_it(eraser):
    ground = data.coffee()[250:, 100:520]
    style = {"fill": "white", "stroke_width": 4, "stroke_fill": "black"}
    picture = lettered(ground=ground, lines=[("BUT FIRST, COFFEE", 40, (20, 80))], **style)
    zone = near_ink(picture)
    assert psnr(erased(eraser, picture)[zone], ground[zone]) > 22


def test_a_surface_that_ends_on_smooth_ground_leaves_no_step_and_an_edge_stays_sharp():
    picture = np.full((40, 120, 3), 100, np.float32)
    picture[:, 90:] = 200
    numbers = np.zeros((40, 120), np.uint8)
    numbers[:, 30:90] = 1
    steps = np.diff(
        _seamless(picture + np.float32(10) * numbers[..., None], picture, numbers), 1, 1
    )
    assert np.abs(steps[:, :80]).max() < 2
    assert np.abs(steps[:, 89] - 90).max() < 0.1


def test_a_copy_is_not_trusted_with_a_colour_that_is_nowhere_near():
    picture = np.full((100, 400, 3), 70, np.float32)
    picture[::8], picture[:, :60] = 160, (220, 0, 0)
    block, known = Box(300, 40, 316, 56), np.ones((100, 400), bool)
    known[block.slices] = False
    pieces = [block.moved(-100, 0), block.moved(-250, 0), block.moved(-238, 0)]
    assert _at_home(picture, known, [block] * 3, pieces).tolist() == [1, 0, 0]


@pytest.mark.parametrize("colour", [(25, 230, 255), (255, 46, 151)])
def test_the_hairlines_of_a_display_face_go_with_its_stems(colour, eraser):
    ground = np.dstack([data.grass()[:140, :360] // 4 + level for level in (110, 85, 0)])
    ink = np.zeros(ground.shape[:2], np.float32)
    for left in range(40, 300, 44):
        ink[48:92, left : left + 8] = 1
        for top, length in ((48, 30), (69, 22), (91, 32)):
            ink[top, left + 8 : left + length] = 0.4
    image = (ground + ink[..., None] * (np.array(colour) - ground)).astype(np.uint8)
    result = eraser.process(image, found=[Region(Box(36, 44, 296, 96).corners())]).image
    assert np.percentile(cv2.absdiff(result, ground).max(2)[ink == 0.4], 90) < 25
