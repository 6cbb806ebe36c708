"""Learning to take translucent ink off."""

from typing import cast

from torch import Tensor, nn
from torch.nn import functional

from unletter.networks.unblender import Unblender
from unletter_trainer.learning import losses
from unletter_trainer.learning.learner import Learner, Losses, Planes

FIRST_LOOK_WEIGHT = 0.4


class UnblendingLearner(Learner):
    def losses(self, planes: Planes) -> Losses:
        settings, ground, cover = self.settings, planes["ground"], planes["cover"]
        with self.autocast():
            looks = cast(Unblender, self.network).looks(planes["shaded"])
        strength = planes["strength"][..., :1, :1]
        own = dict.fromkeys(("mask", "strength", "reconstruction"), ground.new_zeros(()))
        for weight, look in zip((FIRST_LOOK_WEIGHT, 1), looks, strict=True):
            each = (
                settings.mask_weight
                * functional.binary_cross_entropy_with_logits(look.logits, cover),
                ((look.strength - strength).abs() * (strength > 0)).mean(),
                settings.reconstruction_weight * functional.l1_loss(look.ground, ground)
                + settings.log_error_weight * losses.log_error_loss(look.ground, ground),
            )
            own = {name: own[name] + weight * loss for name, loss in zip(own, each, strict=True)}
        return Losses(own, {}, {})

    def shown(self, network: nn.Module, planes: Planes) -> tuple[Tensor, Tensor, Tensor]:
        with self.autocast():
            return planes["shaded"], network(planes["shaded"])[0], planes["ground"]
