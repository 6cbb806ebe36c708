"""Studying each image once: results are kept as msgpack files, named by all that they depend on."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
from filelock import FileLock

from unletter.datasets.annotations import ILLEGIBLE, Source
from unletter.errors import ImageError
from unletter.finding.finder import TextFinder
from unletter.finding.ocr import model_folders
from unletter.formats.images import read_rgb
from unletter.imaging.pixels import resized
from unletter.imaging.regions import Box, Region, covered_share, region_mask
from unletter.models.presets import shipped
from unletter.models.session import Model
from unletter.runtime.atomic import write_atomically
from unletter.training.settings import Settings
from unletter_synth.material.lifting import Lifted
from unletter_synth.material.study import Line, Study, study_image

FORMAT_VERSION, RELEASE = 4, version("unletter")
MAX_AREA = 1024 * 1024
MIN_SIDE = 32


def check_size(width: int, height: int) -> None:
    if min(width, height) < MIN_SIDE:
        raise ImageError(f"smaller than {MIN_SIDE} pixels on a side")


def _pack_array(array: np.ndarray) -> dict[str, Any]:
    return {"dtype": array.dtype.str, "shape": array.shape, "bytes": array.tobytes()}


def _unpack_array(record: dict[str, Any]) -> Any:
    if "dtype" not in record:
        return record
    return np.frombuffer(record["bytes"], record["dtype"]).reshape(record["shape"])


def _packed(study: Study) -> bytes:
    lines = [
        [
            line.region.polygon,
            line.region.text,
            line.text_colour,
            line.ground_colour,
            line.cutout,
            line.lifted,
        ]
        for line in study.lines
    ]
    record = {
        "version": FORMAT_VERSION,
        "lines": lines,
        "places": study.blank_places,
        "state": study.state,
    }
    return msgpack.packb(record, default=_pack_array)


def _unpacked(image: np.ndarray, content: bytes) -> Study:
    record = msgpack.unpackb(content, object_hook=_unpack_array)
    lines = [
        Line(
            Region(polygon, text),
            ink,
            ground,
            cutout,
            lifted and Lifted(lifted[0], Box(*lifted[1]), lifted[2]),
        )
        for polygon, text, ink, ground, cutout, lifted in record["lines"]
    ]
    return Study(image, lines, record["places"], record["state"])


def _folder_digest(folder: Path) -> str:
    files = sorted(path for path in folder.iterdir() if path.is_file())
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


class StudyCache:
    def __init__(self, folder: Path, settings: Settings):
        self._folder, self._settings, self._digest = folder, settings, cache(_folder_digest)

    @cached_property
    def _finder(self) -> TextFinder | None:
        detector = self._settings.detector
        if detector == "none":
            return None
        return self._locator if detector == "builtin" else TextFinder(detector, threads=1)

    @cached_property
    def _locator(self) -> TextFinder:
        return TextFinder("builtin", threads=1)

    @cached_property
    def _eraser(self) -> Model | None:
        return Model("eraser", threads=1) if self._settings.lifts else None

    @cached_property
    def _vgg(self) -> Any:
        from unletter.networks.vgg import VggClassifier  # workers load torch for this alone

        return VggClassifier.pretrained()

    def study(self, source: Source) -> Study:
        """Raises ImageError if the image cannot be used."""
        try:
            content = source.path.read_bytes()
        except OSError as error:
            raise ImageError(error.strerror) from error
        image, regions = self._working_copy(read_rgb(content), source)
        path = self._folder / f"{self._key(content, regions)}.msgpack"
        # One of 16 locks, so that two workers seldom wait and never study the same image.
        with FileLock(self._folder / f".{path.name[0]}.lock"):
            with suppress(FileNotFoundError, ValueError):  # a damaged entry is made again
                return _unpacked(image, path.read_bytes())
            study = self._make(image, regions)
            write_atomically(path, _packed(study))
        return study

    def _working_copy(
        self, image: np.ndarray, source: Source
    ) -> tuple[np.ndarray, list[Region] | None]:
        height, width = image.shape[:2]
        check_size(width, height)
        # By area, so that a long comic strip keeps legible text.
        scale = min(1, (MAX_AREA / (height * width)) ** 0.5)
        size = max(MIN_SIDE, round(width * scale)), max(MIN_SIDE, round(height * scale))
        if self._settings.whole_image:
            size = self._settings.width, self._settings.height
        if size != (width, height):
            image = resized(image, *size)
        if source.regions is None:
            return image, None
        return image, [
            region.mapped((size[0] / width, size[1] / height)) for region in source.regions
        ]

    def _makers(self, detects: bool) -> list[str]:
        """The release and the models that a study is made with."""
        settings, folders = self._settings, [shipped("locator")]
        if settings.lifts:
            folders.append(shipped("eraser"))
        if detects and settings.detector not in ("none", "builtin"):
            folders += self._ocr_folders
        return [RELEASE, *map(self._digest, folders)]

    @cached_property
    def _ocr_folders(self) -> list[Path]:
        return list(model_folders().values())

    def _key(self, content: bytes, regions: list[Region] | None) -> str:
        settings = self._settings
        boxes = (
            (settings.detector,)
            if regions is None
            else (settings.detector == "none", [(r.polygon, r.text) for r in regions])
        )
        size = settings.whole_image and (settings.width, settings.height)
        method = [
            FORMAT_VERSION,
            self._makers(detects=regions is None),
            boxes,
            size,
            settings.erases,
            settings.lifts,
            settings.policy_state == "vgg",
        ]
        return hashlib.sha256(content + msgpack.packb(method, default=_pack_array)).hexdigest()[:32]

    def _unlisted_text(self, image: np.ndarray, listed: list[Region]) -> list[Region]:
        """Lists miss logos and print on products. New text must keep off those too."""
        known = region_mask(listed, Box.of(image))
        found = self._locator.find(image)
        return [
            replace(region, text=ILLEGIBLE)
            for region in found
            if covered_share(region, known) < 0.6
        ]

    def _make(self, image: np.ndarray, regions: list[Region] | None) -> Study:
        if regions is None:
            finder = self._finder
            regions = [*finder.with_text(image, finder.find(image))] if finder else []
        elif self._settings.erases and self._settings.detector != "none":
            regions = regions + self._unlisted_text(image, regions)
        study = study_image(image, regions, self._settings.erases, self._eraser)
        if self._settings.policy_state == "vgg":
            return replace(study, state=self._vgg.logits(image))
        return study
