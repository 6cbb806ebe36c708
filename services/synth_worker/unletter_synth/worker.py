"""A synthesis worker: it makes the batch with a given number. It knows nothing of Ray or gRPC."""

import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from unletter.annotations import Source
from unletter.batches import STATE_SIZES, Batch, Draw, StylePolicy
from unletter.errors import UnletterError
from unletter.settings import Settings
from unletter.style import Mechanism, Style, random_style
from unletter_synth import pairs
from unletter_synth.canvas import Pair
from unletter_synth.chance import pick
from unletter_synth.fonts import Fonts
from unletter_synth.inpainter_samples import inpainter_sample
from unletter_synth.layout import SynthesisFailed
from unletter_synth.library import Library
from unletter_synth.locator_samples import locator_sample
from unletter_synth.retouched import Retouched, cropped
from unletter_synth.source_list import Material
from unletter_synth.study import Line, Study
from unletter_synth.study_cache import StudyCache

MAX_FAILURES_PER_SAMPLE = 50
FORCED_SHARE = 0.1
DONORS_TRIED = 4  # so that a set with few lifted lines does not learn those by heart
HELD_OUT_WINDOW = 160
PAIR_PLANES = ("image", "label", "stroke_mask", "region_mask", "real_text_mask")
Sample = dict[str, np.ndarray]


class Supply(NamedTuple):
    """Where one batch's images and styles come from."""

    library: Library
    retouched: Retouched | None
    images_passed: float
    policy: StylePolicy | None


class SynthWorker:
    def __init__(
        self, material: Material, settings: Settings, cache: Path, policy: StylePolicy | None = None
    ):
        self._material, self._settings, self.policy = material, settings, policy
        self._cache, self._fonts = StudyCache(cache, settings), Fonts(settings.fonts)
        self._own = self._libraries(material.images, material.pairs)

    def _libraries(
        self, images: Sequence[Source], retouched: Sequence[Source]
    ) -> tuple[Library, Retouched | None]:
        def library(sources: Sequence[Source]) -> Library:
            return Library(sources, self._cache, self._settings.seed)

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
        started, batch, samples = time.perf_counter(), Batch(), list[Sample]()
        while missing := size - len(samples):
            studies = [supply.library.draw(rng, supply.images_passed) for _ in range(missing)]
            for study, draw in zip(studies, self._draws(rng, studies, supply.policy), strict=True):
                try:
                    samples.append(self._sample(rng, supply, study, draw, batch, len(samples)))
                except SynthesisFailed as failure:
                    batch.failures += 1
                    if batch.failures > MAX_FAILURES_PER_SAMPLE * size:
                        raise UnletterError(f"synthesis keeps failing: {failure}") from failure
        batch.planes = {
            name: np.stack([np.atleast_3d(s[name]) for s in samples]) for name in samples[0]
        }
        batch.skipped, batch.seconds = supply.library.newly_skipped(), time.perf_counter() - started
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

    def _sample(
        self,
        rng: Generator,
        supply: Supply,
        study: Study,
        draw: Draw | None,
        batch: Batch,
        index: int,
    ) -> Sample:
        settings = self._settings
        if settings.preset == "locator":
            return locator_sample(rng, study, self._fonts, settings.height, settings.width)
        if settings.preset == "inpainter":
            return inpainter_sample(rng, study, settings.height, settings.width)

        if draw:
            pair = self._synthesised(rng, study, draw.style)
            batch.draws[index] = draw
            if study.lines:
                batch.line_views[index] = pairs.line_views(study, pair, int(rng.integers(2**62)))
        else:
            pair = self._unsteered(rng, supply, study)
        # Some regions are filled whole, as erasing does where text remains. They earn no reward.
        forced = draw is None and rng.random() < FORCED_SHARE
        forced_mask = (pair.region_mask | pair.stroke_mask) * np.uint8(forced)
        return {name: getattr(pair, name) for name in PAIR_PLANES} | {"forced_mask": forced_mask}

    def _unsteered(self, rng: Generator, supply: Supply, study: Study) -> Pair:
        settings = self._settings
        if supply.retouched and rng.random() < settings.pairs_share:
            pair = supply.retouched.whole_pair(rng, supply.images_passed)
            return (
                pair
                if settings.whole_image
                else cropped(rng, pair, settings.height, settings.width)
            )
        for _ in range(DONORS_TRIED * (rng.random() < settings.lifted_share)):
            if lines := supply.library.draw(rng, supply.images_passed).liftable:
                return self._synthesised(rng, study, Style(Mechanism.REPLICATE), pick(rng, lines))
        can_replicate = bool(study.replicable) and settings.styles != "basic"
        style = random_style(rng, can_replicate, settings.plainness)
        return self._synthesised(rng, study, style if settings.styles == "all" else style.basic())

    def _synthesised(
        self, rng: Generator, study: Study, style: Style, lifted: Line | None = None
    ) -> Pair:
        settings, seed = self._settings, int(rng.integers(2**62))
        if settings.whole_image:
            return pairs.whole_pair(study, style, seed, self._fonts, lifted)
        return pairs.crop_pair(
            study, style, seed, self._fonts, settings.height, settings.width, lifted
        )
