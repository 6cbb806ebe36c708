"""Learning to inpaint, as in pluralistic completion: a reconstructive and a generative path."""

from typing import cast

import torch
from torch import Tensor
from torch.distributions import kl_divergence

from unletter.networks.inpainter import Inpainter
from unletter_trainer import losses
from unletter_trainer.learner import Learner, Planes

DIVERGENCE_WEIGHT = 0.5
RECONSTRUCTED_EVERY = 4


class InpaintingLearner(Learner):
    def losses(self, planes: Planes) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        network, settings = cast(Inpainter, self.network), self.settings
        label, hole = planes["label"], planes["hole_mask"]
        with self.autocast():
            prior, posterior = network.distributions(label, hole)
            # The paths share the decoder, so each sample takes one of them and not both.
            reconstructed = torch.arange(len(label), device=self.device) % RECONSTRUCTED_EVERY == 0
            latent = torch.where(
                reconstructed.view(-1, 1, 1, 1), posterior.rsample(), prior.rsample()
            )
            fill = network.decode(label * (1 - hole), hole, latent)
        predicted = losses.prediction(fill, label, hole)
        own = {
            "reconstruction": settings.reconstruction_weight
            * losses.reconstruction_loss(fill, label, hole)
            + settings.log_error_weight * losses.log_error_loss(predicted, label),
            "divergence": DIVERGENCE_WEIGHT
            / RECONSTRUCTED_EVERY
            * kl_divergence(posterior, prior).mean(),
        }
        judges = {}
        if settings.adversarial_weight:
            own["adversarial"], judges["discriminator"] = self.adversarial_losses(
                predicted, label, hole
            )
        return own, judges
