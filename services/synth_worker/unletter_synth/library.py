"""The images that a worker draws from: a window that slides over the shuffled set.

Only the window is held in memory, and it starts small, so training begins after a few images
have been studied however many there are.
"""

from collections import OrderedDict
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from unletter.annotations import Source
from unletter.errors import ImageError, UnletterError
from unletter_synth.study import Study
from unletter_synth.study_cache import StudyCache

FIRST_WINDOW = 8
WINDOW = 192


class Library:
    def __init__(self, sources: Sequence[Source], cache: StudyCache, seed: int):
        self._sources = [sources[i] for i in np.random.default_rng(seed).permutation(len(sources))]
        self._cache = cache
        self._held: OrderedDict[int, Study] = OrderedDict()
        self._unreadable: set[int] = set()
        self._unreported: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._sources)

    def study(self, position: int) -> tuple[Source, Study]:
        """The image at that position, or the next readable one. Positions wrap around."""
        for offset in range(len(self)):
            index = (position + offset) % len(self)
            if index not in self._unreadable and (study := self._load(index)):
                return self._sources[index], study
        reasons = "".join(
            f"; {path}: {reason}" for path, reason in list(self._unreported.items())[:1]
        )
        raise UnletterError(f"none of the images can be read{reasons}")

    def draw(self, rng: Generator, images_passed: float) -> Study:
        end = FIRST_WINDOW + int(images_passed)
        return self.study(int(rng.integers(max(0, end - WINDOW), end)))[1]

    def newly_skipped(self) -> dict[str, str]:
        skipped, self._unreported = self._unreported, {}
        return skipped

    def _load(self, index: int) -> Study | None:
        if index not in self._held:
            try:
                self._held[index] = self._cache.study(self._sources[index])
            except ImageError as error:
                self._unreadable.add(index)
                self._unreported[str(self._sources[index].path)] = str(error)
                return None
            if len(self._held) > WINDOW + FIRST_WINDOW:
                self._held.popitem(last=False)
        self._held.move_to_end(index)
        return self._held[index]
