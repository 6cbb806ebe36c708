import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from pictures import loaded, saved
from unletter import Eraser, Region, Selection
from unletter.imaging.regions import Box
from unletter.restoring.plain import erase_plain_lines
from unletter.restoring.work import Work

PLACE = 60, 40


def _page(ground="white"):
    page = Image.new("RGB", (520, 160), ground)
    return page, ImageDraw.Draw(page)


def _written(draw, text, size=20, colour="black", place=PLACE):
    font = ImageFont.load_default(size)
    draw.text(place, text, colour, font)
    return Region(Box(*draw.textbbox(place, text, font)).grown(2).corners())


@pytest.mark.parametrize("seed", range(12))
def test_bare_letters_on_one_colour_go_exactly_and_nothing_else_changes(seed):
    rng = np.random.default_rng(seed)
    ground, colour = (tuple(rng.integers(256, size=3).tolist()) for _ in range(2))
    page, draw = _page(ground)
    draw.line((0, 30, 520, 30), "grey")
    draw.rectangle((20, 44, 40, 64), "red")
    truth = np.array(page)
    text = "".join(rng.choice([*"abgijpqyAQ0179@,. "], 12)).strip()
    line = _written(draw, text, int(rng.integers(14, 44)), colour)
    work = Work(np.array(page))
    assert erase_plain_lines(work, [line]) == []
    assert (work.image == truth).all()
    assert ((work.changed > 0) == (np.array(page) != truth).any(2)).all()


def test_a_full_stop_just_outside_the_outline_goes_too():
    page, draw = _page()
    line = _written(draw, "The end", 30)
    draw.rectangle((line.box.right + 2, 66, line.box.right + 4, 68), "black")
    work = Work(np.array(page))
    erase_plain_lines(work, [line])
    assert (work.image == 255).all()


MORE_THAN_LETTERS = {
    "rule": lambda draw, box: draw.line((0, box.top + 8, 520, box.top + 8), "black"),
    "underline": lambda draw, box: draw.line(box.corners()[2:].ravel().tolist(), 0),
    "tight pill": lambda draw, box: draw.rounded_rectangle(box, 6, "#4060c0"),
    "pale pill": lambda draw, box: draw.rounded_rectangle(box, 6, "#f4f4f4"),
    "border": lambda draw, box: draw.rounded_rectangle(box, 6, None, "black"),
    "dots": lambda draw, box: draw.point([(n % 99 * 5, n // 99 * 5) for n in range(3000)], 0),
    "dotted rule": lambda draw, box: draw.point([(x, box.top) for x in range(0, 520, 6)], 0),
    "marker": lambda draw, box: draw.rectangle((*box[:2], box.left + 12, box.top + 12), "red"),
}


@pytest.mark.parametrize("thing", MORE_THAN_LETTERS)
def test_what_may_be_more_than_letters_is_left_to_the_network(thing):
    page, draw = _page()
    MORE_THAN_LETTERS[thing](draw, _written(_page()[1], "Order now").box)
    line = _written(draw, "Order now")
    work = Work(np.array(page))
    assert erase_plain_lines(work, [line]) == [line]
    assert not work.changed.any()


def test_a_close_line_that_is_kept_stays_whole():
    page, draw = _page()
    kept = _written(draw, "jumping, quietly", place=(60, 20))
    truth, gone = np.array(page), _written(draw, "Little old idiom", place=(60, 42))
    selection = Selection(spare=[kept])
    result = Eraser(detector="builtin").process(np.array(page), selection, [kept, gone])
    assert len(result.kept) == 1
    assert (result.image[: kept.box.bottom] == truth[: kept.box.bottom]).all()
    assert (result.image[kept.box.bottom + 2 :] == 255).all()


@pytest.mark.parametrize("quality", [60, 75, 90, 95, 100])
def test_no_line_counts_as_erased_whose_ringing_joins_it_to_a_larger_one(quality):
    page, draw = _page()
    lines = [
        _written(draw, "A longer line of larger letters", 30, place=(20, 20)),
        *(_written(draw, "1.5", 12, place=(left, 54)) for left in range(30, 400, 45)),
    ]
    work = Work(np.array(loaded(saved(page, "JPEG", quality=quality))))
    left = erase_plain_lines(work, lines)
    assert all(line in left or work.image[line.box.grown(-2).slices].min() > 200 for line in lines)
