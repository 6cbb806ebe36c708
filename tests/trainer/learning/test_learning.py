import copy
import math

import numpy as np
import pytest
import torch
from safetensors.torch import load

from pictures import lettered
from unletter import Eraser, UnletterError, UsageError
from unletter.datasets.annotations import find_sources
from unletter.models.folder import WEIGHTS, Description, read_description
from unletter.models.presets import KINDS
from unletter.models.session import Model
from unletter.networks import pretrained, vgg
from unletter.networks.catalogue import (
    load_state,
    load_weights,
    new_network,
    save_model,
    version_of,
)
from unletter.networks.erasenet import EraseNet
from unletter.networks.fill import interpolations
from unletter.networks.state import safetensors_bytes
from unletter.training.settings import load_settings
from unletter_policy.policy import Policy
from unletter_synth.material.source_list import Material
from unletter_synth.worker import SynthWorker
from unletter_trainer.job.training import train
from unletter_trainer.learning.discriminators import PAPER_WIDTHS, LocalGlobalDiscriminator
from unletter_trainer.learning.optimisers import WEIGHT_DECAY, KernelMuon
from unletter_trainer.learning.trainer import new_learner
from unletter_trainer.run_folder import RunFolder

SETTINGS = load_settings(
    detector="none", batch_size=4, height=48, width=72, policy_share=1, device="cpu"
)


def parameters(network):
    return sum(parameter.numel() for parameter in network.parameters())


@pytest.fixture(scope="module")
def batch(boxed_folder, tmp_path_factory):
    return SynthWorker(
        Material(find_sources(boxed_folder)),
        SETTINGS,
        tmp_path_factory.mktemp("studies"),
        Policy(SETTINGS),
    ).batch(0)


def test_the_papers_networks_have_their_published_sizes():
    assert parameters(EraseNet()) == pytest.approx(19.74e6, rel=0.01)
    assert parameters(LocalGlobalDiscriminator(PAPER_WIDTHS)) == pytest.approx(7.62e6, rel=0.01)


@pytest.fixture
def vgg_weights():
    try:
        pretrained.download(vgg.VGG)
    except UsageError as error:
        pytest.skip(str(error))


def test_the_paper_preset_takes_a_step_and_erases(vgg_weights, boxed_folder, tmp_path):
    small = {"height": 192, "width": 256, "batch_size": 3, "policy_every": 1, "validation_pairs": 2}
    settings = load_settings(preset="paper", steps=1, workers=0, detector="none", **small)
    train([boxed_folder], tmp_path, settings)
    (record,) = RunFolder(tmp_path).records()
    six = ("adversarial", "reconstruction", "perceptual", "style", "mask", "triplet")
    assert record["loss"] == pytest.approx(sum(record[f"loss_{name}"] for name in six), rel=1e-3)
    for name in (
        "loss_discriminator",
        "loss_text_discriminator",
        "reward_realism",
        "reward_difficulty",
        "policy_version",
    ):
        assert math.isfinite(record[name])
    image = lettered().image
    result = Eraser(tmp_path / "model", "builtin").process(image)
    assert (result.image != image).any()
    assert np.array_equal(result.image[result.mask == 0], image[result.mask == 0])


@pytest.mark.parametrize("preset", ["locator", "inpainter", "unblender"])
def test_the_other_presets_train_on_from_the_shipped_weights(preset, boxed_folder, tmp_path):
    train(
        [boxed_folder],
        tmp_path,
        load_settings(
            preset=preset, steps=2, workers=0, batch_size=4, validation_pairs=8, detector="builtin"
        ),
    )
    # `model/` would be the start again if training had done damage, so the trained one is taken.
    network, trained, folder = new_network(KINDS[preset]), tmp_path / "trained", RunFolder(tmp_path)
    load_weights(network, folder.best)
    save_model(network, read_description(folder.best), trained)
    assert (trained / WEIGHTS).read_bytes() != (folder.start / WEIGHTS).read_bytes()
    options = (
        {"model": trained, "method": "inpaint"} if preset == "inpainter" else {preset: trained}
    )
    picture = lettered()
    assert (
        np.abs(
            Eraser(detector="builtin", **options).erase(picture.image).astype(int) - picture.ground
        ).max()
        < 60
    )


