"""Tests wait for conditions, never for a fixed time."""

import time


def wait_until(condition, seconds=30, explain=None):
    """Returns the first truthy `condition()`. On timeout, the error includes `explain()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Still not so after {seconds} s. {explain() if explain else ''}")
        time.sleep(0.02)
    return value
