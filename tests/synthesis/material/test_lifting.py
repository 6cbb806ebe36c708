import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from skimage import data

from pictures import lettered
from unletter.datasets.annotations import Source
from unletter.imaging.patches import TEXT_HEIGHT
from unletter.imaging.regions import Region
from unletter.models.session import Model
from unletter.training.settings import load_settings
from unletter.training.style import Mechanism, Style
from unletter_synth.material.study import study_image
from unletter_synth.material.study_cache import StudyCache
from unletter_synth.samples.pairs import crop_pair

LINE = [("Open Late", 44, (60, 50))]
GLOW = np.array([255, 40, 150])


def glowing(ground):
    """White letters with a pink glow, and the glow's true opacity."""
    ink = lettered(ground=np.zeros_like(ground), lines=LINE, fill="white", stroke_width=1)
    letters = ink.image / 255
    glow = np.asarray(Image.fromarray(ink.image).filter(ImageFilter.GaussianBlur(6))) / 255
    glow = np.minimum(1, 2 * glow)
    image = (ground * (1 - glow) + GLOW * glow) * (1 - letters) + 255 * letters
    return image.round().astype(np.uint8), Region(ink.boxes[0].corners()), glow[..., 0]


def dusk(seed):
    top, bottom = np.random.default_rng(seed).uniform(15, 80, (2, 3))
    return np.tile(np.linspace(top, bottom, 160)[:, None], (1, 340, 1)).astype(np.uint8)


@pytest.fixture(scope="module")
def model():
    return Model("eraser")


@pytest.mark.parametrize("seed", range(4))
def test_a_line_is_lifted_with_its_glow_and_without_its_ground(seed, model):
    image, region, glow = glowing(dusk(seed))
    (line,) = study_image(image, [region], eraser=model).lines
    pixels, core, _ = line.lifted
    alpha, scale = pixels[..., 3] / 255, min(1, TEXT_HEIGHT / region.thickness)
    assert alpha.sum() == pytest.approx(glow.sum() * scale**2, rel=0.3)
    halo = (alpha > 0.25) & (alpha < 0.6)
    assert np.abs(np.median(pixels[halo, :3], 0) - GLOW).max() < 45
    assert core.top > 3, "the glow reaches beyond the box"
    assert alpha[[0, -1]].max() < 0.15


def test_nothing_is_lifted_off_a_texture(model):
    image, region, _ = glowing(np.dstack([data.gravel()[:160, :340]] * 3))
    assert study_image(image, [region], eraser=model).liftable == []


def on_gravel():
    return (np.dstack([data.gravel()[:160, :340]] * 3) * (0.7, 0.8, 0.5)).astype(np.uint8)


@pytest.mark.parametrize("way", [(1, 1), (-1, 1), (1, -1)])
def test_a_long_shadow_is_cut_out_of_a_texture(way, model):
    image = ground = on_gravel()
    for step in range(18, 0, -1):
        lines = [("Open Late", 44, (60 + way[0] * step, 50 + way[1] * step))]
        image = lettered(ground=image, lines=lines, fill="#402080", stroke_width=1).image
    image, _, (box,) = lettered(ground=image, lines=LINE, fill="white", stroke_width=1)
    region = Region(box.corners())
    (line,) = study_image(image, [region], eraser=model).liftable
    inked = (np.abs(image.astype(int) - ground).max(2) > 30).sum()
    scale = min(1, TEXT_HEIGHT / region.thickness)
    assert (line.lifted.pixels[..., 3] > 127).sum() == pytest.approx(inked * scale**2, rel=0.12)
    assert line.lifted.panel is None


def test_a_panel_comes_along_as_ground(model, study, kit):
    ground = Image.fromarray(on_gravel())
    ImageDraw.Draw(ground).rounded_rectangle((44, 52, 282, 110), 12, (170, 20, 40))
    image, _, (box,) = lettered(ground=np.array(ground), lines=LINE, fill="white")
    (line,) = study_image(image, [Region(box.corners())], eraser=model).liftable
    pixels, _, panel = line.lifted
    assert np.abs(panel[pixels[..., 3] > 0].astype(int) - (170, 20, 40, 255)).max() < 6
    assert (pixels[..., 3] > 127).sum() < 0.3 * (panel[..., 3] > 127).sum()
    pair = crop_pair(study, Style(Mechanism.REPLICATE), 0, kit, 80, 128, line)
    assert np.median(pair.label[pair.opacity > 200], 0) == pytest.approx((170, 20, 40), abs=30)


def test_a_lifted_line_survives_the_cache_and_makes_exact_pairs(study, kit, tmp_path):
    image, region, _ = glowing(dusk(0))
    Image.fromarray(image).save(tmp_path / "a.png")
    cache, source = (
        StudyCache(tmp_path, load_settings(detector="none")),
        Source(tmp_path / "a.png", (region,)),
    )
    (first,), (line,) = (cache.study(source).liftable for _ in range(2))
    assert np.array_equal(first.lifted.pixels, line.lifted.pixels)
    assert first.lifted.core == line.lifted.core
    for seed in range(8):
        pair = crop_pair(study, Style(Mechanism.REPLICATE), seed, kit, 80, 128, line)
        changed = (pair.image != pair.label).any(2)
        assert not (changed & (pair.stroke_mask == 0)).any()
        assert (changed & (pair.region_mask == 0)).any()
