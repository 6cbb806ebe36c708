"""glibc gives large arrays back to the kernel, and the next ones are faulted in page by page."""

import ctypes
import platform

TRIM_THRESHOLD, TOP_PAD, MMAP_THRESHOLD = -1, -2, -3
MEBIBYTES = {TRIM_THRESHOLD: 256, TOP_PAD: 64, MMAP_THRESHOLD: 32}


def keep_freed_memory() -> None:
    """For the whole process, so only a command may ask for it."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in MEBIBYTES.items():
            ctypes.CDLL(None).mallopt(option, size << 20)
