"""The pluralistic inpainter: a conditional VAE whose decoder is the eraser's kind of filler.

The prior sees only what is visible. The posterior also sees the hole's content, in training only.
"""

import torch
from torch import Tensor, nn
from torch.distributions import Normal
from torch.nn import functional

from unletter.models.presets import LATENT_CHANNELS
from unletter.networks.fill import Filler, interpolations
from unletter.networks.unet import Further, conv_block

WIDTHS = (32, 48, 80)
FURTHER = Further(half=(32,), quarter=(80, 80), eighth=(128, 128, 128), sixteenth=(128,))
USUAL_DEVIATION = 0.4


class LatentEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(4, 32, 4, 4),
            nn.ReLU(inplace=True),
            conv_block(32, 32, 2),
            conv_block(32, 32, dilation=2),
            nn.Conv2d(32, 2 * LATENT_CHANNELS, 1),
        )

    def forward(self, image: Tensor, hole: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and standard deviation of a latent map at 1/8 of the size."""
        mean, spread = self.layers(torch.cat([image * 2 - 1, hole], 1)).float().chunk(2, 1)
        return mean, USUAL_DEVIATION * spread.tanh().exp()


class Inpainter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.prior, self.posterior = LatentEncoder(), LatentEncoder()
        self.from_latent = nn.Conv2d(LATENT_CHANNELS, WIDTHS[2], 1, bias=False)
        self.filler = Filler(WIDTHS, (1, 2, 4, 1), relaxations=6, sixteenth=128, further=FURTHER)

    def distributions(self, label: Tensor, hole: Tensor) -> tuple[Normal, Normal]:
        """The posterior is the prior, shifted by what interpolation gets wrong in the hole."""
        mean, deviation = self.prior(label * (1 - hole), hole)
        guess = functional.interpolate(interpolations(label, 1 - hole)[0], scale_factor=2.0)
        shift, narrowing = self.posterior(0.5 + 3 * (label - guess) * hole, hole)
        touched = functional.max_pool2d(hole, 8)
        posterior = Normal(
            mean + shift * touched,
            deviation * (narrowing / USUAL_DEVIATION) ** touched,
            validate_args=False,
        )
        return Normal(mean, deviation, validate_args=False), posterior

    def decode(self, image: Tensor, hole: Tensor, latent: Tensor) -> Tensor:
        return self.filler(image, hole, 1 - hole, hole, self.from_latent(latent))[1]

    def forward(self, image: Tensor, hole: Tensor, noise: Tensor) -> Tensor:
        """The fill. `noise` is (N, LATENT_CHANNELS, H/8, W/8), standard normal or less."""
        mean, deviation = self.prior(image * (1 - hole), hole)
        return self.decode(image, hole, mean + deviation * noise)
