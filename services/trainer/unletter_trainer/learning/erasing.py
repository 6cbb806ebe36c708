"""Learning to erase: STE's six losses, D_text and the rewards."""

from abc import abstractmethod
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unletter.networks.compact import CompactEraser
from unletter.networks.erasure import Erasure
from unletter.training.batches import Batch
from unletter.training.settings import Settings
from unletter_trainer.learning import losses
from unletter_trainer.learning.discriminators import (
    PAPER_WIDTHS,
    LocalGlobalDiscriminator,
    feature_text_discriminator,
    line_text_discriminator,
)
from unletter_trainer.learning.learner import Learner, Losses, Planes
from unletter_trainer.learning.outcome import Measures
from unletter_trainer.learning.rewards import DifficultyReward, error_on_text, realism_reward

TEXT_DISCRIMINATOR_RATE = 2e-4
FIRST_LOOK_WEIGHT = 0.3


def _synthetic(planes: Planes) -> Tensor:
    return torch.maximum(planes["region_mask"], planes["stroke_mask"])


class ErasingLearner(Learner):
    """What the two erasers share."""

    def __init__(self, network: nn.Module, settings: Settings, device: torch.device):
        super().__init__(network, settings, device)
        self.add_part("difficulty", DifficultyReward())

    @abstractmethod
    def judged(self, planes: Planes) -> Tensor:
        """Where the result is compared with the label."""

    @abstractmethod
    def add_own_losses(self, found: Losses, erasure: Erasure, planes: Planes) -> None:
        """The mask head's, and any other that needs the network's insides."""

    def losses(self, planes: Planes) -> Losses:
        settings, image, label = self.settings, planes["image"], planes["label"]
        with self.autocast():
            erasure = cast(CompactEraser, self.network).erase(
                image, planes["region_mask"], planes["forced_mask"]
            )
        hole, synthetic = self.judged(planes), _synthetic(planes)
        predicted = losses.prediction(erasure.refined, image, hole)
        reconstruction = settings.reconstruction_weight * losses.reconstruction_loss(
            erasure.refined, label, hole
        )
        for weight, output in zip(settings.coarse_weights, erasure.coarse, strict=False):
            reconstruction += weight * losses.reconstruction_loss(output, label, hole)
        reconstruction += settings.log_error_weight * losses.log_error_loss(predicted, label)
        own = {"reconstruction": reconstruction}
        found = Losses(own, {}, {"error": error_on_text(predicted.detach(), label, synthetic)})
        self.add_own_losses(found, erasure, planes)
        if settings.triplet_weight:
            coarse = losses.prediction(erasure.coarse[0], image, hole)
            own["triplet"] = settings.triplet_weight * losses.triplet_erasure_loss(
                predicted, coarse, label
            )
        self.add_losses_of_look(found, predicted, label, synthetic)
        return found

    def accumulate(self, batch: Batch) -> Measures:
        measures = super().accumulate(batch)
        if batch.draws:
            measures.difficulty = self.parts["difficulty"](measures.per_sample["error"])
        return measures

    def shown(self, network: nn.Module, planes: Planes) -> tuple[Tensor, Tensor, Tensor]:
        image, region = planes["image"], planes["region_mask"]
        with self.autocast():
            erasure = cast(CompactEraser, network).erase(image, region, torch.zeros_like(region))
        made = losses.prediction(erasure.refined, image, self.judged(planes))
        return image, made, planes["label"]


class PaperLearner(ErasingLearner):
    """EraseNet is judged in the new text's boxes, and D_text reads its features."""

    def __init__(self, network: nn.Module, settings: Settings, device: torch.device):
        super().__init__(network, settings, device)
        rate = settings.discriminator_learning_rate
        self.add_judge("text_discriminator", feature_text_discriminator(), rate)

    def new_discriminator(self) -> nn.Module:
        return LocalGlobalDiscriminator(PAPER_WIDTHS)

    def judged(self, planes: Planes) -> Tensor:
        return _synthetic(planes)

    def add_own_losses(self, found: Losses, erasure: Erasure, planes: Planes) -> None:
        assert erasure.encoding is not None
        synthetic, real = _synthetic(planes), planes["real_text_mask"]
        mask = losses.dice_loss(erasure.mask_logits.sigmoid(), torch.maximum(synthetic, real))
        found.own["mask"] = self.settings.mask_weight * mask.mean()
        with self.autocast():
            realness = self.parts["text_discriminator"](erasure.encoding.detach()).float().sigmoid()
        found.per_sample["realism"] = realism_reward(realness.detach(), synthetic, real)
        found.judges["text_discriminator"] = losses.dice_loss(realness, real).mean()

    def accumulate(self, batch: Batch) -> Measures:
        measures = super().accumulate(batch)
        measures.realism = {i: measures.per_sample["realism"][i] for i in batch.line_views}
        return measures


class CompactLearner(ErasingLearner):
    """The compact eraser is judged wherever there is no real text, and D_text looks at lines."""

    def __init__(self, network: nn.Module, settings: Settings, device: torch.device):
        super().__init__(network, settings, device)
        self.add_judge("text_discriminator", line_text_discriminator(), TEXT_DISCRIMINATOR_RATE)

    def judged(self, planes: Planes) -> Tensor:
        return 1 - planes["real_text_mask"]

    def add_own_losses(self, found: Losses, erasure: Erasure, planes: Planes) -> None:
        judged = self.judged(planes) * (1 - planes["forced_mask"])
        truth = planes["opacity"], planes["image"], planes["label"]
        each = [
            torch.stack(
                [
                    losses.stroke_loss(ink.logits, planes["stroke_mask"], judged),
                    losses.matte_loss(ink, *truth, judged),
                ]
            )
            for ink in erasure.inks
        ]
        weighted = self.settings.mask_weight * (FIRST_LOOK_WEIGHT * each[0] + each[1])
        found.own["mask"], found.own["matte"] = weighted

    def _judge_lines(self, views: np.ndarray) -> tuple[Tensor, Tensor]:
        """D_text's loss, and the realism rewards, for (N, 2, H, W, 3) real and synthetic lines."""
        with self.autocast():
            logits = self.parts["text_discriminator"](
                self.on_device(np.concatenate(views.swapaxes(0, 1))) * 2 - 1
            )
        real, synthetic = logits.float().chunk(2)
        loss = functional.softplus(-real).mean() + functional.softplus(synthetic).mean()
        everywhere = torch.ones_like(synthetic)
        return loss, realism_reward(synthetic.detach().sigmoid(), everywhere, 1 - everywhere)

    def accumulate(self, batch: Batch) -> Measures:
        measures = super().accumulate(batch)
        if batch.line_views:
            loss, scores = self._judge_lines(np.stack(list(batch.line_views.values())))
            loss.backward()
            measures.losses["loss_text_discriminator"] = loss.detach()
            measures.realism = dict(zip(batch.line_views, scores, strict=True))
        return measures
