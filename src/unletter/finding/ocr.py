"""PaddleOCR's detector and recogniser, run through ONNX Runtime."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from unletter.errors import UsageError
from unletter.finding.line import Line, Reading
from unletter.imaging.pixels import resized
from unletter.imaging.regions import Box, Region, mean_inside, tiles
from unletter.models.session import digest_of, open_session

DETECTOR, RECOGNISER = "PP-OCRv6_small_det", "PP-OCRv6_small_rec"
MODEL_FILES = ("inference.onnx", "inference.yml")
DOWNLOAD_PATIENCE_S = 5
MIN_SIDE, MAX_SIDE = 8, 1600
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
READ_HEIGHT, SHORTEST_READ, LONGEST_READ = 48, 96, 6400
READ_MARGIN = 0.2
TALLEST_CHARACTER = 1.9
"""In its widths. What is taller is a column, or a line that was turned."""
BEYOND_DOUBT = 0.95
REVERSIBLE = set("0689OoSsXxZzNHIl1 .-")
"""These read as well upside down."""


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


class Ocr:
    """Takes (H, W, 3) uint8 RGB images. Each model is loaded when it is first needed."""

    def __init__(self, threads: int = 0):
        self._folders, self._threads = model_folders(), threads

    def _load(self, name: str) -> tuple[Any, dict[str, Any]]:
        """The session, and how its output is to be read."""
        import yaml

        graph, config = (self._folders[name] / file for file in MODEL_FILES)
        # The detector's arena would hold on to 800 MB.
        session = open_session(graph, self._threads, arena=name == RECOGNISER)
        return session, yaml.load(config.read_bytes(), yaml.CSafeLoader)["PostProcess"]

    @cached_property
    def _detector(self) -> tuple[Any, dict[str, Any]]:
        return self._load(DETECTOR)

    @cached_property
    def _recogniser(self) -> tuple[Any, dict[str, Any]]:
        return self._load(RECOGNISER)

    @cached_property
    def alphabet(self) -> list[str]:
        """By the recogniser's classes. The first stands for no character."""
        return ["", *map(str, self._recogniser[1]["character_dict"]), " "]

    def digest(self) -> str:
        return " ".join(digest_of(folder / MODEL_FILES[0]) for folder in self._folders.values())

    def detect(self, image: np.ndarray) -> list[Line]:
        """Rectangles around what looks like text, which includes much that is not."""
        frame, lines = Box.of(image), []
        short, (session, rules) = min(frame.width, frame.height), self._detector
        # A long strip is taken in parts, or shrinking it to MAX_SIDE would lose its text.
        for tile in tiles(frame, max(MAX_SIDE, 2 * short)) if short >= MIN_SIDE else ():
            window = tile.grown(short // 4).within(frame)
            shrink = min(1, MAX_SIDE / max(window.width, window.height))
            size = [
                32 * max(1, round(side * shrink / 32)) for side in (window.width, window.height)
            ]
            planes = _planes(resized(image[window.slices], *size), *IMAGENET)
            ((chances,),) = session.run(None, {session.get_inputs()[0].name: planes})[0]
            scale = window.width / size[0], window.height / size[1]
            for line in (box.mapped(scale, window[:2]) for box in _boxes(chances, rules)):
                if line.box.within(tile).area * 2 >= line.box.within(frame).area > 0:
                    lines.append(line)
        return lines

    def _read_along(self, image: np.ndarray, corners: np.ndarray) -> Reading:
        length, height = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1)
        width = int(np.clip(READ_HEIGHT * length / height, 16, LONGEST_READ))
        size = np.ceil([length, height]).astype(int).tolist()
        target = np.array([(0, 0), (size[0], 0), (0, size[1])], np.float32) - 0.5
        turn = cv2.getAffineTransform(corners[[0, 1, 3]], target)
        strip = cv2.warpAffine(
            image, turn, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
        planes = _planes(resized(strip, width, READ_HEIGHT), *[[0.5] * 3] * 2)
        planes = np.pad(planes, [(0, 0)] * 3 + [(0, max(SHORTEST_READ - width, -width % 8))])
        session = self._recogniser[0]
        (chances,) = session.run(None, {session.get_inputs()[0].name: planes})[0]
        best = chances.argmax(1)
        steps = np.flatnonzero((np.diff(best, prepend=0) != 0) & (best > 0))
        characters = [self.alphabet[index] for index in best[steps]]
        places = np.repeat(
            (steps + 0.5) * planes.shape[3] / len(best) / width, [*map(len, characters)]
        )
        confidence = float(chances[steps, best[steps]].mean()) if len(steps) else 0.0
        return Reading("".join(characters), confidence, corners, places)

    def readings(self, image: np.ndarray, line: Region) -> Iterator[Reading]:
        """One for each way that the line could be turned, the likeliest first."""
        centre, sides, degrees = cv2.minAreaRect(line.polygon)
        margin = 1 + READ_MARGIN * min(sides)
        corners = cv2.boxPoints((centre, (sides[0] + margin, sides[1] + margin), degrees))
        turns = [np.roll(corners, -first, 0) for first in range(4)]
        for turned in sorted(turns, key=lambda c: _unusualness(c[1] - c[0])):
            length, height = np.linalg.norm(turned[[1, 3]] - turned[0], axis=1)
            if height < TALLEST_CHARACTER * length:
                yield self._read_along(image, turned)

    def read(self, image: np.ndarray, line: Region) -> Reading:
        """At whichever turn reads best."""
        tried = []
        for reading in self.readings(image, line):
            if reading.confidence >= BEYOND_DOUBT and not set(reading.text) <= REVERSIBLE:
                return reading
            tried.append(reading)

        # The first keeps a small lead, and reading more counts for something.
        def merit(reading: Reading) -> float:
            return (
                reading.confidence + 0.05 * (reading is tried[0]) + 0.01 * min(8, reading.distinct)
            )

        return max(tried, key=merit)


def _unusualness(direction: np.ndarray) -> float:
    """Text mostly runs to the right; then down, up, and at last to the left."""
    return -(direction[0] + 0.3 * direction[1]) / np.hypot(*direction)
