"""Samples for the unblender: translucent black text, on a picture's distances from some colour."""

import cv2
import numpy as np
from numpy.random import Generator

from unletter.imaging.pixels import as_bytes, dilated
from unletter.imaging.regions import Box
from unletter.training.batches import Draw
from unletter.training.style import random_style
from unletter_synth.material.study import Study
from unletter_synth.rendering import colours, geometry, mechanisms
from unletter_synth.rendering.camera import Camera
from unletter_synth.rendering.chance import log_uniform, pick
from unletter_synth.samples.maker import Maker, Sample, Supply
from unletter_synth.samples.pairs import crop_canvas

TEXTLESS_SHARE, BARE_SHARE, TILTED_SHARE = 0.08, 0.85, 0.6
SIZES, STRENGTHS = (12, 90), (0.2, 0.85)
WHITE = np.full(3, 255, np.float32)


class UnblenderSamples(Maker):
    def _cover(self, rng: Generator, frame: Box) -> np.ndarray:
        """(H, W) float32: any part of some text."""
        size = max(log_uniform(rng, *SIZES) for _ in range(2))
        style = random_style(rng, can_replicate=False, plainness=0.9)
        room = max(1.4 * frame.width, 2.5 * size), max(frame.height, size)
        text = mechanisms.lettering(rng, self.kit.fonts, style, None, size, room)
        if rng.random() < TILTED_SHARE:
            text = geometry.turned(text, rng.normal(0, 0.4))
        middles = np.subtract(frame[2:], text.ink.shape[::-1]) / 2
        shift = np.c_[np.eye(2), np.rint(middles + rng.normal(0, 0.12, 2) * frame[2:])]
        return cv2.warpAffine(text.ink, shift, frame[2:]) * np.float32(1 / 255)

    def sample(self, rng: Generator, supply: Supply, study: Study, draw: Draw | None) -> Sample:
        height, width = self.settings.height, self.settings.width
        scale, bare = log_uniform(rng, 0.3, 1), rng.random() < BARE_SHARE
        picture = crop_canvas(rng, study, self.kit, height, width, scale, bare).label
        ink = pick(rng, (*[WHITE] * 4, *[0 * WHITE] * 2, colours.any_colour(rng)))
        ground = cv2.absdiff(picture, (*ink.round().tolist(), 0))
        strength = rng.uniform(*STRENGTHS) * (rng.random() > TEXTLESS_SHARE)
        cover = self._cover(rng, Box.of(ground)) * (strength > 0)
        camera = Camera.draw(rng, height, width)
        shaded = camera.photograph(as_bytes(ground * (1 - strength * cover)[..., None]))
        cover = as_bytes(255 * camera.softened(cover))
        ground = cv2.copyTo(camera.photograph(ground), dilated(cover, 2), shaded.copy())
        level = np.full_like(cover, round(255 * strength))
        return Sample({"shaded": shaded, "ground": ground, "cover": cover, "strength": level})
