"""A picture that new text is put on, and the pair that comes of it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from unletter.imaging.pixels import difference, dilated
from unletter.imaging.regions import Box, Region, bounding_box, region_mask
from unletter.training.style import Mechanism, Style
from unletter_synth.material.study import Line, Study
from unletter_synth.rendering import colours, mechanisms, scenery
from unletter_synth.rendering.blending import composite
from unletter_synth.rendering.camera import Camera
from unletter_synth.rendering.chance import pick
from unletter_synth.rendering.fonts import Fonts
from unletter_synth.rendering.layout import SynthesisFailed
from unletter_synth.rendering.paint import Flourishes, Layer, painted

FAINT_ALPHA = 0.025
FAINT_CHANGE = 7
VISIBLE_CHANGE = 20
SCENERY_REACH = 192
FRAME_SHARE, SLAB_SHARE = 0.07, 0.22
KNOCKOUT_SHARE = 0.4
"""Of text on panels: in the colour of the ground outside, so that only shape tells them apart."""
PANEL_SHARE, RULE_SHARE, LOGO_SHARE, DECOY_SHARE = 0.3, 0.15, 0.14, 0.08


@dataclass(frozen=True)
class Pair:
    """Pictures are (H, W, 3) uint8 RGB; masks are (H, W) uint8, 255 where set."""

    image: np.ndarray
    label: np.ndarray
    stroke_mask: np.ndarray
    """Every pixel in which `image` differs from `label`, outlines and shadows included."""
    region_mask: np.ndarray
    """The new text as a detector would box it: loosely, and now and then with a false box."""
    real_text_mask: np.ndarray
    style: Style
    lines: list[Region]
    """Tight around the new text."""


class Canvas:
    def __init__(self, label: np.ndarray, real_text_mask: np.ndarray, study: Study, fonts: Fonts):
        self.label, self.real_text_mask = label, real_text_mask
        self._study, self._fonts = study, fonts
        self._frame = Box.of(label)
        self._taken = real_text_mask.copy()
        self._layers: list[tuple[Box, np.ndarray, bool]] = []
        self.lines: list[Region] = []

    def add_text(
        self,
        rng: Generator,
        style: Style,
        source: Line | None,
        size: float,
        room: tuple[float, float],
        places: np.ndarray,
        banner: bool = False,
        lifted: bool = False,
    ) -> bool:
        """Put text at the first of `places` where it touches no other. False if there is none.

        `lifted` replicates the source line whole, and not as MSER cut it out.
        """
        # Separate streams, so that one element of the style does not disturb the others' luck.
        shape_rng, colour_rng, paint_rng, scene_rng = rng.spawn(4)
        copied = source if style.mechanism == Mechanism.REPLICATE else None
        if copied:
            layer = (
                mechanisms.transplant(shape_rng, copied.lifted, size, room)
                if lifted and copied.lifted
                else mechanisms.replica(shape_rng, copied, size, room)
            )
            shape = layer.planes.shape[1:]
        else:
            lettering = mechanisms.lettering(shape_rng, self._fonts, style, source, size, room)
            shape = lettering.ink.shape
        for place in places:
            if not self._is_free(spot := self._centred(shape, place)):
                continue
            ground = np.array(cv2.mean(self.label[spot.within(self._frame).slices])[:3], np.float32)
            panel = (
                colours.any_colour(scene_rng)
                if banner or scene_rng.random() < PANEL_SHARE
                else None
            )
            panel = None if panel is None else colours.standing_out(scene_rng, panel, ground)
            behind = ground if panel is None else panel
            if copied:
                colour = copied.text_colour
                if colours.contrast(colour, behind) < colours.MIN_CONTRAST:
                    panel = copied.ground_colour
            else:
                colour = mechanisms.text_colour(colour_rng, style, self._study, source, behind)
                if panel is not None and colour_rng.random() < KNOCKOUT_SHARE:
                    colour = colours.standing_out(
                        colour_rng, colours.nearby(colour_rng, ground, 8), panel
                    )
                layer = painted(
                    lettering, size, style, Flourishes.draw(paint_rng), colour, behind, paint_rng
                )
            if self._is_free(spot := self._centred(layer.planes.shape[1:], place)):
                self._put(
                    scene_rng,
                    layer,
                    spot,
                    bool(style.poisson and not copied),
                    colour,
                    panel,
                    banner,
                )
                return True
        return False

    @staticmethod
    def _centred(shape: tuple[int, ...], place: np.ndarray) -> Box:
        return Box(0, 0, shape[1], shape[0]).moved(
            int(place[0]) - shape[1] // 2, int(place[1]) - shape[0] // 2
        )

    def _is_free(self, spot: Box) -> bool:
        inside = spot.within(self._frame)
        mostly_inside = inside.area >= 0.6 * min(spot.width, self._frame.width) * min(
            spot.height, self._frame.height
        )
        return mostly_inside and not cv2.countNonZero(self._taken[inside.slices])

    def _put(
        self,
        rng: Generator,
        layer: Layer,
        spot: Box,
        poisson: bool,
        colour: np.ndarray,
        panel: np.ndarray | None,
        tight: bool,
    ) -> None:
        inside = spot.within(self._frame)
        planes = layer.planes[(slice(None), *inside.moved(-spot.left, -spot.top).slices)]
        lines = [line.mapped(1, spot[:2]) for line in layer.lines]
        near = spot.grown(SCENERY_REACH).within(self._frame)
        before, others = self.label[near.slices].copy(), self._taken[near.slices].copy()
        self._taken[inside.slices] = (planes[3] > FAINT_ALPHA) * np.uint8(255)
        label, taken = self.label[near.slices], self._taken[near.slices]
        taken |= region_mask(lines, near)
        self._furnish(
            rng,
            label,
            taken,
            [r.mapped(1, (-near.left, -near.top)) for r in lines],
            colour,
            panel,
            tight,
        )
        cv2.copyTo(before, others, label)  # scenery covers no earlier text, real or new
        self._layers.append((inside, planes, poisson))
        self.lines += lines

    @staticmethod
    def _furnish(
        rng: Generator,
        label: np.ndarray,
        taken: np.ndarray,
        lines: list[Region],
        colour: np.ndarray,
        panel: np.ndarray | None,
        tight: bool,
    ) -> None:
        if panel is not None or rng.random() < FRAME_SHARE:
            scenery.paint_panel(label, rng, lines, panel, tight)
        elif rng.random() < SLAB_SHARE:
            scenery.paint_slab(label, rng, bounding_box(lines))
        if rng.random() < RULE_SHARE:
            scenery.paint_rule(label, rng, pick(rng, (lines[0], lines[-1])), colour)
        if rng.random() < LOGO_SHARE:
            scenery.paint_logo(
                label, rng, lines[0], pick(rng, (colour, colours.any_colour(rng))), taken
            )

    def lettered(self) -> np.ndarray:
        image = self.label.copy()
        for box, planes, poisson in self._layers:
            composite(image[box.slices], planes, poisson)
        return image

    def _detections(self, rng: Generator) -> list[Region]:
        found, looseness = [], rng.triangular(-0.12, 0.08, 0.35)
        boxed = rng.random() < 0.5
        for line in self.lines:
            outline = Region(cv2.boxPoints(cv2.minAreaRect(line.polygon))) if boxed else line
            outline = outline.mapped(1, tuple(rng.normal(0, 0.05 * line.thickness, 2)))
            found += outline.grown(looseness * line.thickness) or [line]
        if rng.random() < DECOY_SHARE:
            size = self.lines[0].thickness
            decoy = self._centred(
                (int(size) + 1, int(size * rng.uniform(1, 4)) + 1), rng.random(2) * self._frame[2:]
            )
            found += [Region(decoy.corners())] if self._is_free(decoy) else []
        return found

    def pair(self, rng: Generator, style: Style, camera: Camera) -> Pair:
        if not self._layers:
            raise SynthesisFailed("no blank place is large enough")
        image, label = camera.photograph(self.lettered()), camera.photograph(self.label)
        inked = np.zeros_like(self.real_text_mask)
        for box, planes, _ in self._layers:
            inked[box.slices] |= (planes[3] > FAINT_ALPHA) * np.uint8(255)
        strokes, shown = np.zeros_like(inked), 0
        for box, _, _ in self._layers:
            near = box.grown(6).within(self._frame).slices
            change = difference(image[near], label[near])
            shown += cv2.countNonZero(cv2.compare(change, VISIBLE_CHANGE, cv2.CMP_GT) & inked[near])
            strokes[near] |= _with_halo(inked[near], change)
        if shown < max(8, 0.08 * cv2.countNonZero(inked)):
            raise SynthesisFailed("the text does not show on its ground")
        strokes &= ~self.real_text_mask
        label = cv2.copyTo(label, strokes, image.copy())
        regions = region_mask(self._detections(rng), self._frame) & ~self.real_text_mask
        return Pair(image, label, strokes, regions, self.real_text_mask, style, self.lines)


def _with_halo(inked: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Sharpening and JPEG leave a halo that traces the letters, so it has to go with them."""
    halo = cv2.compare(cv2.blur(change, (3, 3)), FAINT_CHANGE, cv2.CMP_GT) & dilated(inked, 3)
    halo = (halo | dilated(inked, 1)) & cv2.compare(change, 1, cv2.CMP_GT)
    return cv2.morphologyEx(inked | halo, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
