"""Batches on the trainer's device, each learnt from more than once where synthesis is slower."""

from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unletter.training.batches import Batch
from unletter.training.settings import Settings

KEPT_BATCHES = 32
PICTURES = ("image", "label")


def transferred(array: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """As bytes, which are a quarter of the floats; through pinned memory, so nothing waits."""
    if isinstance(array, Tensor):
        return array
    staged = torch.empty(array.shape, dtype=torch.uint8, pin_memory=device.type == "cuda")
    staged.numpy()[:] = array  # a copy, so that the object store can free its own
    return staged.to(device, non_blocking=True)


def _varied(planes: dict[str, Tensor], rng: np.random.Generator) -> Batch:
    """Mirrored and recoloured. It earns no rewards: these are not the styles that were drawn."""
    axes = [axis for axis in (1, 2) if rng.random() < 0.4]
    order, inverted = rng.permutation(3).tolist(), rng.random() < 0.25
    varied: dict[str, Any] = {name: tensor.flip(axes) for name, tensor in planes.items()}
    for name in varied.keys() & PICTURES:
        recoloured = torch.stack([varied[name][..., channel] for channel in order], 3)
        varied[name] = 255 - recoloured if inverted else recoloured
    if "hole_mask" in varied:  # any picture can have any hole
        varied["hole_mask"] = varied["hole_mask"].roll(int(rng.integers(4096)), 0)
    return Batch(varied)


class Replay:
    """Each fresh batch is followed by variations of recent ones, as `reuse` and `max_reuse` say."""

    def __init__(self, settings: Settings, device: torch.device, seed: int):
        self._least, self._most = settings.reuse, max(settings.reuse, settings.max_reuse)
        self._device, self._rng = device, np.random.default_rng(seed)
        self._recent: deque[dict[str, Tensor]] = deque(maxlen=KEPT_BATCHES * (self._most > 1))
        self._uses = self._most

    @property
    def wants_fresh(self) -> bool:
        return self._uses >= self._least

    @property
    def needs_fresh(self) -> bool:
        return self._uses >= self._most

    def fresh(self, batch: Batch) -> Batch:
        planes: dict[str, Any] = {k: transferred(a, self._device) for k, a in batch.planes.items()}
        self._recent.append(planes)
        self._uses = 1
        return replace(batch, planes=planes)

    def again(self) -> Batch:
        self._uses += 1
        return _varied(self._recent[self._rng.integers(len(self._recent))], self._rng)