def assert_same_outputs(network, folder):
    kind = read_description(folder).kind
    session = Model(kind.role, folder)._session.inner
    for height, width in [(32, 160), (96, 32)] + [(8, 8), (40, 104)] * (kind.side_multiple == 8):
        inputs = {n: torch.rand(1, c, height // s, width // s) for n, (c, s) in kind.inputs.items()}
        with torch.no_grad():
            expected = network(**inputs)
        actual = session.run(None, {name: tensor.numpy() for name, tensor in inputs.items()})
        expected = expected if isinstance(expected, tuple) else [expected]
        for exported, computed in zip(actual, expected, strict=True):
            np.testing.assert_allclose(exported, computed, atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize("preset", KINDS)
def test_the_exported_graph_computes_what_the_network_does(preset, tmp_path):
    torch.manual_seed(0)
    network = new_network(KINDS[preset]).eval()
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.01 * torch.randn_like(parameter)
    description = Description(preset=preset, sample_size=(64, 64), steps=0, minutes=0)
    save_model(network, description, tmp_path / "m")
    assert_same_outputs(network, tmp_path / "m")


@pytest.mark.parametrize("preset", ["locator", "inpainter", "unblender"])
def test_each_shipped_graph_of_floats_matches_its_weights(preset):
    torch.manual_seed(0)
    load_weights(network := new_network(KINDS[preset]).eval(), KINDS[preset].shipped)
    assert_same_outputs(network, KINDS[preset].shipped)


def test_interpolation_is_exact_on_flat_ground_and_carries_edges_along_rows():
    image = torch.full((1, 3, 32, 64), 0.2)
    known = torch.ones(1, 1, 32, 64)
    known[..., 8:24, 16:48] = 0
    assert torch.allclose(
        interpolations(image + 0.7 * (1 - known), known)[0], torch.tensor(0.2), atol=1e-5
    )
    image[:, :, 16:] = 0.9
    assert torch.allclose(interpolations(image, known)[1], image[..., ::2, ::2], atol=1e-5)


def test_each_drawn_style_gets_both_rewards(batch):
    rewards = new_learner(SETTINGS).step(batch).read()[1]
    assert [reward.draw for reward in rewards] == list(batch.draws.values())
    assert all(-1 <= reward.realism <= 0 and reward.difficulty <= 0 for reward in rewards)
    textless = copy.copy(batch)
    textless.line_views = {}
    assert [reward.realism for reward in new_learner(SETTINGS).step(textless).read()[1]] == [
        None
    ] * 4


def test_d_text_learns_to_tell_real_lines_from_synthetic_ones(batch):
    torch.manual_seed(0)
    learner = new_learner(SETTINGS)
    first, *_, last = (learner.step(batch).read()[0] for _ in range(60))
    assert last["loss_text_discriminator"] < 0.8 * first["loss_text_discriminator"]
    assert last["reward_realism"] < first["reward_realism"]


def test_the_inpainter_and_its_judge_of_features_each_learn_from_their_own_losses(
    vgg_weights, boxed_folder, tmp_path
):
    settings = load_settings(
        preset="inpainter", batch_size=4, height=48, width=48, perceptual_weight=1, style_weight=1
    )
    holed = SynthWorker(Material(find_sources(boxed_folder)), settings, tmp_path).batch(0)
    learner = new_learner(settings)
    found = learner.losses(next(learner.micro_batches(holed)))
    assert {"perceptual", "style", "adversarial"} < found.own.keys()
    watched = [learner.network.filler.head.bias, learner.parts["discriminator"].further[0][0].bias]
    for name, loss in (found.own | found.judges).items():
        slopes = torch.autograd.grad(loss, watched, retain_graph=True, allow_unused=True)
        reached = [slope is not None for slope in slopes]
        assert name == "divergence" or reached == [name in found.own, name in found.judges]


def test_a_locator_trains_its_whole_backbone_only_if_asked():
    for whole in (False, True):
        learner = new_learner(load_settings(preset="locator", whole_backbone=whole))
        groups = (group for o in learner.optimisers.values() for group in o.param_groups)
        trained = sum(p.numel() for group in groups for p in group["params"])
        assert (trained == parameters(learner.network)) == whole


def test_muon_steps_each_kernel_as_torchs_own_does():
    torch.manual_seed(0)
    shapes = [(16, 16, 3, 3)] * 3 + [(48, 16, 1, 1)] * 2 + [(16, 32, 1, 1)]
    kernels = [torch.randn(shape).to(memory_format=torch.channels_last) for shape in shapes]
    starts = [kernel.permute(0, 2, 3, 1).flatten(1).clone() for kernel in kernels]
    matrices = [start.clone() for start in starts]
    ours = KernelMuon(kernels, 0.1)
    theirs = torch.optim.Muon(matrices, 0.1, WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        for size, (kernel, matrix) in enumerate(zip(kernels, matrices, strict=True)):
            kernel.grad = torch.randn_like(kernel) * 3**size
            matrix.grad = kernel.grad.permute(0, 2, 3, 1).flatten(1).clone()
        ours.step()
        theirs.step()
    for kernel, matrix, start in zip(kernels, matrices, starts, strict=True):
        apart = kernel.permute(0, 2, 3, 1).flatten(1) - matrix
        assert apart.norm() < 0.05 * (matrix - start).norm()


@pytest.mark.parametrize(("preset", "version"), [("default", 3), ("inpainter", 1)])
def test_blocks_that_an_older_model_lacks_change_nothing(preset, version):
    load_weights(trained := new_network(KINDS[preset]), KINDS[preset].shipped)
    older = {name: t for name, t in trained.state_dict().items() if version_of(name) <= version}
    assert len(older) < len(trained.state_dict())
    inputs = [torch.rand(1, n, 48 // s, 64 // s) for n, s in KINDS[preset].inputs.values()]
    results = []
    for _ in range(2):  # each has other random numbers in the new blocks
        load_state(network := new_network(KINDS[preset]), older)
        results.append(network.eval()(*inputs)[0])
    assert torch.equal(*results)


def test_a_restored_learner_takes_the_very_same_steps(batch):
    original, restored = new_learner(SETTINGS), new_learner(SETTINGS)
    for _ in range(2):
        original.step(batch)
    restored.restore(load(safetensors_bytes(original.state())))
    for learner in (original, restored) * 2:
        learner.step(batch)
    assert safetensors_bytes(restored.state()) == safetensors_bytes(original.state())


def test_a_loss_that_is_not_finite_is_an_error(batch):
    learner = new_learner(SETTINGS)
    with torch.no_grad():
        learner.network.filler.head.bias[0] = math.inf
    with pytest.raises(UnletterError, match="finite"):
        learner.step(batch).read()
