"""Samples for the inpainter: a crop of a picture, and holes such as text and brushes leave."""

import cv2
import numpy as np
from numpy.random import Generator

from unletter.imaging.patches import TEXT_HEIGHT
from unletter.imaging.pixels import dilated, resized
from unletter.imaging.regions import Box, region_mask
from unletter.training.batches import Draw
from unletter.training.style import random_style
from unletter_synth.material.study import Study
from unletter_synth.rendering import mechanisms
from unletter_synth.rendering.camera import Camera
from unletter_synth.rendering.chance import log_uniform
from unletter_synth.samples.holes import random_holes
from unletter_synth.samples.maker import Maker, Sample, Supply
from unletter_synth.samples.pairs import varied_ground, window_at

BRUSHED_SHARE, BOXED_SHARE = 0.25, 0.15
VARIED_SHARE, PHOTOGRAPHED_SHARE, TRANSPOSED_SHARE = 0.25, 0.3, 0.2


class InpainterSamples(Maker):
    def _label(self, rng: Generator, study: Study) -> np.ndarray:
        height, width = self.settings.height, self.settings.width
        image = study.image
        is_transposed = rng.random() < TRANSPOSED_SHARE
        size = (height, width) if is_transposed else (width, height)
        scale = min(1, log_uniform(rng, 0.3, 1.4))
        window = window_at(
            rng.random(2) * image.shape[1::-1], size[0] / scale, size[1] / scale, image
        )
        label = resized(image[window.slices], *size)
        label = cv2.flip(cv2.transpose(label) if is_transposed else label, int(rng.integers(-1, 2)))
        if rng.random() < VARIED_SHARE:
            label = varied_ground(rng, label)
        if rng.random() < PHOTOGRAPHED_SHARE:
            label = Camera.draw(rng, height, width).photograph(label)
        return label

    def _hole_of_text(self, rng: Generator, frame: Box) -> np.ndarray:
        """Strokes with an outline of any width, or whole lines."""
        size = TEXT_HEIGHT * log_uniform(rng, 0.4, 1.2)
        style = random_style(rng, can_replicate=False, plainness=0.8)
        room = 2 * frame.width, 0.8 * frame.height
        text = mechanisms.lettering(rng, self.kit.fonts, style, None, size, room)
        ink = text.ink
        if rng.random() < BOXED_SHARE:
            ink = region_mask(text.lines, Box.of(ink))
        middles = np.subtract(frame[2:], ink.shape[::-1]) / 2
        shift = np.c_[np.eye(2), np.rint(middles + rng.normal(0, 0.12, 2) * frame[2:])]
        strokes = cv2.compare(cv2.warpAffine(ink, shift, frame[2:]), 24, cv2.CMP_GT)
        return dilated(strokes, 1 + round(0.25 * size * rng.random() ** 2))

    def sample(self, rng: Generator, supply: Supply, study: Study, draw: Draw | None) -> Sample:
        label = self._label(rng, study)
        if rng.random() < BRUSHED_SHARE:
            hole = random_holes(rng, *label.shape[:2]) | random_holes(rng, *label.shape[:2])
        else:
            hole = self._hole_of_text(rng, Box.of(label))
        return Sample({"label": label, "hole_mask": hole})
