"""The training job: it starts the workers, the policy and the trainer, and sees the run through."""

import os
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from unletter.annotations import Source
from unletter.console import say
from unletter.errors import UnletterError, UsageError
from unletter.ray_runtime import running_ray
from unletter.settings import Settings
from unletter.threads import limit_threads, usable_cores
from unletter_synth.inputs import prepared
from unletter_synth.source_list import write_sources
from unletter_trainer import preflight
from unletter_trainer.report import write_report
from unletter_trainer.run_folder import POLICY, RunFolder
from unletter_trainer.status import Status, showing_status

BYTES_PER_PIXEL = 10
MAX_DEFAULT_WORKERS = 14
TRAINER_ENVIRONMENT = {
    # Or glibc gives each step's tensors back to the kernel, and they are faulted in again.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1),
}


class Training(Protocol):
    def advance(self, seconds: float) -> Status: ...

    def finish(self) -> Status: ...


class ActorTraining:
    """The three services as actors, on the Ray that this process has joined."""

    def __init__(self, sources: Sequence[Source], settings: Settings, run: RunFolder):
        import ray

        from unletter_policy.actor import PolicyActor
        from unletter_synth.actor import SynthActor
        from unletter_trainer.actor import TrainerActor

        def actor(kind: type, **options: Any) -> Any:
            # No CPU is reserved: three kinds of actor on two cores would wait for each other.
            return ray.remote(kind).options(num_cpus=0, **options)

        resources = ray.cluster_resources()
        if settings.device == "cuda" and not resources.get("GPU"):
            raise UsageError("--device cuda was asked for, but the cluster has no GPU")
        gpus = int(settings.device != "cpu" and resources.get("GPU", 0) >= 1)
        count = settings.workers or default_workers(int(resources.get("CPU", 1)), bool(gpus))
        endpoint = None
        if settings.uses_policy:
            self.policy = actor(PolicyActor).remote(settings, run.checkpoint_file(POLICY))
            endpoint = ray.get(self.policy.endpoint.remote())
        write_sources(run.sources, sources)
        worker = actor(SynthActor, max_restarts=3, max_task_retries=3, scheduling_strategy="SPREAD")
        self.workers = [
            worker.remote(run.sources, settings, studies_folder(settings, run), endpoint)
            for _ in range(count)
        ]
        threads = settings.threads or max(2, usable_cores() - count)
        self.trainer = actor(
            TrainerActor, num_gpus=gpus, runtime_env={"env_vars": TRAINER_ENVIRONMENT}
        ).remote(settings, run, self.workers, endpoint, threads)

    def advance(self, seconds: float) -> Status:
        return self._result(self.trainer.advance.remote(seconds))

    def finish(self) -> Status:
        return self._result(self.trainer.finish.remote())

    @staticmethod
    def _result(call: Any) -> Status:
        import ray

        try:
            return ray.get(call)
        except ray.exceptions.RayTaskError as error:
            cause = error.cause
            while isinstance(cause, ray.exceptions.RayTaskError):
                cause = cause.cause
            if isinstance(cause, UnletterError | OSError):
                raise cause from None
            raise
        except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError) as error:
            reason = str(error).strip().splitlines()[-1]
            raise UnletterError(
                f"a training process died ({reason}); run the same command to resume"
            ) from error


def default_workers(cores: int, on_gpu: bool) -> int:
    """A trainer on the CPU needs most of the cores itself; one on a GPU needs feeding."""
    return max(1, min(MAX_DEFAULT_WORKERS, cores - 2 if on_gpu else cores // 5))


def studies_folder(settings: Settings, run: RunFolder) -> Path:
    return Path(settings.cache).absolute() if settings.cache else run.studies


def in_one_process(sources: Sequence[Source], settings: Settings, run: RunFolder) -> Training:
    from unletter_policy.policy import Policy
    from unletter_synth.worker import SynthWorker
    from unletter_trainer.trainer import Trainer

    limit_threads(settings.threads or usable_cores())
    policy = Policy(settings, run.checkpoint_file(POLICY)) if settings.uses_policy else None
    worker = SynthWorker(sources, settings, studies_folder(settings, run), policy)
    return Trainer(settings, run, lambda numbers: map(worker.batch, numbers), policy)


@contextmanager
def started(
    sources: Sequence[Source], settings: Settings, run: RunFolder, address: str | None
) -> Iterator[Training]:
    if settings.workers == 0:
        yield in_one_process(sources, settings, run)
        return
    batch_bytes = settings.batch_size * settings.height * settings.width * BYTES_PER_PIXEL
    in_flight = (settings.workers or default_workers(usable_cores(), True)) * settings.prefetch + 2
    with running_ray(address, store_bytes=batch_bytes * in_flight):
        yield ActorTraining(sources, settings, run)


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


def train(
    images: Sequence[Path], output: Path, settings: Settings, address: str | None = None
) -> Status:
    """Train, or resume, until the run is complete or a stop is requested."""
    run = RunFolder(output.absolute())
    if address and settings.workers == 0:
        raise UsageError("--workers 0 trains without Ray, so it cannot use --address")
    if position := run.position():
        preflight.check_resumable(settings, run, position)
    else:
        preflight.check_new_run(settings, run)
    preflight.check_device(settings, on_cluster=bool(address))
    sources, settings = prepared(images, settings, run.path)
    preflight.fetch_pretrained(settings, resuming=bool(position))

    with preflight.claimed(run):
        if position:
            say(f"resuming {output} at step {position.step}")
        with (
            showing_status(settings) as show,
            started(sources, settings, run, address) as training,
            stop_requests() as stop,
        ):
            while not stop.is_set():
                show(status := training.advance(1.0))
                if status.progress >= 1:
                    break
            status = training.finish()
        write_report(run)
    return status
