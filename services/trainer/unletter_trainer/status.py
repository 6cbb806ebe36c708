"""What the trainer tells the job."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from unletter.training.batches import Batch, Call
from unletter_trainer.run_folder import Position


class Candidate(NamedTuple):
    """A model folder that could become the run's result."""

    folder: Path
    psnr: float


@dataclass
class Activity:
    """What happened since the last status."""

    pairs: Counter[str] = field(default_factory=Counter)
    """By worker."""
    waited_seconds: float = 0.0
    calls: list[Call] = field(default_factory=list)
    restarts: Counter[str] = field(default_factory=Counter)
    """By service."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Images found unreadable, with the reason."""

    def add(self, batch: Batch, size: int) -> None:
        self.pairs[batch.worker] += size
        self.calls += batch.calls
        self.skipped |= batch.skipped


@dataclass
class Status:
    position: Position
    progress: float
    metrics: dict[str, float] = field(default_factory=dict)
    """The latest value of each, as logged."""
    activity: Activity = field(default_factory=Activity)
    workers: int = 0
    device: str = ""
    """In words, with the reason if it is not a GPU."""
    on_gpu: bool = False
    candidates: list[Candidate] = field(default_factory=list)
    """Given when the run ends or is stopped."""

    def summary(self) -> str:
        shown = {
            "loss": "loss {:.3f}",
            "reward_realism": "realism reward {:.3f}",
            "reward_difficulty": "difficulty reward {:.3f}",
            "validation_psnr": "held out {:.2f} dB",
        }
        values = [form.format(self.metrics[n]) for n, form in shown.items() if n in self.metrics]
        left = self.position.seconds * (1 / self.progress - 1) if self.progress else 0
        return "  ".join(
            [f"step {self.position.step}", *values, f"{timedelta(seconds=round(left))} left"]
        )
