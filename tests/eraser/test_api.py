import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import huggingface_hub
import numpy as np
import pytest
from PIL import Image

import unletter
from pictures import gradient, lettered, loaded, psnr, saved
from tracing import LOOPBACK, network_calls
from unletter import Eraser, ImageError, Region, Selection, UsageError
from unletter.imaging.regions import Box
from unletter.models.presets import shipped

PICTURE = lettered()
FIRST, SECOND = PICTURE.boxes


def is_gone(image, box):
    return np.abs(image[box.slices].astype(int) - PICTURE.ground[box.slices]).max() < 25


def is_intact(image, box):
    return np.array_equal(image[box.slices], PICTURE.image[box.slices])


@pytest.mark.filterwarnings("ignore:using the built-in locator")
def test_each_kind_comes_back_as_it_went_in(tmp_path):
    content, array = saved(PICTURE.image, "PNG"), PICTURE.image.copy()
    (tmp_path / "a.png").write_bytes(content)
    expected = unletter.erase(array)
    assert np.array_equal(array, PICTURE.image)
    assert psnr(expected, PICTURE.ground) > 42
    assert np.array_equal(loaded(unletter.erase(content)), expected)
    for given in (tmp_path / "a.png", str(tmp_path / "a.png"), loaded(content)):
        result = unletter.erase(given)
        assert isinstance(result, Image.Image)
        assert np.array_equal(result, expected)


@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 3), (3, 500, 4), (500, 2, 1), (33, 65, 2)])
def test_odd_shapes(shape, eraser):
    array = np.full(shape, 77, np.uint8)
    assert np.array_equal(eraser.erase(array), array)


@pytest.mark.parametrize("mode", ["L", "P", "1", "CMYK", "RGBA"])
def test_real_text_goes_in_every_mode(mode, eraser):
    picture = lettered(ground=np.full((220, 400, 3), 255, np.uint8), fill="black")
    result = eraser.erase(Image.fromarray(picture.image).convert(mode, dither=Image.Dither.NONE))
    assert result.mode == mode
    assert np.array(result.convert("L")).min() > 245


def test_wrong_input_is_explained(eraser, tmp_path):
    with pytest.raises(ImageError, match="uint8"):
        eraser.erase(np.zeros((9, 9, 3)))
    with pytest.raises(ImageError, match=r"none\.png"):
        eraser.erase(tmp_path / "none.png")
    with pytest.raises(UsageError, match="locator preset"):
        Eraser(shipped("locator"), "builtin")
    with pytest.raises(UsageError, match="recogniser"):
        eraser.erase(PICTURE.image, Selection(only="5"))
    folder = shutil.copytree(shipped("eraser"), tmp_path / "model")
    (folder / "model.json").write_text('{"format_version": 99}')
    with pytest.raises(UsageError, match="newer"):
        Eraser(folder, "builtin")


def test_one_eraser_serves_many_threads(reading_eraser):
    images = [lettered(seed).image for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(reading_eraser.erase, images))
    assert np.array_equal(together, [reading_eraser.erase(image) for image in images])


