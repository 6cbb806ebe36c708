import time
from contextlib import suppress

import psutil

HANG_S = 900
"""For a hang. It is no measure of speed: a busy machine may take many times as long."""


def wait_for(condition, seconds=HANG_S, explain=lambda: ""):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.25)
    return value


def wait_until_gone(processes):
    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    wait_for(lambda: not any(map(lives, processes)), 60, lambda: [*filter(lives, processes)])
