"""Samples for the erasers: pairs in the policy's styles or random ones, lifted, or retouched."""

import numpy as np
from numpy.random import Generator

from unletter.training.batches import Draw
from unletter.training.style import Mechanism, Style, random_style
from unletter_synth.material.study import Line, Study
from unletter_synth.rendering.canvas import Pair
from unletter_synth.rendering.chance import pick
from unletter_synth.samples import pairs
from unletter_synth.samples.maker import Maker, Sample, Supply
from unletter_synth.samples.retouched import cropped

FORCED_SHARE = 0.1
DONORS_TRIED = 4  # so that a set with few lifted lines does not learn those by heart
PAIR_PLANES = ("image", "label", "stroke_mask", "region_mask", "real_text_mask")


class EraserSamples(Maker):
    def sample(self, rng: Generator, supply: Supply, study: Study, draw: Draw | None) -> Sample:
        views = None
        if draw:
            pair = self._synthesised(rng, study, draw.style)
            if study.lines:
                views = pairs.line_views(study, pair, int(rng.integers(2**62)))
        else:
            pair = self._unsteered(rng, supply, study)
        # Some regions are filled whole, as erasing does where text remains. They earn no reward.
        forced = draw is None and rng.random() < FORCED_SHARE
        planes = {name: getattr(pair, name) for name in PAIR_PLANES}
        planes["forced_mask"] = (pair.region_mask | pair.stroke_mask) * np.uint8(forced)
        return Sample(planes, draw, views)

    def _unsteered(self, rng: Generator, supply: Supply, study: Study) -> Pair:
        settings = self.settings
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
        settings, seed = self.settings, int(rng.integers(2**62))
        if settings.whole_image:
            return pairs.whole_pair(study, style, seed, self.fonts, lifted)
        return pairs.crop_pair(
            study, style, seed, self.fonts, settings.height, settings.width, lifted
        )
