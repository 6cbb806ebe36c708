"""Everything that can be found wrong before Ray starts. Each failure is a UsageError."""

import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from unletter.errors import UsageError
from unletter.models.folder import DESCRIPTION, GRAPH, WEIGHTS, read_description
from unletter.runtime.atomic import replacing_folder, write_atomically
from unletter.training.settings import Settings, starting_point
from unletter_trainer.run_folder import SCRATCH_PREFIX, Position, RunFolder, same_weights

FIXED_FOR_A_RUN = ("preset", "optimiser", "policy_state", "whole_backbone")


def _is_its_start(settings: Settings, run: RunFolder, position: Position) -> bool:
    start, before = starting_point(settings), position.settings.get("init")
    if start is None:
        return not position.fine_tuning
    if before and start.resolve() == Path(before).resolve():
        return True  # the same command resumes, even if that folder has gone since
    return same_weights(start, run.start)


def resumed(settings: Settings, run: RunFolder, position: Position) -> Settings:
    """The settings to go on with. `init` stays the run's own, so that it need not be repeated."""
    for name in FIXED_FOR_A_RUN:
        before = position.settings.get(name, Settings.model_fields[name].default)
        if before != getattr(settings, name):
            raise UsageError(
                f"{run.path} was trained with {name} {before}; give that again, "
                "or choose another folder"
            )
    if settings.init and not _is_its_start(settings, run, position):
        raise UsageError(
            f"{run.path} did not start from {settings.init}; leave --init out to resume it, "
            "or choose another folder"
        )
    return settings.model_copy(update={"init": position.settings.get("init")})


def check_new_run(settings: Settings, run: RunFolder) -> None:
    if not run.lock.exists() and any(
        path.exists() for path in (run.model, run.metrics, run.report, run.verdict, run.checkpoints)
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
        for path in (start / GRAPH, start / WEIGHTS):
            if not path.is_file():
                raise UsageError(f"{path} is missing")


def check_device(settings: Settings, on_cluster: bool) -> None:
    if settings.device == "cuda" and not on_cluster:
        from unletter_trainer.learning.device import chosen_device

        chosen_device(settings)


def fetch_pretrained(settings: Settings, resuming: bool) -> None:
    """Download once, here, and not in each actor."""
    needs_vgg = settings.uses_vgg_losses or (settings.erases and settings.policy_state == "vgg")
    backbone = not resuming and not starting_point(settings) and settings.kind.backbone
    if needs_vgg or backbone:
        from unletter.networks import pretrained, vgg

        pretrained.download(backbone or vgg.VGG)


def _locked(run: RunFolder) -> AbstractContextManager:
    try:
        run.path.mkdir(parents=True, exist_ok=True)
        return FileLock(run.lock).acquire(timeout=0)
    except Timeout as error:
        raise UsageError(f"another run is using {run.path}") from error
    except OSError as error:
        raise UsageError(f"cannot write to {run.path}: {error.strerror}") from error


@contextmanager
def claimed(run: RunFolder) -> Iterator[None]:
    with _locked(run):
        for left in run.path.glob(f"{SCRATCH_PREFIX}*"):
            shutil.rmtree(left, ignore_errors=True)
        run.scratch.mkdir()
        try:
            yield
        finally:
            shutil.rmtree(run.scratch, ignore_errors=True)


def check_unclaimed(run: RunFolder) -> None:
    """Early, so that a second run does not read checkpoints that the first is replacing."""
    if run.lock.exists():
        with _locked(run):
            pass


def keep_start(settings: Settings, run: RunFolder, position: Position | None) -> None:
    """Copy the model that the run starts from, to compare its result with however late."""
    start = starting_point(settings)
    if position:
        # A run of 0.1.0 kept no start, and what it started from may have changed since. The model
        # that it has made is what further training must beat.
        if run.start.exists() or not position.fine_tuning or not run.model.exists():
            return
        start = run.model
    if start:
        with replacing_folder(run.start) as folder:
            for name in (DESCRIPTION, GRAPH, WEIGHTS):
                write_atomically(folder / name, (start / name).read_bytes())
    if not position:  # an earlier attempt may have stopped before its first checkpoint
        for left in (run.best, *([] if start else [run.start])):
            shutil.rmtree(left, ignore_errors=True)
