"""REINFORCE with the hierarchy mask (Eq. 5), on normalised rewards (Eq. 8)."""

import numpy as np
from torch import Tensor

from unletter_policy.network import Choices

MAX_DEVIATIONS = 3.0
MAX_IMPORTANCE = 2.0


def normalised(rewards: np.ndarray) -> np.ndarray:
    """Zero mean and unit spread. NaN stands for a reward that was not given, and becomes 0."""
    given = rewards[~np.isnan(rewards)]
    if len(given) < 2:
        return np.zeros_like(rewards)
    return np.nan_to_num((rewards - given.mean()) / (given.std() + 1e-8)).clip(
        -MAX_DEVIATIONS, MAX_DEVIATIONS
    )


def combined_reward(
    realism: np.ndarray, difficulty: np.ndarray, realism_weight: float, difficulty_weight: float
) -> np.ndarray:
    return realism_weight * normalised(realism) + difficulty_weight * normalised(difficulty)


def importance_weights(now: Tensor, when_drawn: Tensor) -> Tensor:
    """Corrects for styles that an earlier version of the policy drew. Takes log-probabilities."""
    return (now.detach() - when_drawn).exp().clamp(max=MAX_IMPORTANCE)


def reinforce_loss(choices: Choices, acts: Tensor, rewards: Tensor, entropy_bonus: float) -> Tensor:
    """Its gradient is minus Eq. 5, less the entropy bonus. `acts` is H; `rewards` is (M,)."""
    return -(
        acts * (rewards[:, None] * choices.log_probabilities + entropy_bonus * choices.entropies)
    ).mean()
