"""Samples for the erasers: pairs in the policy's styles or random ones, lifted, or retouched."""

import cv2
import numpy as np
from numpy.random import Generator

from unletter.imaging.regions import Box, Region, region_mask
from unletter.training.batches import Draw
from unletter.training.style import Mechanism, Style, random_style
from unletter_synth.material.study import Line, Study
from unletter_synth.rendering import scenery
from unletter_synth.rendering.camera import Camera
from unletter_synth.rendering.canvas import Canvas, Pair
from unletter_synth.rendering.chance import log_uniform, pick
from unletter_synth.rendering.colours import any_colour
from unletter_synth.rendering.figures import FIGURES
from unletter_synth.rendering.layout import SynthesisFailed
from unletter_synth.rendering.paint import Flourishes
from unletter_synth.rendering.patterns import paint_pattern
from unletter_synth.samples import pairs
from unletter_synth.samples.maker import Maker, Sample, Supply
from unletter_synth.samples.retouched import cropped

FORCED_SHARE, HIDDEN_SHARE = 0.06, 0.3
SHARES = {"figure": 0.09, "textless": 0.04, "watermark": 0.12, "caption": 0.3, "other": 0.45}
"""Of crops in random styles. In captions, straight on a picture, ink is hardest to tell."""
DONORS_TRIED = 4  # so that a set with few lifted lines does not learn those by heart
PAIR_PLANES = ("image", "label", "stroke_mask", "region_mask", "real_text_mask", "opacity")


class EraserSamples(Maker):
    def sample(self, rng: Generator, supply: Supply, study: Study, draw: Draw | None) -> Sample:
        views = None
        if draw:
            pair = self._synthesised(rng, study, draw.style)
            if study.lines:
                views = pairs.line_views(study, pair, int(rng.integers(2**62)))
        else:
            pair = self._unsteered(rng, supply, study)
        planes = {name: getattr(pair, name) for name in PAIR_PLANES}
        planes["forced_mask"] = forced = np.zeros_like(pair.region_mask)
        if draw is None and rng.random() < FORCED_SHARE:  # as where text remains, or under a mask
            forced |= pair.region_mask | pair.stroke_mask
        elif draw is None and len(pair.lines) > 1 and rng.random() < HIDDEN_SHARE:
            other = pair.lines[-1]  # as erasing hides a line of another size
            forced |= region_mask(other.grown(0.15 * other.thickness), Box.of(forced))
            planes["region_mask"] = pair.region_mask & ~forced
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
        if settings.styles != "all":
            return self._synthesised(rng, study, style.basic())
        kind = "other" if settings.whole_image else rng.choice([*SHARES], p=[*SHARES.values()])
        if kind == "other":
            return self._synthesised(rng, study, style)
        if kind in ("figure", "textless"):
            return (self._figure if kind == "figure" else self._textless)(rng, study)
        if kind == "watermark":
            style = Style(font=style.font, colour=style.colour, perspective=int(rng.integers(2)))
            extra, bare = Flourishes(translucent=True), rng.random() < 0.8
        else:
            style = style._replace(decoration=1, shadow=style.shadow | (1 - style.border))
            extra, bare = None, True
        size, seed = (settings.height, settings.width), int(rng.integers(2**62))
        return pairs.crop_pair(study, style, seed, self.kit, *size, extra=extra, bare=bare)

    def _blank_canvas(self, rng: Generator, study: Study) -> Canvas:
        size = self.settings.height, self.settings.width
        if not len(study.blank_places):
            raise SynthesisFailed("text covers the whole image")
        canvas = pairs.crop_canvas(rng, study, self.kit, *size, log_uniform(rng, 0.4, 1))
        if canvas.real_text_mask.any():
            raise SynthesisFailed("no blank place is large enough")
        return canvas

    def _figure(self, rng: Generator, study: Study) -> Pair:
        canvas = self._blank_canvas(rng, study)
        pick(rng, FIGURES)(rng, canvas, log_uniform(rng, 10, 30))
        return canvas.pair(rng, Style(), Camera.draw(rng, *canvas.label.shape[:2]))

    def _textless(self, rng: Generator, study: Study) -> Pair:
        """A false detection, in which there is no ink to find."""
        label = self._blank_canvas(rng, study).label
        centre, radius = rng.uniform(0.3, 0.7, 2) * label.shape[1::-1], log_uniform(rng, 6, 26)
        if (kind := rng.random()) < 0.25:
            scenery.paint_icon(label, rng, centre, radius, any_colour(rng), self.kit.icons)
        elif kind < 0.5:
            pick(rng, (scenery.paint_doodles, paint_pattern))(label, rng)
        label = Camera.draw(rng, *label.shape[:2]).photograph(label)
        size = 2 * radius * pick(rng, (1, 1.5, 3)), 2 * radius
        box = Region(cv2.boxPoints((tuple(centre), size, pick(rng, (0, 0, rng.uniform(0, 180))))))
        nothing = np.zeros(label.shape[:2], np.uint8)
        boxed = region_mask([box], Box.of(label))
        return Pair(label, label, nothing, boxed, nothing, Style(), [], nothing)

    def _synthesised(
        self, rng: Generator, study: Study, style: Style, lifted: Line | None = None
    ) -> Pair:
        settings, seed = self.settings, int(rng.integers(2**62))
        if settings.whole_image:
            return pairs.whole_pair(study, style, seed, self.kit, lifted)
        return pairs.crop_pair(
            study, style, seed, self.kit, settings.height, settings.width, lifted
        )
