"""The training loop. It takes any source of batches, and knows nothing of Ray or gRPC."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from statistics import fmean

import torch
from safetensors import SafetensorError
from safetensors.torch import load

from unletter.batches import Batch, StylePolicy
from unletter.errors import UsageError
from unletter.models import Description, starting_point
from unletter.networks.catalogue import NETWORKS, load_weights, save_model
from unletter.networks.locator import Locator
from unletter.networks.state import safetensors_bytes
from unletter.settings import Settings
from unletter_trainer.erasing import ErasingLearner
from unletter_trainer.inpainting import InpaintingLearner
from unletter_trainer.learner import Learner
from unletter_trainer.locating import LocatingLearner
from unletter_trainer.optimisers import rate_factor
from unletter_trainer.replay import replayed
from unletter_trainer.run_folder import LEARNER, Position, RunFolder
from unletter_trainer.status import Status

LOG_EVERY_STEPS, LOG_EVERY_S = 20, 15
LEARNERS: dict[str, type[Learner]] = {
    "default": ErasingLearner,
    "paper": ErasingLearner,
    "locator": LocatingLearner,
    "inpainter": InpaintingLearner,
}
Feed = Callable[[Iterator[int]], Iterator[Batch]]
"""Turns batch numbers into batches, in any order."""


def chosen_device(settings: Settings) -> torch.device:
    if settings.device == "cuda" and not torch.cuda.is_available():
        raise UsageError("--device cuda was asked for, but torch finds no GPU")
    return torch.device("cuda" if settings.device != "cpu" and torch.cuda.is_available() else "cpu")


class Trainer:
    def __init__(self, settings: Settings, run: RunFolder, feed: Feed, policy: StylePolicy | None):
        self._settings, self._run, self._policy = settings, run, policy
        resumed = run.position()
        self._position = resumed or Position(
            preset=settings.preset, fine_tuning=bool(starting_point(settings))
        )
        self._position.settings = settings.model_dump()
        torch.manual_seed(settings.seed + self._position.step)
        self.learner = self._resumed_learner() if resumed else self._new_learner()
        run.forget_metrics_after(self._position.step)
        self._batches = replayed(
            feed(self._numbers()), settings.reuse, settings.seed + self._position.step
        )
        self._unlogged: dict[str, list[float]] = defaultdict(list)
        self._latest: dict[str, float] = {}
        self._first_step = self._saved_step = self._position.step
        self._logged_at = self._saved_at = self._position.seconds

    def _learner(self, network: torch.nn.Module) -> Learner:
        return LEARNERS[self._settings.preset](
            network, self._settings, chosen_device(self._settings)
        )

    def _new_learner(self) -> Learner:
        network = NETWORKS[self._settings.preset]()
        if start := starting_point(self._settings):
            load_weights(network, start)
        elif isinstance(network, Locator):
            network.load_backbone()
        return self._learner(network)

    def _resumed_learner(self) -> Learner:
        learner = self._learner(NETWORKS[self._settings.preset]())
        try:
            learner.restore(load(self._run.checkpoint_file(LEARNER) or b""))
        except SafetensorError as error:
            raise UsageError(
                f"the last checkpoint in {self._run.checkpoints} is damaged; "
                "remove its folder to resume from the one before"
            ) from error
        return learner

    def _numbers(self) -> Iterator[int]:
        while True:
            self._position.batches += 1
            yield self._position.batches - 1

    @property
    def _progress(self) -> float:
        return self._settings.progress(self._position.step, self._position.seconds)

    def advance(self, seconds: float) -> Status:
        """Train for about that long: one step at least, unless the run is complete."""
        position, skipped = self._position, dict[str, str]()
        until = position.seconds + seconds
        while self._progress < 1 and position.seconds < until:
            skipped |= self._step()
            if (
                position.step == 1
                or position.step % LOG_EVERY_STEPS == 0
                or position.seconds - self._logged_at > LOG_EVERY_S
            ):
                self._log()
            if position.seconds - self._saved_at > self._settings.checkpoint_seconds:
                self._checkpoint()
        return Status(position, self._progress, self._latest, skipped)

    def _step(self) -> dict[str, str]:
        position, started = self._position, time.perf_counter()
        batch = next(self._batches)
        waited = time.perf_counter() - started
        outcome = self.learner.step(batch, rate_factor(self._settings, position))
        if self._policy and outcome.rewards:
            outcome.metrics |= self._policy.report(outcome.rewards)
        for name, value in (outcome.metrics | {"data_wait_seconds": waited}).items():
            self._unlogged[name].append(value)
        # The first wait is for fonts, OCR models and the first studies: it is not training time.
        first = position.step == self._first_step
        position.step += 1
        position.seconds += time.perf_counter() - started - waited * first
        position.pairs += self._settings.batch_size * (batch.seconds > 0)
        position.failed_syntheses += batch.failures
        return batch.skipped

    def _log(self) -> None:
        if not self._unlogged:
            return
        means = {name: float(f"{fmean(values):.5g}") for name, values in self._unlogged.items()}
        counts = self._position.model_dump(include={"step", "pairs", "failed_syntheses"})
        self._run.log(counts | {"seconds": round(self._position.seconds, 2)} | means)
        self._latest |= counts | means
        self._unlogged.clear()
        self._logged_at = self._position.seconds

    def _checkpoint(self) -> None:
        self._log()
        policy = self._policy.snapshot() if self._policy else None
        self._run.write_checkpoint(self._position, safetensors_bytes(self.learner.state()), policy)
        self._saved_step, self._saved_at = self._position.step, self._position.seconds

    def finish(self) -> Status:
        """Save a checkpoint and the model, whether the run is complete or was interrupted."""
        position, settings = self._position, self._settings
        if position.step > self._saved_step:
            self._checkpoint()
        if position.step:
            description = Description(
                preset=settings.preset,
                sample_size=(settings.height, settings.width),
                steps=position.step,
                minutes=round(position.seconds / 60, 2),
            )
            save_model(self.learner.network, description, self._run.model)
        return Status(position, self._progress, self._latest)
