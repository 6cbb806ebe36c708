"""Messages to the person at the terminal. They go to standard error."""

import logging
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

console = Console(stderr=True)


_bars = Progress(
    TextColumn("{task.description}", markup=False),
    BarColumn(),
    TaskProgressColumn(),
    TimeRemainingColumn(),
    console=console,
    transient=True,
    speed_estimate_period=300,
)
_bars_lock = threading.Lock()


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(message: str) -> None:
    """One line of plain text: a file's name is never taken for markup or a control code."""
    console.print(_printable(message), markup=False, highlight=False, emoji=False, soft_wrap=True)


def quieten_codecs() -> None:
    """What matters of their complaints becomes an error, which names the file."""
    warnings.filterwarnings("ignore", module=r"PIL\.")
    logging.getLogger("tifffile").disabled = True


@contextmanager
def progress_bar(description: str, is_shown: bool = True) -> Iterator[Callable[[float], None]]:
    """Yields what takes the share that is done. Several may show at once, on a terminal only."""
    if not (is_shown and console.is_terminal):
        yield lambda _: None
        return
    with _bars_lock:
        _bars.start()
        task = _bars.add_task(_printable(description), total=1)
    try:
        yield lambda share: _bars.update(task, completed=share)
    finally:
        with _bars_lock:
            _bars.remove_task(task)
            if not _bars.tasks:
                _bars.stop()


def with_progress[T](items: Iterable[T], description: str, total: int) -> Iterator[T]:
    with progress_bar(description, total > 1) as show:
        for number, item in enumerate(items, 1):
            yield item
            show(number / total)
