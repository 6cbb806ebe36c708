import math

import numpy as np
import pytest
import torch

from unletter.training.batches import Reward
from unletter.training.settings import load_settings
from unletter.training.style import CHOICES, Mechanism, Style, hierarchy_mask
from unletter_policy.network import Choices, StyleNetwork
from unletter_policy.policy import MAX_VERSIONS_LATE, Policy
from unletter_policy.reinforce import combined_reward, importance_weights, reinforce_loss

STATES = np.zeros((8, 16), np.float32)
MASKED = [
    (Style(mechanism=0, decoration=1, border=1, shadow=1), range(1, 20)),
    (Style(decoration=0, border=1, shadow=1), range(11, 20)),
    (Style(decoration=1, border=0, shadow=1), range(12, 14)),
    (Style(decoration=1, border=1, shadow=0), range(15, 20)),
    (Style(decoration=1, border=1, shadow=1), range(0)),
]


@pytest.mark.parametrize(("style", "masked"), MASKED)
def test_masked_elements_get_no_gradient(style, masked):
    torch.manual_seed(0)
    network, acts = StyleNetwork(16), hierarchy_mask(np.array([style]))
    for head in network.heads:
        torch.nn.init.normal_(head.weight)  # at uniform, the entropy has no gradient anyway
    choices = network(torch.rand(1, 16), torch.tensor([True]), torch.tensor([style]))
    reinforce_loss(choices, torch.tensor(acts).float(), torch.ones(1), entropy_bonus=0.5).backward()
    assert np.flatnonzero(~acts[0]).tolist() == list(masked)
    assert [i for i, head in enumerate(network.heads) if not head.weight.grad.any()] == list(masked)


def test_the_loss_is_equation_5():
    logs, entropies = torch.tensor([[-1.0, -2], [-3, -4]]), torch.tensor([[1.0, 1], [2, 2]])
    acts, rewards = torch.tensor([[1.0, 0], [1, 1]]), torch.tensor([2.0, -1])
    loss = reinforce_loss(Choices(None, logs, entropies, []), acts, rewards, 0.1)
    assert float(loss) == pytest.approx(-(2 * -1 + -1 * (-3 - 4) + 0.1 * 5) / 4)


def test_rewards_are_normalised_and_weighted_as_in_equation_8():
    reward = combined_reward(np.array([-0.8, -0.2, np.nan]), np.array([-3.0, -2, -1]), 10, 1)
    assert reward == pytest.approx([-10 - 1.5**0.5, 10, 1.5**0.5], abs=1e-5)


def test_late_rewards_are_reweighted_and_stale_ones_dropped():
    weights = importance_weights(torch.tensor([-1.0, -1]), torch.tensor([-0.5, -9]))
    assert weights.tolist() == pytest.approx([math.exp(-0.5), 2])
    policy = Policy(load_settings(policy_every=1))
    draws = policy.sample(STATES, [True] * 8, 0)
    policy.version = MAX_VERSIONS_LATE + 1
    assert policy.report([Reward(draw, float(i), None) for i, draw in enumerate(draws)]) == {}


def test_it_starts_uniform_and_never_replicates_what_is_not_there():
    policy = Policy(load_settings())
    draws = policy.sample(np.zeros((400, 16), np.float32), [False] * 400, 0)
    assert {draw.style.mechanism for draw in draws} == {Mechanism.CUSTOMISE}
    assert {draw.style.font for draw in draws} == set(range(12))
    plain = next(draw for draw in draws if not draw.style.decoration)
    assert plain.log_probability == pytest.approx(-np.log(CHOICES[1:11]).sum(), abs=1e-4)


def test_a_restored_policy_goes_on_exactly_as_the_original():
    def learn(policy, seed):
        draws = policy.sample(STATES, [True] * 8, seed)
        policy.report([Reward(draw, float(draw.style.font), None) for draw in draws])

    settings = load_settings(policy_every=1)
    original = Policy(settings)
    learn(original, 0)
    restored = Policy(settings, original.snapshot())
    learn(original, 1)
    learn(restored, 1)
    assert restored.version == 2
    assert restored.snapshot() == original.snapshot()


@pytest.mark.parametrize(("apart", "low", "high"), [(False, 0, 0.2), (True, 0.3, 0.7)])
def test_copies_win_on_realism_unless_they_are_ranked_apart(apart, low, high):
    policy = Policy(
        load_settings(policy_every=1, policy_learning_rate=3e-3, realism_by_mechanism=apart)
    )
    for seed in range(20):
        draws = policy.sample(np.zeros((64, 16), np.float32), [True] * 64, seed)
        metrics = policy.report([Reward(d, 0.0, -1.0 * d.style.mechanism) for d in draws])
    assert low <= metrics["probability_mechanism"] <= high
