"""Samples for the locator: a view of an image, with real and new text, and PSENet's maps."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from unletter.datasets.annotations import ILLEGIBLE
from unletter.imaging.pixels import scaled
from unletter.imaging.regions import Box, Region, region_mask
from unletter.models.presets import KERNEL_RATIOS, LOCATOR_STRIDE
from unletter.training.batches import Draw
from unletter.training.style import random_style
from unletter_synth.material.study import Study, real_text_mask
from unletter_synth.rendering import patterns, scenery
from unletter_synth.rendering.camera import Camera
from unletter_synth.rendering.canvas import Canvas
from unletter_synth.rendering.chance import log_uniform, pick
from unletter_synth.samples.maker import Maker, Sample, Supply

MIN_THICKNESS, MAX_THICKNESS = 6, 130
"""Text outside this range is neither taught nor denied; the locator meets it at another scale."""


def _view(rng: Generator, study: Study, height: int, width: int) -> tuple[np.ndarray, list[Region]]:
    image, regions = study.image, [line.region for line in study.lines]
    legible = [region for region in regions if region.text != ILLEGIBLE]
    centre, scale = rng.uniform(0.2, 0.8, 2) * image.shape[1::-1], log_uniform(rng, 0.35, 1.5)
    if legible and rng.random() < 0.65:
        target = pick(rng, legible)
        scale = float(np.clip(scale, 9 / target.thickness, 90 / target.thickness).clip(0.15, 2.5))
        centre = target.polygon.mean(0) + rng.uniform(-0.3, 0.3, 2) * (width, height) / scale
    if scale < 0.7:  # warping does not average
        image, regions = scaled(image, scale), [region.mapped(scale) for region in regions]
        centre, scale = centre * scale, 1
    reach = np.minimum(np.array([width, height]) / scale, image.shape[1::-1]) / 2
    centre = np.clip(centre, 0.85 * reach, image.shape[1::-1] - 0.85 * reach)
    degrees = pick(
        rng,
        (
            0,
            0,
            0,
            0,
            0,
            0,
            rng.normal(0, 6),
            rng.normal(0, 12),
            rng.normal(0, 20),
            rng.uniform(-90, 90),
        ),
    )
    matrix = cv2.getRotationMatrix2D(tuple(centre), degrees, scale)
    matrix[0] *= math.exp(rng.normal(0, 0.12))
    matrix[:, 2] = np.array([width, height]) / 2 - matrix[:, :2] @ centre
    view = cv2.warpAffine(
        image, matrix, (width, height), borderValue=[pick(rng, (0, 128, 255))] * 3
    )
    moved = [
        Region(cv2.transform(region.polygon[None], matrix)[0], region.text) for region in regions
    ]
    return view, [region for region in moved if region.box.within(Box.of(view)).area]


def _recoloured(rng: Generator, image: np.ndarray) -> np.ndarray:
    mix = np.eye(3)[rng.permutation(3)] if rng.random() < 0.3 else np.eye(3)
    mix = (mix + (1 / 3 - mix) * rng.uniform(-0.4, 0.6)) * rng.uniform(0.6, 1.25)
    image = cv2.transform(image, np.c_[mix, np.full(3, rng.uniform(-20, 40))])
    return 255 - image if rng.random() < 0.08 else image


def _drawn(rng: Generator, photo: np.ndarray) -> np.ndarray:
    """A photo as artwork: flat colours with dark contours."""
    flat = cv2.medianBlur(photo, 5)
    grey = cv2.cvtColor(flat, cv2.COLOR_RGB2GRAY)
    paper = cv2.adaptiveThreshold(
        grey, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, 7, rng.uniform(4, 12)
    )
    lightened = cv2.convertScaleAbs(flat, alpha=rng.uniform(0.3, 1), beta=rng.uniform(20, 140))
    return cv2.multiply(
        lightened,
        cv2.merge([cv2.GaussianBlur(np.maximum(paper, 40), (3, 3), 0.6)] * 3),
        scale=1 / 255,
    )


def kernel_maps(regions: list[Region], height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The full map and the kernels, (H, W, 3), and where they are known, at half size."""
    frame = Box(0, 0, width // LOCATOR_STRIDE, height // LOCATOR_STRIDE)
    taught = [
        r for r in regions if r.text != ILLEGIBLE and MIN_THICKNESS <= r.thickness <= MAX_THICKNESS
    ]

    def shrunken(region: Region, ratio: float) -> list[Region]:
        polygon = region.polygon  # PSENet's Eq. 1
        return region.grown(
            -cv2.contourArea(polygon) * (1 - ratio**2) / cv2.arcLength(polygon, True)
        )

    def drawn(parts: list[Region]) -> np.ndarray:
        # Drawn at full size and averaged: at half size, rounding would join neighbouring lines.
        return cv2.resize(
            region_mask(parts, Box(0, 0, width, height)), frame[2:], interpolation=cv2.INTER_AREA
        )

    kernels = [
        drawn([part for region in taught for part in shrunken(region, r)]) for r in KERNEL_RATIOS
    ]
    full, unknown = drawn(taught), drawn([region for region in regions if region not in taught])
    return np.dstack([full, *kernels]), np.where(unknown > full, 0, 255).astype(np.uint8)


class LocatorSamples(Maker):
    def sample(self, rng: Generator, supply: Supply, study: Study, draw: Draw | None) -> Sample:
        height, width = self.settings.height, self.settings.width
        view, regions = _view(rng, study, height, width)
        view = _recoloured(rng, view)
        if not regions:
            look = rng.random()
            if look < 0.15:
                view = _drawn(rng, view)
            elif look < 0.3:
                scenery.paint_ground(view, rng)
            if rng.random() < 0.2:
                scenery.paint_doodles(view, rng)
            if rng.random() < 0.3:
                patterns.paint_pattern(view, rng)
        canvas = Canvas(view, real_text_mask(regions, view), study, self.fonts)
        for _ in range(pick(rng, (0, 0, 1) if regions else (0, 0, 1, 2, 3))):
            style = random_style(rng, can_replicate=False, plainness=0.6)._replace(
                poisson=0, opacity=0
            )
            size = log_uniform(rng, 8, 72)
            places = rng.uniform(0.15, 0.85, (4, 2)) * (width, height)
            canvas.add_text(rng, style, None, size, (min(width, 14 * size), 0.6 * height), places)
        new = [part for line in canvas.lines for part in line.grown(0.06 * line.thickness)]
        maps, known = kernel_maps(regions + new, height, width)
        return Sample(
            {
                "image": Camera.draw(rng, height, width).photograph(canvas.lettered()),
                "maps": maps,
                "known_mask": known,
            }
        )
