"""Optimisers and the learning-rate schedule."""

import torch
from torch import Tensor, nn

from unletter.training.settings import Settings
from unletter_trainer.run_folder import Position

PAPER_BETAS = (0.5, 0.9)
WARM_UP_STEPS = 60
DECAY_SHARE = 0.6
FINAL_RATE = 0.02


def paper_adam(network: nn.Module, rate: float) -> torch.optim.Optimizer:
    return torch.optim.Adam(network.parameters(), rate, PAPER_BETAS, fused=True)


def _as_matrix(kernel: Tensor) -> Tensor:
    """A channels-last convolution kernel as (outputs, the rest), sharing its memory."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


class KernelMuon(torch.optim.Muon):
    """torch's Muon takes matrices only, so it is given each kernel as one."""

    def __init__(self, kernels: list[nn.Parameter], rate: float):
        self._pairs = [(kernel, _as_matrix(kernel.detach())) for kernel in kernels]
        matrices = [matrix for _, matrix in self._pairs]
        super().__init__(matrices, rate, weight_decay=0.03, adjust_lr_fn="match_rms_adamw")
        self.register_step_pre_hook(lambda *_: self._take_gradients())

    def _take_gradients(self) -> None:
        for kernel, matrix in self._pairs:
            matrix.grad = None if kernel.grad is None else _as_matrix(kernel.grad)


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
