"""Clocks, and the rows of the table."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from statistics import median
from typing import Any, NamedTuple

import psutil


class Row(NamedTuple):
    work: str
    measured: str
    ratio: str = ""
    target: str = ""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    """Of the process and its children together."""


def unletter(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "unletter", *map(str, arguments)]


def seconds_each(
    works: dict[str, Callable[[Any], object]], items: Sequence[Any], rounds: int
) -> dict[str, float]:
    """The median round's mean. Rounds alternate between the works, so that noise hits all alike."""
    means: dict[str, list[float]] = {name: [] for name in works}
    for work in works.values():
        work(items[0])
    for _ in range(rounds):
        for name, work in works.items():
            started = time.perf_counter()
            for item in items:
                work(item)
            means[name].append((time.perf_counter() - started) / len(items))
    return {name: median(values) for name, values in means.items()}


def family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def cost(command: Sequence[str]) -> Cost:
    def children_cpu() -> float:
        return sum(psutil.Process().cpu_times()[2:4])

    started, cpu, peak = time.perf_counter(), children_cpu(), 0
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    while process.returncode is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(p.memory_info().rss for p in family(psutil.Process(process.pid))))
        with suppress(subprocess.TimeoutExpired):
            said = process.communicate(timeout=0.1)[1]
    if process.returncode:
        raise RuntimeError(f"{' '.join(command)} failed: {said.decode()}")
    return Cost(time.perf_counter() - started, children_cpu() - cpu, peak)


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.{int(seconds < 0.02)}f} ms"
