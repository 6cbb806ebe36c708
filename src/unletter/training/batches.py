"""What synthesis workers hand to the trainer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from unletter.training.style import Style

STATE_SIZES = {"statistics": 16, "vgg": 1000, "none": 1}


@dataclass(frozen=True)
class Draw:
    """A style that the policy drew, with what it needs to learn from the reward."""

    style: Style
    state: np.ndarray
    can_replicate: bool
    log_probability: float
    policy_version: int


@dataclass(frozen=True)
class Reward:
    draw: Draw
    difficulty: float
    realism: float | None
    """None for an image without real text."""


class Call(NamedTuple):
    """How one gRPC call to the policy went."""

    method: str
    code: str
    seconds: float


@dataclass
class Batch:
    planes: dict[str, np.ndarray] = field(default_factory=dict)
    """(N, H, W, C) uint8 arrays; pictures are RGB, masks are 255 on text.

    Erasers: `image`, `label`, `stroke_mask`, `region_mask`, `real_text_mask`,
    `forced_mask`, `opacity`. Locator: `image`, `maps`, `known_mask`, `kinds`.
    Inpainter: `label`, `hole_mask`. Unblender: `shaded`, `ground`, `cover`, `strength`.
    """
    draws: dict[int, Draw] = field(default_factory=dict)
    """By sample, for those whose style came from the policy."""
    line_views: dict[int, np.ndarray] = field(default_factory=dict)
    """By sample, for images with real text: (2, H, W, 3), a real line and the synthetic one."""
    failures: int = 0
    """Syntheses that failed while this batch was made; none of them is in it."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Images newly found unreadable, with the reason."""
    worker: str = ""
    calls: list[Call] = field(default_factory=list)


class StylePolicy(Protocol):
    """The policy as workers and the trainer see it, in their own process or over gRPC."""

    def sample(self, states: np.ndarray, can_replicate: Sequence[bool], seed: int) -> list[Draw]:
        """One style for each row of `states`; none at all if the policy cannot be reached."""

    def report(self, rewards: Sequence[Reward]) -> dict[str, float]:
        """Hand in one batch's rewards, and get the policy's current metrics."""

    def snapshot(self) -> bytes | None:
        """Its weights and optimiser as safetensors; None if it cannot be reached."""
