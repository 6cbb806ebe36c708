"""Whether a candidate is text: one small fitted model, and PaddleOCR's word on top of it.

Either detector alone fires on windows, wheels and ornaments. All is weighed in log-odds, in which
a false detection counts by the damage that it would do. `recipes/decision.py` fits the model.
"""

import json
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from unletter.finding.evidence import INK_UNKNOWN, Candidate
from unletter.finding.line import Line, Reading
from unletter.finding.ocr import is_final
from unletter.models.presets import SHIPPED

MODEL = SHIPPED / "decision.json"
SUREST = 5.0
"""The model's odds count no further than this, so that reading can still overturn them."""
SETTLED = 2.5
"""Past these odds, neither the ink nor the reading is looked at."""
NOT_BOXED = -1.0
"""In place of the odds that PaddleOCR gives its box, where it drew none."""
WELL_READ, NOT_READ = 6.0, -0.5
"""Not being read says little: the recogniser does not know every script."""


def reading_odds(reading: Reading) -> float:
    """Many shapes pass for one character, and few for three."""
    best = np.interp(reading.distinct, (0, 1, 3), (NOT_READ, 0, WELL_READ))
    return float(np.interp(reading.confidence, (0.6, 0.95), (NOT_READ, best)))


def _box_odds(score: float) -> float:
    return math.log(score / (1.02 - score)) if score else NOT_BOXED


class Decision:
    def __init__(self) -> None:
        layers = json.loads(MODEL.read_bytes())["layers"]
        self._layers = [(np.array(weights), np.array(biases)) for weights, biases in layers]

    def _odds(self, evidence: np.ndarray, ink: np.ndarray) -> float:
        (first, bias), (last, offset) = self._layers
        odds = last @ np.tanh(first @ np.r_[evidence, ink] + bias) + offset
        return float(odds.clip(-SUREST, SUREST)[0])

    def first_odds(self, candidate: Candidate) -> float:
        return self._odds(candidate.evidence, INK_UNKNOWN)

    def judged(
        self,
        candidate: Candidate,
        ink: Callable[[Line], np.ndarray],
        read: Callable[[Line], Reading] | None,
    ) -> Line:
        """With its score. `read` is None where PaddleOCR is not in use."""
        line = candidate.line
        witness = _box_odds(line.detected) if read else 0.0
        odds = self.first_odds(candidate) + witness
        if abs(odds) < SETTLED:
            odds = self._odds(candidate.evidence, ink(line)) + witness
        if read and odds < 1 and (line.detected or odds > -SETTLED):
            odds += reading_odds(reading := read(line))
            line = replace(line, reading=reading if is_final(reading) else None)
        return replace(line, score=1 / (1 + math.exp(-odds)))
