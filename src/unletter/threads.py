"""Sharing a few cores between processes that would each start a thread for every core."""

import os
import sys

import cv2


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def limit_threads(torch_threads: int) -> None:
    """OpenCV and BLAS get one each: on small pictures their threads cost more than they give."""
    from threadpoolctl import threadpool_limits  # erasing goes without it

    cv2.setNumThreads(1)
    threadpool_limits(1, "blas")
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(torch_threads)
