"""Samples for the locator: a view of an image, with real and new text, and PSENet's maps."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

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
from unletter_synth.rendering.colours import any_colour
from unletter_synth.rendering.figures import FIGURES
from unletter_synth.rendering.layout import SynthesisFailed
from unletter_synth.rendering.paint import Flourishes
from unletter_synth.samples.maker import Maker, Sample, Supply
from unletter_synth.samples.pairs import varied_ground

INSET_SHARE, FIGURE_SHARE, PRINTED_SHARE = 0.12, 0.25, 0.13
WATERMARK_SHARE, EXCLAIMED_SHARE = 0.22, 0.14
MIN_THICKNESS, MAX_THICKNESS = 5, 130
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


def _inset(
    rng: Generator, view: np.ndarray, regions: list[Region]
) -> tuple[np.ndarray, list[Region]]:
    """The view as a smaller picture on a designer's ground, as a product stands in an advert."""
    page, scale = view.copy(), rng.uniform(0.45, 0.8)
    scenery.paint_ground(page, rng)
    small = scaled(view, scale)
    corner = (rng.random(2) * np.subtract(page.shape, small.shape)[1::-1]).astype(int).tolist()
    place = Box.of(small).moved(*corner)
    page[place.slices] = small
    shown = (
        replace(r, polygon=r.polygon.clip(0, view.shape[1::-1]).astype(np.float32)) for r in regions
    )
    return page, [region.mapped(scale, place[:2]) for region in shown]


def _textless_ground(rng: Generator, view: np.ndarray, icons: Sequence[np.ndarray]) -> np.ndarray:
    """With things that look like text, and are not."""
    view = varied_ground(rng, view) if rng.random() < 0.45 else view
    if rng.random() < 0.12:
        scenery.paint_doodles(view, rng)
    if rng.random() < 0.15:
        patterns.paint_pattern(view, rng)
    if rng.random() < 0.15:
        start, radius = rng.random(2) * view.shape[1::-1], log_uniform(rng, 4, 30)
        colour, step = (
            any_colour(rng),
            np.roll((radius * rng.uniform(2.2, 5), 0), rng.random() < 0.3),
        )
        for number in range(pick(rng, (1, 1, 3, 5))):
            scenery.paint_icon(view, rng, start + number * step, radius, colour, icons)
    return view


def _add_line(rng: Generator, canvas: Canvas, printed: bool) -> None:
    """`printed` text is to be photographed, as on a sign or a product."""
    height, width = canvas.label.shape[:2]
    style = random_style(rng, can_replicate=False, plainness=0.8)._replace(poisson=0, opacity=0)
    extra, size = None, pick(rng, (log_uniform(rng, 7, 72),) * 7 + (rng.uniform(60, 120),))
    exclaimed = False
    if printed:
        style, extra = style._replace(perspective=1, decoration=0), Flourishes(gradient=True)
    elif exclaimed := rng.random() < EXCLAIMED_SHARE:
        style = style._replace(perspective=1, italic=int(rng.integers(2)), border=1)
        size = log_uniform(rng, 14, 90)
    elif rng.random() < WATERMARK_SHARE:
        style, extra = (
            style.basic()._replace(perspective=int(rng.integers(2))),
            Flourishes(translucent=True),
        )
        size = log_uniform(rng, 16, 80)
    places = rng.uniform(0.15, 0.85, (4, 2)) * (width, height)
    room = min(1.5 * width, 16 * size), 0.7 * height
    canvas.add_text(
        rng,
        style,
        None,
        size,
        room,
        places,
        rng.random() < 0.1 and not extra,
        extra=extra,
        exclaimed=exclaimed,
    )


def _with_margin(lines: list[Region]) -> list[Region]:
    return [part for line in lines for part in line.grown(0.06 * line.thickness)]


class Page(NamedTuple):
    image: np.ndarray
    lines: list[Region]
    overlaid: list[Region]
    in_scene: list[Region]
    """These two hold the lines whose kind is known."""


class LocatorSamples(Maker):
    def sample(self, rng: Generator, supply: Supply, study: Study, draw: Draw | None) -> Sample:
        image, lines, *kinds = self.page(rng, study)
        maps, known = kernel_maps(lines, *image.shape[:2])
        masks = [
            region_mask(kind, Box.of(image))[::LOCATOR_STRIDE, ::LOCATOR_STRIDE] for kind in kinds
        ]
        return Sample(
            {"image": image, "maps": maps, "known_mask": known, "kinds": np.dstack(masks)}
        )

    def page(self, rng: Generator, study: Study) -> Page:
        height, width = self.settings.height, self.settings.width
        view, real = _view(rng, study, height, width)
        view, overlaid, in_scene = _recoloured(rng, view), list[Region](), list[Region]()
        if not study.lines:
            view = _textless_ground(rng, view, self.kit.icons)
            if rng.random() < PRINTED_SHARE:
                sign = Canvas(view, real_text_mask([], view), study, self.kit)
                _add_line(rng, sign, printed=True)
                view = Camera.in_a_street(rng, height, width).photograph(sign.lettered())
                real = _with_margin(sign.lines)
        if rng.random() < INSET_SHARE:
            view, real = _inset(rng, view, real)
        if not study.lines or self._lies_in(study, self.settings.scene_text):
            in_scene += real
        elif self._lies_in(study, self.settings.overlaid_text):
            overlaid += real
        canvas = Canvas(view, real_text_mask(real, view), study, self.kit)
        if not real and rng.random() < FIGURE_SHARE:
            with suppress(SynthesisFailed):
                pick(rng, FIGURES)(rng, canvas, log_uniform(rng, 9, 34))
        else:
            for _ in range(pick(rng, (0, 1, 1) if real else (0, 1, 1, 2, 2, 3))):
                _add_line(rng, canvas, printed=False)
        new = _with_margin(canvas.lines)
        camera = replace(Camera.draw(rng, height, width), light=None, noise=None)
        return Page(camera.photograph(canvas.lettered()), real + new, overlaid + new, in_scene)

    @staticmethod
    def _lies_in(study: Study, folders: list[str]) -> bool:
        return any(study.path.is_relative_to(folder) for folder in folders)
