"""The learning step that every preset shares. A subclass says what its losses are."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call

from unletter.networks.catalogue import load_state
from unletter.networks.state import load_optimiser, optimiser_tensors, prefixed, without_prefix
from unletter.networks.vgg import VggFeatures
from unletter.training.batches import Batch
from unletter.training.settings import Settings
from unletter_trainer.learning import losses
from unletter_trainer.learning.discriminators import (
    COMPACT_WIDTHS,
    LocalGlobalDiscriminator,
)
from unletter_trainer.learning.optimisers import has_fast_bfloat16, network_optimisers, paper_adam
from unletter_trainer.learning.outcome import Measures, Outcome
from unletter_trainer.learning.replay import transferred

Planes = dict[str, Tensor]
"""A batch's arrays as (N, C, H, W) floats from 0 to 1."""


class Losses(NamedTuple):
    own: dict[str, Tensor]
    """The network's, weighted."""
    judges: dict[str, Tensor]
    """Those of the judges, whose inputs are detached."""
    per_sample: dict[str, Tensor]
    """(N,) measures that the rewards are made from."""


class Learner(ABC):
    LEAST_ERROR = 1e-5
    """Added to a held-out sample's square error, so that what nobody can see does not count."""

    def __init__(self, network: nn.Module, settings: Settings, device: torch.device):
        self.settings, self.device = settings, device
        self.parts = nn.ModuleDict()
        self.network = self.add_part("network", network)
        self.optimisers = network_optimisers(network, settings)
        self._peak_rates = {name: o.defaults["lr"] for name, o in self.optimisers.items()}
        self.mixed_precision = has_fast_bfloat16(device)
        on_gpu = device.type == "cuda"
        torch.backends.cudnn.benchmark = on_gpu  # every step has the same shapes
        self.is_compiled = compiled = on_gpu if settings.compile is None else settings.compile
        if compiled:  # without Triton or a C compiler, it warns and runs as it is
            torch._dynamo.config.suppress_errors = True
        self._losses = torch.compile(self.losses, dynamic=False) if compiled else self.losses
        self._vgg = VggFeatures.pretrained() if settings.uses_vgg_losses else None
        if self._vgg:
            self._vgg.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if settings.adversarial_weight:
            rate = settings.discriminator_learning_rate
            self.add_judge("discriminator", self.new_discriminator(), rate)

    def new_discriminator(self) -> nn.Module:
        return LocalGlobalDiscriminator(COMPACT_WIDTHS)

    @abstractmethod
    def losses(self, planes: Planes) -> Losses: ...

    @abstractmethod
    def shown(self, network: nn.Module, planes: Planes) -> tuple[Tensor, Tensor, Tensor]:
        """Three pictures of each sample: the input, what `network` makes of it, and the label."""

    def add_part(self, name: str, part: nn.Module) -> nn.Module:
        self.parts[name] = part.to(self.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        return part

    def add_judge(self, name: str, judge: nn.Module, rate: float) -> None:
        self.optimisers[name] = paper_adam(self.add_part(name, judge), rate)

    def autocast(self) -> torch.autocast:
        return torch.autocast(
            self.device.type, torch.bfloat16, self.mixed_precision, cache_enabled=False
        )

    def on_device(self, array: np.ndarray | Tensor) -> Tensor:
        planar = transferred(array, self.device).permute(0, 3, 1, 2).contiguous()
        return planar.float().div_(255)

    def add_losses_of_look(
        self,
        found: Losses,
        fake: Tensor,
        real: Tensor,
        region: Tensor,
        is_free: Tensor | None = None,
    ) -> None:
        """The perceptual, style and adversarial losses, as far as they are asked for.

        A sample that `is_free`, (N, 1, 1, 1), must only be like the real one in kind.
        """
        settings, maps, real_maps = self.settings, [], []
        if self._vgg is not None:
            with self.autocast():
                maps, real_maps = self._vgg(fake), self._vgg(real)
            bound = maps
            if is_free is not None:
                bound = [torch.where(is_free, *pair) for pair in zip(real_maps, maps, strict=True)]
            perceptual = losses.perceptual_loss(bound, real_maps)
            found.own["perceptual"] = settings.perceptual_weight * perceptual
            found.own["style"] = settings.style_weight * losses.style_loss(maps, real_maps)
        if settings.adversarial_weight:
            judge, fakes, reals = self.parts["discriminator"], [fake, *maps], [real, *real_maps]
            # Copies, since spectral normalisation writes to its buffers at each call.
            held = {name: tensor.clone() for name, tensor in judge.named_buffers()}
            held |= {name: tensor.detach() for name, tensor in judge.named_parameters()}
            both = [torch.cat([a, b.detach()]) for a, b in zip(reals, fakes, strict=True)]
            with self.autocast():
                fooled = functional_call(judge, held, (region, *fakes))
                scores = judge(region.repeat(2, 1, 1, 1), *both)
            found.own["adversarial"] = settings.adversarial_weight * losses.adversarial_loss(fooled)
            found.judges["discriminator"] = losses.hinge_loss(*scores.chunk(2))

    def micro_batches(self, batch: Batch, most: int = 4096) -> Iterator[Planes]:
        planes = {name: transferred(array, self.device) for name, array in batch.planes.items()}
        size, chunk = len(next(iter(planes.values()))), min(most, self.settings.micro_batch)
        for start in range(0, size, chunk):
            yield {name: self.on_device(t[start : start + chunk]) for name, t in planes.items()}

    def accumulate(self, batch: Batch) -> Measures:
        """Leave the batch's gradients in the parts."""
        totals: dict[str, Tensor] = defaultdict(lambda: torch.zeros((), device=self.device))
        size, measured = len(next(iter(batch.planes.values()))), []
        for planes in self.micro_batches(batch):
            share = len(next(iter(planes.values()))) / size
            own, judges, per_sample = self._losses(planes)
            measured.append(per_sample)
            loss = torch.stack(list(own.values())).sum()
            (share * sum(judges.values(), loss)).backward()
            totals["loss"] += share * loss.detach()
            for name, value in (own | judges).items():
                totals[f"loss_{name}"] += share * value.detach()
        return Measures(totals, {n: torch.cat([m[n] for m in measured]) for n in measured[0]})

    def step(self, batch: Batch, rate_factor: float = 1.0) -> Outcome:
        """Nothing in it reads a value back from the device."""
        self.parts.zero_grad()
        measures = self.accumulate(batch)
        norm = nn.utils.clip_grad_norm_(
            self.network.parameters(), math.inf if self.settings.optimiser == "adam" else 5.0
        )
        for name, optimiser in self.optimisers.items():
            if name in self._peak_rates:
                optimiser.param_groups[0]["lr"] = self._peak_rates[name] * rate_factor
            optimiser.step()
        return Outcome(measures, norm, batch)

    def state(self) -> dict[str, Tensor]:
        tensors = prefixed("parts", self.parts.state_dict())
        for name, optimiser in self.optimisers.items():
            tensors |= prefixed(f"optimisers.{name}", optimiser_tensors(optimiser))
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        """A judge that the checkpoint lacks, because its loss was off until now, starts fresh."""
        for name, part in self.parts.items():
            if (saved := without_prefix(f"parts.{name}", tensors)) or part is self.network:
                load_state(part, saved)
        new = [p for n, p in self.network.named_parameters() if f"parts.network.{n}" not in tensors]
        for name, optimiser in self.optimisers.items():
            load_optimiser(optimiser, without_prefix(f"optimisers.{name}", tensors), new)
