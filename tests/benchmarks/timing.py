"""Time calls in turns, so that a noisy machine slows them alike."""

import statistics
import time

LONG_SECONDS = 6
"""A call this long evens out the noise by itself, and runs only once."""
REST_SECONDS = 0.5
"""Before each turn. JAX frees its memory in the background, which would stall the next call."""


def race(*calls, rounds=3, turn=0.5):
    """Each call's median seconds. In each round, a call repeats for `turn` seconds or runs once."""
    times = [[] for _ in calls]
    for _ in range(rounds):
        for call, seconds in zip(calls, times, strict=True):
            if seconds and seconds[0] > LONG_SECONDS:
                continue
            time.sleep(min(turn, REST_SECONDS))
            end = time.perf_counter() + turn
            while (start := time.perf_counter()) < end:
                call()
                seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds) for seconds in times]


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def ratio(value):
    return f"{value:.0f}" if value >= 10 else f"{value:.1f}" if value >= 3 else f"{value:.2f}"
