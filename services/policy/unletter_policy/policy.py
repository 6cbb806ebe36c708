"""The policy: it draws styles, and learns from their rewards. It knows nothing of Ray or gRPC."""

import threading
from collections import deque
from collections.abc import Sequence

import numpy as np
import torch
from safetensors.torch import load
from torch import Tensor

from unletter.networks.state import (
    load_optimiser,
    optimiser_tensors,
    prefixed,
    safetensors_bytes,
    without_prefix,
)
from unletter.training.batches import STATE_SIZES, Draw, Reward
from unletter.training.settings import Settings
from unletter.training.style import CHOICES, Mechanism, Style, hierarchy_mask
from unletter_policy.network import Choices, StyleNetwork
from unletter_policy.reinforce import (
    combined_reward,
    importance_weights,
    normalised,
    reinforce_loss,
)

MAX_VERSIONS_LATE = 8
MAX_PER_CALL = 4096


def _acts(styles: Tensor) -> Tensor:
    return torch.from_numpy(hierarchy_mask(styles.numpy())).float()


class Policy:
    """Safe to share between threads. Malformed input raises ValueError and changes nothing."""

    def __init__(self, settings: Settings, snapshot: bytes | None = None):
        self._settings, self._state_size = settings, STATE_SIZES[settings.policy_state]
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(settings.seed)
            self.network = StyleNetwork(self._state_size)
        self._optimiser = torch.optim.Adam(
            self.network.parameters(), settings.policy_learning_rate, (0.5, 0.9)
        )
        self._rewards: deque[Reward] = deque(maxlen=settings.policy_samples)
        self._lock = threading.Lock()
        self.version = self._reports = 0
        if snapshot:
            tensors = load(snapshot)
            self.network.load_state_dict(without_prefix("network", tensors))
            load_optimiser(self._optimiser, without_prefix("optimiser", tensors))
            self.version, self._reports = tensors["counts"].tolist()

    def _check_state(self, state: np.ndarray) -> None:
        if state.shape != (self._state_size,) or not (np.abs(state) < 1e6).all():
            raise ValueError(f"a state is {self._state_size} finite numbers")

    def sample(self, states: np.ndarray, can_replicate: Sequence[bool], seed: int) -> list[Draw]:
        if len(states) > MAX_PER_CALL:
            raise ValueError(f"a call takes {MAX_PER_CALL} images at most")
        for state in states:
            self._check_state(state)
        if not len(states):
            return []
        with self._lock:
            generator, version = torch.Generator().manual_seed(seed), self.version
            choices = self.network.sample(
                torch.tensor(states), torch.tensor(can_replicate), generator
            )
        logs = (choices.log_probabilities * _acts(choices.styles)).sum(1).tolist()
        drawn = zip(choices.styles.tolist(), states, can_replicate, logs, strict=True)
        return [Draw(Style(*style), state, can, log, version) for style, state, can, log in drawn]

    def report(self, rewards: Sequence[Reward]) -> dict[str, float]:
        for reward in rewards:
            self._check_state(reward.draw.state)
            if not np.isfinite(
                [reward.difficulty, reward.realism or 0, reward.draw.log_probability]
            ).all():
                raise ValueError("rewards and log-probabilities must be finite")
            if not all(
                0 <= choice < count
                for choice, count in zip(reward.draw.style, CHOICES, strict=True)
            ):
                raise ValueError("a choice is out of its element's range")
        with self._lock:
            self._rewards += (
                r for r in rewards if self.version - r.draw.policy_version <= MAX_VERSIONS_LATE
            )
            self._reports += 1
            due = self._reports % self._settings.policy_every == 0 and len(self._rewards) > 1
            return self._update() if due else {}

    def _update(self) -> dict[str, float]:
        settings, draws = self._settings, [reward.draw for reward in self._rewards]
        realism = np.array([reward.realism for reward in self._rewards], float)  # None becomes NaN
        difficulty = np.array([reward.difficulty for reward in self._rewards])
        self._rewards.clear()
        if settings.realism_by_mechanism:
            mechanisms = np.array([draw.style.mechanism for draw in draws])
            for alike in (mechanisms == mechanism for mechanism in Mechanism):
                realism[alike] = normalised(realism[alike])
        rewards = torch.tensor(
            combined_reward(
                realism, difficulty, settings.realism_weight, settings.difficulty_weight
            )
        )
        choices = self.network(
            torch.tensor(np.stack([draw.state for draw in draws])),
            torch.tensor([draw.can_replicate for draw in draws]),
            torch.tensor([draw.style for draw in draws]),
        )
        acts = _acts(choices.styles)
        when_drawn = torch.tensor([draw.log_probability for draw in draws])
        rewards = rewards.float() * importance_weights(
            (choices.log_probabilities * acts).sum(1), when_drawn
        )
        self._optimiser.zero_grad()
        reinforce_loss(choices, acts, rewards, settings.entropy_bonus).backward()
        self._optimiser.step()
        self.version += 1
        return self._metrics(choices, acts)

    @torch.no_grad()
    def _metrics(self, choices: Choices, acts: Tensor) -> dict[str, float]:
        metrics = {
            "policy_version": float(self.version),
            "policy_entropy": float((choices.entropies * acts).sum(1).mean()),
        }
        for name, distribution, acting in zip(
            Style._fields, choices.distributions, acts.T, strict=True
        ):
            if acting.any():
                chances = distribution[acting > 0].mean(0).tolist()
                metrics |= {f"choice_{name}_{i}": round(p, 3) for i, p in enumerate(chances)}
                metrics |= {f"probability_{name}": chances[1]} if len(chances) == 2 else {}
        return metrics

    def snapshot(self) -> bytes:
        with self._lock:
            return safetensors_bytes(
                prefixed("network", self.network.state_dict())
                | prefixed("optimiser", optimiser_tensors(self._optimiser))
                | {"counts": torch.tensor([self.version, self._reports])}
            )
