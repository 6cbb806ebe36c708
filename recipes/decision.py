"""Fits the decision between text and no text: decision.py LOCATOR.toml FONTS PAGES IMAGES...

It makes pages as the locator's training does, runs the shipped locator and eraser on them, and
writes the shipped `decision.json`.
"""

import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch import nn

from unletter.datasets.annotations import ILLEGIBLE
from unletter.finding.decision import MODEL
from unletter.finding.evidence import INK_UNKNOWN, UNLIKE, candidates, ink_evidence
from unletter.finding.locator import Locator
from unletter.imaging.pixels import scaled
from unletter.imaging.regions import Box, Region, share_inside
from unletter.models.session import Model
from unletter.runtime.threads import limit_threads
from unletter.training.settings import load_settings
from unletter_synth.material.inputs import prepared
from unletter_synth.material.library import Library
from unletter_synth.material.study_cache import StudyCache
from unletter_synth.rendering.layout import SynthesisFailed
from unletter_synth.samples.locator import LocatorSamples

SEED, HIDDEN, STEPS = 77, 16, 3000
PAGE = {"height": 448, "width": 576}
EVEN_AREA = 800
"""A false detection of this many pixels costs as much as a missed line; others, by the root."""


def outcome(line: Region, truth: Sequence[Region]) -> tuple[bool, float]:
    """Whether the candidate is a line of text, and what deciding otherwise would cost."""
    near = [r for r in truth if r.box.within(line.box).area]
    alike = (
        r for r in near if r.thickness < UNLIKE * line.thickness
    )  # a scrap of a letter is no line
    if share_inside(line, [r for r in near if r.text == ILLEGIBLE]) > 0.3:
        return False, 0.0
    if share_inside(line, [part for r in alike for part in r.grown(0.2 * r.thickness)]) > 0.6:
        return True, 1.0
    damaged = line.area * abs(1 - share_inside(line, near))
    return False, max(0.5, (damaged / EVEN_AREA) ** 0.5)


def rows(config: Path, fonts: str, pages: int, images: Sequence[Path]) -> Iterator[np.ndarray]:
    """For each candidate: its evidence, its ink's, and its outcome."""
    locator, eraser = Locator(threads=1), Model("eraser", threads=1)
    with tempfile.TemporaryDirectory() as cache:
        settings = load_settings(config, fonts=[fonts], **PAGE)
        sources, _, settings = prepared(images, settings, Path(cache))
        library = Library(sources, StudyCache(Path(cache), settings), SEED)
        maker = LocatorSamples(settings)
        for number in range(pages):
            study, shown = library.study(number)[1], []
            with suppress(SynthesisFailed):
                page = maker.page(np.random.default_rng([SEED, number]), study)
                shown.append((page.image, page.lines))
            if not study.lines and number % 3 == 0:  # many a user's picture has no text at all
                shown.append((scaled(study.image, min(1, 600 / max(study.image.shape))), []))
            for image, truth in shown:
                for found in candidates(locator.levels(image), [], Box.of(image)):
                    ink = ink_evidence(eraser, image, found.line)
                    yield np.r_[found.evidence, ink, outcome(found.line, truth)]


def fitted(table: np.ndarray) -> nn.Sequential:
    """Each candidate is also shown without its ink: most are settled before that is known."""
    blind = table.copy()
    blind[:, -2 - len(INK_UNKNOWN) : -2] = INK_UNKNOWN
    both = torch.from_numpy(np.r_[table, blind]).float()
    evidence, is_text, cost = both[:, :-2], both[:, -2], both[:, -1]
    torch.manual_seed(SEED)
    model = nn.Sequential(nn.Linear(evidence.shape[1], HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, 1))
    optimiser = torch.optim.Adam(model.parameters(), 0.01, weight_decay=3e-4)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        optimiser.zero_grad()
        loss = nn.functional.binary_cross_entropy_with_logits(model(evidence)[:, 0], is_text, cost)
        loss.backward()
        optimiser.step()
        schedule.step()
    print(
        f"{len(table)} candidates, {table[:, -2].mean():.0%} of them text; loss {loss.item():.3f}"
    )
    return model


if __name__ == "__main__":
    limit_threads(1)
    config, fonts, pages, *images = sys.argv[1:]
    model = fitted(np.array([*rows(Path(config), fonts, int(pages), [*map(Path, images)])]))
    layers = [
        [p.detach().double().round(decimals=4).tolist() for p in model[i].parameters()]
        for i in (0, 2)
    ]
    MODEL.write_text(json.dumps({"format_version": 1, "layers": layers}) + "\n")
