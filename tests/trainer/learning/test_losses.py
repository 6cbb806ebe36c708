import math

import pytest
import torch

from unletter_trainer.learning import losses
from unletter_trainer.learning.rewards import DifficultyReward, error_on_text, realism_reward


def plane(*rows):
    return torch.tensor(rows, dtype=torch.float32)[None, None]


def test_prediction_takes_the_hole_from_the_network():
    predicted = losses.prediction(plane([0.2, 0.4]), plane([0.9, 0.8]), plane([1, 0]))
    assert predicted.flatten().tolist() == pytest.approx([0.2, 0.8])


def test_reconstruction_counts_the_hole_only():
    label, hole = plane([0, 0.4], [0.4, 0.8]), plane([1, 1], [0, 0])
    assert losses.reconstruction_loss(plane([0.1, 0.1], [1, 1]), label, hole) == pytest.approx(
        (0.1 + 0.3) / 4
    )
    assert losses.reconstruction_loss(plane([1.0]), label, hole) == pytest.approx((1 - 0.4) * 0.5)


def test_triplet_measures_against_the_label_and_leaves_the_coarse_stage_alone():
    refined, coarse = plane([0.5, 0.5]).requires_grad_(), plane([0.6, 0.4]).requires_grad_()
    loss = losses.triplet_erasure_loss(refined, coarse, plane([0.2, 0.4]))
    assert loss.item() == pytest.approx(0.2 / (0.2 + 50 * 0.1**2))
    loss.backward()
    assert coarse.grad is None


def test_dice():
    loss = losses.dice_loss(plane([1, 0.5, 0]), plane([1, 0, 1]))
    assert loss.item() == pytest.approx(1 - 2 * 1 / (1.25 + 2), abs=1e-3)


def test_the_stroke_loss_ignores_real_text():
    loss = losses.stroke_loss(plane([0, math.log(3), 50]), plane([0, 1, 0]), known=plane([1, 1, 0]))
    assert loss.item() == pytest.approx((math.log(2) - math.log(0.75)) / 3)


def test_perceptual_adds_up_the_layers():
    loss = losses.perceptual_loss([plane([1, 3]), plane([2])], [plane([0, 0]), plane([7])])
    assert loss.item() == pytest.approx(2 + 5)


def test_style_compares_gram_matrices():
    features = torch.tensor([[[[1.0, 2]], [[3, 4]]]])  # its Gram matrix is [[5, 11], [11, 25]] / 4
    assert losses.style_loss([features], [features * 0]).item() == pytest.approx(52 / 4 / 4)


def test_adversarial_losses_are_hinges():
    real, fake = plane([2, 0.5]), plane([-2, 0.5])
    assert losses.hinge_loss(real, fake).item() == pytest.approx(0.5 / 2 + 1.5 / 2)
    assert losses.adversarial_loss(fake).item() == pytest.approx(0.75)


def test_log_error():
    loss = losses.log_error_loss(plane([0.1, 0]), plane([0, 0]))
    assert loss.item() == pytest.approx(math.log(1 + 0.005 / 3e-5))


def test_hard_examples_are_three_to_one():
    probability = plane([0.1, 0.9, 0.2, 0.8, 0.7, 0.3, 0.95])
    chosen = losses.hard_examples(
        probability, plane([1, 0, 0, 0, 0, 0, 0]), plane([1, 1, 1, 1, 1, 1, 0])
    )
    assert chosen.flatten().tolist() == [1, 1, 0, 1, 1, 0, 0]


def test_realism_leaves_real_text_out():
    reward = realism_reward(plane([0.5, 1, 0]), plane([1, 0, 0]), real_text_mask=plane([0, 1, 0]))
    assert reward.item() == pytest.approx(-(1 - 2 * 0.5 / 1.25), abs=1e-3)


def test_difficulty_peaks_at_twice_the_running_mean():
    difficulty = DifficultyReward()
    difficulty.mean_error.fill_(0.02)
    rewards = difficulty(torch.tensor([0.04, 0.01, 0.07, 0.88]))
    assert rewards.tolist() == pytest.approx(
        [0, math.exp(-0.6) - 1, 1 - math.exp(0.6), 1 - math.exp(2)], abs=1e-5
    )
    assert difficulty.mean_error.item() == pytest.approx(0.95 * 0.02 + 0.05 * 0.25)


@pytest.mark.parametrize("padding", [0, 30])
def test_difficulty_does_not_depend_on_the_crops_size(padding):
    zeros = [0] * padding
    error = error_on_text(plane([0.1, 0.3, *zeros]), plane([0, 0, *zeros]), plane([1, 1, *zeros]))
    assert error.item() == pytest.approx(0.2)
