"""Messages to the person at the terminal. They go to standard error."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")
console = Console(stderr=True)


def say(message: str) -> None:
    """One line of plain text: a file's name is never taken for markup or a control code."""
    printable = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message)
    console.print(printable, markup=False, highlight=False, emoji=False, soft_wrap=True)


def quieten_codecs() -> None:
    """What matters of their complaints becomes an error, which names the file."""
    warnings.filterwarnings("ignore", module=r"PIL\.")
    logging.getLogger("tifffile").disabled = True


def with_progress(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    if console.is_terminal and total > 1:
        items = track(items, description, total, console=console, transient=True)
    yield from items