def test_importing_is_instant_and_erasing_needs_neither_torch_nor_ray():
    script = (
        "import sys, unletter; assert 'numpy' not in sys.modules; import numpy;"
        "unletter.Eraser(detector='builtin').erase(numpy.zeros((64, 64, 3), 'uint8'));"
        "print(sorted({'torch', 'ray', 'paddleocr', 'grpc'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_without_paddleocrs_models_the_locator_works_alone(monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError

    monkeypatch.delenv("UNLETTER_OCR_MODELS", raising=False)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", unreachable)
    with pytest.warns(UserWarning, match="locator alone"):
        assert is_gone(Eraser().erase(PICTURE.image), FIRST)
    with pytest.raises(UsageError, match="cannot download"):
        Eraser(detector="paddle")


def test_a_box_limits_what_changes(eraser):
    box = FIRST._replace(right=165)
    result = eraser.process(PICTURE.image, Selection([box]))
    outside = np.ones(result.mask.shape, bool)
    outside[box.slices] = False
    assert is_gone(result.image, box._replace(right=160))
    assert np.array_equal(result.image[outside], PICTURE.image[outside])
    assert result.remaining == []


def test_a_mask_erases_text_and_also_what_is_not_text(eraser):
    image, mask = PICTURE.image.copy(), np.zeros(PICTURE.image.shape[:2], bool)
    image[180:200, 330:350] = 0
    mask[SECOND.slices] = mask[176:204, 326:354] = True
    result = eraser.erase(image, Selection(mask=mask))
    assert is_intact(result, FIRST)
    assert np.abs(result[100:].astype(int) - PICTURE.ground[100:]).max() < 25
    with pytest.raises(ImageError, match="mask is 400×100"):
        eraser.erase(image, Selection(mask=mask[:100]))


@pytest.mark.parametrize("selection", [Selection(only=r"\d{3} ?\d{4}"), Selection(keep="(?i)sale")])
def test_patterns_choose_lines(selection, reading_eraser):
    result = reading_eraser.process(PICTURE.image, selection)
    assert is_intact(result.image, FIRST)
    assert is_gone(result.image, SECOND)
    assert [region.text for region in result.kept] == ["Summer Sale Today"]


def test_a_mask_does_not_fill_over_a_line_that_is_kept(reading_eraser):
    everything = np.ones(PICTURE.image.shape[:2], bool)
    result = reading_eraser.process(PICTURE.image, Selection(mask=everything, keep="(?i)sale"))
    letters = PICTURE.image[:100].max(2) < 140
    assert np.array_equal(result.image[:100][letters], PICTURE.image[:100][letters])
    assert [region.text for region in result.kept] == ["Summer Sale Today"]


def test_small_text_in_a_long_strip_is_erased_across_tiles(eraser):
    lines = [("tiny words on a long strip", 13, (40, top)) for top in range(20, 4400, 173)]
    picture = lettered(ground=gradient(0, (260, 4500)), lines=lines)
    assert np.abs(eraser.erase(picture.image).astype(int) - picture.ground).max() < 40


def test_erasing_never_uses_the_network(ocr_models, tmp_path):
    """ONNX Runtime's reports, if they were on, would start some seconds after it loads."""
    (tmp_path / "a.png").write_bytes(saved(PICTURE.image, "PNG"))
    script = "import sys, time, unletter; unletter.erase(sys.argv[1]); time.sleep(10)"
    calls = network_calls([sys.executable, "-c", script, tmp_path / "a.png"], tmp_path)
    assert {call for call in calls if call[1] not in LOOPBACK} == set()


def test_a_logo_under_the_same_blob_of_a_mask_as_a_line_goes_too(eraser):
    image, mask = PICTURE.image.copy(), np.zeros(PICTURE.image.shape[:2], bool)
    image[135:165, 270:300], mask[120:180, 25:315] = (200, 30, 30), True
    result = eraser.erase(image, Selection(mask=mask))
    assert is_gone(result, Box(25, 120, 315, 180))
    assert np.array_equal(result[~mask], image[~mask])


@pytest.mark.parametrize("selection", [Selection(only="555"), Selection(keep="Sale")])
def test_lines_that_were_found_unread_are_read_for_a_pattern(selection, reading_eraser):
    found = reading_eraser.find(PICTURE.image)
    for given in (found, [Region(line.polygon) for line in found]):
        result = reading_eraser.process(PICTURE.image, selection, given).image
        assert is_intact(result, FIRST) and is_gone(result, SECOND)


def test_find_and_process_take_what_erase_takes(eraser, tmp_path):
    (path := tmp_path / "a.png").write_bytes(saved(PICTURE.image, "PNG"))
    expected = eraser.process(PICTURE.image).image
    for given in (path, str(path), path.read_bytes(), Image.open(path)):
        assert len(eraser.find(given)) == 2
        assert np.array_equal(eraser.process(given).image, expected)
    with pytest.raises(TypeError, match="not list"):
        eraser.find([1, 2])


def test_an_erasers_identity_follows_its_models_and_seed(ocr_models, tmp_path, monkeypatch):
    def altered(folder, graph="model.onnx"):
        copy = shutil.copytree(folder, tmp_path / folder.name)
        with (copy / graph).open("ab") as file:
            file.write(b"\x32\x01x")  # one more field: a model's description
        return copy

    erasers = [
        Eraser(),
        Eraser(detector="builtin"),
        Eraser(altered(shipped("eraser"))),
        Eraser(locator=altered(shipped("locator"))),
        Eraser(method="inpaint"),
        Eraser(method="inpaint", seed=1),
    ]
    assert erasers[0].identity() == Eraser(threads=1).identity()
    for folder in ocr_models.values():
        altered(folder, "inference.onnx")
    monkeypatch.setenv("UNLETTER_OCR_MODELS", str(tmp_path))
    assert len({eraser.identity() for eraser in (*erasers, Eraser())}) == 7


def test_overlay_spares_the_lines_that_are_part_of_the_scene(eraser):
    first, second = eraser.find(PICTURE.image)
    found = [replace(first, overlay=0.1), replace(second, overlay=0.9)]
    result = eraser.process(PICTURE.image, Selection(overlay=True), found)
    assert is_intact(result.image, FIRST) and is_gone(result.image, SECOND)
    assert [line.kind for line in (*result.kept, *result.erased)] == ["scene", "overlay"]


def test_nothing_changes_in_a_spared_box(eraser):
    box = FIRST._replace(right=165)
    result = eraser.erase(PICTURE.image, Selection(spared_boxes=[box]))
    assert is_intact(result, box) and is_gone(result, SECOND)
    assert is_gone(result, FIRST._replace(left=180))
