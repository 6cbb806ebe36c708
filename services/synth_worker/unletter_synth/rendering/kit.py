"""What synthesis draws with."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from unletter.formats.images import opened, walk_images
from unletter_synth.rendering.fonts import Fonts

MOST_ICONS, ICON_SIDE = 1000, 96


class Kit:
    def __init__(self, fonts: Sequence[str] = (), icons: str | None = None):
        self.fonts, self._icons = Fonts(fonts), icons

    @cached_property
    def icons(self) -> list[np.ndarray]:
        """(H, W, 4) uint8 RGBA."""
        icons = []
        for path in [*walk_images(Path(self._icons))][:MOST_ICONS] if self._icons else ():
            with opened(path) as icon:
                icons.append(np.asarray(icon.convert("RGBA").resize((ICON_SIDE, ICON_SIDE))))
        return icons
