"""Choosing `RUN/model`: the best on held-out samples that does no worse on real held-out text."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Literal

import numpy as np
from pydantic import BaseModel

from unletter.datasets.annotations import Source
from unletter.eraser import Eraser
from unletter.errors import ImageError
from unletter.evaluation.words import harm, word_outcomes
from unletter.finding.finder import TextFinder
from unletter.formats.images import read_rgb
from unletter.imaging.pixels import scaled
from unletter.imaging.regions import Box, Region
from unletter.models.folder import read_description
from unletter.runtime.atomic import replacing_folder, write_atomically
from unletter.training.settings import Settings
from unletter_trainer.run_folder import RunFolder, same_weights
from unletter_trainer.status import Candidate

MAX_PIXELS = 2_000_000
PICTURED = 6
LEAST_GAIN_DB = 0.05
# Two equally good models differ by about this much, since a detector also fires on clean fills.
NOISE_LINES, NOISE_SHARE, NOISE_HARM = 1, 0.02, 0.05


class Marks(BaseModel):
    """How one model does on the held-out images."""

    steps: int
    psnr: float
    lines: int = 0
    detected: int = 0
    readable: int = 0
    harm: float = 0.0

    def is_no_worse_than(self, other: Marks) -> bool:
        noise = max(NOISE_LINES, NOISE_SHARE * self.lines)
        return (
            self.detected <= other.detected + noise
            and self.readable <= other.readable + noise
            and self.harm <= other.harm + NOISE_HARM
        )


class Verdict(BaseModel):
    """`RUN/check.json`."""

    format_version: Literal[1] = 1
    held_out: list[str]
    start: Marks | None
    """None for a run from random weights."""
    trained: Marks
    gained: bool
    """Whether `RUN/model` is the trained model; if not, it is a copy of the start."""

    def summary(self) -> str:
        start, new = self.start, self.trained
        where = (
            f"on {len(self.held_out)} held-out images"
            if self.held_out
            else "on training images, for want of any to hold out"
        )
        if start is None:
            return f"{where}: {new.psnr:.2f} dB, {new.detected} of {new.lines} lines still detected"
        figures = (
            f"{where}: {start.psnr:.2f} → {new.psnr:.2f} dB; of {new.lines} real lines, "
            f"detected {start.detected} → {new.detected}, "
            f"readable {start.readable} → {new.readable}; harm {start.harm:.2f} → {new.harm:.2f}%"
        )
        if self.gained:
            return f"better than the start, {figures}"
        return f"nothing was gained, so the run's model is the one that it started from; {figures}"


@dataclass
class Exam:
    """Real images, with their text as the shipped detectors or their own boxes give it."""

    settings: Settings
    judge: TextFinder
    pages: list[tuple[np.ndarray, list[Region]]] = field(default_factory=list)

    def add(self, source: Source) -> bool:
        """False for an image that cannot be read; the workers have named it."""
        try:
            image = read_rgb(source.path)
        except ImageError:
            return False
        scale = min(1, (MAX_PIXELS / Box.of(image).area) ** 0.5)
        image = scaled(image, scale)
        lines = self.judge.with_text(image, self.judge.find(image))
        listed = [region.mapped(scale) for region in source.regions or ()]
        # A locator is there to learn the user's boxes, so what it finds in them is no harm.
        first, second = (listed, lines) if self.settings.kind.role == "locator" else (lines, listed)
        self.pages.append((image, [*(first or second)]))
        return True

    def take(self, candidate: Candidate) -> tuple[Marks, list[np.ndarray]]:
        folder, role = candidate.folder, self.settings.kind.role
        # A new locator has to find the text itself; the other models are given it.
        eraser = Eraser(
            folder if role in ("eraser", "inpainter") else None,
            "builtin",
            "inpaint" if role == "inpainter" else "erase",
            locator=folder if role == "locator" else None,
            unblender=folder if role == "unblender" else None,
        )
        marks = Marks(steps=read_description(folder).steps, psnr=round(candidate.psnr, 3))
        results, harms = [], []
        for image, lines in self.pages:
            results.append(eraser.process(image, found=None if role == "locator" else lines).image)
            outcomes = word_outcomes(self.judge, results[-1], lines)
            marks.lines += len(outcomes["detected"])
            marks.detected += sum(outcomes["detected"])
            marks.readable += sum(outcomes["readable"])
            harms.append(harm(image, results[-1], lines))
        marks.harm = round(fmean(harms or [0]), 4)
        return marks, results[:PICTURED]


def _copy_model(source: Path, target: Path) -> None:
    with replacing_folder(target) as folder:
        shutil.copytree(source, folder, dirs_exist_ok=True)


def choose_model(
    candidates: Sequence[Candidate],
    start_psnr: float | None,
    images: Sequence[Source],
    held_out: Sequence[Source],
    settings: Settings,
    run: RunFolder,
) -> tuple[Verdict, list[dict[str, np.ndarray]]]:
    """Write `RUN/model` and `RUN/check.json`. Gives pictures of the first images too."""
    exam = Exam(
        settings, TextFinder("builtin" if settings.detector == "none" else settings.detector)
    )
    if not (names := [str(source.path) for source in held_out if exam.add(source)]):
        for source in islice(images, settings.held_out):
            exam.add(source)
    start, old_pictures = None, list[np.ndarray]()
    if start_psnr is not None:
        start, old_pictures = exam.take(Candidate(run.start, start_psnr))
    chosen, tried = run.start, list[tuple[Marks, list[np.ndarray]]]()
    for candidate in sorted(candidates, key=lambda c: -c.psnr):
        gains = start is None or candidate.psnr >= start.psnr + LEAST_GAIN_DB
        # The model of an earlier verdict may be the start itself, which is no trained model.
        if gains or (not tried and candidate.folder != run.model):
            tried.append(exam.take(candidate))
        if gains and (start is None or tried[-1][0].is_no_worse_than(start)):
            chosen, tried = candidate.folder, tried[-1:]
            break
    if chosen == run.start and run.model.exists() and not same_weights(run.model, run.start):
        _copy_model(run.model, run.former)  # trained, and beaten only on today's samples
    if chosen != run.model:
        _copy_model(chosen, run.model)
    trained, new_pictures = tried[0]
    verdict = Verdict(held_out=names, start=start, trained=trained, gained=chosen != run.start)
    write_atomically(run.verdict, json.dumps(verdict.model_dump(), indent=2).encode())
    rows = [{"before": page[0]} for page in exam.pages[:PICTURED]]
    for caption, pictures in (("start", old_pictures), ("trained", new_pictures)):
        for row, picture in zip(rows, pictures, strict=False):
            row[caption] = picture
    return verdict, rows
