"""Recent samples on the trainer's device. Those that went worst are learnt from again."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unletter.training.batches import Batch
from unletter.training.settings import Settings

KEPT_BATCHES = 32
PICTURES = ("image", "label")
LIKELIEST = 4
"""In times the mean chance. The very worst samples are often those that nothing could get right."""
TIRING = 0.6
"""A sample's chance shrinks by this with each use, so that none is learnt by heart."""


def transferred(array: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """As bytes, which are a quarter of the floats; through pinned memory, so nothing waits."""
    if isinstance(array, Tensor):
        return array
    staged = torch.empty(array.shape, dtype=torch.uint8, pin_memory=device.type == "cuda")
    staged.numpy()[:] = array  # a copy, so that the object store can free its own
    return staged.to(device, non_blocking=True)


def _varied(planes: dict[str, Tensor], rng: np.random.Generator, mirrored: bool) -> Batch:
    """It earns no rewards: these are not the styles that were drawn."""
    axes = [axis for axis in (1, 2) if mirrored and rng.random() < 0.4]
    order, inverted = rng.permutation(3).tolist(), rng.random() < 0.25
    varied: dict[str, Any] = {name: tensor.flip(axes) for name, tensor in planes.items()}
    for name in varied.keys() & PICTURES:
        recoloured = torch.stack([varied[name][..., channel] for channel in order], 3)
        varied[name] = 255 - recoloured if inverted else recoloured
    return Batch(varied, is_replayed=True)


class Replay:
    """Each fresh batch is followed by others of recent samples, as `reuse` and `max_reuse` say."""

    def __init__(self, settings: Settings, device: torch.device, seed: int):
        self._least, self._most = settings.reuse, max(settings.reuse, settings.max_reuse)
        self._device, self._rng = device, np.random.default_rng(seed)
        self._mirrors = settings.kind.role != "locator"  # which must know letters by their shapes
        self._room = KEPT_BATCHES if self._most > 1 else 1
        self._kept: dict[str, Tensor] = {}
        self._uses, self._batches, self._size = self._most, 0, 0

    @property
    def wants_fresh(self) -> bool:
        return self._uses >= self._least

    @property
    def needs_fresh(self) -> bool:
        return self._uses >= self._most

    def fresh(self, batch: Batch) -> Batch:
        planes: dict[str, Any] = {k: transferred(a, self._device) for k, a in batch.planes.items()}
        if not self._kept:
            self._size = len(next(iter(planes.values())))
            room = self._room * self._size
            self._kept = {k: t.new_empty(room, *t.shape[1:]) for k, t in planes.items()}
            self._flaws, self._vigour = torch.zeros(2, room, device=self._device)
        first = self._batches % self._room * self._size
        self._given = torch.arange(first, first + self._size, device=self._device)
        for name, tensor in planes.items():
            self._kept[name].index_copy_(0, self._given, tensor)
        self._flaws.index_fill_(0, self._given, 1)
        self._vigour.index_fill_(0, self._given, 1)
        self._uses, self._batches = 1, self._batches + 1
        return replace(batch, planes=planes)

    def note(self, flaws: Tensor) -> None:
        """How badly each sample of the last batch went, from 0 up."""
        self._flaws.index_copy_(0, self._given, flaws)

    def again(self) -> Batch:
        self._uses += 1
        flaws = self._flaws[: self._batches * self._size]
        chances = flaws.minimum(LIKELIEST * flaws.mean()) * self._vigour[: len(flaws)] + 1e-9
        # A race draws without replacement, and reads nothing back from the device.
        self._given = (chances / torch.empty_like(chances).exponential_()).topk(self._size).indices
        self._vigour.index_copy_(0, self._given, self._vigour[self._given] * TIRING)
        planes = {name: tensor[self._given] for name, tensor in self._kept.items()}
        return _varied(planes, self._rng, self._mirrors)
