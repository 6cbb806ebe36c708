"""The default eraser: find the ink inside a region, take off what is translucent, fill the rest.

It sees crops in which text has been scaled to a normal height, so it can be small.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unletter.networks.colours import Colours, roughness
from unletter.networks.erasure import Erasure, Ink
from unletter.networks.fill import Filler
from unletter.networks.sharpener import Sharpener
from unletter.networks.unet import Further, UNet, doubled, silent

OPAQUE = 0.85
"""Under ink like this, what is left of the ground is mostly noise."""
FURTHER = Further(eighth=(96,), sixteenth=(128, 128))


def _unblended(image: Tensor, opacity: Tensor, colour: Tensor) -> Tensor:
    opacity = opacity.clamp(max=OPAQUE)
    return ((image - opacity * colour) / (1 - opacity)).clamp(0, 1)


def _unpacked(maps: Tensor) -> tuple[Ink, Tensor]:
    """From half size: the ink, and a correction to each pixel's weight as a sample of ground."""
    logits, correction, opacity = functional.pixel_shuffle(maps[:, :12], 2).split(1, 1)
    return Ink(logits, opacity, doubled(maps[:, 12:].sigmoid() * 1.2 - 0.1)), correction


class CompactEraser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.strokes = nn.Sequential(
            UNet(4, (32, 64, 80), (1, 2, 4, 1), 112, FURTHER), nn.Conv2d(32, 8, 3, padding=1)
        )
        self.filler = Filler((32, 48, 64), (1, 2, 4), sixteenth=64)
        self.matte = silent(nn.Conv2d(32, 4 + 3, 3, padding=1))
        self.sharpener = Sharpener(32, 8 + 4 + 3)
        self.colours = nn.ModuleList(Colours(32, reach) for reach in (10, 6))

    def _looks(self, image: Tensor, region: Tensor) -> list[tuple[Ink, Tensor]]:
        body, head = self.strokes
        rough, (of_region, of_ink) = roughness(image), self.colours
        features = body(
            torch.cat([image * 4 - 2, region], 1), hints=of_region(image, rough, region)
        )
        maps = torch.cat([head(features), self.matte(features)], 1).contiguous().float()
        first = _unpacked(maps)
        ink = first[0].logits.detach().sigmoid()
        change = self.sharpener(image, ink, features, of_ink(image, rough, ink * ink))
        return [first, _unpacked(maps + change.contiguous().float())]

    def _stages(
        self, image: Tensor, region: Tensor, forced: Tensor
    ) -> tuple[Tensor, Tensor, Erasure]:
        (first, _), (ink, correction) = self._looks(image, region)
        logits = ink.logits
        # Exactly 0 below a probability of 0.1, so that the ground is left alone, and 1 from 0.5 up.
        hole = torch.maximum(functional.hardtanh(logits.sigmoid() * 2.5 - 0.25, 0.0, 1.0), forced)
        with torch.no_grad():
            opacity = ink.opacity.clamp(0, 1) * hole
            ground = _unblended(image, opacity, ink.colour)
            # The filler never sees opaque ink, so its errors cannot take the shape of what it saw.
            hidden = torch.maximum(((opacity - OPAQUE) * 10 + 1).clamp(0, 1), forced)
        # Which pixels are ground is learnt from the fill that they lead to, not from a target.
        known = (correction - 2 * logits.detach() - 2).sigmoid() * (1 - hidden)
        coarse, fill = self.filler(
            ground, hole.detach(), known, hidden, opacity=opacity * (1 - forced)
        )
        erasure = Erasure(
            image.lerp(fill, hole), [image.lerp(coarse, hole.detach())], logits, inks=(first, ink)
        )
        return fill, hole, erasure

    def forward(self, image: Tensor, region: Tensor, forced: Tensor) -> tuple[Tensor, ...]:
        """The fill, the mask to blend it through, and the ink's opacity and colour.

        `forced` is filled whatever it shows.
        """
        fill, hole, erasure = self._stages(image, region, forced)
        return fill, hole, *(part.clamp(0, 1) for part in erasure.inks[-1][1:])

    def erase(self, image: Tensor, region: Tensor, forced: Tensor) -> Erasure:
        return self._stages(image, region, forced)[2]
