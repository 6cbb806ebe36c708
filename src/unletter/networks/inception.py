"""Inception-v3 up to its 2,048 pooled features, for FID. It runs straight from the weights."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unletter.networks.pretrained import download_weights

INCEPTION = "timm/inception_v3.tv_in1k"
SIDE = 299


def _numbered(name: str, count: int) -> list[str]:
    return [f"{name}_{number}" for number in range(1, count + 1)]


BLOCK_A = [["branch1x1"], _numbered("branch5x5", 2), _numbered("branch3x3dbl", 3)]
BLOCK_B = [["branch3x3"], _numbered("branch3x3dbl", 3)]
BLOCK_C = [["branch1x1"], _numbered("branch7x7", 3), _numbered("branch7x7dbl", 5)]
BLOCK_D = [_numbered("branch3x3", 2), _numbered("branch7x7x3", 4)]


class Inception:
    def __init__(self) -> None:
        self._weights = download_weights(INCEPTION)

    def _conv(self, x: Tensor, name: str, stride: int = 1, padded: bool = True) -> Tensor:
        x = functional.conv2d(
            x,
            self._weights[f"{name}.conv.weight"],
            None,
            stride,
            "same" if padded and stride == 1 else "valid",
        )
        mean, variance, gain, bias = (
            self._weights[f"{name}.bn.{p}"]
            for p in ("running_mean", "running_var", "weight", "bias")
        )
        return functional.batch_norm(x, mean, variance, gain, bias, eps=1e-3).relu()

    def _branch(self, x: Tensor, block: str, names: list[str], last_stride: int = 1) -> Tensor:
        for name in names:
            x = self._conv(x, f"{block}.{name}", last_stride if name == names[-1] else 1)
        return x

    def _pooled(self, x: Tensor, block: str) -> Tensor:
        return self._conv(functional.avg_pool2d(x, 3, 1, 1), f"{block}.branch_pool")

    def _mixed(self, x: Tensor, block: str, branches: list[list[str]], stride: int = 1) -> Tensor:
        last = self._pooled(x, block) if stride == 1 else functional.max_pool2d(x, 3, 2)
        return torch.cat([*(self._branch(x, block, names, stride) for names in branches), last], 1)

    def _forked(self, x: Tensor, block: str) -> Tensor:
        outputs = [self._conv(x, f"{block}.branch1x1")]
        for name, depth in (("branch3x3", 1), ("branch3x3dbl", 2)):
            stem = self._branch(x, block, _numbered(name, depth))
            outputs += [self._conv(stem, f"{block}.{name}_{depth + 1}{side}") for side in "ab"]
        return torch.cat([*outputs, self._pooled(x, block)], 1)

    @torch.no_grad()
    def features(self, image: np.ndarray) -> np.ndarray:
        """(2048,) for an (H, W, 3) uint8 RGB image."""
        x = torch.from_numpy(cv2.resize(image, (SIDE, SIDE))).permute(2, 0, 1)[None] / 127.5 - 1
        x = self._conv(self._conv(x, "Conv2d_1a_3x3", 2), "Conv2d_2a_3x3", padded=False)
        x = functional.max_pool2d(self._conv(x, "Conv2d_2b_3x3"), 3, 2)
        x = self._conv(self._conv(x, "Conv2d_3b_1x1"), "Conv2d_4a_3x3", padded=False)
        x = functional.max_pool2d(x, 3, 2)
        for letter in "bcd":
            x = self._mixed(x, f"Mixed_5{letter}", BLOCK_A)
        x = self._mixed(x, "Mixed_6a", BLOCK_B, 2)
        for letter in "bcde":
            x = self._mixed(x, f"Mixed_6{letter}", BLOCK_C)
        x = self._mixed(x, "Mixed_7a", BLOCK_D, 2)
        return self._forked(self._forked(x, "Mixed_7b"), "Mixed_7c").mean((0, 2, 3)).numpy()
