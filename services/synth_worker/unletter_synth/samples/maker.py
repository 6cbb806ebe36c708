"""What a worker asks of each kind of sample."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from unletter.training.batches import Draw, StylePolicy
from unletter.training.settings import Settings
from unletter_synth.material.library import Library
from unletter_synth.material.study import Study
from unletter_synth.rendering.kit import Kit
from unletter_synth.samples.retouched import Retouched


class Supply(NamedTuple):
    """Where one batch's images and styles come from."""

    library: Library
    retouched: Retouched | None
    images_passed: float
    policy: StylePolicy | None


class Sample(NamedTuple):
    """One row of a `Batch`."""

    planes: dict[str, np.ndarray]
    draw: Draw | None = None
    line_views: np.ndarray | None = None


class Maker(ABC):
    def __init__(self, settings: Settings):
        self.settings, self.kit = settings, Kit(settings.fonts, settings.icons)

    @abstractmethod
    def sample(self, rng: Generator, supply: Supply, study: Study, draw: Draw | None) -> Sample:
        """Raises SynthesisFailed if none can be made of this image and style."""
