from contextlib import suppress

import numpy as np
import pytest

from pictures import gradient
from unletter.imaging.regions import Box, Region
from unletter.training.style import CHOICES, Mechanism, Style, hierarchy_mask, random_style
from unletter_synth.material.study import study_image
from unletter_synth.rendering import colours, scenery
from unletter_synth.rendering.layout import SynthesisFailed, set_text
from unletter_synth.rendering.paint import Flourishes, painted
from unletter_synth.samples.pairs import crop_pair, whole_pair

DECORATED = Style(decoration=1, border=1, shadow=1, shadow_distance=3)
PLANES = ("image", "label", "stroke_mask", "region_mask", "real_text_mask")
MAKERS = {"whole": whole_pair, "crop": lambda *arguments: crop_pair(*arguments, 80, 128)}


def random_pairs(make, study, kit, count):
    for seed in range(count):
        with suppress(SynthesisFailed):
            yield seed, make(study, random_style(np.random.default_rng(seed), True), seed, kit)


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_pairs_keep_their_promises(make, study, kit):
    pairs = dict(random_pairs(make, study, kit, 40))
    assert len(pairs) >= 34
    for seed, pair in pairs.items():
        changed = (pair.image != pair.label).any(2)
        assert changed.sum() >= 8
        assert not (changed & (pair.stroke_mask == 0)).any()
        assert not (pair.real_text_mask & (pair.stroke_mask | pair.region_mask)).any()
        assert (pair.region_mask & pair.stroke_mask).any()
        again = make(study, pair.style, seed, kit)
        assert all(np.array_equal(getattr(pair, name), getattr(again, name)) for name in PLANES)


def visible_difference(study, kit, first, second):
    """The largest count, over some seeds, of pixels that clearly differ."""
    counts = []
    for seed in range(4):
        a, b = (whole_pair(study, style, seed, kit).image.astype(int) for style in (first, second))
        counts.append((np.abs(a - b).max(2) > 12).sum())
    return max(counts)


@pytest.mark.parametrize("element", Style._fields)
def test_each_element_acts(element, study, kit):
    low, high = (DECORATED._replace(**{element: c}) for c in (0, getattr(CHOICES, element) - 1))
    assert visible_difference(study, kit, low, high) > 30


@pytest.mark.parametrize("switch", ["mechanism", "decoration", "border", "shadow"])
def test_elements_that_the_hierarchy_masks_do_nothing(switch, study, kit):
    style = DECORATED._replace(**{switch: 0})
    acts = hierarchy_mask(np.array([style]))[0]
    other = Style(*np.where(acts, style, (np.array(style) + 1) % CHOICES).tolist())
    assert other != style
    assert np.array_equal(*(whole_pair(study, s, 3, kit).image for s in (style, other)))


@pytest.mark.parametrize("flourish", Flourishes._fields)
def test_each_flourish_shows(flourish, kit):
    lettering = set_text(kit.fonts.by_script["latin"][-1], 40, ["HELLO"], 10, embolden=0.03)
    colour, ground = np.float32([200, 40, 40]), np.float32([250, 250, 250])

    def total(extra):
        return painted(
            lettering, 40, DECORATED, extra, colour, ground, np.random.default_rng(1)
        ).planes.var((1, 2))

    assert not np.allclose(total(Flourishes()), total(Flourishes(**{flourish: True})), rtol=0.01)


def test_replication_pastes_the_images_own_ink(study, kit):
    (line,) = study.lines
    assert np.abs(line.text_colour - (150, 20, 20)).max() < 12
    assert np.abs(line.ground_colour - (240, 225, 200)).max() < 6
    ink = line.cutout[line.cutout[..., 3] > 0, :3]
    assert np.abs(np.median(ink, 0) - (150, 20, 20)).max() < 12
    pairs = [
        whole_pair(study, Style(mechanism=Mechanism.REPLICATE), seed, kit) for seed in range(5)
    ]
    assert (
        sum(
            (np.abs(p.image[p.stroke_mask > 0] - line.text_colour).max(1) < 30).sum() for p in pairs
        )
        > 1000
    )


def test_an_image_without_text_gives_pairs_but_cannot_be_replicated(kit):
    blank = study_image(gradient(0, (300, 200)), [])
    assert whole_pair(blank, Style(), 0, kit).stroke_mask.any()
    with pytest.raises(SynthesisFailed, match="no text to replicate"):
        whole_pair(blank, Style(mechanism=Mechanism.REPLICATE), 0, kit)


def test_an_image_full_of_text_fails_instead_of_giving_a_clean_pair(kit):
    image = gradient(0, (200, 100))
    with pytest.raises(SynthesisFailed):
        whole_pair(study_image(image, [Region(Box.of(image).corners())]), Style(), 0, kit)


def test_a_panel_holds_its_line():
    picture, line = np.zeros((80, 200, 3), np.uint8), Region(Box(60, 30, 140, 50).corners())
    scenery.paint_panel(
        picture, np.random.default_rng(0), [line], *np.float32([[200] * 3, [90] * 3])
    )
    assert picture[line.box.grown(-3).slices].min() > 60


def test_paragraphs_and_columns(kit):
    face = kit.fonts.by_script["latin"][0]
    rows = set_text(face, 40, ["ONE LINE", "TWO LINE"], 20).lines
    (column,) = set_text(face, 40, ["TALL"], 20, vertical=True).lines
    assert rows[0].box.bottom <= rows[1].box.top
    assert column.box.height > 3 * column.box.width


def test_a_borrowed_colour_is_one_of_the_pictures_that_shows_on_the_ground():
    ground, gold = np.float32([[20, 20, 20], [220, 180, 60]])
    picture = np.tile(np.uint8([ground, gold]), (40, 20, 1))
    for seed in range(10):
        assert (colours.borrowed(np.random.default_rng(seed), picture, ground) == gold).all()
