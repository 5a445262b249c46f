"""Wait for what another thread or process does, where a fixed sleep would race with it."""

import time


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()
