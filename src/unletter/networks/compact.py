"""The default eraser: find the ink inside a region, take off what is translucent, fill the rest.

It sees crops in which text has been scaled to a normal height, so it can be small.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unletter.networks.erasure import Erasure, Matte
from unletter.networks.fill import Filler
from unletter.networks.unet import UNet, doubled, silent

OPAQUE = 0.85
"""Under ink like this, what is left of the ground is mostly noise."""


def unblended(image: Tensor, matte: Matte) -> Tensor:
    opacity = matte.opacity.clamp(0, OPAQUE)
    return ((image - opacity * matte.colour) / (1 - opacity)).clamp(0, 1)


class CompactEraser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.strokes = nn.Sequential(
            UNet(4, (32, 64, 80), (1, 2, 4, 1), 112), nn.Conv2d(32, 8, 3, padding=1)
        )
        self.filler = Filler((32, 48, 64), (1, 2, 4), sixteenth=64)
        self.matte = silent(nn.Conv2d(32, 4 + 3, 3, padding=1))

    def _ink(self, image: Tensor, region: Tensor) -> tuple[Tensor, Tensor, Matte]:
        body, head = self.strokes
        features = body(torch.cat([image * 4 - 2, region], 1))
        maps, matte = (layer(features).contiguous().float() for layer in (head, self.matte))
        logits, correction = functional.pixel_shuffle(maps, 2).split(1, 1)
        opacity, colour = matte.split((4, 3), 1)
        colour = doubled(colour).sigmoid() * 1.2 - 0.1
        return logits, correction, Matte(functional.pixel_shuffle(opacity, 2), colour)

    def _stages(
        self, image: Tensor, region: Tensor, forced: Tensor
    ) -> tuple[Tensor, Tensor, Erasure]:
        logits, correction, matte = self._ink(image, region)
        # Exactly 0 below a probability of 0.1, so that the ground is left alone, and 1 from 0.5 up.
        hole = torch.maximum(functional.hardtanh(logits.sigmoid() * 2.5 - 0.25, 0.0, 1.0), forced)
        with torch.no_grad():
            opacity = matte.opacity.clamp(0, 1) * hole
            ground = unblended(image, Matte(opacity, matte.colour))
            # The filler never sees opaque ink, so its errors cannot take the shape of what it saw.
            hidden = torch.maximum(((opacity - OPAQUE) * 10 + 1).clamp(0, 1), forced)
        # Which pixels are ground is learnt from the fill that they lead to, not from a target.
        known = (correction - 2 * logits.detach() - 2).sigmoid() * (1 - hidden)
        coarse, fill = self.filler(
            ground, hole.detach(), known, hidden, opacity=opacity * (1 - forced)
        )
        erasure = Erasure(
            image.lerp(fill, hole), [image.lerp(coarse, hole.detach())], logits, matte=matte
        )
        return fill, hole, erasure

    def forward(self, image: Tensor, region: Tensor, forced: Tensor) -> tuple[Tensor, ...]:
        """The fill, the mask to blend it through, and the ink's opacity and colour.

        `forced` is filled whatever it shows.
        """
        fill, hole, erasure = self._stages(image, region, forced)
        assert erasure.matte
        return fill, hole, *(part.clamp(0, 1) for part in erasure.matte)

    def erase(self, image: Tensor, region: Tensor, forced: Tensor) -> Erasure:
        return self._stages(image, region, forced)[2]
