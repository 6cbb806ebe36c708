"""Lifting a line of text off its ground whole: with its outline, shadow and glow.

MSER cuts out the letters' bodies, and an eraser's mistakes are in what surrounds them. Where the
ground around a line is smooth, it can be continued under the line, and whatever differs from it is
the text. On other ground, text with hard edges is cut out. The result is a layer that can be laid
on any ground, so its label is exact.
"""

from typing import NamedTuple

import cv2
import numpy as np

from unletter.imaging.patches import TEXT_HEIGHT
from unletter.imaging.pixels import (
    as_bytes,
    blurred,
    difference,
    dilated,
    distance_to,
    hull,
    joined_to,
    scaled,
)
from unletter.imaging.regions import Box, Region, upright_crop
from unletter.models.session import Model
from unletter_synth.material.effects import Cut, with_hard_effects

MIN_THICKNESS = 14
MIN_SMOOTH_SHARE = 0.9
SURE = 0.7
"""The opacity at which the eraser is believed."""
# In heights of the line:
SURROUND = 1.0
REACHES = (0.7, 0.42)
"""Ground is taken from beyond the first of these at which it is smooth; a glow needs the room."""
FADE = 0.2
# In levels:
EDGE, NOISE, MAX_MISFIT, PANEL_SPREAD = 6.0, 1.5, 5.0, 20
MIN_HEADROOM = 48
"""On ground nearer than this to black or white, noise would pass for opaque ink."""


class Lifted(NamedTuple):
    pixels: np.ndarray
    """(H, W, 4) uint8: RGB, then alpha."""
    core: Box
    """Where in them the letters are."""
    panel: np.ndarray | None = None
    """Like `pixels`: what they stand on."""


def _smooth_around(crop: np.ndarray, strokes: np.ndarray) -> np.ndarray:
    """(H, W) bool: what can be reached from the strokes without crossing an edge or texture."""
    soft = blurred(crop.astype(np.float32), 0.7)
    edges = (difference(soft, blurred(soft, 1.6)) > EDGE).astype(np.uint8)
    _, parts = cv2.connectedComponents((dilated(edges, 1) == 0) | dilated(strokes, 3), None, 4)
    return np.isin(parts, np.unique(parts[strokes > 0]))


def _continued(crop: np.ndarray, samples: np.ndarray) -> np.ndarray | None:
    """The ground that the bool `samples` show, as (H, W, 3) floats; None if it is not smooth.

    It is straight across the line, or it would bend to follow a shadow.
    """
    down, along = np.meshgrid(*(np.linspace(-1, 1, n) for n in crop.shape[:2]), indexing="ij")
    if crop.shape[0] > crop.shape[1]:
        down, along = along, down
    terms = np.dstack([along**0, along, along**2, along**3, down, down * along, down * along**2])
    known = terms[samples]
    damping = np.diag([0, 1, 1, 1, 1, 1, 1]) * 1e-3 * len(known)
    ground = terms @ np.linalg.solve(known.T @ known + damping, known.T @ crop[samples])
    misfit = np.sqrt(np.square(crop[samples] - ground[samples]).mean())
    return ground.clip(0, 255).astype(np.float32) if misfit < MAX_MISFIT else None


def _opacity(change: np.ndarray, ground: np.ndarray, strokes: np.ndarray) -> np.ndarray:
    """1 on the letters' bodies; around them, the least that can give the change."""
    headroom = np.maximum(np.where(change > 0, 255 - ground, ground), MIN_HEADROOM)
    size = as_bytes(np.abs(change).max(2))
    split = cv2.threshold(size[strokes > 0], 0, 1, cv2.THRESH_OTSU)[0]
    body = (size >= split) & (strokes > 0)
    solid = dilated(body.astype(np.uint8), 1) * size / max(1, np.percentile(size[body], 25))
    return np.maximum((np.abs(change) / headroom).max(2), solid).clip(0, 1).astype(np.float32)


def _matte(
    crop: np.ndarray, ground: np.ndarray, bare: np.ndarray, own: np.ndarray, share: np.ndarray
) -> np.ndarray:
    """(H, W, 4): that `share` of what differs from the ground by more than its `bare` pixels do."""
    change = crop - ground
    noise = max(NOISE, 1.5 * float(np.abs(change[bare]).max(1).mean()))
    strength = np.abs(blurred(change, 1)).max(2)
    change *= (share * np.maximum((strength / noise - 1).clip(0, 1), own))[..., None]
    alpha = _opacity(change, ground, own)
    colour = ground + change / np.maximum(alpha, 1e-3)[..., None]
    return as_bytes(np.dstack([colour, alpha * 255]))


