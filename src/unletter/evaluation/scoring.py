"""Erasing each image of a set, and summing up the scores."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np

from unletter.datasets.sets import Example
from unletter.eraser import Eraser
from unletter.errors import ImageError
from unletter.evaluation.fid import frechet_distance
from unletter.evaluation.page import Worst
from unletter.evaluation.pixels import pixel_scores
from unletter.evaluation.words import harm, word_outcomes
from unletter.finding.finder import TextFinder
from unletter.formats.images import read_rgb
from unletter.imaging.regions import Box

FORMAT_VERSION = 1


@dataclass
class Scores:
    eraser: Eraser
    judge: TextFinder
    """Looks for what is left, whichever detector the eraser used."""
    features: Callable[[np.ndarray], np.ndarray] | None
    """For FID."""
    each: list[dict[str, Any]] = field(default_factory=list)
    worst: Worst = field(default_factory=Worst)
    _values: dict[str, list] = field(default_factory=lambda: defaultdict(list))
    _features: list[list[np.ndarray]] = field(default_factory=list)

    def add(self, example: Example) -> None:
        """The result is scored as a user would get it: written in the input's format."""
        source = example.source
        content = source.path.read_bytes()
        before, after = read_rgb(content), read_rgb(self.eraser.erase(content))
        pictures, scores = {"before": before, "after": after}, dict[str, float]()
        if source.label:
            label, counted = read_rgb(source.label), example.counted(Box.of(before))
            if label.shape != before.shape or (
                counted is not None and counted.shape != before.shape[:2]
            ):
                raise ImageError("its label or mask has another size")
            scored = after if counted is None else np.where(counted[..., None], after, label)
            scores, pictures["label"] = pixel_scores(scored, label), label
            if self.features:
                self._features.append([self.features(scored), self.features(label)])
        words = source.regions
        if words is None:
            words = tuple(self.judge.with_text(before, self.judge.find(before)))
        else:
            scores["harm"] = harm(before, after, words)
        for name, value in scores.items():
            self._values[name].append(value)
        for name, outcomes in word_outcomes(self.judge, after, words).items():
            self._values[name] += [100 * outcome for outcome in outcomes]
            scores |= {name: 100 * fmean(outcomes)} if outcomes else {}
        self.each.append({"image": str(source.path), "boxes_only": example.boxes_only} | scores)
        badness = (
            -scores["psnr"]
            if "psnr" in scores
            else scores.get("detected", 0) + scores.get("readable", 0) + scores.get("harm", 0)
        )
        self.worst.offer(badness, source.path.name, scores, pictures)

    def summary(self) -> dict[str, Any]:
        """Means over images; `detected` and `readable` are percentages of words."""
        means = {name: fmean(values) for name, values in self._values.items() if values}
        if len(self._features) > 1:
            means["fid"] = frechet_distance(*np.array(self._features).swapaxes(0, 1))
        about = {
            "format_version": FORMAT_VERSION,
            "detector": self.eraser.detector,
            "method": self.eraser.method,
            "judge": self.judge.detector,
        }
        return (
            about
            | {"images": len(self.each), "words": len(self._values["detected"])}
            | means
            | {"each": self.each}
        )
