"""PSNR of many erasers on the same sets. The text is found once, so only the erasing differs."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from unletter import Eraser, Region
from unletter.datasets.annotations import read_list
from unletter.datasets.sets import read_set
from unletter.evaluation.pixels import psnr
from unletter.formats.images import read_rgb
from unletter.imaging.regions import Box


class Case(NamedTuple):
    image: np.ndarray
    label: np.ndarray
    counted: np.ndarray | None
    lines: Sequence[Region]


def cases(folder: Path, finder: Eraser) -> list[Case]:
    """A set of `looks` brings its boxes; `finder` searches the others."""
    listing = folder / "boxes.txt"
    boxes = {s.path.name: s.regions for s in read_list(listing)} if listing.exists() else {}
    found = []
    for example in read_set(folder):
        assert example.source.label
        image, label = read_rgb(example.source.path), read_rgb(example.source.label)
        lines = boxes.get(example.source.path.name) or finder.find(image)
        found.append(Case(image, label, example.counted(Box.of(image)), lines))
    return found


def each_psnr(eraser: Eraser, given: Sequence[Case]) -> list[float]:
    values = []
    for case in given:
        result = eraser.process(case.image, found=case.lines).image
        error = np.square(result.astype(np.float32) - case.label).mean(2)
        values.append(psnr(float((error if case.counted is None else error * case.counted).mean())))
    return values


def mean_psnr(eraser: Eraser, given: Sequence[Case]) -> float:
    return round(fmean(each_psnr(eraser, given)), 3)
