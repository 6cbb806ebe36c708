"""STE's style space: 20 elements, their choices, and which of them act in a given style."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Mechanism(IntEnum):
    REPLICATE = 0
    CUSTOMISE = 1


class Style(NamedTuple):
    """One choice, counted from 0, for each element. Switches are 0 for off and 1 for on."""

    mechanism: int = Mechanism.CUSTOMISE
    font: int = 0
    colour: int = 0
    size: int = 1
    opacity: int = 0
    blur: int = 0
    poisson: int = 0
    perspective: int = 0
    italic: int = 0
    curve: int = 0
    decoration: int = 0
    border: int = 0
    border_width: int = 0
    border_colour: int = 0
    shadow: int = 0
    shadow_angle: int = 0
    shadow_distance: int = 0
    shadow_colour: int = 0
    shadow_blur: int = 0
    shadow_opacity: int = 0

    def basic(self) -> Style:
        """Straight, sharp and undecorated: Table 4's basic rendering."""
        return Style(self.mechanism, self.font, self.colour, self.size)


CHOICES = Style(2, 12, 3, 3, 4, 4, 2, 2, 2, 2, 2, 2, 4, 3, 2, 8, 4, 3, 5, 5)
"""How many choices each element has."""

_SELDOM = ("opacity", "blur", "poisson", "perspective", "italic", "curve")
_GOVERNED = {
    "mechanism": slice(1, 20),
    "decoration": slice(11, 20),
    "border": slice(12, 14),
    "shadow": slice(15, 20),
}


def hierarchy_mask(styles: np.ndarray) -> np.ndarray:
    """H of Eq. 5 for (N, 20) styles: True where the element has an effect."""
    acts = np.ones(styles.shape, bool)
    for switch, governed in _GOVERNED.items():
        acts[styles[:, Style._fields.index(switch)] == 0, governed] = False
    return acts


def random_style(rng: np.random.Generator, can_replicate: bool, plainness: float = 0.0) -> Style:
    """Uniform if `plainness` is 0. That is the chance of each of `_SELDOM` being left plain."""
    style = Style(*rng.integers(CHOICES).tolist())
    style = style._replace(**{name: 0 for name in _SELDOM if rng.random() < plainness})
    if rng.random() < plainness / 2:  # outlines and shadows are what an eraser leaves behind
        style = style._replace(decoration=1)
    can_replicate = can_replicate and rng.random() >= plainness
    return style if can_replicate else style._replace(mechanism=Mechanism.CUSTOMISE)
