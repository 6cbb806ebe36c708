"""Showing scores: their names and units, and a page of the worst results."""

import heapq
from html import escape
from itertools import count
from typing import Any

import numpy as np

from unletter.formats.html import figure, page

SHOWN = 100
LABELS = {
    "psnr": ("PSNR, dB", ".2f"),
    "ssim": ("SSIM", ".4f"),
    "mse": ("MSE", ".6f"),
    "age": ("AGE", ".3f"),
    "peps": ("pEPs", ".5f"),
    "pceps": ("pCEPs", ".5f"),
    "fid": ("FID", ".2f"),
    "detected": ("words detected, %", ".2f"),
    "readable": ("words readable, %", ".2f"),
    "harm": ("harm, %", ".3f"),
    "images": ("images", "d"),
    "words": ("words", "d"),
}


def rows(scores: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        (label, format(scores[name], form))
        for name, (label, form) in LABELS.items()
        if name in scores
    ]


class Worst:
    """Keeps the pictures of the `SHOWN` worst results."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, str]] = []
        self._order = count()

    def offer(
        self, badness: float, name: str, scores: dict[str, float], pictures: dict[str, np.ndarray]
    ) -> None:
        numbers = " · ".join(f"{label} {value}" for label, value in rows(scores))
        figures = "".join(figure(*item) for item in pictures.items())
        html = f'<h2>{escape(name)}</h2><p>{numbers}</p><section class="row">{figures}</section>'
        (heapq.heappush if len(self._heap) < SHOWN else heapq.heappushpop)(
            self._heap, (badness, next(self._order), html)
        )

    def page(self, title: str, summary: dict[str, Any]) -> bytes:
        table = "".join(f"<tr><th>{label}<td>{value}" for label, value in rows(summary))
        return page(
            title,
            f"<table>{table}</table>"
            + "".join(html for *_, html in sorted(self._heap, reverse=True)),
        )
