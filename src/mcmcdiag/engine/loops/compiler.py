"""Numba's options, in one place."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def loop(
    *signatures: Any, sums: bool = False, nogil: bool = True
) -> Callable[[Function], Function]:
    """Compile now, or load from disk.

    `sums` lets additions be reordered into SIMD lanes. Full fastmath would also break NaN checks.
    """

    def compile_loop(function: Function) -> Function:
        options = {"nogil": nogil, "error_model": "numpy"}
        options |= {"fastmath": {"reassoc", "contract"}} if sums else {}
        try:
            compiled = numba.njit(cache=True, **options)(function)
        except RuntimeError:  # no folder is writable
            compiled = numba.njit(**options)(function)
        with event.install_listener("numba:compile", _Announcer()):
            for signature in signatures:
                compiled.compile(signature)
        compiled.disable_compile()
        return cast("Function", compiled)

    return compile_loop


def helper(function: Function) -> Function:
    """Compile as part of the loops that call it, with the exact arithmetic that it spells out."""
    return cast("Function", register_jitable(fastmath=False, error_model="numpy")(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: event.Event) -> None:
        _announce()

    def on_end(self, ended: event.Event) -> None:
        pass


@cache
def _announce() -> None:
    print("mcmcdiag: compiling for this machine; this takes a few seconds.", file=sys.stderr)
