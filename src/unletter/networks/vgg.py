"""VGG-16: its pooled maps for the perceptual and style losses, its logits for the policy."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from unletter.imaging.pixels import resized
from unletter.networks.pretrained import download_weights, imagenet_normalised

VGG = "timm/vgg16.tv_in1k"
STAGES = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))


class VggFeatures(nn.Module):
    """Gives the maps after the first `stages` poolings."""

    def __init__(self, stages: int = 3):
        super().__init__()
        self.features, inputs = nn.Sequential(), 3
        for widths in STAGES[:stages]:
            for width in widths:
                self.features.extend([nn.Conv2d(inputs, width, 3, padding=1), nn.ReLU()])
                inputs = width
            self.features.append(nn.MaxPool2d(2))

    @classmethod
    def pretrained(cls) -> Self:
        with torch.device("meta"):
            network = cls()
        weights = download_weights(VGG)
        network.load_state_dict({name: weights[name] for name in network.state_dict()}, assign=True)
        return network.eval().requires_grad_(False)

    def forward(self, image: Tensor) -> list[Tensor]:
        features, pooled = imagenet_normalised(image), []
        for layer in self.features:
            features = layer(features)
            if isinstance(layer, nn.MaxPool2d):
                pooled.append(features.float())
        return pooled


class VggClassifier(VggFeatures):
    def __init__(self) -> None:
        super().__init__(len(STAGES))
        self.pre_logits = nn.ModuleDict(
            {"fc1": nn.Conv2d(512, 4096, 7), "fc2": nn.Conv2d(4096, 4096, 1)}
        )
        self.head = nn.ModuleDict({"fc": nn.Linear(4096, 1000)})

    @torch.no_grad()
    def logits(self, image: np.ndarray) -> np.ndarray:
        """ImageNet's 1000 logits for an (H, W, 3) uint8 RGB image."""
        features = self(torch.from_numpy(resized(image, 224, 224)).permute(2, 0, 1)[None] / 255)[-1]
        for layer in self.pre_logits.values():
            features = layer(features).relu()
        return self.head["fc"](features.flatten()).numpy()