def _off_smooth_ground(
    crop: np.ndarray, own: np.ndarray, others: np.ndarray, core: Box
) -> np.ndarray | None:
    """(H, W, 4) colours and alpha, around the uint8 strokes `own`; None on busy ground."""
    height = min(core.width, core.height)
    to_own, to_others = distance_to(own), distance_to(others)
    around = _smooth_around(crop, own) & (to_own < to_others)
    distances = to_own[around & (to_own > 2)]
    # An edge that runs into the letters goes on beneath them, and would be lifted with them.
    beside = around[(to_own < to_others) & (to_own > 3) & (to_own < 6)]
    if len(distances) < 0.5 * core.area or beside.sum() < MIN_SMOOTH_SHARE * len(beside):
        return None
    for reach in REACHES:
        nearest = min(reach * height, np.percentile(distances, 65))
        far = around & (to_own >= nearest) & (to_own < nearest + 1.5 * FADE * height)
        if (ground := _continued(crop, far)) is not None:
            break
    else:
        return None
    fade = (1 - (to_own / height - reach) / FADE).clip(0, 1)
    return _matte(crop, ground, far, own, fade * blurred(around.astype(np.float32), 0.6))


def _cut_out(crop: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The rim's pixels are partly ground, so they take the colours further in."""
    inner = cv2.erode(mask.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    weights = np.maximum(inner, 0.02 * mask).astype(np.float32)
    around = blurred(crop * weights[..., None], 0.7) / (blurred(weights, 0.7)[..., None] + 1e-6)
    alpha = blurred(mask.astype(np.float32), 0.5)
    return as_bytes(np.dstack([np.where(inner[..., None], crop, around), alpha * 255]))


def _off_a_panel(crop: np.ndarray, own: np.ndarray, panel: np.ndarray) -> list[np.ndarray]:
    """The text, and the panel without it; nothing unless the panel is smooth."""
    if not (beside := panel & (own == 0)).any():
        return []
    bare = beside & (difference(crop, (*np.median(crop[beside], 0), 0)) < PANEL_SPREAD)
    if bare.sum() < beside.sum() / 2 or (ground := _continued(crop, bare)) is None:
        return []
    within = hull(bare) & (distance_to(~panel) > 2)
    ink = joined_to(within & (difference(crop, as_bytes(ground)) > PANEL_SPREAD), own > 0)
    if not ink.any():
        return []
    share = (dilated(ink.view(np.uint8), 3) * within).astype(np.float32)
    under = np.where(share[..., None], as_bytes(ground), crop)
    return [_matte(crop, ground, bare, ink.view(np.uint8), share), _cut_out(under, panel)]


def _layers(
    crop: np.ndarray, own: np.ndarray, others: np.ndarray, cut: Cut | None, core: Box
) -> list[np.ndarray]:
    if cut and cut.is_panel:
        return _off_a_panel(crop, own, cut.mask)
    if cut:
        own, others = own | cut.mask, others & ~cut.mask
    if (matte := _off_smooth_ground(crop, own, others, core)) is not None:
        return [matte]
    return [_cut_out(crop, cut.mask)] if cut else []


def lifted(image: np.ndarray, text: np.ndarray, line: Region, eraser: Model) -> Lifted | None:
    """`text` is the mask of all the image's lines. None if it cannot be told from its ground."""
    if line.thickness < MIN_THICKNESS:
        return None
    outline = Region(cv2.boxPoints(cv2.minAreaRect(line.polygon)))
    scale = min(1, TEXT_HEIGHT / outline.thickness)
    margin = round(SURROUND * outline.thickness)
    crop, text = (scaled(upright_crop(a, outline, margin), scale) for a in (image, text))
    core = Box.of(crop).grown(-round(margin * scale))
    inside = np.zeros_like(text)
    inside[core.grown(2).slices] = 1
    _, hole, opacity, _ = eraser.run(crop, region=text, forced=np.zeros_like(text))
    strokes = (hole[..., 0] > 0.9) & (dilated(text, 2) > 0)
    own, others = strokes * inside, strokes * (1 - inside)
    if own.sum() < 0.1 * core.area:
        return None
    cut = with_hard_effects(crop, text, strokes & (opacity[..., 0] > SURE), core)
    if not (layers := _layers(crop, own, others, cut, core)):
        return None
    shown = Box.of_mask(cv2.compare(layers[-1][..., 3], 5, cv2.CMP_GT))
    if min((core := core.within(shown)).width, core.height) < MIN_THICKNESS / 2:
        return None
    pixels, *panel = (np.ascontiguousarray(layer[shown.slices]) for layer in layers)
    return Lifted(pixels, core.moved(-shown.left, -shown.top), *panel)
