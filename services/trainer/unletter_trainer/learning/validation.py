"""Scoring networks on the held-out samples, and keeping the best one of a run."""

import math
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from unletter.errors import NonFiniteLoss
from unletter.formats.images import png_bytes
from unletter.models.folder import WEIGHTS, Description, read_description, write_description
from unletter.networks.catalogue import load_weights, new_network, save_model
from unletter.networks.state import safetensors_bytes
from unletter.runtime.atomic import replacing_folder, write_atomically
from unletter.training.batches import Batch
from unletter_trainer.learning.learner import Learner
from unletter_trainer.learning.losses import per_sample_mean
from unletter_trainer.run_folder import RunFolder
from unletter_trainer.status import Candidate

SHOWN = 8
START_SHARE, GAIN_KEPT = 0.4, 0.75
"""Averaged with its start, a network forgets less. That must not cost much of what it gained."""


@dataclass
class Scored:
    psnr: float
    sheet: Tensor
    """(3, 3H, SHOWN·W): samples, what the network makes of them, and their labels."""


class Validation:
    def __init__(self, learner: Learner, samples: Batch, run: RunFolder):
        self._learner, self._samples, self._run = learner, samples, run
        self._best = self._stored_psnr(run.best)
        self.start_psnr = self._stored_psnr(run.start)

    @torch.no_grad()
    def _scored(self, network: nn.Module) -> Scored:
        learner, errors, shown = self._learner, [], list[Tensor]()
        network.eval()
        for planes in learner.micro_batches(self._samples, learner.settings.batch_size):
            given, made, label = learner.shown(network, planes)
            errors.append(per_sample_mean((made - label).square()))
            shown += torch.cat([given, made, label], 2)[: SHOWN - len(shown)]
        psnr = -10 * (torch.cat(errors) + learner.LEAST_ERROR).log10().mean()
        learner.parts.train()
        return Scored(float(psnr), torch.cat(shown, 2))

    def _loaded(self, folder: Path) -> nn.Module:
        network = new_network(self._learner.settings.kind)
        load_weights(network, folder)
        return network.to(self._learner.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _stored_psnr(self, folder: Path) -> float | None:
        """Scored anew, because the images or the fonts may have changed since it was stored."""
        return self._scored(self._loaded(folder)).psnr if folder.exists() else None

    def check(self, description: Description) -> float:
        """Score the network in training, and store it if it is the best so far."""
        scored, run = self._scored(self._learner.network), self._run
        if not math.isfinite(scored.psnr):  # the last update did it, and no loss has shown it yet
            raise NonFiniteLoss
        sheet = (scored.sheet.clamp(0, 1) * 255).round().byte().permute(1, 2, 0)
        write_atomically(run.samples, png_bytes(sheet.contiguous().cpu().numpy()))
        if self._best is None or scored.psnr > self._best:
            with replacing_folder(run.best) as folder:
                weights = safetensors_bytes(self._learner.network.state_dict())
                write_atomically(folder / WEIGHTS, weights)
                write_description(folder, description)
            self._best = scored.psnr
        return scored.psnr

    def _tempered(self, network: nn.Module) -> tuple[nn.Module, float]:
        """It, or its average with the start; and that one's score."""
        psnr = self._scored(network).psnr
        if self.start_psnr is None:
            return network, psnr
        average, trained = self._loaded(self._run.start), network.state_dict()
        for name, tensor in average.state_dict().items():
            if tensor.is_floating_point():
                tensor.lerp_(trained[name], 1 - START_SHARE)
        tempered = self._scored(average).psnr
        holds = tempered >= min(psnr, self.start_psnr + GAIN_KEPT * (psnr - self.start_psnr))
        return (average, tempered) if holds else (network, psnr)

    def candidates(self, description: Description) -> list[Candidate]:
        """Whole model folders: the best, the last if that is another, and an earlier `model`."""
        run, found = self._run, []
        networks = {description.steps: (self._learner.network, description)}
        if run.best.exists():
            best = read_description(run.best)
            networks.setdefault(best.steps, (self._loaded(run.best), best))
        for steps, (network, described) in networks.items():
            offered, psnr = self._tempered(network)
            save_model(offered, described, folder := run.scratch / f"model-{steps}")
            found.append(Candidate(folder, psnr))
        if (earlier := self._stored_psnr(run.model)) is not None:
            found.append(Candidate(run.model, earlier))
        return found
