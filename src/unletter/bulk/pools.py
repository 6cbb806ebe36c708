"""Erasing many files at once on this machine, in constant memory and in their order."""

import multiprocessing
import os
import signal
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from functools import partial
from typing import Any

import cv2
import psutil

from unletter.bulk.report import Record
from unletter.bulk.task import Options, Task, erase_file
from unletter.eraser import Eraser
from unletter.errors import UnletterError
from unletter.finding import Detector
from unletter.finding.ocr import model_folders
from unletter.runtime.threads import usable_cores

FILES_PER_PROCESS = 50  # fewer would not repay the time that it takes to start
BYTES_PER_PROCESS = 1.5e9
BYTES_PER_PIXEL = 60
MAX_DEFAULT_PROCESSES = 16
Tasks = Iterator[Task | None]
Pool = Callable[[Tasks], Iterator[Record | None]]
"""One record for each task, and None for None."""
MakeEraser = Callable[..., Eraser]
"""It can be pickled, and takes `threads`."""

_erase_here: Callable[[Task], Record]


def same_eraser(detector: Detector, **options: Any) -> Eraser:
    """For another process or node, which must fail and not fall back to another detector."""
    if detector != "builtin":
        model_folders()
    return Eraser(detector=detector, **options)


def default_processes(files: int) -> int:
    room = int(psutil.virtual_memory().available / BYTES_PER_PROCESS)
    return max(1, min(usable_cores(), room, MAX_DEFAULT_PROCESSES, files // FILES_PER_PROCESS))


def _in_order(
    executor: Executor,
    erase: Callable[[Task], Record],
    ahead: int,
    most_pixels: float,
    tasks: Tasks,
) -> Iterator[Record | None]:
    """No task is started while one of more than `most_pixels` is under way."""
    pending: deque[Future[Record] | None] = deque()

    def oldest() -> Record | None:
        return future.result() if (future := pending.popleft()) else None

    try:
        for task in tasks:
            pending.append(executor.submit(erase, task) if task else None)
            while len(pending) >= (1 if task and task.pixels > most_pixels else ahead):
                yield oldest()
        while pending:
            yield oldest()
    except BrokenExecutor as error:
        raise UnletterError(
            "an erasing process died, perhaps for lack of memory; "
            "run the same command with a lower --jobs to go on"
        ) from error
    finally:
        executor.shutdown(cancel_futures=True)


def in_threads(eraser: Eraser, options: Options, tasks: Tasks) -> Iterator[Record | None]:
    """One file is decoded or written while another is in the networks, which use every core."""
    return _in_order(ThreadPoolExecutor(2), partial(erase_file, eraser, options), 2, 12e6, tasks)


def one_core_eraser(make: MakeEraser, options: Options) -> Callable[[Task], Record]:
    warnings.filterwarnings("ignore", module=r"PIL\.")
    cv2.setNumThreads(1)
    return partial(erase_file, make(threads=1), options)


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _start_process(make: MakeEraser, options: Options) -> None:
    global _erase_here
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    _erase_here = one_core_eraser(make, options)


def _erase_in_process(task: Task) -> Record:
    return _erase_here(task)


def in_processes(
    make: MakeEraser, options: Options, count: int, tasks: Tasks
) -> Iterator[Record | None]:
    """Each has a core and its own models, so none waits for Python's lock."""
    context = multiprocessing.get_context("spawn")
    executor = ProcessPoolExecutor(count, context, _start_process, (make, options))
    most_pixels = psutil.virtual_memory().available / count / BYTES_PER_PIXEL
    return _in_order(executor, _erase_in_process, 3 * count, most_pixels, tasks)
