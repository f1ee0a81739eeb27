"""Settings that apply to every call."""

import contextlib
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Literal, Self

from mcmcdiag.arguments import choose
from mcmcdiag.engine.conventions import CONVENTIONS, Convention

type ConventionName = Literal["paper", "arviz"]


@dataclass(frozen=True)
class _Options:
    convention: ConventionName = "paper"
    workers: int | None = None
    progress: bool = True


_current = _Options()


class set_options:
    """Change the defaults, for good or inside a ``with`` block, in every thread.

    Parameters
    ----------
    convention : {"paper", "arviz"}
        Whose estimators to use where a call does not say. At first ``"paper"``.
    workers : int or None
        The number of threads. At first None: every CPU that this process may use.
    progress : bool
        Whether work that lasts over two seconds shows a bar in terminals and notebooks.

    Examples
    --------
    >>> with mcmcdiag.set_options(convention="arviz", workers=1):
    ...     mcmcdiag.rhat(posterior)["mu"].attrs["convention"]
    'arviz'
    """

    def __init__(
        self,
        *,
        convention: ConventionName | None = None,
        workers: int | Literal["unchanged"] | None = "unchanged",
        progress: bool | None = None,
    ) -> None:
        global _current
        self._earlier = changed = _current
        if convention is not None:
            choose("convention", convention, CONVENTIONS)
            changed = replace(changed, convention=convention)
        if workers != "unchanged":
            if workers is not None and not (isinstance(workers, Integral) and workers >= 1):
                raise ValueError(
                    f"workers must be a whole number from 1, or None, not {workers!r}."
                )
            changed = replace(changed, workers=workers)
        if progress is not None:
            if not isinstance(progress, bool):
                raise ValueError(f"progress must be True or False, not {progress!r}.")
            changed = replace(changed, progress=progress)
        _current = changed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        global _current
        _current = self._earlier


def convention(name: ConventionName | None = None) -> Convention:
    """The named convention, or else the default."""
    return choose("convention", _current.convention if name is None else name, CONVENTIONS)


def workers() -> int:
    """The number of threads to use."""
    return int(_current.workers or _usable_cpus())


@cache
def _usable_cpus() -> int:
    """Dask knows this too, but importing it makes xarray import much more, for 0.3 s."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in _quota_files():
        with contextlib.suppress(OSError, ValueError):  # no such limit, or "max"
            quota, period = map(int, " ".join(map(_content, files)).split())
            cpus = min(cpus, math.ceil(quota / period)) if quota > 0 else cpus
    return cpus


def _content(path: Path) -> str:
    with open(path) as file:
        return file.read()


def _quota_files() -> Iterator[list[Path]]:
    """Those of this process's cgroups and their ancestors, in version 2 and in version 1."""
    root = Path("/sys/fs/cgroup")
    with contextlib.suppress(OSError):
        for line in _content(Path("/proc/self/cgroup")).splitlines():
            _, controllers, path = line.split(":", 2)
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):
                if not controllers:
                    yield [root / group / "cpu.max"]
                elif "cpu" in controllers.split(","):
                    folder = root / controllers / group
                    yield [folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us"]


def shows_progress() -> bool:
    """Whether progress bars are wanted."""
    return _current.progress
