"""Only the blocks in which something was erased are coded again."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import Image

from edits import painting
from pictures import gradient, lettered, loaded, saved
from unletter import ImageError
from unletter.formats import jpeg_coefficients
from unletter.formats.registry import rewrite_file

jpeglib = pytest.importorskip("jpeglib")
BOX = np.s_[32:64, 32:96]
COLOUR = (200, 60, 90)


def photo(seed, size=(141, 99)):
    """With colours that clip, which no round trip through pixels could keep."""
    small = np.random.default_rng(seed).integers(-90, 345, (25, 35, 3)).astype(np.float32)
    return cv2.resize(small, size).clip(0, 255).astype(np.uint8)


def sampled(*factors):
    def write(pixels, path):
        image = jpeglib.from_spatial(pixels)
        image.samp_factor = np.array(factors)
        image.write_spatial(str(path), qt=80)
        return path.read_bytes()

    return write


def by_pillow(mode, **options):
    return lambda pixels, _: saved(Image.fromarray(pixels).convert(mode), "JPEG", **options)


def with_black(pixels):
    return np.dstack([pixels, pixels[..., 0] // 3 + pixels[..., 1] // 3])


WRITERS = {
    "4:2:0": by_pillow("RGB"),
    "4:2:2 with restarts": by_pillow("RGB", subsampling=1, restart_marker_blocks=3),
    "4:4:4 at full quality": by_pillow("RGB", subsampling=0, quality=100),
    "4:4:0": sampled((2, 1), (1, 1), (1, 1)),
    "4:1:1": sampled((1, 4), (1, 1), (1, 1)),
    "4:4:4 as ffmpeg writes it": sampled((2, 1), (2, 1), (2, 1)),
    "progressive": by_pillow("RGB", progressive=True),
    "grey": by_pillow("L"),
    "progressive grey": by_pillow("L", progressive=True, subsampling=2),
    "RGB": by_pillow("RGB", keep_rgb=True),
    "progressive RGB": by_pillow("RGB", keep_rgb=True, progressive=True),
    "CMYK": lambda pixels, _: saved(Image.fromarray(with_black(pixels), "CMYK"), "JPEG"),
    "progressive CMYK": by_pillow("CMYK", progressive=True),
    "YCCK": lambda pixels, _: bytes(
        imagecodecs.jpeg8_encode(with_black(pixels), 85, colorspace="cmyk", outcolorspace="ycck")
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_all_other_blocks_are_identical(name, tmp_path, capfd):
    content = WRITERS[name](photo(0), tmp_path / "a.jpg")
    result = rewrite_file(content, painting(BOX, COLOUR))
    old, new = (cv2.imdecode(np.frombuffer(file, np.uint8), 1) for file in (content, result))
    changed = (old != new).any(2)
    changed[31:65, 31:97] = False  # a decoder spreads chroma by one pixel
    assert not changed.any()
    before, after = loaded(content), loaded(result)
    assert (after.layer, after.quantization) == (before.layer, before.quantization)
    assert after.info.get("progressive") == before.info.get("progressive")
    expected = np.mean(COLOUR) if after.mode == "L" else COLOUR
    assert np.abs(np.array(after.convert("RGB"))[34:62, 34:94] - np.array(expected)).max() < 9
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["4:2:0", "progressive", "grey", "CMYK", "YCCK"])
def test_an_erased_block_carries_nothing_of_its_old_pixels(name, tmp_path):
    first, second = photo(0), photo(0)
    second[BOX] = photo(1)[BOX]
    edit = painting(np.s_[31:65, 31:97], COLOUR)
    files = (WRITERS[name](pixels, tmp_path / "a.jpg") for pixels in (first, second))
    assert len({rewrite_file(file, edit) for file in files}) == 1


@pytest.mark.parametrize("quality", [75, 92])
def test_smooth_ground_keeps_no_letter_shapes(quality):
    """The edit is exact: the true ground, on the strokes and two pixels around them."""
    picture = lettered()
    strokes = cv2.dilate(np.uint8((picture.image != picture.ground).any(2)), np.ones((5, 5)))

    def edit(frame):
        next(frame.planes()).put(picture.ground, strokes)

    def detail(content):
        grey = np.float32(loaded(content).convert("L"))
        return grey - cv2.GaussianBlur(grey, (0, 0), 4)

    content = saved(picture.image, "JPEG", quality=quality)
    letters, left = detail(content), detail(rewrite_file(content, edit))
    assert abs((letters * left).sum() / (letters**2).sum()) < 0.003


def test_the_edges_of_odd_sizes():
    rng = np.random.default_rng(0)
    for size in [(1, 1), *rng.integers(2, 40, (8, 2)).tolist()]:
        result = rewrite_file(saved(gradient(0, size), "JPEG"), painting(np.s_[:, :], COLOUR))
        assert np.abs(np.array(loaded(result)) - np.array(COLOUR)).max() < 4


def test_threads_do_not_mix_files_and_nothing_passes_through_the_disk(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/nonexistent")
    files = [saved(photo(seed), "JPEG", progressive=bool(seed % 2)) for seed in range(12)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(rewrite_file, files, [painting(BOX, 0)] * 12))
    assert together == [rewrite_file(file, painting(BOX, 0)) for file in files]


@pytest.mark.parametrize("name", ["4:2:2 with restarts", "progressive", "CMYK"])
def test_a_damaged_file_never_ends_the_process(name, tmp_path):
    rng, content, written = np.random.default_rng(0), WRITERS[name](photo(0, (40, 36)), None), 0
    for _ in range(150):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[rng.integers(len(damaged), size=2)] = rng.choice([255, *rng.integers(256, size=3)])
        with suppress(ImageError):
            written += loaded(rewrite_file(damaged.tobytes(), painting(BOX, 0))).format == "JPEG"
    assert written > 50


def test_without_the_library_no_chroma_is_lost(monkeypatch, tmp_path):
    monkeypatch.setattr(jpeg_coefficients, "_library", lambda _: None)
    content = WRITERS["4:4:0"](photo(0), tmp_path / "a.jpg")
    before, after = loaded(content), loaded(rewrite_file(content, painting(BOX, COLOUR)))
    assert after.quantization == before.quantization
    assert [layer[1:3] for layer in after.layer] == [(1, 1)] * 3
