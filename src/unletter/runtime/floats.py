"""Subnormal floats are very slow on Intel's processors, and PaddleOCR's models make many."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

CAN_FLUSH = platform.machine() == "x86_64" and platform.libc_ver()[0] == "glibc"
ENVIRONMENT = ctypes.c_uint32 * 8
"""glibc's `fenv_t`. Its last word is the MXCSR register."""
TO_ZERO = 0x8040
_libm = ctypes.PyDLL("libm.so.6") if CAN_FLUSH else None


@contextmanager
def subnormals_flushed() -> Iterator[None]:
    """In this thread, and no longer than this: the caller's own arithmetic may need them."""
    if _libm is None:
        yield
        return
    _libm.fegetenv(before := ENVIRONMENT())
    _libm.fesetenv(ENVIRONMENT(*before[:-1], before[-1] | TO_ZERO))
    try:
        yield
    finally:
        _libm.fesetenv(before)
