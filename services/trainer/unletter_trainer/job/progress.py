"""Showing a run at the terminal: a bar, or a plain line now and then."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TextColumn

from unletter.runtime.console import console, say
from unletter_trainer.status import Status

PLAIN_LINE_EVERY_S = 30


@contextmanager
def showing_progress() -> Iterator[Callable[[Status], None]]:
    columns = BarColumn(16), TextColumn("{task.description}")
    printed_at = -float("inf")
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task("starting", total=1)

        def show(status: Status) -> None:
            nonlocal printed_at
            seconds = status.position.seconds
            if "loss" not in status.metrics:
                return
            bar.update(task, completed=status.progress, description=status.summary())
            due = seconds - printed_at > PLAIN_LINE_EVERY_S * (status.progress < 1)
            if bar.disable and due:
                say(status.summary())
                printed_at = seconds

        yield show
