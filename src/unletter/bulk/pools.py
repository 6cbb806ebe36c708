"""Erasing many files at once on this machine, in constant memory and in their order."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    wait,
)
from contextlib import suppress
from functools import cache, partial
from typing import Any

import psutil

from unletter.bulk.report import Record, failure_record
from unletter.bulk.task import erase_file
from unletter.bulk.work import Options, Task
from unletter.eraser import Eraser
from unletter.errors import ImageError
from unletter.finding import Detector
from unletter.finding.ocr import model_folders
from unletter.runtime.console import console, quieten_codecs
from unletter.runtime.threads import limit_threads, usable_cores

FILES_PER_PROCESS = 50  # fewer would not repay the time that it takes to start
BYTES_PER_PROCESS = 1.5e9
BYTES_PER_PIXEL = 60
MAX_DEFAULT_PROCESSES = 16
Tasks = Iterator[Task | None]
Records = Generator[Record | None]
"""One for each task, and None for None. Closing it waits for the tasks that are under way."""
Pool = Callable[[Tasks], Records]
MakeEraser = Callable[..., Eraser]
"""It can be pickled, and takes `threads`."""

_eraser_here: Callable[[], Callable[[Task], Record]]


def same_eraser(detector: Detector, **options: Any) -> Eraser:
    """For another process or node, which must fail and not fall back to another detector."""
    if detector != "builtin":
        model_folders()
    return Eraser(detector=detector, **options)


def default_processes(files: int) -> int:
    room = int(psutil.virtual_memory().available / BYTES_PER_PROCESS)
    return max(1, min(usable_cores(), room, MAX_DEFAULT_PROCESSES, files // FILES_PER_PROCESS))


class _Workers:
    """An executor that is started anew after one of its processes has died."""

    def __init__(
        self,
        start: Callable[[], Executor],
        erase: Callable[[Task], Record],
        stop: Callable[[], None],
    ):
        """`stop` tells the tasks that take long to give up."""
        self.stop = stop
        self._start, self._erase, self.executor = start, erase, start()

    def submit(self, task: Task) -> Future[Record]:
        try:
            return self.executor.submit(self._erase, task)
        except BrokenExecutor:
            self.executor.shutdown()
            self.executor = self._start()
            return self.executor.submit(self._erase, task)


def _in_order(workers: _Workers, ahead: int, most_pixels: float, tasks: Tasks) -> Records:
    """No task is started while one of more than `most_pixels` is under way."""
    pending: deque[tuple[Task, Future[Record]] | None] = deque()

    def oldest() -> Record | None:
        if not (started := pending.popleft()):
            return None
        task, future = started
        with suppress(BrokenExecutor):
            return future.result()
        # One death fails all that were under way. Alone, each shows whether it was the cause.
        wait([other[1] for other in pending if other])
        with suppress(BrokenExecutor):
            return workers.submit(task).result()
        return failure_record(ImageError("its process died, perhaps for lack of memory"))

    try:
        for task in tasks:
            pending.append((task, workers.submit(task)) if task else None)
            while len(pending) >= (1 if task and task.pixels > most_pixels else ahead):
                yield oldest()
        while pending:
            yield oldest()
    finally:
        workers.stop()
        workers.executor.shutdown(cancel_futures=True)


def in_threads(eraser: Eraser, options: Options, tasks: Tasks) -> Records:
    """One file is decoded or written while another is in the networks, which use every core."""
    stopped = threading.Event()
    erase = partial(erase_file, eraser, options, stopped.is_set)
    workers = _Workers(partial(ThreadPoolExecutor, 2), erase, stopped.set)
    return _in_order(workers, 2, 12e6, tasks)


def one_core_eraser(
    make: MakeEraser, options: Options, is_stopped: Callable[[], bool] = bool
) -> Callable[[Task], Record]:
    quieten_codecs()
    console.quiet = True  # the run has the terminal
    limit_threads(1)
    return partial(erase_file, make(threads=1), options, is_stopped)


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _start_process(make: MakeEraser, options: Options, stopped: Any) -> None:
    global _eraser_here
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    # Made by the first task, so that an error here reaches the user and is no death.
    _eraser_here = cache(partial(one_core_eraser, make, options, lambda: stopped.value))


def _erase_in_process(task: Task) -> Record:
    return _eraser_here()(task)


def in_processes(make: MakeEraser, options: Options, count: int, tasks: Tasks) -> Records:
    """Each has a core and its own models, so none waits for Python's lock."""
    context = multiprocessing.get_context("spawn")
    stopped = context.RawValue("b")  # with a lock, a process that died could hold it
    start = partial(ProcessPoolExecutor, count, context, _start_process, (make, options, stopped))
    most_pixels = psutil.virtual_memory().available / count / BYTES_PER_PIXEL
    workers = _Workers(start, _erase_in_process, partial(setattr, stopped, "value", 1))
    return _in_order(workers, 3 * count, most_pixels, tasks)
