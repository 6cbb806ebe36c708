import cv2
import numpy as np
import pytest
from benchmarks import peer

from pictures import lettered
from unletter import Selection
from unletter.finding.ocr import Ocr
from unletter.imaging.regions import Region, share_inside, upright_crop

TEXTS = ["Summer Sale Today", "Call 555 0142", "ann@example.com, 9:30"]
LINES = [(TEXTS[0], 36, (24, 20)), (TEXTS[1], 24, (40, 100)), (TEXTS[2], 16, (30, 170))]


@pytest.fixture(scope="module")
def ocr(ocr_models):
    return Ocr()


@pytest.mark.skipif(not peer.PYTHON.exists(), reason="`make peer` installs the paddleocr package")
def test_boxes_and_words_are_those_of_paddleocr(ocr, ocr_models):
    paddle = peer.Peer(ocr_models, threads=1)
    for seed, degrees in enumerate((0, 5)):
        image = lettered(seed, (416, 256), LINES).image
        tilt = cv2.getRotationMatrix2D((208, 128), degrees, 1)
        image = cv2.warpAffine(image, tilt, (416, 256), borderMode=cv2.BORDER_REPLICATE)
        bgr = np.ascontiguousarray(image[..., ::-1])
        theirs, ours = (
            sorted(boxes, key=lambda box: box.box.top)
            for boxes in (map(Region, paddle.detect(bgr, 1600)), ocr.detect(image))
        )
        for first, second in zip(theirs, ours, strict=True):
            assert min(share_inside(first, [second]), share_inside(second, [first])) > 0.85
        words = [text for text, _ in paddle.read([upright_crop(bgr, b) for b in theirs])]
        assert [ocr.read(image, box).text for box in ours] == words == TEXTS


@pytest.mark.parametrize("turns", range(4))
def test_a_page_is_read_at_every_turn_and_its_words_settle_its_numbers(turns, reading_eraser):
    lines = [*LINES[:2], ("the code for today is", 20, (30, 150)), ("6006", 20, (30, 185))]
    image = np.ascontiguousarray(np.rot90(lettered(lines=lines).image, turns))
    result = reading_eraser.choose(image, Selection(only="555 0142|6006"))
    assert sorted(line.text for line in result.erased) == ["6006", "Call 555 0142"]


def test_small_print_in_a_large_screenshot_is_read_as_in_a_crop(reading_eraser):
    lines = [(f"user{n}@example.com 415-555-01{n}2", 11, (20, 20 + 22 * n)) for n in range(3)]
    image = lettered(ground=np.full((1440, 2560, 3), 255, np.uint8), lines=lines).image
    whole, crop = (
        [line.text for line in reading_eraser.find(part, read=True)]
        for part in (image, image[:120, :300])
    )
    assert " ".join(whole) == " ".join(crop) == " ".join(text for text, *_ in lines)


def test_a_very_long_strip_is_searched_to_its_end(reading_eraser):
    lines = [("Call 555 0142", 24, (40, 60)), ("Chapter Two", 24, (40, 16_500))]
    lines += [("Call 555 0199", 24, (40, 32_900))]
    picture = lettered(ground=np.full((33_000, 240, 3), 250, np.uint8), lines=lines)
    result = reading_eraser.process(picture.image, Selection(only="555"))
    assert [result.image[box.slices].min() > 225 for box in picture.boxes] == [True, False, True]
