"""Optimisers and the learning-rate schedule."""

from collections import defaultdict
from functools import cache

import torch
from torch import Tensor, nn

from unletter.training.settings import Settings
from unletter_trainer.run_folder import Position

PAPER_BETAS = (0.5, 0.9)
WARM_UP_STEPS = 60
DECAY_SHARE = 0.6
FINAL_RATE = 0.02
MOMENTUM, WEIGHT_DECAY = 0.95, 0.03


@cache
def has_fast_bfloat16(device: torch.device) -> bool:
    """Where it is emulated it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def paper_adam(network: nn.Module, rate: float) -> torch.optim.Optimizer:
    return torch.optim.Adam(network.parameters(), rate, PAPER_BETAS, fused=True)


def _as_matrix(kernel: Tensor) -> Tensor:
    """A channels-last convolution kernel as (outputs, the rest), sharing its memory."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


def _orthogonalised(matrices: Tensor) -> Tensor:
    """With singular values near 1, by Keller Jordan's five quintic Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(5):
        square = matrices @ matrices.mT
        factor = square.baddbmm(square, square, beta=-4.775, alpha=2.0315)
        matrices = matrices.baddbmm(factor, matrices, beta=3.4445)
    return matrices


class KernelMuon(torch.optim.Optimizer):
    """torch's own Muon always works in bfloat16. Where that is emulated, it is half of a step."""

    def __init__(self, kernels: list[nn.Parameter], rate: float):
        self._kernels = kernels
        super().__init__([_as_matrix(kernel.detach()) for kernel in kernels], {"lr": rate})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        alike = defaultdict(list)  # a GPU takes as long over one small matrix as over many
        for kernel, matrix in zip(self._kernels, group["params"], strict=True):
            if kernel.grad is not None:
                if not (state := self.state[matrix]):
                    state["momentum_buffer"] = torch.zeros_like(matrix)
                alike[matrix.shape].append((matrix, _as_matrix(kernel.grad), *state.values()))
        for shape, members in alike.items():
            matrices, slopes, means = map(list, zip(*members, strict=True))
            torch._foreach_lerp_(means, slopes, 1 - MOMENTUM)
            ahead = torch.stack(slopes).lerp_(torch.stack(means), MOMENTUM)
            change = _orthogonalised(ahead.bfloat16() if has_fast_bfloat16(ahead.device) else ahead)
            # This size is that of Adam's steps, so the two share a learning rate.
            size = 0.2 * max(shape) ** 0.5
            changes = change.to(torch.float32, memory_format=torch.contiguous_format).unbind()
            torch._foreach_mul_(matrices, 1 - group["lr"] * WEIGHT_DECAY)
            torch._foreach_sub_(matrices, changes, alpha=group["lr"] * size)


def network_optimisers(network: nn.Module, settings: Settings) -> dict[str, torch.optim.Optimizer]:
    """The network must be on its device, channels-last."""
    if settings.optimiser == "adam":
        return {"adam": paper_adam(network, settings.learning_rate)}
    trained = [p for p in network.parameters() if p.requires_grad]
    # Stems, heads and depthwise kernels are too narrow for Muon's orthogonalised steps.
    inner = [p for p in trained if p.ndim == 4 and min(p.shape[:2]) >= 16]
    others = [p for p in trained if not any(p is kernel for kernel in inner)]
    return {
        "muon": KernelMuon(inner, settings.learning_rate),
        "adam": torch.optim.Adam(others, settings.learning_rate / 2, (0.9, 0.99), fused=True),
    }


def rate_factor(settings: Settings, position: Position) -> float:
    """Warm up, hold, then fall in a line. Holding lets a run be made longer on resuming."""
    if settings.optimiser == "adam":
        return 1.0
    left = 1 - settings.progress(position.step, position.seconds)
    factor = min((position.step + 1) / WARM_UP_STEPS, 1.0, max(FINAL_RATE, left / DECAY_SHARE))
    return factor * (settings.fine_tuning_share if position.fine_tuning else 1)
