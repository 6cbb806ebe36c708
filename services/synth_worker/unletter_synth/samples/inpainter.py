"""Samples for the inpainter: a crop of a photo and a random mask. No text is involved."""

import cv2
from numpy.random import Generator

from unletter.imaging.pixels import resized
from unletter.training.batches import Draw
from unletter_synth.material.study import Study
from unletter_synth.rendering import scenery
from unletter_synth.rendering.chance import log_uniform
from unletter_synth.samples.holes import random_holes
from unletter_synth.samples.maker import Maker, Sample, Supply
from unletter_synth.samples.pairs import window_at


class InpainterSamples(Maker):
    def sample(self, rng: Generator, supply: Supply, study: Study, draw: Draw | None) -> Sample:
        height, width = self.settings.height, self.settings.width
        scale = min(1, log_uniform(rng, 0.3, 1.4))
        window = window_at(
            rng.random(2) * study.image.shape[1::-1], width / scale, height / scale, study.image
        )
        label = cv2.flip(
            resized(study.image[window.slices], width, height), int(rng.integers(-1, 2))
        )
        if rng.random() < 0.08:
            scenery.paint_ground(label, rng)
        return Sample(
            {
                "label": label,
                "hole_mask": random_holes(rng, height, width) | random_holes(rng, height, width),
            }
        )
