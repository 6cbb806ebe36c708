"""Learning to erase: STE's six losses, D_text and the rewards, for both erasers."""

from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unletter.batches import Batch
from unletter.networks.compact import CompactEraser
from unletter.networks.erasenet import EraseNet
from unletter.networks.erasure import Erasure
from unletter.networks.vgg import VggFeatures
from unletter.settings import Settings
from unletter_trainer import losses
from unletter_trainer.discriminators import feature_text_discriminator, line_text_discriminator
from unletter_trainer.learner import Learner, Planes
from unletter_trainer.outcome import Measures
from unletter_trainer.rewards import DifficultyReward, error_on_text, realism_reward

TEXT_DISCRIMINATOR_RATE = 2e-4


class ErasingLearner(Learner):
    def __init__(self, network: nn.Module, settings: Settings, device: torch.device):
        super().__init__(network, settings, device)
        self._paper = isinstance(network, EraseNet)
        self._vgg = VggFeatures.pretrained().to(device) if settings.uses_vgg_losses else None
        self.add_part("difficulty", DifficultyReward())
        if self._paper:
            self.add_judge(
                "text_discriminator",
                feature_text_discriminator(),
                settings.discriminator_learning_rate,
            )
        else:
            self.add_judge("text_discriminator", line_text_discriminator(), TEXT_DISCRIMINATOR_RATE)
        # For each micro-batch of the step under way:
        self._errors: list[Tensor] = []
        self._realism: list[Tensor] = []

    def losses(self, planes: Planes) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        settings, image, label = self.settings, planes["image"], planes["label"]
        region, strokes, real = (
            planes["region_mask"],
            planes["stroke_mask"],
            planes["real_text_mask"],
        )
        synthetic = torch.maximum(region, strokes)
        with self.autocast():
            erasure = cast(CompactEraser, self.network).erase(image, region, planes["forced_mask"])
        hole = self._hole(planes)
        predicted = losses.prediction(erasure.refined, image, hole)
        coarse = losses.prediction(erasure.coarse[0], image, hole)
        self._errors.append(error_on_text(predicted.detach(), label, synthetic))

        reconstruction = settings.reconstruction_weight * losses.reconstruction_loss(
            erasure.refined, label, hole
        )
        for weight, output in zip(settings.coarse_weights, erasure.coarse, strict=False):
            reconstruction += weight * losses.reconstruction_loss(output, label, hole)
        if self._paper:
            mask = losses.dice_loss(
                erasure.mask_logits.sigmoid(), torch.maximum(synthetic, real)
            ).mean()
        else:
            mask = losses.stroke_loss(erasure.mask_logits, strokes, hole)
        own = {
            "reconstruction": reconstruction
            + settings.log_error_weight * losses.log_error_loss(predicted, label),
            "mask": settings.mask_weight * mask,
            "triplet": settings.triplet_weight
            * losses.triplet_erasure_loss(predicted, coarse, label),
        }
        judges = {}
        if self._vgg:
            with self.autocast():
                maps, label_maps = self._vgg(predicted), self._vgg(label)
            own["perceptual"] = settings.perceptual_weight * losses.perceptual_loss(
                maps, label_maps
            )
            own["style"] = settings.style_weight * losses.style_loss(maps, label_maps)
        if settings.adversarial_weight:
            own["adversarial"], judges["discriminator"] = self.adversarial_losses(
                predicted, label, synthetic
            )
        if self._paper:
            judges["text_discriminator"] = self._judge_features(erasure, synthetic, real)
        return own, judges

    def _judge_features(self, erasure: Erasure, synthetic: Tensor, real: Tensor) -> Tensor:
        assert erasure.encoding is not None
        with self.autocast():
            realness = self.parts["text_discriminator"](erasure.encoding.detach()).float().sigmoid()
        self._realism.append(realism_reward(realness.detach(), synthetic, real))
        return losses.dice_loss(realness, real).mean()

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
        self._errors.clear()
        self._realism.clear()
        measures = super().accumulate(batch)
        if batch.draws:
            measures.difficulty = self.parts["difficulty"](torch.cat(self._errors))
        if batch.line_views and self._paper:
            scores = torch.cat(self._realism)
            measures.realism = {index: scores[index] for index in batch.line_views}
        elif batch.line_views:
            loss, scores = self._judge_lines(np.stack(list(batch.line_views.values())))
            loss.backward()
            measures.losses["loss_text_discriminator"] = loss.detach()
            measures.realism = dict(zip(batch.line_views, scores, strict=True))
        return measures

    def shown(self, network: nn.Module, planes: Planes) -> tuple[Tensor, Tensor, Tensor]:
        image, region = planes["image"], planes["region_mask"]
        with self.autocast():
            erasure = cast(CompactEraser, network).erase(image, region, torch.zeros_like(region))
        return image, losses.prediction(erasure.refined, image, self._hole(planes)), planes["label"]

    def _hole(self, planes: Planes) -> Tensor:
        """EraseNet is judged in the new text's boxes; the compact eraser everywhere else too."""
        if self._paper:
            return torch.maximum(planes["region_mask"], planes["stroke_mask"])
        return 1 - planes["real_text_mask"]
