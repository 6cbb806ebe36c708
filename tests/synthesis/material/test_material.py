"""Which images a run learns from, which it holds out, and retouched pairs."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pictures import lettered
from unletter.cli.main import main
from unletter.datasets.annotations import Source, find_sources
from unletter.imaging.regions import Box, Region
from unletter.training.settings import load_settings
from unletter_synth.material.inputs import retouched_sources
from unletter_synth.material.library import Library
from unletter_synth.material.source_list import Material, SourceFile, material_of
from unletter_synth.material.study_cache import StudyCache
from unletter_synth.worker import SynthWorker


def named(count, folder="a"):
    return [Source(Path(folder, f"{number}.jpg")) for number in range(count)]


@pytest.mark.parametrize(("count", "held"), [(1, 0), (3, 0), (4, 1), (20, 3), (5000, 16)])
def test_some_images_are_held_out_by_name(count, held):
    material = material_of(named(count), [], 16)
    assert (len(material.held_out), len(material.images)) == (held, count - held)
    assert not set(material.held_out) & set(material.images)
    moved = material_of(named(count, "elsewhere")[::-1], [], 16)
    assert [s.path.name for s in moved.held_out] == [s.path.name for s in material.held_out]


def test_an_image_that_is_held_out_is_not_learnt_as_a_pair_either():
    images = named(20)
    pairs = [Source(source.path, label=Path("label.png")) for source in images[:10]]
    material = material_of(images, pairs, 16)
    learnt = {source.path for source in (*material.images, *material.pairs)}
    assert not learnt & {source.path for source in (*material.held_out, *material.held_out_pairs)}


def test_a_source_file_gives_back_what_went_in(tmp_path):
    box = Region(Box(1, 2, 30, 40).corners(), "wörds")
    sources = [
        Source(Path("a\udcff.png")),
        Source(Path("b"), ()),
        Source(Path("c"), (box,), Path("d")),
    ]
    first, second, third = SourceFile(tmp_path / "list", sources)
    assert [first, second] == sources[:2]
    assert (third.label, third.regions[0].text) == (Path("d"), "wörds")
    assert np.array_equal(third.regions[0].polygon, box.polygon)


def test_a_worker_does_not_load_a_long_list(tmp_path):
    sources = SourceFile(tmp_path / "list", named(60_000))
    tracemalloc.start()
    library = Library(sources, None, 0)
    held = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(library), held < 1e6) == (60_000, True)


def test_held_out_samples_are_fixed_and_come_from_other_images(boxed_folder, tmp_path, monkeypatch):
    material = material_of(find_sources(boxed_folder), [], 16)
    worker = SynthWorker(material, load_settings(detector="none", validation_pairs=6), tmp_path)
    studied, real = [], StudyCache.study
    monkeypatch.setattr(StudyCache, "study", lambda self, s: studied.append(s) or real(self, s))
    first = worker.held_out().planes["image"]
    assert studied == material.held_out
    worker.batch(0)
    assert set(studied[1:]) <= set(material.images)
    assert np.array_equal(first, worker.held_out().planes["image"])


@pytest.fixture
def retouched(tmp_path):
    """The first line is retouched away; the second is left, like the print on a product."""
    picture = lettered()
    label = picture.image.copy()
    label[:100] = picture.ground[:100]
    for name, pixels in (("images", picture.image), ("labels", label)):
        (tmp_path / "set" / name).mkdir(parents=True)
        Image.fromarray(pixels).save(tmp_path / "set" / name / "a.png")
    return tmp_path / "set"


def test_retouched_pairs_teach_only_what_was_removed(retouched, boxed_folder, tmp_path):
    material = Material(find_sources(boxed_folder), pairs=retouched_sources(retouched))
    settings = load_settings(detector="builtin", pairs_share=1, batch_size=8)
    planes = SynthWorker(material, settings, tmp_path).batch(0).planes
    dark = {name: planes[name].max(3, keepdims=True) < 120 for name in ("image", "label")}
    assert dark["image"].any((1, 2, 3)).all()
    assert not (dark["label"] & (planes["real_text_mask"] == 0)).any()
    assert (planes["stroke_mask"][dark["image"] & ~dark["label"]] == 255).all()


def test_train_takes_pairs_and_refuses_bad_ones(retouched, boxed_folder, tmp_path, capsys):
    (tmp_path / "quick.toml").write_text('validation_pairs = 4\ndetector = "builtin"\nworkers = 0')
    train = (
        f"train {boxed_folder} --steps 2 --pairs {retouched} --config {tmp_path}/quick.toml".split()
    )
    assert main([*train, "-o", str(tmp_path / "run")]) == 0
    assert main([*train, "-o", str(tmp_path / "other"), "--preset", "locator"]) == 2
    Image.new("RGB", (50, 50)).save(retouched / "labels/a.png")
    assert main([*train, "-o", str(tmp_path / "other")]) == 2
    assert "another size" in capsys.readouterr().err
