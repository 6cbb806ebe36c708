"""The kinds of network. All that differs between them is described here.

Classes are named, not imported: erasing loads neither torch nor the services.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

Preset = Literal["default", "paper", "locator", "inpainter", "unblender"]
Role = Literal["eraser", "locator", "inpainter", "unblender"]
SHIPPED = Path(__file__).parents[1] / "weights"

LOCATOR_STRIDE = 2
KERNEL_RATIOS = (0.7, 0.4)
"""The locator's maps are the full one and these shrunken ones, at 1/LOCATOR_STRIDE of the size."""
LATENT_CHANNELS = 4


@dataclass(frozen=True)
class Kind:
    role: Role
    network: str
    inputs: dict[str, tuple[int, int]]
    """The graph's, by name: channels and stride."""
    side_multiple: int
    learner: str
    samples: str
    """The class that makes what it learns from."""
    remover: str | None = None
    """The class that erases with it."""
    shipped: Path | None = None
    backbone: str | None = None
    """The pretrained weights that a run from `random` starts with."""
    defaults: dict[str, Any] = field(default_factory=dict)
    """Its training settings, where they differ from those of `Settings`."""


KINDS: dict[Preset, Kind] = {
    "default": Kind(
        role="eraser",
        network="unletter.networks.compact:CompactEraser",
        inputs={"image": (3, 1), "region": (1, 1), "forced": (1, 1)},
        side_multiple=8,
        learner="unletter_trainer.learning.erasing:CompactLearner",
        samples="unletter_synth.samples.eraser:EraserSamples",
        remover="unletter.restoring.methods:StrokeEraser",
        shipped=SHIPPED / "eraser",
    ),
    "paper": Kind(
        role="eraser",
        network="unletter.networks.erasenet:EraseNet",
        inputs={"image": (3, 1)},
        side_multiple=32,
        learner="unletter_trainer.learning.erasing:PaperLearner",
        samples="unletter_synth.samples.eraser:EraserSamples",
        remover="unletter.restoring.methods:WholeImageEraser",
        defaults={
            "whole_image": True,
            "height": 768,
            "width": 512,
            "new_images_per_batch": 32,
            "reuse": 1,
            "max_reuse": 1,
            "lifted_share": 0,
            "validation_pairs": 8,
            "batch_size": 32,
            "micro_batch": 2,
            "optimiser": "adam",
            "learning_rate": 1e-4,
            "coarse_weights": [8.0, 6.0, 5.0],
            "log_error_weight": 0,
            "mask_weight": 1,
            "triplet_weight": 0.01,
            "adversarial_weight": 0.1,
            "perceptual_weight": 0.02,
            "style_weight": 240,
            "policy_share": 1,
            "plainness": 0,
            "policy_state": "vgg",
            "policy_every": 150,
            "policy_learning_rate": 5e-5,
            "entropy_bonus": 1e-5,
        },
    ),
    "locator": Kind(
        role="locator",
        network="unletter.networks.locator:Locator",
        inputs={"image": (3, 1)},
        side_multiple=32,
        learner="unletter_trainer.learning.locating:LocatingLearner",
        samples="unletter_synth.samples.locator:LocatorSamples",
        shipped=SHIPPED / "locator",
        backbone="timm/mobilenetv3_large_100.ra_in1k",
        defaults={
            "height": 224,
            "width": 224,
            "batch_size": 12,
            "reuse": 1,
            "max_reuse": 1,
            "new_images_per_batch": 6,
            "learning_rate": 2e-3,
        },
    ),
    "inpainter": Kind(
        role="inpainter",
        network="unletter.networks.inpainter:Inpainter",
        inputs={"image": (3, 1), "hole": (1, 1), "noise": (LATENT_CHANNELS, 8)},
        side_multiple=8,
        learner="unletter_trainer.learning.inpainting:InpaintingLearner",
        samples="unletter_synth.samples.inpainter:InpainterSamples",
        remover="unletter.restoring.methods:Inpainter",
        shipped=SHIPPED / "inpainter",
        defaults={
            "detector": "none",
            "height": 96,
            "width": 96,
            "reuse": 1,
            "new_images_per_batch": 0.5,
            "reconstruction_weight": 2,
            "log_error_weight": 0.3,
            "adversarial_weight": 0.002,
            "discriminator_learning_rate": 2e-4,
        },
    ),
    "unblender": Kind(
        role="unblender",
        network="unletter.networks.unblender:Unblender",
        inputs={"image": (3, 1)},
        side_multiple=8,
        learner="unletter_trainer.learning.unblending:UnblendingLearner",
        samples="unletter_synth.samples.unblender:UnblenderSamples",
        shipped=SHIPPED / "unblender",
        defaults={
            "detector": "none",
            "width": 96,
            "reuse": 2,
            "new_images_per_batch": 0.5,
        },
    ),
}


def shipped(role: Role) -> Path:
    return next(kind.shipped for kind in KINDS.values() if kind.role == role and kind.shipped)
