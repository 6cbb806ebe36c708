"""Weights trained on ImageNet, from huggingface.co."""

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.torch import load_file
from torch import Tensor

from unletter.errors import UsageError


def download(repository: str) -> str:
    if isinstance(cached := try_to_load_from_cache(repository, "model.safetensors"), str):
        return cached
    try:
        return hf_hub_download(repository, "model.safetensors")
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        cause = type(error).__name__
        raise UsageError(f"cannot download {repository} from huggingface.co ({cause})") from error


def download_weights(repository: str) -> dict[str, Tensor]:
    return load_file(download(repository))


def imagenet_normalised(image: Tensor) -> Tensor:
    mean, deviation = (
        torch.tensor(values).view(1, 3, 1, 1).to(image, non_blocking=True)
        for values in ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    )
    return (image - mean) / deviation
