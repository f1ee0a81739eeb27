"""Checks of users' arguments, with errors that say what is valid."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike


def listed(names: Iterable[object], limit: int = 30) -> str:
    """Quoted names, for a message."""
    quoted = [repr(str(name)) for name in names]
    more = f" and {len(quoted) - limit} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + more or "none"


def choose[T](argument: str, name: object, choices: Mapping[str, T]) -> T:
    """The choice of that name."""
    if not isinstance(name, str) or name not in choices:
        raise ValueError(f"Unknown {argument} {name!r}. Choose from {listed(choices)}.")
    return choices[name]


def whole_number(argument: str, value: object, *, least: int) -> int:
    """The value as an int."""
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{argument} must be a whole number from {least}, not {value!r}.")
    return int(value)


def probabilities(
    prob: ArrayLike | None, *, ends: bool = False, argument: str = "prob"
) -> list[float]:
    """One or more probabilities, as the decimals that were typed. `ends` allows 0 and 1."""
    given = np.atleast_1d(np.asarray(prob))
    if given.ndim == 1 and given.size and given.dtype.kind in "iuf":
        inside = (given >= 0) & (given <= 1) if ends else (given > 0) & (given < 1)
        if inside.all():
            return [float(str(value)) for value in given]  # so float32 0.07 stays 0.07
    bounds = "from 0 to 1" if ends else "strictly between 0 and 1"
    raise ValueError(f"{argument} must be one or more numbers {bounds}, not {prob!r}.")


def positive(argument: str, value: object, *, or_zero: bool = False) -> float:
    """The value as a finite float."""
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf or not (value or or_zero):
        raise ValueError(
            f"{argument} must be a number {'from' if or_zero else 'above'} 0, not {value!r}."
        )
    return float(value)
