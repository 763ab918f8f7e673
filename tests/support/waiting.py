"""Tests wait for a condition, never for a length of time."""

import time


def wait_for(condition, timeout_s=60):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, f"not within {timeout_s} s"
        time.sleep(0.02)
    return result
