"""Time calls in turns, so that a noisy machine slows them alike."""

import statistics
import time

LONG_SECONDS = 6
"""A call this long evens out the noise by itself, and runs only once."""


def race(*calls, rounds=3, turn=0.5):
    """Each call's median seconds. In each round, a call repeats for `turn` seconds or runs once."""
    times = [[] for _ in calls]
    for _ in range(rounds):
        for call, seconds in zip(calls, times, strict=True):
            if seconds and seconds[0] > LONG_SECONDS:
                continue
            end = time.perf_counter() + turn
            while (start := time.perf_counter()) < end:
                call()
                seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds) for seconds in times]


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def ratio(value):
    return f"{value:.0f}" if value >= 10 else f"{value:.1f}" if value >= 3 else f"{value:.2f}"
