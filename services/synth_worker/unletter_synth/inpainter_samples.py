"""Samples for the inpainter: a crop of a photo and a random mask. No text is involved."""

import cv2
import numpy as np
from numpy.random import Generator

from unletter.holes import random_holes
from unletter.pixels import resized
from unletter_synth import scenery
from unletter_synth.chance import log_uniform
from unletter_synth.pairs import window_at
from unletter_synth.study import Study


def inpainter_sample(
    rng: Generator, study: Study, height: int, width: int
) -> dict[str, np.ndarray]:
    scale = min(1, log_uniform(rng, 0.3, 1.4))
    window = window_at(
        rng.random(2) * study.image.shape[1::-1], width / scale, height / scale, study.image
    )
    label = cv2.flip(resized(study.image[window.slices], width, height), int(rng.integers(-1, 2)))
    if rng.random() < 0.08:
        scenery.paint_ground(label, rng)
    return {
        "label": label,
        "hole_mask": random_holes(rng, height, width) | random_holes(rng, height, width),
    }
