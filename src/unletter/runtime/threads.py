"""Sharing a few cores between processes that would each start a thread for every core."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import cv2
import loky
import psutil
from threadpoolctl import threadpool_limits

GIVING_WAY = 14
"""A niceness. With more, other programs could starve those threads."""


def usable_cores() -> int:
    """Within the process's affinity, and its container's quota."""
    return loky.cpu_count()


def network_threads() -> int:
    """A network gains nothing from a core's second thread."""
    return min(usable_cores(), psutil.cpu_count(logical=False) or usable_cores())


def side_by_side[T](works: Sequence[Callable[[], T]], threads: int) -> list[T]:
    """Two at a time unless `threads` is 1: a small network cannot keep several cores busy alone."""
    if threads == 1 or len(works) < 2:
        return [work() for work in works]
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda work: work(), works))


@contextmanager
def beside[T](work: Callable[[], T], threads: int) -> Iterator[Callable[[], T]]:
    """It is done meanwhile, or first if `threads` is 1. Gives a way to its result."""
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(work).result
        if threads == 1:
            result()
        yield result


def ahead[T](items: Iterable[T], count: int) -> Generator[T]:
    """Another thread works out up to `count` of them before they are asked for."""
    source = ((item,) for item in items)
    pool = ThreadPoolExecutor(1)
    try:
        coming = deque(pool.submit(next, source, ()) for _ in range(count))
        while item := coming.popleft().result():
            coming.append(pool.submit(next, source, ()))
            yield item[0]
    finally:
        pool.shutdown(cancel_futures=True)


def giving_way(start: Callable[[], object]) -> None:
    """The threads that it starts let the process's others go first. Only Linux allows that."""
    with ThreadPoolExecutor(
        1, initializer=lambda: sys.platform == "linux" and os.nice(GIVING_WAY)
    ) as pool:
        pool.submit(start).result()


def limit_threads(torch_threads: int) -> None:
    """OpenCV and BLAS get one each: theirs spin between small calls, and starve those with work.

    No other thread may be in OpenCV meanwhile.
    """
    cv2.setNumThreads(1)
    threadpool_limits(1, "blas")
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(torch_threads)


@contextmanager
def scheduling_kept() -> Iterator[None]:
    """As root, SVT-AV1 makes its threads and its caller real-time, which can freeze a machine."""
    if sys.platform != "linux":
        yield
        return
    policy, parameter = os.sched_getscheduler(0), os.sched_getparam(0)
    try:
        yield
    finally:
        if os.sched_getscheduler(0) != policy:
            for thread in psutil.Process().threads():
                with suppress(ProcessLookupError):
                    os.sched_setscheduler(thread.id, policy, parameter)
