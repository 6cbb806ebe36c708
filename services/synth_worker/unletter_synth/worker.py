"""A synthesis worker: it makes the batch with a given number. It knows nothing of Ray or gRPC."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from unletter.annotations import Source
from unletter.batches import Batch, Draw, StylePolicy
from unletter.errors import UnletterError
from unletter.settings import Settings
from unletter.style import random_style
from unletter_synth import pairs
from unletter_synth.fonts import Fonts
from unletter_synth.inpainter_samples import inpainter_sample
from unletter_synth.layout import SynthesisFailed
from unletter_synth.library import Library
from unletter_synth.locator_samples import locator_sample
from unletter_synth.study import Study
from unletter_synth.study_cache import StudyCache

MAX_FAILURES_PER_SAMPLE = 50
FORCED_SHARE = 0.2
PAIR_PLANES = ("image", "label", "stroke_mask", "region_mask", "real_text_mask")
Sample = dict[str, np.ndarray]


class SynthWorker:
    def __init__(
        self,
        sources: Sequence[Source],
        settings: Settings,
        cache: Path,
        policy: StylePolicy | None = None,
    ):
        self._library = Library(sources, StudyCache(cache, settings), settings.seed)
        self._settings, self._policy = settings, policy
        self._fonts = Fonts(settings.fonts)

    def batch(self, number: int) -> Batch:
        """The number seeds it, so a worker that starts again does not replay its stream."""
        started, settings = time.perf_counter(), self._settings
        rng = np.random.default_rng([settings.seed, number])
        batch, samples = Batch(), list[Sample]()
        while missing := settings.batch_size - len(samples):
            studies = [
                self._library.draw(rng, number * settings.new_images_per_batch)
                for _ in range(missing)
            ]
            for study, draw in zip(studies, self._draws(rng, studies), strict=True):
                try:
                    samples.append(self._sample(rng, study, draw, batch, len(samples)))
                except SynthesisFailed as failure:
                    batch.failures += 1
                    if batch.failures > MAX_FAILURES_PER_SAMPLE * settings.batch_size:
                        raise UnletterError(f"synthesis keeps failing: {failure}") from failure
        batch.planes = {
            name: np.stack([np.atleast_3d(s[name]) for s in samples]) for name in samples[0]
        }
        batch.skipped, batch.seconds = self._library.newly_skipped(), time.perf_counter() - started
        return batch

    def _draws(self, rng: Generator, studies: list[Study]) -> list[Draw | None]:
        """The policy's styles for its share of the images; None for the others."""
        steered = studies[: rng.binomial(len(studies), self._settings.policy_share)]
        draws: list[Draw | None] = []
        if self._policy and steered:
            states = np.stack([study.state for study in steered])
            draws += self._policy.sample(
                states, [bool(s.replicable) for s in steered], int(rng.integers(2**62))
            )
        return draws + [None] * (len(studies) - len(draws))

    def _sample(
        self, rng: Generator, study: Study, draw: Draw | None, batch: Batch, index: int
    ) -> Sample:
        settings = self._settings
        if settings.preset == "locator":
            return locator_sample(rng, study, self._fonts, settings.height, settings.width)
        if settings.preset == "inpainter":
            return inpainter_sample(rng, study, settings.height, settings.width)

        style = (
            draw.style if draw else random_style(rng, bool(study.replicable), settings.plainness)
        )
        seed = int(rng.integers(2**62))
        if settings.whole_image:
            pair = pairs.whole_pair(study, style, seed, self._fonts)
        else:
            pair = pairs.crop_pair(study, style, seed, self._fonts, settings.height, settings.width)
        if draw:
            batch.draws[index] = draw
            if study.lines:
                batch.line_views[index] = pairs.line_views(study, pair, seed)
        # Some regions are filled whole, as erasing does where text remains. They earn no reward.
        forced = draw is None and rng.random() < FORCED_SHARE * (1 if self._policy else 0.5)
        forced_mask = (pair.region_mask | pair.stroke_mask) * np.uint8(forced)
        return {name: getattr(pair, name) for name in PAIR_PLANES} | {"forced_mask": forced_mask}
