"""Learning to inpaint, as in pluralistic completion: a reconstructive and a generative path.

The paths share the decoder, so each sample takes one of them. Some take the prior's mean instead,
which is the fill that users get by default.
"""

from typing import cast

import torch
from torch import Tensor, nn
from torch.distributions import kl_divergence

from unletter.networks.inpainter import Inpainter
from unletter_trainer.learning import losses
from unletter_trainer.learning.learner import Learner, Losses, Planes

DIVERGENCE_WEIGHT = 0.03
FREE_NATS = 0.2  # without these the decoder learns to ignore the latent, and all seeds agree


class InpaintingLearner(Learner):
    def losses(self, planes: Planes) -> Losses:
        network, settings = cast(Inpainter, self.network), self.settings
        label, hole = planes["label"], planes["hole_mask"]
        turn = torch.arange(len(label), device=self.device).view(-1, 1, 1, 1) % 16
        reconstructive, generative = turn % 8 == 0, turn == 3
        with self.autocast():
            prior, posterior = network.distributions(label, hole)
            drawn = torch.where(reconstructive, posterior.rsample(), prior.rsample())
            fill = network.decode(
                label * (1 - hole),
                hole,
                torch.where(reconstructive | generative, drawn, prior.mean),
            )
        # A fill drawn from the prior need not be the true one; only the discriminator judges it.
        compared = hole * ~generative
        own = {
            "reconstruction": settings.reconstruction_weight
            * losses.reconstruction_loss(fill, label, compared)
            + settings.log_error_weight
            * losses.log_error_loss(losses.prediction(fill, label, compared), label),
            "divergence": DIVERGENCE_WEIGHT
            * kl_divergence(posterior, prior).mean().clamp(min=FREE_NATS),
        }
        judges = {}
        if settings.adversarial_weight:
            predicted = losses.prediction(fill, label, hole)
            own["adversarial"], judges["discriminator"] = self.adversarial_losses(
                predicted, label, hole
            )
        return Losses(own, judges, {})

    def shown(self, network: nn.Module, planes: Planes) -> tuple[Tensor, Tensor, Tensor]:
        label, hole = planes["label"], planes["hole_mask"]
        with self.autocast():
            fill = network(label, hole, label.new_zeros(()))
        return label * (1 - hole), losses.prediction(fill, label, hole), label
