"""Why a cell has no estimate, and the (value, reason) pair that every estimator returns."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

import numpy as np

from mcmcdiag.engine.arrays import Codes, Flags, Floats


class Reason(IntEnum):
    """Why a value is NaN. Where several apply, the lowest non-zero code is given."""

    estimable = 0
    too_few_chains = 1
    too_few_draws = 2
    nonfinite = 3
    constant = 4
    stuck_chain = 5
    unvisited_region = 6
    antithetic = 7
    ties = 8
    chains_disagree = 9
    heavy_tails = 10

    def where(self, applies: Flags) -> Codes:
        """This code where it applies, and zero elsewhere."""
        return applies * np.int8(self)


_FIRST = np.array([[min(a, b) or max(a, b) for a in Reason] for b in Reason], dtype=np.int8)


def first_reason(one: Codes, other: Codes) -> Codes:
    """The lower of two codes, not counting zero."""
    return _FIRST[one, other]


@dataclass(frozen=True, slots=True)
class Estimate:
    """Values, with cells on the last axis. A value is NaN exactly where its reason is not zero."""

    value: Floats
    reason: Codes

    @classmethod
    def unless(cls, reason: Codes, value: Floats) -> Self:
        """The value, except where there is a reason against it."""
        if not np.count_nonzero(reason):
            return cls(value, np.zeros(value.shape, np.int8))
        return cls(np.where(reason, np.nan, value), np.broadcast_to(reason, value.shape))

    @classmethod
    def refused(cls, reason: Reason, shape: tuple[int, ...]) -> Self:
        """NaN throughout, for one reason."""
        return cls(np.full(shape, np.nan), np.full(shape, reason, np.int8))

    @classmethod
    def stacked(cls, *rows: Estimate) -> Self:
        """Several estimates along a new first axis."""
        return cls(np.array([row.value for row in rows]), np.array([row.reason for row in rows]))

    @classmethod
    def joined(cls, *parts: Estimate) -> Self:
        """Several estimates, each of one row or of many, as the rows of one."""
        return cls(np.vstack([p.value for p in parts]), np.vstack([p.reason for p in parts]))

    def __getitem__(self, index: Any) -> Estimate:
        return Estimate(self.value[index], self.reason[index])


def larger(one: Estimate, other: Estimate) -> Estimate:
    """The larger of two parts; not estimable if either is."""
    return Estimate(np.maximum(one.value, other.value), first_reason(one.reason, other.reason))


def smaller(one: Estimate, other: Estimate) -> Estimate:
    """The smaller of two parts; not estimable if either is."""
    return Estimate(np.minimum(one.value, other.value), first_reason(one.reason, other.reason))
