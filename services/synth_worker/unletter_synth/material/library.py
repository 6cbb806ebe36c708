"""The images that a worker draws from: a window that slides over the shuffled set.

Only the window is held in memory, and it starts small, so training begins after a few images
have been studied however many there are.
"""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from unletter.datasets.annotations import Source
from unletter.errors import ImageError, UnletterError
from unletter_synth.material.study import Study
from unletter_synth.material.study_cache import StudyCache

FIRST_WINDOW = 8


class Library:
    def __init__(self, sources: Sequence[Source], cache: StudyCache, seed: int, window: int = 1):
        """`window` is how many images `draw` chooses from."""
        self._sources, self._order = sources, np.random.default_rng(seed).permutation(len(sources))
        self._cache, self._window = cache, window
        self._held: OrderedDict[int, tuple[Source, Study]] = OrderedDict()
        self._unreadable: set[int] = set()
        self._unreported: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._sources)

    def next_readable(self, position: int) -> tuple[Source, Study] | None:
        for offset in range(len(self)):
            index = int(self._order[(position + offset) % len(self)])
            if index not in self._unreadable and (studied := self._load(index)):
                return studied
        return None

    def study(self, position: int) -> tuple[Source, Study]:
        """The image at that position, or the next readable one. Positions wrap around."""
        if studied := self.next_readable(position):
            return studied
        reasons = "".join(
            f"; {path}: {reason}" for path, reason in list(self._unreported.items())[:1]
        )
        raise UnletterError(f"none of the images can be read{reasons}")

    def draw(self, rng: Generator, images_passed: float) -> Study:
        return self.draw_with_source(rng, images_passed)[1]

    def draw_with_source(self, rng: Generator, images_passed: float) -> tuple[Source, Study]:
        end = FIRST_WINDOW + int(images_passed)
        return self.study(int(rng.integers(max(0, end - self._window), end)))

    def newly_skipped(self) -> dict[str, str]:
        skipped, self._unreported = self._unreported, {}
        return skipped

    def _load(self, index: int) -> tuple[Source, Study] | None:
        if index not in self._held:
            source = self._sources[index]
            try:
                self._held[index] = source, replace(self._cache.study(source), path=source.path)
            except ImageError as error:
                self._unreadable.add(index)
                self._unreported[str(source.path)] = str(error)
                return None
            if len(self._held) > self._window + FIRST_WINDOW:
                self._held.popitem(last=False)
        self._held.move_to_end(index)
        return self._held[index]
