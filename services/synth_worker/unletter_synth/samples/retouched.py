"""Pairs that people retouched, cut to the shape of synthetic ones: the paper's STE+Finetune."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from numpy.random import Generator

from unletter.datasets.annotations import Source
from unletter.errors import ImageError
from unletter.formats.images import read_rgb
from unletter.imaging.patches import TEXT_HEIGHT
from unletter.imaging.pixels import difference, dilated, resized
from unletter.imaging.regions import Box, covered_share, region_mask
from unletter.training.style import Style
from unletter_synth.material.library import Library
from unletter_synth.material.study import Study, real_text_mask
from unletter_synth.rendering.canvas import Pair
from unletter_synth.rendering.chance import log_uniform, pick
from unletter_synth.rendering.layout import SynthesisFailed
from unletter_synth.samples.pairs import window_at

RETOUCHED_CHANGE = 12  # below this, a label differs by having been saved again
MIN_RETOUCHED_SHARE = 0.1


def _whole(source: Source, study: Study) -> Pair:
    assert source.label is not None
    frame = Box.of(study.image)
    label = resized(read_rgb(source.label), frame.width, frame.height)
    change = difference(cv2.blur(study.image, (3, 3)), cv2.blur(label, (3, 3)))
    changed = cv2.compare(change, RETOUCHED_CHANGE, cv2.CMP_GT)
    regions = [line.region for line in study.lines]
    gone = [r for r in regions if covered_share(r, changed) >= MIN_RETOUCHED_SHARE]
    # Retouchers leave some text, such as the print on products. It teaches nothing either way.
    kept = real_text_mask([r for r in regions if r not in gone], study.image)
    near = region_mask((part for r in gone for part in r.grown(0.4 * r.thickness)), frame)
    strokes = dilated(changed, 1) & near & ~kept
    label = cv2.copyTo(label, strokes, study.image.copy())
    return Pair(
        study.image, label, strokes, region_mask(gone, frame) & ~kept, kept, Style(), gone, strokes
    )


class Retouched:
    def __init__(self, library: Library):
        self._library = library
        self._whole = lru_cache(maxsize=64)(_whole)

    def whole_pair(self, rng: Generator, images_passed: float) -> Pair:
        source, study = self._library.draw_with_source(rng, images_passed)
        try:
            pair = self._whole(source, study)
        except ImageError as error:
            raise SynthesisFailed(f"{source.label}: {error}") from error
        if not pair.lines:
            raise SynthesisFailed(f"{source.label} has none of the text removed")
        return pair


def cropped(rng: Generator, pair: Pair, height: int, width: int) -> Pair:
    """Around one of its lines, at the scale at which the compact eraser would be shown it."""
    line = pick(rng, pair.lines)
    scale = min(1, TEXT_HEIGHT * log_uniform(rng, 0.7, 1.1) / line.thickness)
    weights = rng.dirichlet(np.ones(len(line.polygon)))
    window = window_at(weights @ line.polygon, width / scale, height / scale, pair.image)

    def cut(planes: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [resized(plane[window.slices], width, height) for plane in planes]

    image, label = cut([pair.image, pair.label])
    masks = cut([pair.stroke_mask, pair.region_mask, pair.real_text_mask])
    strokes, regions, kept = (cv2.compare(mask, 0, cv2.CMP_GT) for mask in masks)
    return Pair(image, label, strokes, regions & ~kept, kept, pair.style, [], strokes)
