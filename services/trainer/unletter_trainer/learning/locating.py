"""Learning to locate text, with PSENet's loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unletter.networks.unet import doubled
from unletter.training.settings import Settings
from unletter_trainer.learning.learner import Learner, Losses, Planes
from unletter_trainer.learning.losses import dice_loss, hard_examples

FULL_MAP_WEIGHT = 0.7
FALSE_ALARM_WEIGHT = 4
OVERLAY_WEIGHT = 0.15


def far_from_text(full_map: Tensor) -> Tensor:
    """1 beyond about 12 pixels from any label, where a label's looseness is no excuse."""
    near = functional.max_pool2d(functional.max_pool2d(full_map, 4), 3, 1, 1)
    return 1 - functional.interpolate(near, scale_factor=4.0)


def _batch_dice(probability: Tensor, target: Tensor, counted: Tensor) -> Tensor:
    """One value for each map over the whole batch, so that samples without text count too."""
    return dice_loss(
        (probability * counted).transpose(0, 1), (target * counted).transpose(0, 1)
    ).mean()


class LocatingLearner(Learner):
    LEAST_ERROR = 1e-3  # or samples without text would decide the score

    def __init__(self, network: nn.Module, settings: Settings, device: torch.device):
        if settings.whole_backbone:
            network.requires_grad_(True)
        super().__init__(network, settings, device)

    def losses(self, planes: Planes) -> Losses:
        with self.autocast():
            logits, overlay = self.network(planes["image"]).float().split(3, 1)
        maps, known, probability = planes["maps"], planes["known_mask"], logits.sigmoid()
        full, full_target = probability[:, :1], maps[:, :1]
        hard = hard_examples(full, full_target, known)
        in_text = ((full > 0.5) | (full_target > 0.5)) * known
        # A false detection wrecks a photo, so ground that is taken for text counts several times.
        weights = known * (1 + FALSE_ALARM_WEIGHT * full.detach() * far_from_text(full_target))
        overlaid, in_scene = planes["kinds"].split(1, 1)
        kind = functional.binary_cross_entropy_with_logits(
            overlay, overlaid.round(), overlaid + in_scene, reduction="sum"
        )
        own = {
            "overlay": OVERLAY_WEIGHT * kind / (planes["kinds"].sum() + 100),
            "full_map": FULL_MAP_WEIGHT * _batch_dice(full, full_target, hard),
            "kernels": (1 - FULL_MAP_WEIGHT)
            * _batch_dice(probability[:, 1:], maps[:, 1:], in_text),
            # Dice alone saturates the maps; this keeps them usable as confidences.
            "calibration": 2 * functional.binary_cross_entropy_with_logits(logits, maps, weights),
        }
        return Losses(own, {}, {})

    def shown(self, network: nn.Module, planes: Planes) -> tuple[Tensor, Tensor, Tensor]:
        with self.autocast():
            found = network(planes["image"])[:, :3].float().sigmoid()
        made, label = (doubled(maps * planes["known_mask"]) for maps in (found, planes["maps"]))
        return planes["image"], made, label
