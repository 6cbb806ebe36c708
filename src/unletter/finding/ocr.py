"""PaddleOCR's detector and recogniser, run through ONNX Runtime."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from unletter.errors import UsageError
from unletter.finding.line import Line, Reading
from unletter.imaging.pixels import resized, scaled
from unletter.imaging.regions import Box, Region, mean_inside, tiles
from unletter.models.session import Session, digest_of
from unletter.runtime.threads import side_by_side

DETECTOR, RECOGNISER = "PP-OCRv6_small_det", "PP-OCRv6_small_rec"
MODEL_FILES = ("inference.onnx", "inference.yml")
DOWNLOAD_PATIENCE_S = 5
MIN_SIDE, MAX_SIDE, CLOSE_SIDE = 8, 1600, 4096
STRIDE = 32
FAINTEST = 6
"""In levels. Where no two neighbouring pixels differ by more, there is no text."""
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
READ_HEIGHT, SHORTEST_READ, LONGEST_READ = 48, 96, 6400
READ_MARGIN = 0.2
TALLEST_CHARACTER = 1.9
"""In its widths. What is taller is a column, or a line that was turned."""
BEYOND_DOUBT, WELL_READ = 0.95, 0.98
TRIM = 0.18, 0.18, -0.13, -0.13
"""For each corner of a box, in its heights."""
HALF_SEEN = 0.02
WORD_SPACE = 1.45
"""In times the usual distance between characters."""
REVERSIBLE = set("0689OoSsXxZzNHIl1 .-")
"""These read as well upside down."""
RIGHTWARD = np.array([1, 0.3])
"""Text mostly runs to the right; then down, up, and at last to the left."""
TELLING_LINES = 3


class OcrUnavailable(UsageError):
    """PaddleOCR's models are not on this machine and cannot be downloaded."""


def _downloaded(name: str) -> Path:
    from huggingface_hub import (
        get_hf_file_metadata,
        hf_hub_download,
        hf_hub_url,
        try_to_load_from_cache,
    )

    repository = f"PaddlePaddle/{name}_onnx"
    paths = [try_to_load_from_cache(repository, file) for file in MODEL_FILES]
    try:
        if not all(isinstance(path, str) for path in paths):
            # A download retries for minutes when the network is down; this asks once.
            get_hf_file_metadata(
                hf_hub_url(repository, MODEL_FILES[0]), timeout=DOWNLOAD_PATIENCE_S
            )
            paths = [hf_hub_download(repository, file) for file in MODEL_FILES]
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise OcrUnavailable(
            f"cannot download PaddleOCR's models from huggingface.co ({type(error).__name__}); "
            "UNLETTER_OCR_MODELS can name a folder that holds them"
        ) from error
    return Path(str(paths[0])).parent


def model_folders() -> dict[str, Path]:
    """Where the two models lie, after downloading them if need be."""
    if not (chosen := os.environ.get("UNLETTER_OCR_MODELS")):
        return {name: _downloaded(name) for name in (DETECTOR, RECOGNISER)}
    folders = {name: Path(chosen, name).absolute() for name in (DETECTOR, RECOGNISER)}
    for path in (folder / file for folder in folders.values() for file in MODEL_FILES):
        if not path.is_file():
            raise UsageError(f"UNLETTER_OCR_MODELS is set, but {path} does not exist")
    return folders


def _planes(image: np.ndarray, mean: Sequence[float], deviation: Sequence[float]) -> np.ndarray:
    """(1, 3, H, W) from RGB. Both networks take BGR."""
    channels = zip(cv2.split(image)[::-1], mean, deviation, strict=True)
    return np.stack(
        [plane * np.float32(1 / 255 / d) - np.float32(m / d) for plane, m, d in channels]
    )[None]


def _used_part(image: np.ndarray) -> Box:
    """Without its blank margins."""
    edges = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return Box.of_mask(~cv2.inRange(edges, (0,) * 3, (FAINTEST,) * 3))


def _boxes(chances: np.ndarray, rules: dict[str, Any]) -> Iterator[Line]:
    """DBNet marks a shrunken core of each line."""
    marked = cv2.compare(chances, rules["thresh"], cv2.CMP_GT)
    for contour in cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        centre, (width, height), degrees = core = cv2.minAreaRect(contour)
        if min(width, height) >= 3:
            score = mean_inside(Region(cv2.boxPoints(core)), chances)
            margin = width * height * rules["unclip_ratio"] / (width + height)
            if score >= rules["box_thresh"]:
                grown = centre, (width + margin, height + margin), degrees
                yield Line(cv2.boxPoints(grown), detected=score)


def is_final(reading: Reading) -> bool:
    """Whether no other turn of the line could read better."""
    is_sure = reading.confidence >= BEYOND_DOUBT and reading.distinct > 0
    return is_sure and not set(reading.text) <= REVERSIBLE


