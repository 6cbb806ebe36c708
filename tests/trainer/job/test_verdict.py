"""A run's model is never worse than its start."""

import json
import shutil

import pytest
import torch
from torch import nn

from unletter.cli.main import main
from unletter.datasets.annotations import find_sources
from unletter.models.folder import WEIGHTS, read_description
from unletter.models.presets import shipped
from unletter.networks.catalogue import load_weights, save_model
from unletter.networks.compact import CompactEraser
from unletter.networks.state import safetensors_bytes
from unletter.training.settings import load_settings
from unletter_trainer.job import verdict
from unletter_trainer.job.verdict import Marks, choose_model
from unletter_trainer.learning.trainer import new_learner
from unletter_trainer.learning.validation import Scored, Validation
from unletter_trainer.run_folder import RunFolder
from unletter_trainer.status import Candidate

QUICK = """
validation_pairs = 16
detector = "builtin"
workers = 0
threads = 1
policy_share = 0
batch_size = 4
height = 64
width = 96
"""


def graph(folder):
    return (folder / "model.onnx").read_bytes()


def shifted(folder, steps, stroke_logits):
    """The shipped eraser, made more or less ready to see strokes."""
    load_weights(network := CompactEraser(), shipped("eraser"))
    with torch.no_grad():
        network.strokes[1].bias[:4] += stroke_logits
    description = read_description(shipped("eraser")).model_copy(update={"steps": steps})
    save_model(network, description, folder)
    return folder


@pytest.fixture
def train(boxed_folder, tmp_path):
    def run(settings, *options):
        (tmp_path / "quick.toml").write_text(QUICK + settings)
        words = "train", boxed_folder, "-o", tmp_path / "run", "--config", tmp_path / "quick.toml"
        assert main([*map(str, (*words, *options))]) == 0
        return json.loads((tmp_path / "run/check.json").read_text())

    return run


def test_a_run_that_only_does_damage_leaves_its_start_and_says_so(train, tmp_path, capsys):
    check = train("learning_rate = 2\nfine_tuning_share = 1\n", "--steps", 4)
    assert check["trained"]["psnr"] < check["start"]["psnr"]
    assert (check["gained"], len(check["held_out"])) == (False, 1)
    assert graph(tmp_path / "run/model") == graph(shipped("eraser"))
    assert "nothing was gained" in capsys.readouterr().err
    assert "nothing was gained" in (tmp_path / "run/report.html").read_text()


def test_a_gain_is_kept_when_later_training_loses_it(train, tmp_path):
    start = shifted(tmp_path / "start", 1, -4)
    first = train("fine_tuning_share = 1\nlearning_rate = 0.01\n", "--steps", 30, "--init", start)
    assert first["gained"]
    assert first["trained"]["psnr"] > first["start"]["psnr"] + 0.5
    shutil.rmtree(start)
    second = train("fine_tuning_share = 1\nlearning_rate = 3\n", "--steps", 36)
    assert (second["start"], second["trained"]) == (first["start"], first["trained"])
    assert read_description(tmp_path / "run/model").steps == 30


def test_a_better_psnr_does_not_excuse_harm_to_real_images(boxed_folder, tmp_path, monkeypatch):
    run = RunFolder(tmp_path / "run")
    shutil.copytree(shipped("eraser"), run.start)
    sound, harmful = shifted(tmp_path / "sound", 1, 0), shifted(tmp_path / "harmful", 2, 0)
    harms = iter([0] * 4 + [3] * 4 + [0] * 4)
    monkeypatch.setattr(verdict, "harm", lambda *_: next(harms))
    candidates = [Candidate(sound, 31), Candidate(harmful, 35)]
    settings = load_settings(detector="builtin")
    result, pictures = choose_model(candidates, 30, [], find_sources(boxed_folder), settings, run)
    assert (result.gained, result.trained.steps, result.trained.lines) == (True, 1, 4)
    assert read_description(run.model).steps == 1
    assert [list(row) for row in pictures] == [["before", "start", "trained"]] * 4


@pytest.mark.parametrize("worse", [{"detected": 4}, {"readable": 2}, {"harm": 0.3}])
def test_text_that_is_left_counts_against_a_model(worse):
    start = Marks(steps=0, psnr=30, lines=40, detected=2, harm=0.1)
    assert start.is_no_worse_than(start)
    assert not start.model_copy(update=worse).is_no_worse_than(start)


def test_a_run_folder_of_release_0_1_resumes(train, tmp_path):
    """It has no copy of its start, no best network, and fewer settings."""
    train("", "--steps", 2)
    run = RunFolder(tmp_path / "run")
    for folder in (run.start, run.best):
        shutil.rmtree(folder)
    run.verdict.unlink()
    (position,) = run.checkpoints.glob("step-*/checkpoint.json")
    record = json.loads(position.read_text())
    record["settings"] = {
        n: record["settings"][n] for n in ("preset", "optimiser", "policy_state", "init")
    }
    position.write_text(json.dumps(record))
    its_own = read_description(run.model).steps
    assert train("", "--steps", 3)["start"]["steps"] == its_own
    assert run.position().step == 3


@pytest.mark.parametrize(("trained", "offered"), [(2, 0), (-1, -1)])
def test_a_result_is_averaged_with_its_start_unless_that_costs_the_gain(
    trained, offered, tmp_path, monkeypatch
):
    def with_bias(value):
        nn.init.constant_((network := CompactEraser()).matte.bias, value)
        return network

    def scored(_, network):
        return Scored(-abs(network.matte.bias[0].item()), None)

    monkeypatch.setattr(Validation, "_scored", scored)
    (run := RunFolder(tmp_path)).start.mkdir(parents=True)
    (run.start / WEIGHTS).write_bytes(safetensors_bytes(with_bias(-3).state_dict()))
    validation = Validation(new_learner(load_settings(), with_bias(trained)), None, run)
    assert validation._tempered(with_bias(trained))[1] == pytest.approx(offered, abs=1e-5)
