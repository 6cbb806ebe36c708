"""The networks that judge: the local-global discriminator, and D_text in its two forms."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

from unletter.networks.erasenet import conv, upsampling

PAPER_WIDTHS = (64, 128, 256, 256, 256, 256)
COMPACT_WIDTHS = (32, 48, 64)


def _tower(widths: tuple[int, ...]) -> nn.Sequential:
    return nn.Sequential(*(conv(a, b, 4, 2) for a, b in pairwise((3, *widths))))


class LocalGlobalDiscriminator(nn.Module):
    """One tower sees the picture, the other only the place of the text. Gives a map of scores."""

    def __init__(self, widths: tuple[int, ...]):
        super().__init__()
        self.global_tower, self.local_tower = _tower(widths), _tower(widths)
        self.fusion = nn.Conv2d(2 * widths[-1], 1, 3, padding=1)

    def forward(self, region: Tensor, picture: Tensor, *maps: Tensor) -> Tensor:
        picture = picture * 2 - 1
        return self.fusion(
            torch.cat([self.global_tower(picture), self.local_tower(picture * region)], 1)
        ).float()


class FeatureDiscriminator(LocalGlobalDiscriminator):
    """Gives a second map of scores, from VGG's three: those tell textures apart from the start."""

    def __init__(self) -> None:
        super().__init__(COMPACT_WIDTHS)
        last = spectral_norm(nn.Conv2d(128, 1, 1))
        self.further = nn.ModuleList(
            [
                conv(64 + 8, 64, 4, 2),
                conv(64 + 128, 128, 4, 2),
                nn.Sequential(conv(128 + 256, 128), conv(128, 128), last),
            ]
        )

    def forward(self, region: Tensor, picture: Tensor, *maps: Tensor) -> Tensor:
        features = functional.avg_pool2d(region, 2).expand(-1, 8, -1, -1)  # as GPUs like it
        for stage, seen in zip(self.further, maps, strict=True):
            features = stage(torch.cat([features, seen], 1))
        return torch.cat([super().forward(region, picture), features.float()], 1)


def feature_text_discriminator() -> nn.Module:
    """The paper's D_text: from EraseNet's stride-16 map to logits of real text at full size."""
    stages = (upsampling(a, b) for a, b in pairwise((256, 256, 128, 64, 32)))
    return nn.Sequential(*stages, nn.Conv2d(32, 1, 1))


def line_text_discriminator() -> nn.Module:
    """The default D_text: from a view of one line to logits, at 1/8 size, that it is real."""
    return nn.Sequential(_tower(COMPACT_WIDTHS), nn.Conv2d(COMPACT_WIDTHS[-1], 1, 3, padding=1))
