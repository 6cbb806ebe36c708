"""Everything that can be found wrong before Ray starts. Each failure is a UsageError."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from unletter.errors import UsageError
from unletter.models import WEIGHTS, read_description, starting_point
from unletter.settings import Settings
from unletter_trainer.run_folder import Position, RunFolder

FIXED_FOR_A_RUN = ("preset", "optimiser", "policy_state")


def check_resumable(settings: Settings, run: RunFolder, position: Position) -> None:
    for name in FIXED_FOR_A_RUN:
        if (before := position.settings[name]) != getattr(settings, name):
            raise UsageError(
                f"{run.path} was trained with {name} {before}; give that again, "
                "or choose another folder"
            )


def check_new_run(settings: Settings, run: RunFolder) -> None:
    if not run.lock.exists() and any(
        path.exists() for path in (run.model, run.metrics, run.report, run.checkpoints)
    ):
        raise UsageError(
            f"{run.path} holds files that training would replace; choose another folder"
        )
    if run.model.exists():
        raise UsageError(
            f"{run.path} has a model but no checkpoint to resume; choose another folder, "
            f"with --init {run.model}"
        )
    if start := starting_point(settings):
        if (preset := read_description(start).preset) != settings.preset:
            raise UsageError(
                f"{start} is a model of the {preset} preset, but this run's is {settings.preset}"
            )
        if not (start / WEIGHTS).is_file():
            raise UsageError(f"{start / WEIGHTS} is missing")


def check_device(settings: Settings, on_cluster: bool) -> None:
    if settings.device == "cuda" and not on_cluster:
        from unletter_trainer.trainer import chosen_device

        chosen_device(settings)


def fetch_pretrained(settings: Settings, resuming: bool) -> None:
    """Download once, here, and not in each actor."""
    needs_vgg = settings.erases and (settings.uses_vgg_losses or settings.policy_state == "vgg")
    needs_backbone = settings.preset == "locator" and not resuming and not starting_point(settings)
    if needs_vgg or needs_backbone:
        from unletter.networks import locator, pretrained, vgg

        pretrained.download(vgg.VGG if needs_vgg else locator.BACKBONE)


@contextmanager
def claimed(run: RunFolder) -> Iterator[None]:
    try:
        run.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(run.lock).acquire(timeout=0)
    except Timeout as error:
        raise UsageError(f"another run is using {run.path}") from error
    except OSError as error:
        raise UsageError(f"cannot write to {run.path}: {error.strerror}") from error
    with lock:
        yield
