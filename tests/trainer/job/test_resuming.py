"""A run loses no model, and is not resumed as another run. Nothing here takes a training step."""

import json
import shutil
from contextlib import contextmanager

import pytest

from pictures import lettered, saved
from unletter.cli.main import main
from unletter.datasets.annotations import find_sources
from unletter.models.folder import WEIGHTS
from unletter.models.presets import shipped
from unletter.training.settings import load_settings
from unletter_synth.material import study_cache
from unletter_trainer.job import training, verdict
from unletter_trainer.job.verdict import Marks, Verdict
from unletter_trainer.run_folder import Position, RunFolder
from unletter_trainer.status import Candidate


def model_at(folder, weights):
    shutil.copytree(shipped("eraser"), folder)
    (folder / WEIGHTS).write_bytes(weights)
    return folder


@pytest.fixture
def run(tmp_path):
    return RunFolder(tmp_path / "run")


@pytest.fixture
def train(boxed_folder, run, monkeypatch, capsys):
    """The command, up to where it would train; there it writes a checkpoint as the trainer does."""

    @contextmanager
    def started(_, settings, run, __):
        position = run.position() or Position(preset="default", fine_tuning=run.start.exists())
        position.step, position.settings = position.step + 1, settings.model_dump()
        yield run.write_checkpoint(position, b"", None)

    monkeypatch.setattr(training, "started", started)
    monkeypatch.setattr(training, "_see_through", lambda *_: None)

    def call(*options, images=boxed_folder):
        status = main(
            [*map(str, ("train", images, "-o", run.path, "--detector", "none", *options))]
        )
        return status == 130, capsys.readouterr().err

    return call


@pytest.mark.parametrize("name", ["start", "mine"])
def test_a_start_inside_the_run_folder_survives(name, train, run):
    start = model_at(run.checkpoints / name, b"mine")
    run.lock.touch()
    assert train("--init", start)[0]
    assert (start / WEIGHTS).read_bytes() == (run.start / WEIGHTS).read_bytes() == b"mine"


def test_resuming_takes_its_own_start_and_no_other(train, run, tmp_path):
    start = model_at(tmp_path / "start", b"mine")
    assert train("--init", start)[0]
    for other in (tmp_path / "nowhere", model_at(tmp_path / "other", b"other"), "random"):
        assert f"did not start from {other}" in train("--init", other)[1]
    moved = start.rename(tmp_path / "moved")
    assert all(train(*options)[0] for options in ([], ["--init", moved], ["--init", start]))
    assert run.position().step == 4


def test_resuming_takes_its_own_images_wherever_they_are(train, run, boxed_folder, tmp_path):
    assert train()[0]
    moved = shutil.copytree(boxed_folder, tmp_path / "moved")
    assert "changed" not in train(images=moved)[1]
    (other := tmp_path / "other").mkdir()
    for folder in (other, moved):
        (folder / "new.png").write_bytes(saved(lettered().image, "PNG"))
    assert "trained on 4 other images" in train(images=other)[1]
    assert "1 new, 0 gone" in train(images=moved)[1]

    run.images.unlink()  # as 0.2.0 left it
    check = Verdict(
        held_out=["/old/2.png"], start=None, trained=Marks(steps=1, psnr=9), gained=True
    )
    run.verdict.write_text(json.dumps(check.model_dump()))
    assert "trained on other images" in train(images=other)[1]
    assert train()[0]
    assert run.position().step == 4


def test_a_run_of_0_1_0_is_compared_with_its_own_model(train, run):
    assert train()[0]
    shutil.rmtree(run.start)
    model_at(run.model, b"trained")
    assert train()[0]
    assert (run.start / WEIGHTS).read_bytes() == b"trained"


def test_a_trained_model_that_gives_way_to_the_start_is_kept(run, tmp_path):
    model_at(run.start, b"start"), model_at(run.model, b"trained")
    candidates = [Candidate(model_at(tmp_path / "last", b"last"), 20), Candidate(run.model, 21)]
    for _ in range(2):
        verdict.choose_model(candidates, 30, [], [], load_settings(detector="builtin"), run)
        kept = [(folder / WEIGHTS).read_bytes() for folder in (run.model, run.former)]
        assert kept == [b"start", b"trained"]


def test_a_study_is_made_again_for_other_models_and_old_ones_are_left(
    boxed_folder, tmp_path, monkeypatch
):
    source, cache = find_sources(boxed_folder)[0], tmp_path / "studies"

    def entries():
        study_cache.StudyCache(cache, load_settings(detector="builtin")).study(source)
        return len([*cache.glob("*.msgpack")])

    with monkeypatch.context() as patch:
        patch.setattr(study_cache, "FORMAT_VERSION", 2)
        assert entries() == 1
    assert [entries(), entries()] == [2, 2]
    folders = {role: shipped(role) for role in ("locator", "eraser")}
    monkeypatch.setattr(study_cache, "shipped", folders.get)
    for count, role in enumerate(folders, 3):
        folders[role] = model_at(tmp_path / role, b"retrained")
        assert entries() == count
