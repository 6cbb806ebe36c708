import time


def wait_for(condition, seconds=240, explain=lambda: ""):
    """The first true value of `condition()`. The limit is for a hang, not a measure of speed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.25)
    return value
