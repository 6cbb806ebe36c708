"""What makes a GPU fast, as far as a CPU can show it."""

from functools import partial

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

from unletter.datasets.annotations import find_sources
from unletter.errors import UsageError
from unletter.models.presets import KINDS
from unletter.training.batches import Batch
from unletter.training.settings import load_settings
from unletter_policy.policy import Policy
from unletter_synth.material.source_list import Material
from unletter_synth.worker import SynthWorker
from unletter_trainer.job.training import DirectFeed
from unletter_trainer.learning.device import described
from unletter_trainer.learning.replay import Replay
from unletter_trainer.learning.trainer import Trainer, new_learner
from unletter_trainer.run_folder import RunFolder

SMALL = {
    "device": "cpu",
    "batch_size": 2,
    "detector": "none",
    "policy_state": "statistics",
    "policy_share": 1,
}
PAPER = {"height": 192, "width": 256, "perceptual_weight": 0, "style_weight": 0}


def learner_and_batch(preset, images, cache, **changes):
    settings = load_settings(
        preset=preset, **SMALL | (PAPER if preset == "paper" else {}) | changes
    )
    policy = Policy(settings) if settings.erases else None
    batch = SynthWorker(Material(find_sources(images)), settings, cache, policy).batch(0)
    torch.manual_seed(0)
    return new_learner(settings), batch


class Waits(TorchFunctionMode):
    """The calls that make the host wait for a GPU."""

    NAMES = ("item", "tolist", "cpu", "nonzero", "new_tensor", "__bool__", "__int__", "__float__")

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_function__(self, function, types, arguments=(), options=None):
        self.seen += [function.__name__] * (function.__name__ in self.NAMES)
        return function(*arguments, **options or {})


@pytest.mark.parametrize("preset", KINDS)
def test_a_step_reads_nothing_back(preset, boxed_folder, tmp_path):
    learner, batch = learner_and_batch(preset, boxed_folder, tmp_path)
    with Waits() as waits:
        outcome = learner.step(batch)
        assert waits.seen == []
        assert outcome.read()[0]["loss"] > 0
        assert waits.seen == ["tolist"]


def test_a_compiled_step_computes_what_a_plain_one_does(boxed_folder, tmp_path, monkeypatch):
    # Traced as on a GPU; generating CPU code for the graph would take minutes.
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="aot_eager"))
    results = []
    for compiled in (False, True):
        learner, batch = learner_and_batch("default", boxed_folder, tmp_path, compile=compiled)
        learner.mixed_precision = False
        results.append([learner.step(batch).read()[0] for _ in range(2)][-1])
    assert "reward_difficulty" in results[1]
    assert results[1] == pytest.approx(results[0], rel=1e-2, abs=1e-4)


def test_reuse_is_bounded_and_keeps_pictures_and_masks_together():
    replay = Replay(load_settings(reuse=2, max_reuse=5), torch.device("cpu"), 0)
    mask = np.random.default_rng(0).integers(0, 2, (2, 8, 16, 1), np.uint8)
    image = mask * np.uint8([9, 20, 31]) + 100
    assert replay.needs_fresh
    replay.fresh(Batch({"image": image, "label": image * 0 + 100, "stroke_mask": mask}))
    states = []
    for _ in range(4):
        states.append((replay.wants_fresh, replay.needs_fresh))
        planes = replay.again().planes
        differs = (planes["image"] != planes["label"]).all(3, keepdim=True)
        assert torch.equal(differs, planes["stroke_mask"] > 0)
    assert states == [(False, False), *[(True, False)] * 3]
    assert replay.needs_fresh


def test_without_a_compiler_a_step_runs_as_it_is(boxed_folder, tmp_path, monkeypatch):
    def missing(*_):
        raise RuntimeError("Cannot find a working triton installation")

    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=missing))
    monkeypatch.setattr(torch._dynamo.config, "suppress_errors", False)
    learner, batch = learner_and_batch("inpainter", boxed_folder, tmp_path, compile=True)
    assert learner.step(batch).read()[0]["loss"] > 0


def test_a_gpu_that_torch_cannot_use_is_named_with_the_reason(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for version, reason in ((None, "for the CPU only"), ("13.0", "too old for CUDA 13.0")):
        monkeypatch.setattr(torch.version, "cuda", version)
        assert described(load_settings()).endswith(reason)
        with pytest.raises(UsageError, match=reason):
            described(load_settings(device="cuda"))


@pytest.mark.parametrize("is_compiled", [False, True])
def test_compiling_does_not_count_against_the_minutes(is_compiled, boxed_folder, tmp_path):
    settings = load_settings(
        preset="inpainter", steps=1, workers=0, batch_size=2, validation_pairs=2
    )
    worker = SynthWorker(Material(find_sources(boxed_folder)), settings, tmp_path / "studies")
    trainer = Trainer(settings, RunFolder(tmp_path), DirectFeed(worker), None)
    trainer.learner.is_compiled = is_compiled
    position = trainer.advance(600).position
    assert (position.step, position.seconds == 0) == (1, is_compiled)
