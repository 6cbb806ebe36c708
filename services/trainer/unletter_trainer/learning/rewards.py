"""The policy's two rewards, for each sample."""

import torch
from torch import Tensor, nn

from unletter_trainer.learning.losses import dice_loss

DIFFICULTY_ALPHA = 2.0
DIFFICULTY_SCALE = 20.0
MEAN_KEEPS = 0.95
MAX_EXPONENT = 2.0  # or one hopeless sample would flatten all others when rewards are normalised


def realism_reward(realness: Tensor, synthetic_mask: Tensor, real_text_mask: Tensor) -> Tensor:
    """Eq. 6: high where D_text takes the synthetic text for real."""
    return -dice_loss(realness * (1 - real_text_mask), synthetic_mask)


def error_on_text(prediction: Tensor, label: Tensor, region: Tensor) -> Tensor:
    """L of Eq. 7, averaged over the text's region so that the crop's size does not matter."""
    error = (prediction - label).abs().mean(1, keepdim=True)
    return (error * region).sum((1, 2, 3)) / region.sum((1, 2, 3)).clamp(min=1)


class DifficultyReward(nn.Module):
    """Eq. 7: highest for samples that are α times as hard as the running mean."""

    mean_error: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean_error", torch.zeros(()))

    def forward(self, errors: Tensor) -> Tensor:
        mean = torch.where(self.mean_error > 0, self.mean_error, errors.mean())
        self.mean_error = MEAN_KEEPS * mean + (1 - MEAN_KEEPS) * errors.mean()
        exponent = DIFFICULTY_SCALE * (errors - DIFFICULTY_ALPHA * mean)
        return -(1 - exponent.clamp(max=MAX_EXPONENT).exp()).abs()
