"""Reading an evaluation set: images with retouched labels, with word boxes, or both."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from unletter.datasets.annotations import Source, find_sources, is_poster_list
from unletter.errors import UsageError
from unletter.formats.images import walk_images
from unletter.formats.masks import read_mask
from unletter.imaging.regions import Box

POSTER_MARGIN = 4
PAIR_FOLDERS = {"images": "labels", "all_images": "all_labels"}


@dataclass(frozen=True)
class Example:
    source: Source
    mask: Path | None = None
    boxes_only: bool = False
    """PosterErase's protocol: its labels keep the print on products, so only its boxes count."""

    def counted(self, frame: Box) -> np.ndarray | None:
        """(H, W) bool, where errors count; None for everywhere."""
        if not self.boxes_only:
            return None
        if self.mask:
            return read_mask(self.mask)
        counted = np.zeros((frame.height, frame.width), bool)
        for box in (region.box for region in self.source.regions or ()):
            listed = box._replace(right=box.right - 1, bottom=box.bottom - 1)
            counted[listed.grown(POSTER_MARGIN).within(frame).slices] = True
        return counted


def _by_stem(folder: Path) -> dict[Path, Path]:
    found: dict[Path, Path] = {}
    for path in walk_images(folder):
        if (other := found.setdefault(path.relative_to(folder).with_suffix(""), path)) != path:
            raise UsageError(f"{other} and {path} have one name, so they cannot be matched")
    return found


def _is_upright_boxes(mask: Path) -> bool:
    """A corner of a box has one or three set pixels around it; a slanted edge is all corners."""
    pixels = read_mask(mask).astype(np.uint8)
    corners = cv2.boxFilter(pixels, -1, (2, 2), normalize=False, borderType=cv2.BORDER_CONSTANT) % 2
    return corners.sum() <= 8 * cv2.connectedComponents(pixels)[0]


def _paired(folder: Path, images: str) -> list[Example]:
    labels, masks = _by_stem(folder / PAIR_FOLDERS[images]), _by_stem(folder / "masks")
    boxes_only = bool(masks) and all(map(_is_upright_boxes, masks.values()))
    examples = []
    for source in find_sources(folder / images):
        stem = source.path.relative_to(folder / images).with_suffix("")
        if labels and stem not in labels:
            raise UsageError(f"{source.path} has no label in {folder / PAIR_FOLDERS[images]}")
        examples.append(
            Example(
                replace(source, label=labels.get(stem)),
                masks.get(stem),
                boxes_only and stem in masks,
            )
        )
    return examples


def read_set(place: Path) -> list[Example]:
    if images := next((name for name in PAIR_FOLDERS if (place / name).is_dir()), None):
        examples = _paired(place, images)
    else:
        lists = [*filter(is_poster_list, place.glob("*.txt"))]
        sources = find_sources(lists[0] if len(lists) == 1 else place)
        examples = [Example(source, boxes_only=source.label is not None) for source in sources]
    if all(e.source.label is None and e.source.regions is None for e in examples):
        raise UsageError(f"{place} has neither retouched labels nor word boxes to score against")
    return examples
