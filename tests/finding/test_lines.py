"""Which candidates become lines, and how they are joined and kept apart."""

from itertools import permutations

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import data

from pictures import gradient, lettered
from unletter.finding import joining
from unletter.finding.decision import Decision
from unletter.finding.evidence import INK_UNKNOWN, candidates
from unletter.finding.line import Line, Reading
from unletter.finding.locator import Locator
from unletter.finding.watermarks import watermarks
from unletter.imaging.regions import Box, share_inside
from unletter.models.session import Model
from unletter.restoring.methods import remover
from unletter.restoring.work import Work


def line(*edges):
    return Line(Box(*edges).corners())


def white(height, width):
    return np.full((height, width, 3), 255, np.uint8)


def joined(lines):
    return joining.joined(lines, white(400, 400))


def test_the_pieces_of_a_row_are_one_line_and_cells_are_not():
    pieces = [line(10, 10, 60, 30), line(66, 12, 120, 30), line(118, 10, 150, 31)]
    apart = [line(200, 10, 260, 30), line(10, 34, 150, 54)]
    for order in permutations(pieces):
        boxes = {found.box for found in joined([*order, *apart])}
        assert boxes == {Box(10, 10, 150, 31), *(other.box for other in apart)}


@pytest.mark.parametrize("seed", range(20))
def test_no_line_lies_mostly_in_another_and_no_text_is_dropped(seed):
    rng = np.random.default_rng(seed)
    corners, sizes = rng.integers(0, 200, (14, 2)), rng.integers((20, 10), (160, 50), (14, 2))
    given = [line(*edges) for edges in np.c_[corners, corners + sizes].tolist()]
    lines = joined(given)
    assert all(share_inside(a, [b]) <= 0.5 for a, b in permutations(lines, 2))
    assert all(share_inside(piece, lines) > 0.5 for piece in given)


def test_a_block_gives_way_to_the_lines_in_it():
    rows = [line(12, top, 180, top + 18) for top in (12, 34, 56)]
    for order in permutations([*rows, line(10, 10, 184, 76)]):
        assert [found.box for found in joined(order)] == [row.box for row in rows]


def test_rows_that_overlap_part_in_the_middle():
    upper, lower = joined([line(10, 10, 100, 30), line(8, 22, 104, 42)])
    assert share_inside(line(16, 10, 94, 25), [upper]) > 0.97
    assert share_inside(line(16, 27, 94, 42), [lower]) > 0.97


@pytest.mark.parametrize("gap", [23, 26, 28])
def test_rows_that_overlap_part_where_no_letter_is_cut(gap):
    image = white(60, 120)
    image[12:40, 20:90:3] = 0
    image[gap : gap + 2] = 255
    upper, lower = joining.joined([line(10, 10, 100, 30), line(8, 22, 104, 42)], image)
    assert share_inside(line(20, 12, 90, gap), [upper]) > 0.999
    assert share_inside(line(20, gap + 2, 90, 40), [lower]) > 0.999


def test_reading_adds_to_the_score_and_leaves_the_detectors_own():
    image, decision = white(200, 300), Decision()
    box = Line(Box(40, 80, 200, 110).corners(), detected=0.7)
    (candidate,) = candidates(Locator().levels(image), [box], Box.of(image))

    def judged(text, confidence):
        reading = Reading(text, confidence, box.polygon, np.zeros(0), np.zeros(0), text)
        return decision.judged(candidate, lambda _: INK_UNKNOWN, lambda _: reading)

    word, digits, guess = judged("Market", 0.99), judged("32", 0.8), judged("Market", 0.3)
    assert word.score > 0.5 > digits.score > guess.score
    assert (word.detected, word.reading.text) == (0.7, "Market")


def test_a_drawing_around_text_is_not_wiped_with_it(reading_eraser):
    ground = Image.fromarray(white(420, 440))
    for radius in range(110, 200, 14):
        box = (220 - radius, 210 - radius, 220 + radius, 210 + radius)
        ImageDraw.Draw(ground).ellipse(box, outline="black", width=3)
    picture = lettered(ground=np.array(ground), lines=[("Oh, no!", 30, (170, 192))], fill="black")
    assert np.abs(reading_eraser.erase(picture.image).astype(int) - picture.ground).max() < 30


@pytest.mark.parametrize("height", [11, 16])
def test_lone_digits_go_from_an_axis_and_its_ticks_stay(height, reading_eraser):
    ground, places = Image.fromarray(white(260, 300)), range(30, 240, 36)
    ImageDraw.Draw(ground).line((50, 20, 50, 240), "grey")
    for y in places:
        ImageDraw.Draw(ground).line((45, y, 290, y), "silver")
    labels = [
        (str(5 - n), height, (40 - height * 0.6, y - height * 0.6)) for n, y in enumerate(places)
    ]
    picture = lettered(ground=np.array(ground), lines=labels, fill="black")
    assert np.abs(reading_eraser.erase(picture.image).astype(int) - picture.ground).max() < 60


