"""Deep pixels reach the eraser as float32, scaled to the data, and come back with every bit."""

import numpy as np
import pytest

from pictures import lettered
from unletter import Eraser
from unletter.formats.frame import Frame, edited

BLACK = np.zeros((220, 400, 3), np.uint8)
INK = lettered(ground=BLACK, fill="white").image[..., 0] / 255


def view_of(pixels):
    return next(Frame.of_array(pixels.astype(np.uint16)).planes()).view


@pytest.mark.parametrize("seed", range(12))
def test_neither_hot_pixels_nor_bright_text_darken_the_data(seed):
    rng = np.random.default_rng(seed)
    top = 2 ** rng.integers(8, 14) - 1
    data = np.linspace(0.3, rng.uniform(0.6, 1), 400) * top * np.ones((220, 1))
    pixels = data + (65535 - data) * INK
    pixels[rng.integers(220, size=20), rng.integers(400, size=20)] = 65535
    view = view_of(pixels)
    assert (view.dtype, view.shape) == (np.float32, (220, 400, 3))
    assert 50 < np.median(view[:, -10:]) <= 128, "bright, with room for the text above it"
    assert view.max() > 255


def test_a_small_bright_label_is_data_and_keeps_its_text():
    pixels = np.full((220, 400), 900.0)
    pixels[125:170, 30:240] = (60000 - 30000 * INK)[125:170, 30:240]
    assert view_of(pixels).max() < 255


@pytest.mark.parametrize("top", [1023, 4095, 65535])
def test_a_fill_keeps_every_bit(top):
    ground = np.random.default_rng(top).integers(0, top + 1, (220, 400, 3), np.uint16)
    frame = Frame.of_array(np.where(INK[..., None] > 0, np.uint16(65535), ground))

    def true_fill(frame):
        (plane,) = frame.planes()
        scale = plane.view[0, 0].sum() / ground[0, 0].sum()
        plane.put(np.float32(ground * scale), np.uint8(INK > 0))

    assert np.array_equal(next(edited([frame], true_fill)).pixels, ground)


@pytest.mark.parametrize("ink", [0, 65535])
def test_text_goes_from_twelve_bit_data_with_a_hot_pixel(ink, eraser):
    ground = np.linspace(1000, 3000, 400) * np.ones((220, 1))
    pixels = np.uint16(ground + (ink - ground) * INK)
    pixels[0, 0] = ground[0, 0] = 65535
    result = eraser.erase(pixels)
    assert np.percentile(np.abs(result - ground)[INK > 0], 99) < 100
    assert len(np.unique(result[INK > 0.5])) > 20


@pytest.mark.parametrize("method", ["erase", "inpaint"])
def test_a_deep_fill_is_finer_than_eight_bits(method):
    ground = np.linspace(40000, 42000, 400) * np.ones((220, 1))
    result = Eraser(detector="builtin", method=method).erase(np.uint16(ground * (1 - 0.9 * INK)))
    assert len(np.unique(result[INK > 0.5])) > 200  # 8 bits have eight levels there
    assert np.median(np.abs(result - ground)[INK > 0.5]) < 257 / 2
