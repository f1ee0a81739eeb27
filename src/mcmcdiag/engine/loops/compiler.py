"""Numba's options, in one place."""

import contextlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba import extending
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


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


def loop(
    signature: Any, *, sums: bool = False, nogil: bool = True
) -> Callable[[Function], Function]:
    """Mark a loop, which is then called as a member of the package `loops`.

    `sums` lets additions be reordered into SIMD lanes. Full fastmath would also break NaN checks.
    """
    options = {"nogil": nogil, "error_model": "numpy", "no_cfunc_wrapper": True}
    options |= {"fastmath": {"reassoc", "contract"}} if sums else {}
    return lambda function: cast("Any", Loop(function, signature, options))


def helper(function: Function) -> Function:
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