@pytest.mark.parametrize("turns", range(4))
def test_each_line_is_found_once_at_every_turn(turns, eraser):
    lines = [("a film by Someone Else", 26, (30, 30)), ("ann.lee@example.com", 14, (30, 110))]
    image = lettered(ground=gradient(0, (380, 160)), lines=lines).image
    found = eraser.find(np.rot90(image, turns).copy())
    assert [line.kind for line in found] == ["overlay"] * 2


@pytest.mark.parametrize("seed", range(16))
def test_a_line_is_found_in_a_picture_that_holds_little_else(seed, eraser):
    rng = np.random.default_rng(seed)
    height, text = int(rng.integers(14, 70)), ("Hello", "Big Sale", "Summer Sale Today")[seed % 3]
    margin = int(height * rng.uniform(0.3, 2))
    size = int(0.56 * height * len(text)) + 2 * margin, int(1.2 * height) + 2 * margin
    picture = lettered(seed, size, [(text, height, (margin, margin))])
    assert np.abs(eraser.erase(picture.image).astype(int) - picture.ground).max() < 40


def test_small_print_inside_a_titles_outline_stays_a_line_of_its_own():
    rng = np.random.default_rng(0)
    title = Line(Box(0, 0, 500, 160).corners())
    for _ in range(20):
        rows = rng.integers(5, 20, 3) + np.array([0, 50, 120])
        small = [
            Line(Box(0, 0, 90, 14).moved(rng.integers(10, 400), row).corners()) for row in rows
        ]
        lines = joined([title, *small])
        assert len(lines) == 4, [line.box for line in small]
        assert max(line.thickness for line in lines) == pytest.approx(title.thickness, rel=0.02)
        assert all(share_inside(line, set(lines) - {line}) < 0.2 for line in lines)


@pytest.mark.parametrize("opacity", [0, 0.35])
def test_a_watermark_is_found_whole_from_a_doubted_part_of_it(opacity):
    ground = data.chelsea()
    marked = lettered(
        ground=ground, lines=[("Sample copy", 44, (100, 200))], fill="white", stroke_width=1
    )
    image, (box,) = cv2.addWeighted(marked.image, opacity, ground, 1 - opacity, 0), marked.boxes
    part = line(*box._replace(left=box.left + 50, right=box.right - 50))
    found = [*watermarks(image, [part], Model("unblender"), Locator(), None)]
    assert share_inside(line(*box.grown(-10)), found) > 0.9 if opacity else not found


def test_rows_that_overlap_outside_the_picture_part_too():
    lines = joining.joined([line(10, 10, 100, 30), line(8, 22, 104, 42)], white(20, 120))
    assert len(lines) == 2


@pytest.mark.parametrize("seed", range(3))
def test_the_credits_of_a_thumbnail_are_found(seed, reading_eraser):
    rows = ("STARRING ANNA LINDQVIST AND JOSEPH OKAFOR", "MUSIC BY MARA TAN, EDITED BY PAUL DUVAL")
    lines = [(rows[n % 2], 21 + seed, (60, 500 + 22 * n)) for n in range(4)]
    picture = lettered(ground=np.full((660, 780, 3), 15, np.uint8), lines=lines, fill="#bba")
    small = cv2.resize(picture.image, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
    found = reading_eraser.find(small)
    for box in picture.boxes:
        assert share_inside(Line(box.corners() / 3).grown(-1)[0], found) > 0.8


@pytest.mark.parametrize("height", [10, 13])
def test_small_print_that_is_left_in_a_titles_place_is_seen_again(height, eraser):
    lines = [("A FILM BY DARREN", height, (90, 60))]
    picture = lettered(ground=np.zeros((260, 520, 3), np.uint8), lines=lines, fill="#e03030")
    seen = eraser.finder.find_again(picture.image, [line(20, 50, 500, 190)])
    assert share_inside(line(*picture.boxes[0].grown(-4)), seen) > 0.8


def test_small_print_beside_a_heavy_line_of_another_colour_goes_too(eraser):
    heavy = [("FERRIS BUELLER", 36, (20, 60))]
    title = lettered(ground=white(140, 360), lines=heavy, fill="black", stroke_width=2)
    title.image[: (top := title.boxes[0].top - 8) - 2] = 120, 20, 20
    picture = lettered(
        ground=title.image, lines=[("MATTHEW BRODERICK", 7, (110, top))], fill="#701414"
    )
    small = picture.boxes[0].grown(-2)
    work = Work(picture.image)
    remover("erase", None, 0, 0).take_ink_off(work, [line(*title.boxes[0]), line(*small)])
    assert work.ink[small.slices].mean() > 0.45 * 255


@pytest.mark.parametrize(("detected", "count"), [(0.8, 2), (0, 1)])
def test_a_label_in_a_titles_outline_is_a_line_if_both_detectors_saw_it(detected, count):
    label = Line(Box(150, 4, 215, 24).corners(), score=0.85, detected=detected)
    assert len(joined([line(0, 0, 320, 100), label])) == count
