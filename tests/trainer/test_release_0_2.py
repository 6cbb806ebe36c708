"""A run folder and a locator as 0.2.0 wrote them.

So that they pack small, each large tensor repeats 13 random numbers. Each of the optimisers' first
moments equals its parameter, which shows where it lands.
"""

import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load

from pictures import lettered
from unletter import Eraser, Region, Selection
from unletter.models.folder import read_description
from unletter.models.session import Model
from unletter.networks.catalogue import load_weights, new_network, version_of
from unletter.training.settings import load_settings
from unletter_trainer.job.training import train
from unletter_trainer.learning.trainer import new_learner
from unletter_trainer.run_folder import LEARNER, RunFolder

SETTINGS = {"workers": 0, "detector": "none", "batch_size": 2, "validation_pairs": 2}


@pytest.fixture
def old(tmp_path):
    with tarfile.open(Path(__file__).with_name("release_0_2.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_its_models_erase_and_choose(old):
    picture = lettered()
    found = [Region(box.corners()) for box in picture.boxes]
    eraser = Eraser(old / "run/model", "builtin", locator=old / "locator")
    result = eraser.process(picture.image, Selection(overlay=True), found)
    assert {line.kind for line in result.erased} == {"overlay"}
    assert all(line.kind for line in eraser.find(picture.image))
    mask = np.zeros(picture.image.shape[:2], bool)
    mask[picture.boxes[0].slices] = True
    result = eraser.process(picture.image, Selection(mask=mask), [])
    assert np.array_equal(result.mask > 0, mask)


def test_as_a_start_its_locator_computes_what_its_graph_did(old):
    load_weights(network := new_network(read_description(old / "locator").kind), old / "locator")
    image = lettered(size=(384, 224)).image
    (then,) = Model("locator", old / "locator").run(image)
    with torch.no_grad():
        now = network.eval()(torch.from_numpy(image).permute(2, 0, 1)[None] / 255)
    np.testing.assert_allclose(now[0, :3].permute(1, 2, 0), then, atol=0.02)


def test_as_a_start_its_eraser_sees_the_ink_that_its_graph_did(old):
    folder = old / "run/model"
    load_weights(network := new_network(read_description(folder).kind), folder)
    inputs = {"image": torch.rand(1, 3, 48, 64), "region": torch.ones(1, 1, 48, 64)}
    inputs["forced"] = torch.zeros(1, 1, 48, 64)
    _, then = Model("eraser", folder)._session.inner.run(
        None, {name: tensor.numpy() for name, tensor in inputs.items()}
    )
    with torch.no_grad():
        np.testing.assert_allclose(network.eval()(**inputs)[1], then, atol=1e-3)
    assert then.std() > 0.01


def test_each_moment_returns_to_its_parameter(old):
    learner = new_learner(load_settings(**SETTINGS))
    learner.restore(load(RunFolder(old / "run").checkpoint_file(LEARNER)))
    restored = [
        torch.equal(parameter, state[key])
        for name, key in (("muon", "momentum_buffer"), ("adam", "exp_avg"))
        for parameter, state in learner.optimisers[name].state.items()
    ]
    assert all(restored)
    assert len(restored) == sum(version_of(n) == 1 for n, _ in learner.network.named_parameters())


def test_its_run_resumes(old, boxed_folder):
    train([boxed_folder], old / "run", load_settings(steps=2, **SETTINGS))
    run = RunFolder(old / "run")
    assert [record["step"] for record in run.records()] == [1, 2]
    assert (run.position().format_version, run.position().step) == (4, 2)
