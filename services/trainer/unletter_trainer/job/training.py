"""The training job: it starts the workers, the policy and the trainer, and sees the run through."""

import errno
import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from unletter.errors import UnletterError, UsageError
from unletter.runtime.console import say
from unletter.runtime.ray_runtime import running_ray
from unletter.runtime.threads import limit_threads, usable_cores
from unletter.training.batches import Batch
from unletter.training.settings import Settings
from unletter_synth.material.inputs import prepared
from unletter_synth.material.source_list import Material, material_of
from unletter_trainer.job import preflight
from unletter_trainer.job.image_set import ImageSet, check_same_images
from unletter_trainer.job.monitoring import Monitor, monitoring
from unletter_trainer.job.placement import default_workers
from unletter_trainer.job.progress import showing_progress
from unletter_trainer.job.report import write_report
from unletter_trainer.job.verdict import Verdict, choose_model
from unletter_trainer.run_folder import POLICY, Position, RunFolder
from unletter_trainer.status import Status

BYTES_PER_PIXEL = 10
REPORT_EVERY_S = 60


class Training(Protocol):
    """Each method gives None while there is no trainer to answer."""

    def advance(self, seconds: float) -> Status | None: ...

    def finish(self) -> Status | None: ...


@dataclass
class DirectFeed:
    worker: Any

    def batch(self, numbers: Iterator[int], patience_s: float) -> Batch:
        return self.worker.batch(next(numbers))

    def held_out(self, patience_s: float) -> Batch:
        return self.worker.held_out()


def in_one_process(material: Material, settings: Settings, run: RunFolder) -> Training:
    from unletter_policy.policy import Policy
    from unletter_synth.worker import SynthWorker
    from unletter_trainer.learning.trainer import Trainer

    limit_threads(settings.threads or usable_cores())
    policy = Policy(settings, run.checkpoint_file(POLICY)) if settings.uses_policy else None
    worker = SynthWorker(material, settings, run.cache(settings), policy)
    return Trainer(settings, run, DirectFeed(worker), policy)


@contextmanager
def started(
    material: Material, settings: Settings, run: RunFolder, address: str | None
) -> Iterator[Training]:
    if settings.workers == 0:
        yield in_one_process(material, settings, run)
        return
    in_flight = (settings.workers or default_workers(usable_cores(), True)) * settings.prefetch + 2
    samples = settings.batch_size * in_flight + settings.validation_pairs
    with running_ray(address, samples * settings.height * settings.width * BYTES_PER_PIXEL):
        from unletter_trainer.job.crew import Crew

        yield Crew(material, settings, run)


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM sets the event; a second one interrupts at once."""
    requested = threading.Event()

    def request(*_: object) -> None:
        if requested.is_set():
            raise KeyboardInterrupt
        requested.set()
        os.write(2, b"\nsaving after this step; Ctrl-C again to stop without\n")

    before = {number: signal.signal(number, request) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield requested
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _naming_a_full_disk(run: RunFolder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise UnletterError(
            f"the disk is full; the last checkpoint and model in {run.path} are kept. "
            "Make room, and run the same command to resume"
        ) from error


def _see_through(training: Training, run: RunFolder, monitor: Monitor) -> Status | None:
    """None if it was stopped while there was no trainer."""
    skipped, devices, report_at = set[str](), set[str](), time.monotonic() + REPORT_EVERY_S

    def tell(status: Status) -> None:
        if status.device not in devices:
            devices.add(status.device)
            say(f"training on {status.device}")
        for path in status.activity.skipped.keys() - skipped:
            say(f"skipped {path}: {status.activity.skipped[path]}")
        skipped.update(status.activity.skipped)
        show(status)
        monitor.show(status, len(skipped))

    with showing_progress() as show, stop_requests() as stop:
        while True:
            if status := training.advance(1.0):
                tell(status)
            if stop.is_set() or (status and status.progress >= 1):
                if status := training.finish():
                    tell(status)
                if status or stop.is_set():
                    return status
            if time.monotonic() > report_at:
                write_report(run)
                report_at = time.monotonic() + REPORT_EVERY_S


def train(
    images: Sequence[Path], output: Path, settings: Settings, address: str | None = None
) -> tuple[Status, Verdict | None]:
    """Train, or resume, until the run is complete or a stop is requested."""
    run = RunFolder(output.absolute())
    if address and settings.workers == 0:
        raise UsageError("--workers 0 trains without Ray, so it cannot use --address")
    preflight.check_unclaimed(run)
    if position := run.position():
        settings = preflight.resumed(settings, run, position)
    else:
        preflight.check_new_run(settings, run)
    preflight.check_device(settings, on_cluster=bool(address))
    sources, pairs, settings = prepared(images, settings, run.path, reads=True)
    image_set = ImageSet.of(sources + pairs)
    if position:
        check_same_images(image_set, sources + pairs, run)
    preflight.fetch_pretrained(settings, resuming=bool(position))

    with _naming_a_full_disk(run), preflight.claimed(run), monitoring(settings) as monitor:
        if position:
            say(f"resuming {output} at step {position.step}")
        preflight.keep_start(settings, run, position)
        image_set.write(run)
        material = material_of(sources, pairs, settings.held_out).stored(run.scratch)
        del sources, image_set
        with started(material, settings, run, address) as training:
            status = _see_through(training, run, monitor)
        if not (status and status.candidates):
            return Status(run.position() or Position(preset=settings.preset), 0), None
        verdict, pictures = choose_model(
            status.candidates,
            status.metrics.get("validation_psnr_at_start"),
            material.images,
            material.held_out,
            settings,
            run,
        )
        write_report(run, verdict.summary(), pictures)
    return status, verdict
