"""A picture that new text is put on, and the pair that comes of it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from unletter.imaging.pixels import as_bytes, difference, dilated
from unletter.imaging.regions import Box, Region, bounding_box, region_mask
from unletter.training.style import Mechanism, Style
from unletter_synth.material.study import Line, Study
from unletter_synth.rendering import colours, mechanisms, scenery
from unletter_synth.rendering.blending import composite
from unletter_synth.rendering.camera import Camera
from unletter_synth.rendering.chance import pick
from unletter_synth.rendering.kit import Kit
from unletter_synth.rendering.layout import SynthesisFailed
from unletter_synth.rendering.paint import Flourishes, Layer, painted

FAINT_ALPHA = 0.015
FAINT_CHANGE = 7
VISIBLE_CHANGE = 20
SCENERY_REACH = 192
FRAME_SHARE, SLAB_SHARE = 0.07, 0.22
KNOCKOUT_SHARE = 0.3
"""Of text on panels: in the colour of the ground outside, so that only shape tells them apart."""
BORROWED_SHARE = 0.3
"""Of text: in colours that the picture has beside it, as posters and signs are designed."""
PANEL_SHARE, RULE_SHARE, LOGO_SHARE, DECOY_SHARE = 0.2, 0.2, 0.2, 0.08
CLIPPED_SHARE, OVERLONG_SHARE, WATERMARK_SHARE = 0.15, 0.15, 0.6
"""Of boxes; and of translucent text, which is then plain white or black."""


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
    opacity: np.ndarray
    """How much of the ground the new text hides."""


class Canvas:
    def __init__(
        self,
        label: np.ndarray,
        real_text_mask: np.ndarray,
        study: Study,
        kit: Kit,
        bare: bool = False,
    ):
        """On a `bare` canvas text comes without panels, rules and logos."""
        self._bare = bare
        self.label, self.real_text_mask = label, real_text_mask
        self._study, self.kit = study, kit
        self._frame = Box.of(label)
        self._taken = real_text_mask.copy()
        self._layers: list[tuple[Box, np.ndarray, bool]] = []
        self.lines: list[Region] = []
        self._unboxed: list[Region] = []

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
        extra: Flourishes | None = None,
        exclaimed: bool = False,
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
            lettering = mechanisms.lettering(
                shape_rng, self.kit.fonts, style, source, size, room, exclaimed
            )
            shape = lettering.ink.shape
        extra = extra or Flourishes.draw(paint_rng)
        is_watermark = extra.translucent and paint_rng.random() < WATERMARK_SHARE
        if is_watermark:
            extra = Flourishes(translucent=True)
        for place in places:
            if not self.is_free(spot := self._centred(shape, place)):
                continue
            ground = np.array(cv2.mean(self.label[spot.within(self._frame).slices])[:3], np.float32)
            panel = (
                colours.any_colour(scene_rng)
                if banner
                or scene_rng.random()
                < PANEL_SHARE * (not (is_watermark or exclaimed or self._bare))
                else None
            )
            if panel is not None:
                faint = colours.nearby(scene_rng, ground, 20)
                panel = pick(
                    scene_rng, (faint, *[colours.standing_out(scene_rng, panel, ground)] * 4)
                )
            behind = ground if panel is None else panel
            if copied:
                colour = copied.text_colour
                if colours.contrast(colour, behind) < colours.MIN_CONTRAST:
                    panel = copied.ground_colour
            else:
                colour = mechanisms.text_colour(colour_rng, style, self._study, source, behind)
                accent = None
                if colour_rng.random() < BORROWED_SHARE:
                    around = self.label[spot.grown(int(size)).within(self._frame).slices]
                    colour, accent = (
                        colours.borrowed(colour_rng, around, behind) for _ in range(2)
                    )
                if panel is not None and colour_rng.random() < KNOCKOUT_SHARE:
                    colour = colours.standing_out(
                        colour_rng, colours.nearby(colour_rng, ground, 8), panel
                    )
                if is_watermark:
                    colour = np.full(3, pick(colour_rng, (255, 255, 0)), np.float32)
                layer = painted(lettering, size, style, extra, colour, behind, paint_rng, accent)
            if self.is_free(spot := self._centred(layer.planes.shape[1:], place)):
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

    def is_free(self, spot: Box) -> bool:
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
        near = spot.grown(SCENERY_REACH).within(self._frame)
        before, others = self.label[near.slices].copy(), self._taken[near.slices].copy()
        lines = self.lay(layer, spot, poisson)
        if layer.panel is not None:
            inside, planes = self._in_frame(layer.panel, spot)
            composite(self.label[inside.slices], planes, poisson=False)
        if layer.panel is not None or (self._bare and panel is None):
            return
        label, taken = self.label[near.slices], self._taken[near.slices]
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

    def _in_frame(self, planes: np.ndarray, spot: Box) -> tuple[Box, np.ndarray]:
        inside = spot.within(self._frame)
        return inside, planes[(slice(None), *inside.moved(-spot.left, -spot.top).slices)]

    def lay(
        self, layer: Layer, spot: Box, poisson: bool = False, boxed: bool = True
    ) -> list[Region]:
        """Text that is not `boxed` is ink all the same, as furigana beside a column is."""
        inside, planes = self._in_frame(layer.planes, spot)
        lines = [line.mapped(1, spot[:2]) for line in layer.lines]
        self._taken[inside.slices] |= (planes[3] > 0.1) * np.uint8(255) | region_mask(lines, inside)
        self._layers.append((inside, planes, poisson))
        self.lines += lines
        self._unboxed += [] if boxed else lines
        return lines

    def _furnish(
        self,
        rng: Generator,
        label: np.ndarray,
        taken: np.ndarray,
        lines: list[Region],
        colour: np.ndarray,
        panel: np.ndarray | None,
        tight: bool,
    ) -> None:
        trim = pick(rng, (colour, colours.any_colour(rng)))
        if panel is not None or rng.random() < FRAME_SHARE:
            scenery.paint_panel(label, rng, lines, panel, trim, tight)
        elif rng.random() < SLAB_SHARE:
            scenery.paint_slab(label, rng, bounding_box(lines), trim)
        if rng.random() < RULE_SHARE:
            scenery.paint_rule(label, rng, pick(rng, (lines[0], lines[-1])), colour)
        if rng.random() < LOGO_SHARE:
            scenery.paint_logo(label, rng, lines[0], trim, taken, self.kit.icons)

    def lettered(self) -> np.ndarray:
        image = self.label.copy()
        for box, planes, poisson in self._layers:
            composite(image[box.slices], planes, poisson)
        return image

    def opacity(self) -> np.ndarray:
        """(H, W) float32."""
        clear = np.ones(self.label.shape[:2], np.float32)
        for box, planes, _ in self._layers:
            clear[box.slices] *= 1 - planes[3]
        return 1 - clear

    def _detections(self, rng: Generator) -> list[Region]:
        found, looseness = [], rng.triangular(-0.12, 0.08, 0.4)
        boxed = rng.random() < 0.5
        for line in (line for line in self.lines if line not in self._unboxed):
            outline = _boxed(rng, line) if boxed else line
            x, y = rng.normal(0, 0.05 * line.thickness, 2).tolist()
            outline = outline.mapped(1, (x, y))
            found += outline.grown(looseness * line.thickness) or [line]
        if rng.random() < DECOY_SHARE:
            size = self.lines[0].thickness
            decoy = self._centred(
                (int(size) + 1, int(size * rng.uniform(1, 4)) + 1), rng.random(2) * self._frame[2:]
            )
            found += [Region(decoy.corners())] if self.is_free(decoy) else []
        return found

    def pair(self, rng: Generator, style: Style, camera: Camera) -> Pair:
        if not self._layers:
            raise SynthesisFailed("no blank place is large enough")
        image, label = camera.photograph(self.lettered()), camera.photograph(self.label)
        opacity = camera.softened(self.opacity())
        inked = cv2.compare(opacity, FAINT_ALPHA, cv2.CMP_GT)
        strokes, shown = np.zeros_like(inked), 0
        for box, _, _ in self._layers:
            near = box.grown(6).within(self._frame).slices
            change = difference(image[near], label[near])
            shown += cv2.countNonZero(cv2.compare(change, VISIBLE_CHANGE, cv2.CMP_GT) & inked[near])
            strokes[near] |= _with_halo(inked[near], opacity[near], change)
        if shown < max(8, 0.08 * cv2.countNonZero(inked)):
            raise SynthesisFailed("the text does not show on its ground")
        strokes &= ~self.real_text_mask
        label = cv2.copyTo(label, strokes, image.copy())
        regions = region_mask(self._detections(rng), self._frame) & ~self.real_text_mask
        hidden = as_bytes(opacity * 255) & strokes
        return Pair(image, label, strokes, regions, self.real_text_mask, style, self.lines, hidden)


def _boxed(rng: Generator, line: Region) -> Region:
    """Detectors leave out a line's last character, or take in the bullet before it."""
    corners = cv2.boxPoints(cv2.minAreaRect(line.polygon))
    sides = np.linalg.norm(corners - np.roll(corners, -1, 0), axis=1)
    corners = np.roll(corners, -int(sides[:2].argmax()) - 2 * int(rng.integers(2)), 0)
    chance, length = rng.random(), max(1, sides.max())
    change = rng.uniform(0.3, 1.5) * (chance < OVERLONG_SHARE)
    change -= rng.uniform(0.2, 0.8) * (chance > 1 - CLIPPED_SHARE and length > 2 * sides.min())
    corners[1:3] += (corners[1] - corners[0]) * (change * line.thickness / length)
    return Region(corners)


def _with_halo(inked: np.ndarray, opacity: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Sharpening and JPEG leave a halo that traces the letters, so it has to go with them."""
    halo = cv2.compare(cv2.blur(change, (3, 3)), FAINT_CHANGE, cv2.CMP_GT) & dilated(inked, 3)
    shows = cv2.compare(change, 2, cv2.CMP_GT)
    halo |= dilated(inked, 1) & cv2.compare(change, FAINT_CHANGE, cv2.CMP_GT)
    return (inked | halo) & shows | cv2.compare(opacity, 0.1, cv2.CMP_GT)
