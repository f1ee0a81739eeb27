"""Numba's options, in one place."""

import atexit
import contextlib
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba import extending
from numba.core import event

_NEEDED_LAST = (
    *("correlate", "square_deviations", "fold_scores", "correlate_bits", "pack_bits"),
    *("geyer_time", "add_power", "centre_rows"),
)
"""By a summary: the slowest to compile, then the very last first, then those for long chains."""
_IS_AHEAD = "MCMCDIAG_COMPILES_AHEAD"


@dataclass(frozen=True)
class Loop:
    """A function that is yet to be compiled, for one signature."""

    function: Callable[..., Any]
    signature: Any
    options: dict[str, Any]

    def compiled(self) -> Any:
        """From the disk cache, if that works."""
        if numba.config.DISABLE_JIT:
            return self.function
        try:
            return self._compile(cache=True)
        except Exception:  # no writable folder, a full one, or a cache file that was cut short
            with contextlib.suppress(Exception):
                numba.njit(cache=True)(self.function).recompile()  # empties its cache
            return self._compile(cache=False)

    def _compile(self, cache: bool) -> Any:
        dispatcher = numba.njit(cache=cache, **self.options)(self.function)
        with event.install_listener("numba:compile", _Announcer()):
            dispatcher.compile(self.signature)
        dispatcher.disable_compile()
        return dispatcher


def loop[Function: Callable[..., Any]](
    signature: Any, *, sums: bool = False, nogil: bool = True
) -> Callable[[Function], Function]:
    """Mark a loop, which is then called as a member of the package `loops`.

    `sums` lets additions be reordered into SIMD lanes. Full fastmath would also break NaN checks.
    """
    options = {"nogil": nogil, "error_model": "numpy", "no_cfunc_wrapper": True}
    options |= {"fastmath": {"reassoc", "contract"}} if sums else {}
    return lambda function: cast("Any", Loop(function, signature, options))


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile as part of the loops that call it, with the exact arithmetic that it spells out."""
    jitable = extending.register_jitable(fastmath=False, error_model="numpy", no_cfunc_wrapper=True)
    return cast("Function", jitable(function))


def instruction(in_python: Callable[[Any], Any]) -> Callable[[Any], Callable[[Any], Any]]:
    """One of the processor's instructions, and what stands for it where Numba is turned off."""
    return lambda emit: in_python if numba.config.DISABLE_JIT else extending.intrinsic(emit)


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: event.Event) -> None:
        _announce()

    def on_end(self, ended: event.Event) -> None:
        pass


@cache
def _announce() -> None:
    print("mcmcdiag: compiling for this machine; this takes a few seconds.", file=sys.stderr)
    is_plain_python = Path(sys.executable or "").name.startswith("python")
    is_first = multiprocessing.parent_process() is None and _IS_AHEAD not in os.environ
    if is_plain_python and is_first and (os.cpu_count() or 1) > 1:
        with contextlib.suppress(OSError):
            _compile_ahead()


def _compile_ahead() -> None:
    """Numba compiles on one core, so a second process fills the cache from the other end."""
    code = (
        f"import mcmcdiag.engine.loops as loops; [getattr(loops, name) for name in {_NEEDED_LAST}]"
    )
    silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    environment = os.environ | {_IS_AHEAD: "1"}
    process = subprocess.Popen([sys.executable, "-P", "-c", code], env=environment, **silent)  # type: ignore[call-overload]
    atexit.register(lambda: (process.kill(), process.wait()))
