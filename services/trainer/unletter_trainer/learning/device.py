"""Where a run trains, and why not on a GPU."""

import torch

from unletter.errors import UsageError
from unletter.training.settings import Settings


def _why_no_gpu() -> str | None:
    if torch.cuda.is_available():
        return None
    if torch.version.cuda is None and torch.version.hip is None:
        return "this build of torch is for the CPU only"
    return f"torch finds no GPU, or its driver is too old for CUDA {torch.version.cuda}"


def chosen_device(settings: Settings) -> torch.device:
    if settings.device == "cuda" and (reason := _why_no_gpu()):
        raise UsageError(f"--device cuda was asked for, but {reason}")
    return torch.device("cpu" if settings.device == "cpu" or _why_no_gpu() else "cuda")


def described(settings: Settings) -> str:
    if chosen_device(settings).type == "cuda":
        return f"the GPU, {torch.cuda.get_device_name()}"
    return "the CPU" if settings.device == "cpu" else f"the CPU: {_why_no_gpu()}"
