"""The training loop. It takes any feed of batches, and knows nothing of Ray or gRPC."""

import time
from collections import defaultdict
from collections.abc import Iterator
from pkgutil import resolve_name
from statistics import fmean
from typing import Any, Protocol, cast

import torch
from safetensors import SafetensorError
from safetensors.torch import load

from unletter.errors import UsageError
from unletter.models.folder import Description
from unletter.networks.catalogue import load_weights, new_network
from unletter.networks.state import safetensors_bytes
from unletter.training.batches import Batch, StylePolicy
from unletter.training.settings import Settings
from unletter_trainer.learning.device import chosen_device, described
from unletter_trainer.learning.learner import Learner
from unletter_trainer.learning.optimisers import rate_factor
from unletter_trainer.learning.outcome import Outcome
from unletter_trainer.learning.replay import Replay
from unletter_trainer.learning.validation import Validation
from unletter_trainer.run_folder import FORMAT_VERSION, LEARNER, Position, RunFolder
from unletter_trainer.status import Activity, Status

LOG_EVERY_STEPS, LOG_EVERY_S = 20, 15
LONGEST_COUNTED_WAIT_S = 30  # a longer one is an outage, and must not use up the run's minutes


class Feed(Protocol):
    """Each method gives None if nothing has come within `patience_s`."""

    def batch(self, numbers: Iterator[int], patience_s: float) -> Batch | None:
        """A batch with one of these numbers; they may come in any order."""

    def held_out(self, patience_s: float) -> Batch | None: ...


def new_learner(settings: Settings, network: torch.nn.Module | None = None) -> Learner:
    network = new_network(settings.kind) if network is None else network
    return resolve_name(settings.kind.learner)(network, settings, chosen_device(settings))


class Trainer:
    def __init__(self, settings: Settings, run: RunFolder, feed: Feed, policy: StylePolicy | None):
        self._settings, self._run, self._feed, self._policy = settings, run, feed, policy
        resumed = run.position()
        position = resumed or Position(preset=settings.preset, fine_tuning=run.start.exists())
        self._position, position.settings = position, settings.model_dump()
        position.format_version = FORMAT_VERSION
        torch.manual_seed(settings.seed + position.step)
        self.learner = self._resumed_learner() if resumed else self._new_learner()
        run.forget_metrics_after(position.step)
        self._replay = Replay(settings, self.learner.device, settings.seed + position.step)
        self._validation: Validation | None = None
        self._unread: Outcome | None = None
        self._activity, self._waited = Activity(), 0.0
        self._unlogged: dict[str, list[float]] = defaultdict(list)
        self._latest: dict[str, float] = {}
        self._first_step = self._saved_step = position.step
        self._logged_at = self._saved_at = position.seconds

    def _new_learner(self) -> Learner:
        network = new_network(kind := self._settings.kind)
        if self._position.fine_tuning:
            load_weights(network, self._run.start)
        elif kind.backbone:
            cast(Any, network).load_backbone(kind.backbone)
        return new_learner(self._settings, network)

    def _resumed_learner(self) -> Learner:
        learner = new_learner(self._settings)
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

    def _status(self) -> Status:
        activity, self._activity = self._activity, Activity()
        progress = self._progress if self._validation else min(self._progress, 0.999)
        status = Status(self._position.model_copy(), progress, self._latest, activity)
        status.device, status.on_gpu = described(self._settings), self.learner.device.type == "cuda"
        return status

    def advance(self, seconds: float) -> Status:
        """Train for about that long, or wait that long for something to train on."""
        position, until = self._position, time.monotonic() + seconds
        if not self._validation and (samples := self._feed.held_out(seconds)):
            self._activity.skipped |= samples.skipped
            self._validation = Validation(self.learner, samples, self._run)
            if self._validation.start_psnr is not None:
                self._latest["validation_psnr_at_start"] = self._validation.start_psnr
        while self._validation and self._progress < 1 and (left := until - time.monotonic()) > 0:
            if (batch := self._next_batch(left)) is None:
                break
            self._step(batch)
            if position.seconds - self._saved_at > self._settings.checkpoint_seconds:
                self._checkpoint()
            elif self._progress < 1 and (
                position.step == 1
                or position.step % LOG_EVERY_STEPS == 0
                or position.seconds - self._logged_at > LOG_EVERY_S
            ):
                self._log()
        return self._status()

    def _next_batch(self, patience_s: float) -> Batch | None:
        replay, started = self._replay, time.perf_counter()
        if not replay.wants_fresh:
            return replay.again()
        batch = self._feed.batch(self._numbers(), patience_s * replay.needs_fresh)
        self._waited += (waited := time.perf_counter() - started)
        self._activity.waited_seconds += waited
        if batch is None:
            return None if replay.needs_fresh else replay.again()
        self._position.pairs += self._settings.batch_size
        self._position.failed_syntheses += batch.failures
        self._activity.add(batch, self._settings.batch_size)
        return replay.fresh(batch)

    def _step(self, batch: Batch) -> None:
        position, started = self._position, time.perf_counter()
        outcome = self.learner.step(batch, rate_factor(self._settings, position))
        self._read_outcome()
        self._unread = outcome
        # The first wait is for fonts, OCR models and the first studies: it is not training time.
        waited = min(self._waited, LONGEST_COUNTED_WAIT_S) * (position.step > self._first_step)
        self._unlogged["data_wait_seconds"].append(waited)
        self._waited = 0.0
        position.step += 1
        if not self.learner.is_compiled or position.step > self._first_step + 1:  # nor is compiling
            position.seconds += time.perf_counter() - started + waited

    def _read_outcome(self) -> None:
        if self._unread:
            (metrics, rewards), self._unread = self._unread.read(), None
            if self._policy and rewards:
                metrics |= self._policy.report(rewards)
            for name, value in metrics.items():
                self._unlogged[name].append(value)

    def _log(self) -> None:
        self._read_outcome()
        means = {name: float(f"{fmean(values):.5g}") for name, values in self._unlogged.items()}
        counts = self._position.model_dump(include={"step", "pairs", "failed_syntheses"})
        self._run.log(counts | {"seconds": round(self._position.seconds, 2)} | means)
        self._latest |= counts | means
        self._unlogged.clear()
        self._logged_at = self._position.seconds

    def _description(self) -> Description:
        return Description(
            preset=self._settings.preset,
            sample_size=(self._settings.height, self._settings.width),
            steps=self._position.step,
            minutes=round(self._position.seconds / 60, 2),
        )

    def _checkpoint(self) -> None:
        assert self._validation
        self._read_outcome()  # first, so that weights that are not finite are never stored
        self._unlogged["validation_psnr"].append(self._validation.check(self._description()))
        self._log()
        policy = self._policy.snapshot() if self._policy else None
        self._run.write_checkpoint(self._position, safetensors_bytes(self.learner.state()), policy)
        self._saved_step, self._saved_at = self._position.step, self._position.seconds

    def finish(self) -> Status:
        """Save a checkpoint and offer models, whether the run is complete or was interrupted."""
        if self._position.step > self._saved_step:
            self._checkpoint()
        status = self._status()
        if self._validation and self._position.step:
            status.candidates = self._validation.candidates(self._description())
        return status
