import json
import shutil

import numpy as np
import pytest
from PIL import Image

from pictures import lettered
from unletter.cli.main import main
from unletter.datasets.annotations import Source, find_sources
from unletter.imaging.regions import Box, Region
from unletter.training.settings import load_settings
from unletter_synth.material import study_cache
from unletter_synth.material.library import FIRST_WINDOW, Library
from unletter_synth.material.source_list import Material
from unletter_synth.material.study_cache import StudyCache
from unletter_synth.rendering.layout import SynthesisFailed
from unletter_synth.samples import pairs
from unletter_synth.samples.locator import kernel_maps
from unletter_synth.worker import SynthWorker

SETTINGS = load_settings(detector="none", batch_size=6)


@pytest.fixture
def worker(boxed_folder, tmp_path, fonts):
    made = SynthWorker(Material(find_sources(boxed_folder)), SETTINGS, tmp_path)
    made._fonts = fonts
    return made


def test_a_batch_follows_from_its_number(worker):
    first, other, again = (worker.batch(number).planes["image"] for number in (5, 6, 5))
    assert first.shape == (6, 80, 128, 3)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_failures_are_counted_and_replaced(worker, monkeypatch):
    before, real, failing = worker.batch(0).failures, pairs.crop_pair, [1, 2, 3]

    def flaky(*arguments, **options):
        if failing and failing.pop():
            raise SynthesisFailed("on purpose")
        return real(*arguments, **options)

    monkeypatch.setattr(pairs, "crop_pair", flaky)
    batch = worker.batch(0)
    assert batch.failures >= 3 > before
    assert batch.planes["stroke_mask"].any((1, 2, 3)).tolist() == [True] * 6


def test_a_study_is_cached_by_content(boxed_folder, tmp_path, monkeypatch):
    source, cache = find_sources(boxed_folder)[0], StudyCache(tmp_path / "cache", SETTINGS)
    first = cache.study(source)
    monkeypatch.setattr(study_cache, "study_image", None)
    again = cache.study(Source(shutil.copy(source.path, tmp_path / "renamed.png"), source.regions))
    assert again.lines[0].content == "Grand Opening"
    assert np.array_equal(again.lines[0].cutout, first.lines[0].cutout)
    assert np.array_equal(again.blank_places, first.blank_places)
    assert len(list((tmp_path / "cache").glob("*.msgpack"))) == 1


def test_a_damaged_study_is_made_again(boxed_folder, tmp_path):
    source, cache = find_sources(boxed_folder)[0], StudyCache(tmp_path, SETTINGS)
    cache.study(source)
    (entry,) = tmp_path.glob("*.msgpack")
    entry.write_bytes(entry.read_bytes()[:100])
    assert cache.study(source).lines[0].content == "Grand Opening"


def test_paddleocr_reads_an_image_without_boxes(ocr_models, boxed_folder, tmp_path):
    study = StudyCache(tmp_path, load_settings()).study(Source(boxed_folder / "0.png"))
    assert [line.content for line in study.lines] == ["Grand Opening"]


def test_text_that_a_list_misses_is_kept_clear_too(tmp_path):
    picture = lettered()
    Image.fromarray(picture.image).save(tmp_path / "a.png")
    source = Source(tmp_path / "a.png", (Region(picture.boxes[0].corners()),))
    study = StudyCache(tmp_path, load_settings(detector="builtin")).study(source)
    assert study.real_text_mask[picture.boxes[1].slices].mean() > 0.8 * 255


def test_a_large_set_is_studied_bit_by_bit_in_bounded_memory():
    class Counting:
        calls = 0

        def study(self, source):
            self.calls += 1
            return source

    cache, rng = Counting(), np.random.default_rng(0)
    library = Library([Source(number) for number in range(60_000)], cache, 0, 192)
    for _ in range(100):
        library.draw(rng, 0)
    assert cache.calls == FIRST_WINDOW
    for passed in range(3000):
        library.draw(rng, passed)
    assert len(library._held) <= 192 + FIRST_WINDOW


def test_kernels_shrink_as_in_psenet():
    regions = [
        Region(Box(20, 20, 181, 61).corners()),
        Region(Box(20, 80, 100, 110).corners(), "###"),
    ]
    maps, known = kernel_maps(regions, 128, 224)
    heights = 2 * maps[:, 50].sum(0) / 255
    # d = 160·40·(1 − r²) / 400 on each side: 8.2 for r = 0.7 and 13.4 for r = 0.4.
    assert heights == pytest.approx([41, 41 - 16.3, 41 - 26.9], abs=1.5)
    assert known[47, 30] == 0
    assert known[20, 30] == 255


def test_synth_writes_pairs_and_names_what_it_skips(boxed_folder, tmp_path, capsys):
    images, output = shutil.copytree(boxed_folder, tmp_path / "in"), tmp_path / "out"
    (images / "broken.jpg").write_bytes(b"not a picture")
    assert main(["synth", str(images), "-o", str(output), "--count", "5"]) == 0
    assert "broken.jpg" in capsys.readouterr().err
    records = [json.loads(line) for line in (output / "pairs.jsonl").read_text().splitlines()]
    assert len(records) == 5
    for record in records:
        image, label, mask = (
            np.array(Image.open(output / f / record["name"])) for f in ("images", "labels", "masks")
        )
        assert len(record["style"]) == 20
        assert (image != label).any()
        assert np.array_equal(image[mask == 0], label[mask == 0])
    assert main(["synth", str(images), "-o", str(output), "--count", "5"]) == 2
