"""What is written must not depend on what a box held. These tests need no recogniser."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from skimage import data

from pictures import gradient, loaded, saved
from unletter.formats.kinds import still
from unletter.formats.registry import rewrite_file
from unletter.imaging.regions import Box, Region, region_mask
from unletter.redaction.cover import covered
from unletter.redaction.turn import Turn

SIZE = 260, 130
FONT = ImageFont.load_default(15)


def ruled(seed):
    image = np.full((130, 260, 3), 250, np.uint8)
    image[[43, 82]] = image[:, [55, 205]] = 90
    return image


def tuft(seed):
    """A photo that is mostly plain sky, with a soft thing that reaches the box."""
    image, rng = np.full((130, 260, 3), 240, np.float32), np.random.default_rng(seed)
    y, x = np.ogrid[:130, :260]
    fibres = cv2.GaussianBlur(rng.random((130, 260), np.float32), (0, 0), 1.5)
    shade = (1 - np.hypot(x - 200, y - 62) / 45).clip(0) * fibres * 400
    return (image - shade[..., None] * (0.8, 0.9, 1)).clip(0, 255).astype(np.uint8)


GROUNDS = {
    "flat": lambda seed: np.full((130, 260, 3), gradient(seed, (1, 1))[0, 0]),
    "graded": lambda seed: gradient(seed, SIZE),
    "photographic": lambda seed: data.astronaut()[300 + 9 * seed :, 20 * seed :][:130, :260].copy(),
    "tuft": tuft,
    "ruled": ruled,
}
TURNED = Image.Exif()
TURNED[274] = 6
WRITERS = {
    "PNG": lambda pixels: saved(pixels, "PNG"),
    "JPEG": lambda pixels: saved(pixels, "JPEG", quality=85),
    "JPEG 4:4:4": lambda pixels: saved(pixels, "JPEG", quality=95, subsampling=0, progressive=True),
    "grey JPEG": lambda pixels: saved(Image.fromarray(pixels).convert("L"), "JPEG", quality=85),
    "turned JPEG": lambda pixels: saved(np.rot90(pixels), "JPEG", quality=90, exif=TURNED),
    "CMYK TIFF": lambda pixels: saved(Image.fromarray(pixels).convert("CMYK"), "TIFF"),
}


def redacted(content, boxes, kept=()):
    def edit(frame):
        for plane in frame.planes():
            plane.put(*covered(plane.view, boxes, kept, plane.blocks))

    return rewrite_file(content, edit)


def with_secret(ground, box, rng):
    """Random digits in a random colour, cut off at the box."""
    image, colour = Image.fromarray(ground), tuple(rng.integers(0, 120, 3).tolist())
    ImageDraw.Draw(image).text(box.polygon[0] + 1, str(rng.integers(10**17)), colour, FONT)
    return np.where(region_mask([box], Box.of(ground))[..., None] > 0, np.array(image), ground)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("ground", GROUNDS)
def test_pictures_that_differ_only_in_the_box_give_the_same_file(ground, writer):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        left, top = rng.integers((58, 46), (80, 60)).tolist()
        corners = Box(left, top, left + 120, top + 19).corners()
        is_tilted = seed == 2 and ground != "ruled"
        box = Region(Turn(3 * is_tilted).points_back(corners))
        pictures = [with_secret(GROUNDS[ground](seed), box, rng) for _ in range(3)]
        assert not np.array_equal(*pictures[:2])
        assert len({redacted(WRITERS[writer](picture), [box]) for picture in pictures}) == 1, seed


@pytest.mark.parametrize("quality", [30, 60])
def test_ringing_is_never_taken_for_a_mark_however_strong(quality):
    ground = np.full((130, 260, 3), 215, np.uint8)
    for seed in range(8):
        rng, box = np.random.default_rng(seed), Box(0, 0, 114, 18).moved(63 - seed % 3, 47)
        files = set()
        for _ in range(2):
            picture = ground.copy()
            picture[box.slices] = 255 * rng.integers(2, size=(box.height, box.width, 1))
            files.add(redacted(saved(picture, "JPEG", quality=quality), [Region(box.corners())]))
        assert len(files) == 1, seed


def test_nothing_else_changes_in_a_lossless_picture_and_a_deep_one_stays_deep():
    ground = np.linspace(100, 101, 260, dtype=np.float32)[:, None] * np.ones((130, 1, 3), "f")
    image, box = ground.copy(), Box(60, 50, 180, 70)
    image[box.slices] = 300
    result, mask = covered(image, [Region(box.corners())], [], None)
    assert np.array_equal(mask, region_mask([Region(box.corners())], Box.of(image)))
    assert np.array_equal(result[mask == 0], image[mask == 0])
    assert np.abs(result - ground).max() < 0.05


def test_rules_that_cross_the_box_are_drawn_again():
    box, image = Box(30, 36, 150, 56), ruled(0)
    image[box.slices] = 0
    result, _ = covered(image, [Region(box.corners())], [], None)
    assert np.abs(result.astype(int) - ruled(0)).max() < 6


def crowded(secret):
    """A word on either side, a line above and a button's edge all share the secret's blocks."""
    image = Image.new("RGB", SIZE, "white")
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((8, 30, 250, 75), 8, (215, 232, 250))
    draw.text((20, 34), "please keep this line of words", "black", FONT)
    for x, text in ((34, "call"), (64, secret), (172, "today")):
        draw.text((x, 52), text, "black", FONT)
    return np.array(image)


CROWDED_BOX = Box(61, 53, 170, 71)
WORDS = [
    Region(Box(*b).corners()) for b in ((16, 32, 240, 53), (30, 52, 61, 72), (170, 52, 216, 72))
]


@pytest.mark.parametrize("quality", [75, 90])
def test_neighbours_in_the_same_blocks_look_as_they_did(quality):
    content = saved(crowded("415 555 0132"), "JPEG", quality=quality)
    result = np.array(loaded(redacted(content, [Region(CROWDED_BOX.corners())], WORDS)))
    error = np.abs(result.astype(int) - crowded("")).max(2)
    plain = np.abs(np.array(loaded(saved(crowded(""), "JPEG", quality=quality)), int) - crowded(""))
    assert error.mean() < 1.5 * plain.max(2).mean()
    assert np.percentile(error[CROWDED_BOX.slices], 90) < 12


def test_neighbours_in_the_same_blocks_keep_little_of_the_secrets_ringing():
    """How much of the difference that two secrets make outside the box is still there."""
    files = [saved(crowded(text), "JPEG", quality=90) for text in ("415 555 0132", "873 290 6648")]
    outside = region_mask([box := Region(CROWDED_BOX.corners())], Box(0, 0, *SIZE)) == 0
    stills = [still(file) for file in files]
    results = [covered(pixels, [box], WORDS, blocks)[0] for pixels, blocks in stills]
    before, after = ((a != b).any(2)[outside] for a, b in ([s[0] for s in stills], results))
    assert after.sum() < 0.1 * before.sum()
