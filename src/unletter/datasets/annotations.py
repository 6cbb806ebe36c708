"""Sets of images, with the text boxes and retouched labels that come with them.

Reads plain folders, PosterErase lists, PaddleOCR's `Label.txt` and SCUT-EnsText's folders.
"""

import csv
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

import numpy as np

from unletter.datasets.places import Names, located
from unletter.errors import UsageError
from unletter.formats.images import walk_images
from unletter.imaging.regions import Region
from unletter.runtime.console import say

ILLEGIBLE = "###"
LABEL_LIST = "Label.txt"
HEAD_BYTES = 2**16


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


def _listed_path(name: str) -> Path:
    return Path(PureWindowsPath(name.strip()).as_posix())


def _listed_source(line: str) -> Source:
    """With its paths as the list has them."""
    match next(csv.reader([line], delimiter="\t")):  # a spreadsheet quotes the JSON
        case [name, boxes]:
            regions = (
                _region(box["points"], box.get("transcription")) for box in json.loads(boxes)
            )
            return Source(_listed_path(name), tuple(regions))
        case [_, name, record, *labels] if len(labels) < 2:
            label = _listed_path(labels[0]) if labels else None
            return Source(_listed_path(name), tuple(_poster_regions(json.loads(record))), label)
    raise ValueError("expected the tab-separated fields of a Label.txt or a PosterErase list")


def _text(content: bytes, errors: str = "strict") -> str:
    return content.decode(json.detect_encoding(content), errors)


def _begins_like(pattern: str, path: Path) -> bool:
    """Other text files lie beside images too, and may be anyone's."""
    with suppress(OSError), path.open("rb") as file:
        return bool(re.search(pattern, _text(file.read(HEAD_BYTES), "replace")))
    return False


def is_poster_list(path: Path) -> bool:
    return _begins_like(r'\t"?\{.*"mask"', path)


def _label_list(folder: Path, names: Names) -> Path | None:
    """In another spelling, the name is also that of lists of classes."""
    path = names.find(folder, LABEL_LIST)
    return path if path and (path.name == LABEL_LIST or _begins_like('"points"', path)) else None


def _parse_lines[T](path: Path, parse: Callable[[str], T]) -> list[T]:
    try:
        lines = re.split(r"\r\n?|\n", _text(path.read_bytes()))
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is neither UTF-8 nor UTF-16; save it as UTF-8") from error
    parsed = []
    for number, line in enumerate(lines, 1):
        try:
            parsed += [parse(row)] if (row := line.strip().rstrip(",;\t")) else []
        except KeyError as error:
            raise UsageError(f"{path}, line {number}: {error} is missing") from error
        except (ValueError, TypeError, AttributeError, OSError, csv.Error) as error:
            raise UsageError(f"{path}, line {number}: {error}") from error
    return parsed


def read_list(listing: Path) -> list[Source]:
    csv.field_size_limit(2**31 - 1)
    sources = _parse_lines(listing, _listed_source)
    places = located(listing, (path for s in sources for path in (s.path, s.label) if path))
    return [replace(s, path=places[s.path], label=s.label and places[s.label]) for s in sources]


def _scut_regions(image: Path, names: Names) -> tuple[Region, ...] | None:
    if not (polygons := names.find(image.absolute().parent.parent, "all_gts", f"{image.stem}.txt")):
        return None
    return tuple(
        _parse_lines(polygons, lambda line: _region(re.split(r'"?[,;\t]\s*"?', line.strip('"'))))
    )


def _is_orphan(path: Path, names: Names) -> bool:
    """A PosterErase list whose folder has been renamed."""
    return not names.find(path.parent, path.stem) and is_poster_list(path)


def _sources_beside_lists(folder: Path, paths: list[Path], names: Names) -> dict[Path, Source]:
    """What the `Label.txt` files in and above the images' folders say, and `FOLDER.txt`."""
    parents, real = {path.parent.absolute() for path in paths}, folder.resolve()
    lists = {_label_list(place, names) for home in parents for place in (home, home.parent)}
    if (own := names.find(real.parent, f"{real.name}.txt")) and is_poster_list(own):
        lists.add(own)
    else:
        lists.update(path for path in real.parent.glob("*.txt") if _is_orphan(path, names))
    listed: dict[Path, Source] = {}
    for listing in sorted(path for path in lists if path and path.is_file()):
        sources = read_list(listing)
        if lost := [source.path for source in sources if not source.path.exists()]:
            say(f"{listing}: {len(lost)} of its images cannot be found, such as {lost[0]}")
        listed |= {source.path.resolve(): source for source in sources}
    return listed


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
        paths, names = list(walk_images(folder, *skip)), Names()
        listed = _sources_beside_lists(folder, paths, names)
        labels = {source.label.resolve() for source in listed.values() if source.label}
        sources = [
            replace(listed[real], path=path)
            if real in listed
            else Source(path, _scut_regions(path, names))
            for path in paths
            if (real := path.resolve()) not in labels
        ]
    if not sources:
        raise UsageError(f"{images} holds no images")
    return sources
