"""The default eraser: find the strokes inside a region, then fill them.

It sees crops in which text has been scaled to a normal height, so it can be small.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unletter.networks.erasure import Erasure
from unletter.networks.fill import Filler
from unletter.networks.unet import UNet


class CompactEraser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.strokes = nn.Sequential(
            UNet(4, (32, 64, 80), (1, 2, 4, 1)), nn.Conv2d(32, 8, 3, padding=1)
        )
        self.filler = Filler((32, 48, 64), (1, 2, 4))

    def stages(self, image: Tensor, region: Tensor, forced: Tensor) -> tuple[Tensor, ...]:
        maps = self.strokes(torch.cat([image * 4 - 2, region], 1)).contiguous().float()
        logits, correction = functional.pixel_shuffle(maps, 2).split(1, 1)
        # Which pixels are ground is learnt from the fill that they lead to, not from a target.
        known = (correction - 2 * logits.detach() - 2).sigmoid() * (1 - forced)
        # Exactly 0 below a probability of 0.1, so that the ground is left alone, and 1 from 0.5 up.
        hole = torch.maximum(functional.hardtanh(logits.sigmoid() * 2.5 - 0.25, 0.0, 1.0), forced)
        return logits, hole, *self.filler(image, hole.detach(), known, forced)

    def forward(self, image: Tensor, region: Tensor, forced: Tensor) -> tuple[Tensor, Tensor]:
        """The fill, and the mask to blend it through. `forced` is filled whatever it shows."""
        _, hole, _, fill = self.stages(image, region, forced)
        return fill, hole

    def erase(self, image: Tensor, region: Tensor, forced: Tensor) -> Erasure:
        logits, hole, coarse, fill = self.stages(image, region, forced)
        return Erasure(image.lerp(fill, hole), [image.lerp(coarse, hole.detach())], logits)
