"""Sets of images, with the text boxes and retouched labels that come with them.

Reads plain folders, PosterErase lists, PaddleOCR's `Label.txt` and SCUT-EnsText's folders.
"""

import csv
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import TypeVar

import numpy as np

from unletter.errors import UsageError
from unletter.formats.images import walk_images
from unletter.imaging.regions import Region

ILLEGIBLE = "###"
T = TypeVar("T")


@dataclass(frozen=True)
class Source:
    path: Path
    regions: tuple[Region, ...] | None = None
    """None if the image came without boxes; empty if it is known to hold no text."""
    label: Path | None = None
    """The same image, retouched to hold no text."""


def _region(points: object, text: str | None = None) -> Region:
    polygon = np.array(points, np.float32).reshape(-1, 2)
    if len(polygon) < 3 or not (np.abs(polygon) < 1e6).all():
        raise ValueError("a polygon needs three or more finite points")
    return Region(polygon, text or None)


def _poster_regions(record: dict) -> Iterator[Region]:
    boxes = [box for box in record["mask"].split(";") if box.strip()]
    objects = record.get("place", {}).get("obj", "").split(";")
    texts = [entry.rsplit(",", 2)[0] for entry in objects if entry]
    for index, box in enumerate(boxes):
        x1, x2, y1, y2 = map(float, box.split(","))
        yield _region(
            [x1, y1, x2, y1, x2, y2, x1, y2], texts[index] if len(texts) == len(boxes) else None
        )


def _listed_path(listing: Path, name: str) -> Path:
    relative = PureWindowsPath(name.strip()).as_posix()
    # PPOCRLabel keeps its list inside the image folder, but names files from the folder above.
    beside, above = listing.parent / relative, listing.absolute().parent.parent / relative
    return above if above.exists() and not beside.exists() else beside


def _listed_source(listing: Path, line: str) -> Source:
    match next(csv.reader([line], delimiter="\t")):  # a spreadsheet quotes the JSON
        case [name, boxes]:
            regions = (
                _region(box["points"], box.get("transcription")) for box in json.loads(boxes)
            )
            return Source(_listed_path(listing, name), tuple(regions))
        case [_, name, record, *labels] if len(labels) < 2:
            label = _listed_path(listing, labels[0]) if labels else None
            return Source(
                _listed_path(listing, name), tuple(_poster_regions(json.loads(record))), label
            )
    raise ValueError("expected the tab-separated fields of a Label.txt or a PosterErase list")


def _parse_lines(path: Path, parse: Callable[[str], T]) -> list[T]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text") from error
    parsed = []
    for number, line in enumerate(lines, 1):
        try:
            parsed += [parse(line.strip())] if line.strip() else []
        except KeyError as error:
            raise UsageError(f"{path}, line {number}: {error} is missing") from error
        except (ValueError, TypeError, AttributeError, OSError, csv.Error) as error:
            raise UsageError(f"{path}, line {number}: {error}") from error
    return parsed


def read_list(listing: Path) -> list[Source]:
    csv.field_size_limit(2**31 - 1)
    return _parse_lines(listing, lambda line: _listed_source(listing, line))


def _scut_regions(image: Path) -> tuple[Region, ...] | None:
    polygons = image.absolute().parent.parent / "all_gts" / f"{image.stem}.txt"
    if not polygons.is_file():
        return None
    return tuple(_parse_lines(polygons, lambda line: _region(line.rstrip(",").split(","))))


def _sources_beside_lists(folder: Path, paths: list[Path]) -> dict[Path, Source]:
    """What the `Label.txt` files in and above the images' folders say, and `FOLDER.txt`."""
    parents = {path.parent.absolute() for path in paths}
    lists = {place / "Label.txt" for parent in parents for place in (parent, parent.parent)}
    poster_list = Path(f"{folder.resolve()}.txt")
    if poster_list.is_file() and b'"mask"' in poster_list.read_bytes():
        lists.add(poster_list)
    sources = (source for path in sorted(lists) if path.is_file() for source in read_list(path))
    return {source.path.resolve(): source for source in sources}


def find_sources(images: Path, *skip: Path) -> list[Source]:
    """The images of a folder or list file, leaving out those in the folders `skip`."""
    if not images.exists():
        raise UsageError(f"{images} does not exist")
    if images.is_file():
        if images.suffix.lower() not in {".txt", ".tsv"}:
            raise UsageError(f"{images} is neither a folder of images nor a list file (.txt)")
        sources = read_list(images)
    else:
        folder = images / "all_images" if (images / "all_images").is_dir() else images
        paths = list(walk_images(folder, *skip))
        listed = _sources_beside_lists(folder, paths)
        labels = {source.label.resolve() for source in listed.values() if source.label}
        sources = [
            replace(listed[real], path=path)
            if real in listed
            else Source(path, _scut_regions(path))
            for path in paths
            if (real := path.resolve()) not in labels
        ]
    if not sources:
        raise UsageError(f"{images} holds no images")
    return sources
