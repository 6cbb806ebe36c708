"""Regular grounds: screentone, stripes, checks, grids and bricks, and pictures printed in them."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from unletter.imaging.pixels import as_bytes, blurred
from unletter_synth.rendering import colours
from unletter_synth.rendering.chance import log_uniform, pick

KINDS = ("dots", "dots", "dots", "stripes", "stripes", "checks", "grid", "bricks")


def _tone(rng: Generator, height: int, width: int, period: float, kind: str) -> np.ndarray:
    """(H, W) float32: the distance in pixels from the middle of the nearest dot or line."""
    radians = pick(rng, (0, 0, math.pi / 4, math.pi / 4, math.pi / 2, rng.uniform(0, math.pi)))
    cos, sin = math.cos(radians) / period, math.sin(radians) / period
    x = np.arange(width, dtype=np.float32) + np.float32(rng.uniform(0, 99))
    y = np.arange(height, dtype=np.float32)[:, None] + np.float32(rng.uniform(0, 99))
    along, across = x * cos + y * sin, y * cos - x * sin
    if kind == "bricks":
        along = along / 2 + np.floor(across + 0.5) / 2
    u, v = (np.abs(turns - np.rint(turns)) * period for turns in (along, across))
    if kind == "dots":
        return np.sqrt(u * u + v * v)
    if kind == "checks":
        return (u + v) / 2
    return v if kind == "stripes" else np.minimum(u * (1 + (kind == "bricks")), v)


def paint_tone(picture: np.ndarray, rng: Generator) -> None:
    """Cover an (H, W, 3) uint8 picture, or tint it."""
    kind = pick(rng, KINDS)
    period = log_uniform(rng, 3, 14) if kind == "dots" else log_uniform(rng, 4, 32)
    period = round(period) if rng.random() < 0.5 else period
    share = {"dots": (0.15, 0.45), "stripes": (0.06, 0.3), "checks": (0.25, 0.25)}
    radius = period * rng.uniform(*share.get(kind, (0.03, 0.12)))
    cover = np.clip(radius + 0.5 - _tone(rng, len(picture), picture.shape[1], period, kind), 0, 1)
    paper, ink = np.array([[250] * 3, [pick(rng, (0, 20, 110))] * 3], np.float32)
    if rng.random() < 0.55:
        paper = colours.any_colour(rng)
        ink = pick(rng, (colours.any_colour(rng), colours.nearby(rng, paper, 35)))
    tone = as_bytes(
        cv2.merge([float(a) + cover * float(b - a) for a, b in zip(paper, ink, strict=True)])
    )
    through = pick(rng, (0, 0, 0, 0.15, 0.4))
    picture[:] = cv2.addWeighted(tone, 1 - through, picture, through, 0)


def paint_as_drawing(picture: np.ndarray, rng: Generator) -> None:
    """A photo as artwork: dark contours around flat colours, or around black, white and tone."""
    flat = cv2.medianBlur(picture, 5)
    grey = cv2.cvtColor(flat, cv2.COLOR_RGB2GRAY)
    paper = cv2.adaptiveThreshold(
        grey, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, 7, rng.uniform(4, 12)
    )
    if rng.random() < 0.4:
        flat = cv2.convertScaleAbs(flat, alpha=rng.uniform(0.3, 1), beta=rng.uniform(20, 140))
    else:
        black, toned = np.percentile(grey[::4, ::4], (rng.uniform(0, 15), rng.uniform(20, 70)))
        period = log_uniform(rng, 2.2, 6)
        dots = _tone(rng, len(grey), grey.shape[1], period, pick(rng, ("dots", "dots", "stripes")))
        tone = as_bytes(255 * np.clip(dots + 0.5 - period * rng.uniform(0.1, 0.35), 0, 1))
        tone = blurred(tone, pick(rng, (0, 0.5, 1.2)))
        tone[grey > toned], tone[grey < black] = 255, 0
        flat = cv2.merge([tone] * 3)
    contours = cv2.GaussianBlur(np.maximum(paper, 20), (3, 3), 0.6)
    picture[:] = cv2.multiply(flat, cv2.merge([contours] * 3), scale=1 / 255)