class Ocr:
    """Takes (H, W, 3) uint8 RGB images. Each model is loaded when it is first needed."""

    def __init__(self, threads: int = 0):
        self._folders, self._threads = model_folders(), threads

    def _load(self, name: str) -> tuple[Session, dict[str, Any]]:
        """The session, and how its output is to be read."""
        import yaml

        graph, config = (self._folders[name] / file for file in MODEL_FILES)
        # The detector's arena would hold on to 800 MB.
        session = Session(graph, self._threads, arena=name == RECOGNISER)
        loader = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
        return session, yaml.load(config.read_bytes(), loader)["PostProcess"]

    @cached_property
    def _detector(self) -> tuple[Session, dict[str, Any]]:
        return self._load(DETECTOR)

    @cached_property
    def _recogniser(self) -> tuple[Session, dict[str, Any]]:
        return self._load(RECOGNISER)

    @cached_property
    def alphabet(self) -> list[str]:
        """By the recogniser's classes. The first stands for no character."""
        return ["", *map(str, self._recogniser[1]["character_dict"]), " "]

    @cached_property
    def _figures(self) -> np.ndarray:
        return np.flatnonzero(np.isin(self.alphabet, [*"0123456789@._"]))

    def digest(self) -> str:
        return " ".join(digest_of(folder / MODEL_FILES[0]) for folder in self._folders.values())

    def _chances(self, image: np.ndarray) -> np.ndarray:
        """(H, W): the detector's map. It is run in tiles, and only where they are not blank."""
        frame, session = Box.of(image), self._detector[0]
        chances = np.zeros(image.shape[:2], np.float32)
        for tile in tiles(frame, MAX_SIDE):
            around = tile.grown(2 * STRIDE).within(frame)
            if not (used := _used_part(image[around.slices]).moved(*around[:2])).area:
                continue
            window = used.grown(STRIDE).within(around)
            size = [STRIDE * max(1, round(side / STRIDE)) for side in (window.width, window.height)]
            planes = _planes(resized(image[window.slices], *size), *IMAGENET)
            ((seen,),) = session.run({session.first_input: planes})[0]
            core, seen = window.within(tile), resized(seen, window.width, window.height)
            chances[core.slices] = seen[core.moved(-window.left, -window.top).slices]
        return chances

    def _detected(self, image: np.ndarray, window: Box, zoom: float, turns: int) -> list[Line]:
        shown = scaled(image[window.slices], zoom)
        chances = np.rot90(self._chances(np.ascontiguousarray(np.rot90(shown, turns))), -turns)
        scale = window.width / shown.shape[1], window.height / shown.shape[0]
        boxes = _boxes(np.ascontiguousarray(chances), self._detector[1])
        return [box.mapped(scale, window[:2]) for box in boxes]

    def detect(self, image: np.ndarray, closely: bool = False) -> list[Line]:
        """Rectangles around what looks like text, which includes much that is not.

        A large picture is shrunk first, and far less if it is to be searched `closely`.
        """
        if min(image.shape[:2]) < MIN_SIDE or not (used := _used_part(image)).area:
            return []
        window = used.grown(STRIDE).within(Box.of(image))
        short, long = sorted((window.width, window.height))
        # A long strip goes by its width, or shrinking it to MAX_SIDE would lose its text.
        shrink = min(1, (CLOSE_SIDE if closely else MAX_SIDE) / min(long, 2 * short))
        boxes = self._detected(image, window, shrink, turns=0)
        if closely and sum(box.box.height - box.box.width for box in boxes) > 0:
            # The page lies on its side, and the detector runs such lines together.
            return self._detected(image, window, shrink, turns=1)
        return boxes

    def _read_along(self, image: np.ndarray, corners: np.ndarray) -> Reading:
        length, height = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1)
        width = int(np.clip(READ_HEIGHT * length / height, 16, LONGEST_READ))
        size = np.ceil([length, height]).astype(int).tolist()
        target = np.array([(0, 0), (size[0], 0), (0, size[1])], np.float32) - 0.5
        # OpenCV cannot warp from a picture of more than 32,767 pixels a side.
        part = Box.around(corners.clip(0, np.subtract(image.shape[1::-1], 1))).grown(2)
        part = part.within(Box.of(image))
        turn = cv2.getAffineTransform((corners[[0, 1, 3]] - part[:2]).astype(np.float32), target)
        strip = cv2.warpAffine(
            image[part.slices], turn, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
        planes = _planes(resized(strip, width, READ_HEIGHT), *[[0.5] * 3] * 2)
        planes = np.pad(planes, [(0, 0)] * 3 + [(0, max(SHORTEST_READ - width, -width % 8))])
        session = self._recogniser[0]
        (chances,) = session.run({session.first_input: planes})[0]
        return self._decoded(chances, corners, planes.shape[3] / len(chances) / width)

    def _decoded(self, chances: np.ndarray, corners: np.ndarray, stride: float) -> Reading:
        """`chances` has a row for each step of `stride` along the rectangle."""
        best = chances.argmax(1)
        steps = np.flatnonzero((np.diff(best, prepend=0) != 0) & (best > 0))
        if not len(steps):
            return Reading("", 0.0, corners, np.zeros(0), np.zeros(0), "")
        sureness = chances[steps, best[steps]]
        rivals = np.maximum.reduceat(chances[:, self._figures], steps)
        bold = np.where(rivals.max(1) > HALF_SEEN, self._figures[rivals.argmax(1)], best[steps])
        rows: list[tuple[Any, ...]] = [*zip(steps, best[steps], bold, sureness, strict=True)]
        space = len(self.alphabet) - 1
        rows += [(step, space, space, 1) for step in self._lost_spaces(chances, steps)]
        places, letters, figures, each = map(np.array, zip(*sorted(rows), strict=True))
        text, bolder = ("".join(self.alphabet[n][0] for n in some) for some in (letters, figures))
        return Reading(text, float(sureness.mean()), corners, (places + 0.5) * stride, each, bolder)

    def _lost_spaces(self, chances: np.ndarray, steps: np.ndarray) -> Iterator[float]:
        """A space is often only the second choice. It counts where two letters stand far apart."""
        gaps = np.diff(steps)
        for before in np.flatnonzero(gaps >= WORD_SPACE * np.median(gaps)) if len(gaps) else ():
            start, end = steps[before : before + 2]
            pair = "".join(self.alphabet[chances[step].argmax()] for step in (start, end))
            if pair.isascii() and pair.isalnum() and chances[start + 1 : end, -1].sum() > 0.1:
                yield (start + end) / 2

    def readings(
        self, image: np.ndarray, line: Region, usual: np.ndarray = RIGHTWARD
    ) -> Iterator[Reading]:
        """One for each way that the line could be turned, the nearest to `usual` first."""
        centre, sides, degrees = cv2.minAreaRect(line.polygon)
        # The detector's own boxes have a margin. With more, `1111` is too small to be counted.
        is_box = (found := Line.of(line)).detected and not found.located
        margin = 1 + (0 if is_box else READ_MARGIN * min(sides))
        corners = cv2.boxPoints((centre, (sides[0] + margin, sides[1] + margin), degrees))
        turns = [np.roll(corners, -first, 0) for first in range(4)]
        for turned in sorted(turns, key=lambda c: -usual @ (c[1] - c[0]) / np.hypot(*c[1] - c[0])):
            length, height = np.linalg.norm(turned[[1, 3]] - turned[0], axis=1)
            if height < TALLEST_CHARACTER * length:
                yield self._read_along(image, turned)

    def skim(self, image: np.ndarray, line: Region) -> Reading:
        """At the likeliest turn alone: most of what is in doubt is no text at any."""
        return next(self.readings(image, line))

    def read(self, image: np.ndarray, line: Region, usual: np.ndarray = RIGHTWARD) -> Reading:
        """At whichever turn reads best."""
        tried = []
        for reading in self.readings(image, line, usual):
            if is_final(reading):
                return reading
            tried.append(reading)

        # The first keeps a small lead, and reading more counts for something.
        def merit(reading: Reading) -> float:
            return (
                reading.confidence + 0.05 * (reading is tried[0]) + 0.01 * min(8, reading.distinct)
            )

        return max(tried, key=merit)

    def _read_well(self, image: np.ndarray, line: Region, usual: np.ndarray) -> Reading:
        """A box around small print is mostly margin, so a doubtful one is read again without it."""
        first = self.read(image, line, usual)
        if first.confidence >= WELL_READ:
            return first
        down = first.corners[3] - first.corners[0]
        closer = self._read_along(image, first.corners + np.outer(TRIM, down).astype(np.float32))
        return max(first, closer._replace(corners=first.corners), key=lambda r: r.confidence)

    def read_all(self, image: np.ndarray, lines: Sequence[Line]) -> list[Reading]:
        """The longest lines tell how the page is turned, and that settles `6006` or `9009`."""

        def readings(some: Sequence[Line], usual: np.ndarray) -> dict[Line, Reading]:
            works = [partial(self._read_well, image, line, usual) for line in some]
            return dict(zip(some, side_by_side(works, self._threads), strict=True))

        longest = sorted(lines, key=lambda line: -line.area / line.thickness**2)
        known = readings(longest[:TELLING_LINES], RIGHTWARD)
        votes = (r.direction * r.distinct * r.confidence for r in known.values())
        known |= readings(longest[TELLING_LINES:], sum(votes, RIGHTWARD))
        return [known[line] for line in lines]
