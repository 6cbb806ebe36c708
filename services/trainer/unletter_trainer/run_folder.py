"""A run's files: checkpoints, metrics and the model. Reading them needs no torch."""

import filecmp
import json
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final, Literal

from pydantic import BaseModel

from unletter.errors import UsageError
from unletter.models.folder import WEIGHTS
from unletter.models.presets import Preset
from unletter.runtime.atomic import replacing_file, replacing_folder, write_atomically
from unletter.training.settings import Settings

FORMAT_VERSION: Final = 4
KEPT_CHECKPOINTS = 2
SCRATCH_PREFIX = ".scratch-"
POSITION, LEARNER, POLICY = "checkpoint.json", "learner.safetensors", "policy.safetensors"


def same_weights(first: Path, second: Path) -> bool:
    """Of two model folders."""
    files = first / WEIGHTS, second / WEIGHTS
    return all(map(Path.is_file, files)) and filecmp.cmp(*files, shallow=False)


class Position(BaseModel):
    """How far a run has come."""

    format_version: Literal[1, 2, 3, 4] = FORMAT_VERSION
    preset: Preset
    fine_tuning: bool = False
    """Whether it started from a trained model."""
    step: int = 0
    seconds: float = 0.0
    batches: int = 0
    """How many were asked of the workers; the next one has this number."""
    pairs: int = 0
    failed_syntheses: int = 0
    settings: dict[str, Any] = {}
    """As they were at this checkpoint."""


class RunFolder:
    def __init__(self, path: Path):
        self.path = path
        self.model = path / "model"
        self.metrics = path / "metrics.jsonl"
        self.report = path / "report.html"
        self.verdict = path / "check.json"
        self.checkpoints = path / "checkpoints"
        self.start = self.checkpoints / "start"
        self.best = self.checkpoints / "best"
        self.former = self.checkpoints / "former"
        self.images = self.checkpoints / "images.json"
        self.samples = self.checkpoints / "samples.png"
        # Its name is new each time, so a node that sees it shares this very folder.
        self.scratch = path / f"{SCRATCH_PREFIX}{secrets.token_hex(6)}"
        self.lock = path / ".unletter-run"

    def cache(self, settings: Settings) -> Path:
        return Path(settings.cache) if settings.cache else self.path / "studies"

    def _saved(self) -> list[Path]:
        return sorted(self.checkpoints.glob("step-*"))

    def position(self) -> Position | None:
        if not (saved := self._saved()):
            return None
        path = saved[-1] / POSITION
        try:
            record = json.loads(path.read_bytes())
            if record["format_version"] > FORMAT_VERSION:
                raise UsageError(
                    f"{self.path} was written by a newer unletter; upgrade to resume it"
                )
            return Position.model_validate(record)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UsageError(
                f"{path} is damaged; remove its folder to resume from the one before"
            ) from error

    def checkpoint_file(self, name: str) -> bytes | None:
        """`LEARNER` or `POLICY`, from the last checkpoint."""
        path = next((folder / name for folder in reversed(self._saved())), None)
        return path.read_bytes() if path and path.exists() else None

    def write_checkpoint(self, position: Position, learner: bytes, policy: bytes | None) -> None:
        policy = policy or self.checkpoint_file(POLICY)
        with replacing_folder(self.checkpoints / f"step-{position.step:09}") as folder:
            write_atomically(folder / LEARNER, learner)
            if policy:
                write_atomically(folder / POLICY, policy)
            write_atomically(folder / POSITION, position.model_dump_json(indent=2).encode())
        for old in [*self._saved()[:-KEPT_CHECKPOINTS], *self.checkpoints.glob(".*.partial")]:
            shutil.rmtree(old)

    def log(self, record: dict[str, Any]) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        with self.metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")

    def records(self) -> Iterator[dict[str, Any]]:
        """The whole lines of `metrics.jsonl`; a run that was killed may have left half of one."""
        if self.metrics.exists():
            with self.metrics.open("rb") as file:
                yield from (
                    json.loads(line) for line in file if line.strip() and line[-1:] == b"\n"
                )

    def forget_metrics_after(self, step: int) -> None:
        with replacing_file(self.metrics) as file:
            for record in (record for record in self.records() if record["step"] <= step):
                file.write(json.dumps(record).encode() + b"\n")
