"""Learning to inpaint, as in pluralistic completion: a reconstructive and a generative path.

The paths share the decoder, so each sample takes one of them. Some take the prior's mean instead,
which is the fill that users get by default.
"""

from typing import cast

import torch
from torch import Tensor, nn
from torch.distributions import Normal

from unletter.networks.inpainter import Inpainter
from unletter_trainer.learning import losses
from unletter_trainer.learning.discriminators import FeatureDiscriminator
from unletter_trainer.learning.learner import Learner, Losses, Planes

DIVERGENCE_WEIGHT = 0.03
FREE_NATS = 0.2  # without these the decoder learns to ignore the latent, and all seeds agree


def _divergence(posterior: Normal, prior: Normal) -> Tensor:
    """Kullback and Leibler's. torch's own function cannot be compiled."""
    ratio, shift = posterior.scale / prior.scale, (posterior.loc - prior.loc) / prior.scale
    return (ratio.square() + shift.square() - 1) / 2 - ratio.log()


class InpaintingLearner(Learner):
    def new_discriminator(self) -> nn.Module:
        if self.settings.uses_vgg_losses:
            return FeatureDiscriminator()
        return super().new_discriminator()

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
        # A fill drawn from the prior need not be the true one; only its look is judged.
        compared = hole * ~generative
        own = {
            "reconstruction": settings.reconstruction_weight
            * losses.reconstruction_loss(fill, label, compared)
            + settings.log_error_weight
            * losses.log_error_loss(losses.prediction(fill, label, compared), label),
            "divergence": DIVERGENCE_WEIGHT
            * _divergence(posterior, prior).mean().clamp(min=FREE_NATS),
        }
        found = Losses(own, {}, {})
        self.add_losses_of_look(
            found, losses.prediction(fill, label, hole), label, hole, generative
        )
        return found

    def shown(self, network: nn.Module, planes: Planes) -> tuple[Tensor, Tensor, Tensor]:
        label, hole = planes["label"], planes["hole_mask"]
        with self.autocast():
            fill = network(label, hole, label.new_zeros(()))
        return label * (1 - hole), losses.prediction(fill, label, hole), label
