"""What a step measured. It is read a step later, so that the host never waits for a GPU."""

import math
from dataclasses import dataclass, field
from statistics import fmean

import torch
from torch import Tensor

from unletter.errors import NonFiniteLoss
from unletter.training.batches import Batch, Reward


@dataclass
class Measures:
    """Tensors on the device."""

    losses: dict[str, Tensor]
    per_sample: dict[str, Tensor]
    difficulty: Tensor | None = None
    """For each sample."""
    realism: dict[int, Tensor] = field(default_factory=dict)
    """By sample."""


class Outcome:
    def __init__(self, measures: Measures, gradient_norm: Tensor, batch: Batch):
        self._names, self._judged = list(measures.losses), list(measures.realism)
        self._draws = batch.draws
        values = torch.stack([gradient_norm, *measures.losses.values(), *measures.realism.values()])
        if measures.difficulty is not None:
            values = torch.cat([values, measures.difficulty])
        self._values = values.to("cpu", non_blocking=True)
        self._copied = torch.cuda.current_stream().record_event() if values.is_cuda else None

    def read(self) -> tuple[dict[str, float], list[Reward]]:
        """The metrics, and a reward for each style that the policy drew."""
        if self._copied:
            self._copied.synchronize()
        if not all(map(math.isfinite, numbers := self._values.tolist())):
            raise NonFiniteLoss
        values = iter(numbers[1:])
        metrics = dict(zip(self._names, values, strict=False))
        realism, difficulty = dict(zip(self._judged, values, strict=False)), list(values)
        rewards = [Reward(draw, difficulty[i], realism.get(i)) for i, draw in self._draws.items()]
        if rewards:
            metrics["reward_difficulty"] = fmean(reward.difficulty for reward in rewards)
        if realism:
            metrics["reward_realism"] = fmean(realism.values())
        return metrics, rewards
