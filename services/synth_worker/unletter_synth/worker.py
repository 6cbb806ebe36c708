"""A synthesis worker: it makes the batch with a given number. It knows nothing of Ray or gRPC."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
from numpy.random import Generator

from unletter.datasets.annotations import Source
from unletter.errors import UnletterError
from unletter.training.batches import STATE_SIZES, Batch, Draw, StylePolicy
from unletter.training.settings import Settings
from unletter_synth.material.library import Library
from unletter_synth.material.source_list import Material
from unletter_synth.material.study import Study
from unletter_synth.material.study_cache import StudyCache
from unletter_synth.rendering.layout import SynthesisFailed
from unletter_synth.samples.maker import Maker, Sample, Supply
from unletter_synth.samples.retouched import Retouched

MAX_FAILURES_PER_SAMPLE = 50
HELD_OUT_WINDOW = 160


class SynthWorker:
    def __init__(
        self, material: Material, settings: Settings, cache: Path, policy: StylePolicy | None = None
    ):
        self._material, self._settings, self.policy = material, settings, policy
        self._cache = StudyCache(cache, settings)
        self._maker: Maker = resolve_name(settings.kind.samples)(settings)
        self._own = self._libraries(material.images, material.pairs)

    def _libraries(
        self, images: Sequence[Source], retouched: Sequence[Source]
    ) -> tuple[Library, Retouched | None]:
        def library(sources: Sequence[Source]) -> Library:
            return Library(
                sources, self._cache, self._settings.seed, self._settings.images_in_memory
            )

        return library(images), Retouched(library(retouched)) if retouched else None

    def batch(self, number: int) -> Batch:
        """The number seeds it, so a worker that starts again does not replay its stream."""
        settings = self._settings
        supply = Supply(*self._own, number * settings.new_images_per_batch, self.policy)
        return self._batch(
            np.random.default_rng([settings.seed, number]), supply, settings.batch_size
        )

    def held_out(self) -> Batch:
        """Always the same samples, on images that `batch` never uses if there are enough."""
        material = self._material
        own, retouched = self._libraries(material.held_out, material.held_out_pairs)
        library = (
            own
            if own.next_readable(0)
            else self._libraries([*islice(material.images, self._settings.held_out)], ())[0]
        )
        supply = Supply(library, retouched, HELD_OUT_WINDOW, None)
        rng = np.random.default_rng([self._settings.seed, 0, 1])
        batch = self._batch(rng, supply, self._settings.validation_pairs)
        batch.skipped |= own.newly_skipped()
        return batch

    def _batch(self, rng: Generator, supply: Supply, size: int) -> Batch:
        batch, samples = Batch(), list[Sample]()
        while missing := size - len(samples):
            studies = [supply.library.draw(rng, supply.images_passed) for _ in range(missing)]
            for study, draw in zip(studies, self._draws(rng, studies, supply.policy), strict=True):
                try:
                    samples.append(self._maker.sample(rng, supply, study, draw))
                except SynthesisFailed as failure:
                    batch.failures += 1
                    if batch.failures > MAX_FAILURES_PER_SAMPLE * size:
                        raise UnletterError(f"synthesis keeps failing: {failure}") from failure
        batch.planes = {
            name: np.stack([np.atleast_3d(s.planes[name]) for s in samples])
            for name in samples[0].planes
        }
        batch.draws = {index: s.draw for index, s in enumerate(samples) if s.draw}
        batch.line_views = {
            i: s.line_views for i, s in enumerate(samples) if s.line_views is not None
        }
        batch.skipped = supply.library.newly_skipped()
        return batch

    def _draws(
        self, rng: Generator, studies: list[Study], policy: StylePolicy | None
    ) -> list[Draw | None]:
        """The policy's styles for its share of the images; None for the others."""
        share = self._settings.policy_share
        if self._material.pairs:  # or a policy that draws every style would leave them no place
            share = min(share, 0.5)
        steered = studies[: rng.binomial(len(studies), share)]
        draws: list[Draw | None] = []
        if policy and steered:
            states = np.stack(
                [s.state[: STATE_SIZES[self._settings.policy_state]] for s in steered]
            )
            if self._settings.policy_state == "none":
                states = np.zeros_like(states)
            draws += policy.sample(
                states, [bool(s.replicable) for s in steered], int(rng.integers(2**62))
            )
        return draws + [None] * (len(studies) - len(draws))
