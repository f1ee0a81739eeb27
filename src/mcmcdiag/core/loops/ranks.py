"""Loops around the sort. Indices are unsigned, which spares Numba a test for negative ones."""

import numpy as np

from mcmcdiag.core.arrays import Flags, Floats, Integers, Positions
from mcmcdiag.core.loops.compiler import helper, loop

__all__ = ["keep_positions", "merge_fold", "pack_keys", "spread_scores", "unpack_keys"]

_RANKING = "f8[:, ::1], u4[:, ::1]"
_MOVES_PER_DRAW = 8
"""Mending a cell by insertion gives up past this much work, so it is never quadratic."""


@helper
def _position_mask(size: int) -> int:
    mask = 0
    while mask < size - 1:
        mask = 2 * mask + 1
    return mask


@loop("(f8[:, ::1], i8[:, ::1])")
def pack_keys(values: Floats, keys: Integers) -> None:
    """Integers that sort as the draws do, but for their low bits, which hold the position."""
    n_cells, size = values.shape
    mask = _position_mask(size)
    for cell in range(n_cells):
        origin = values[cell, 0]  # or a large offset would fill the leading bits
        for position in range(size):
            bits = np.float64(values[cell, position] - origin).view(np.int64)
            rising = bits ^ ((bits >> 63) & 0x7FFF_FFFF_FFFF_FFFF)
            keys[cell, position] = (rising & ~mask) | position


@loop(f"(f8[:, ::1], {_RANKING})")
def unpack_keys(values: Floats, ordered: Floats, positions: Positions) -> Flags:
    """Replace the sorted keys in `ordered` by their draws. Flag the cells left out of order."""
    n_cells, size = values.shape
    mask = _position_mask(size)
    unsorted = np.empty(n_cells, np.bool_)
    for cell in range(n_cells):
        for rank in range(size):
            positions[cell, rank] = np.float64(ordered[cell, rank]).view(np.int64) & mask
        budget = _MOVES_PER_DRAW * size
        largest = -np.inf
        for rank in range(size):
            position = positions[cell, rank]
            value = values[cell, position]
            if value >= largest:
                ordered[cell, rank] = largest = value
                continue
            place = rank
            while place > 0 and ordered[cell, place - 1] > value:
                ordered[cell, place] = ordered[cell, place - 1]
                positions[cell, place] = positions[cell, place - 1]
                place -= 1
            ordered[cell, place], positions[cell, place] = value, position
            budget -= rank - place
            if budget < 0:
                break
        unsorted[cell] = budget < 0
    return unsorted


@loop(f"({_RANKING}, b1[::1], {_RANKING})")
def keep_positions(
    ordered: Floats, positions: Positions, kept: Flags, part: Floats, part_positions: Positions
) -> None:
    """Copy the draws whose position is kept."""
    for cell in range(len(ordered)):
        place = np.uint64(0)
        for rank in range(ordered.shape[1]):
            if kept[positions[cell, rank]]:
                part[cell, place] = ordered[cell, rank]
                part_positions[cell, place] = positions[cell, rank]
                place += np.uint64(1)


@loop(f"({_RANKING}, f8[::1], {_RANKING})")
def merge_fold(
    ordered: Floats, positions: Positions, medians: Floats, fold: Floats, fold_positions: Positions
) -> None:
    """Order |x - median|, which falls and then rises along the sorted draws.

    One merge runs from the middle outward and one from the ends inward, so that the processor
    overlaps them. Neither branches: distances are compared by their bits, which order alike.
    """
    n_cells, size = ordered.shape
    half, one = size // 2, np.uint64(1)
    distances = np.empty(size, np.int64)
    for cell in range(n_cells):
        median = medians[cell]
        for rank in range(size):
            distances[rank] = np.float64(abs(ordered[cell, rank] - median)).view(np.int64)
        near_left, near_right = np.uint64(half - 1), np.uint64(half)
        far_left, far_right = np.uint64(0), np.uint64(size - 1)
        sources = fold_positions[cell]
        for step in range(half):
            left_is_nearer = np.uint64(distances[near_left] < distances[near_right])
            sources[step] = near_left if left_is_nearer else near_right
            near_left -= left_is_nearer
            near_right += one - left_is_nearer
            right_is_farther = np.uint64(distances[far_left] < distances[far_right])
            sources[np.uint64(size - 1 - step)] = far_right if right_is_farther else far_left
            far_right -= right_is_farther
            far_left += one - right_is_farther
        if size % 2:
            sources[half] = near_right if near_right <= far_right else far_left
        for rank in range(size):
            source = sources[rank]
            fold[cell, rank] = np.int64(distances[source]).view(np.float64)
            sources[rank] = positions[cell, source]


@loop(f"({_RANKING}, f8[::1], f8[:, ::1])")
def spread_scores(ordered: Floats, positions: Positions, table: Floats, scores: Floats) -> None:
    """Give each run of equal draws the score that the table holds at first rank + last rank."""
    n_cells, size = ordered.shape
    one, end = np.uint64(1), np.uint64(size - 1)
    for cell in range(n_cells):
        first = np.uint64(0)
        while first <= end:
            while first < end and ordered[cell, first] != ordered[cell, first + one]:
                scores[cell, positions[cell, first]] = table[first + first]
                first += one
            last = first
            while last < end and ordered[cell, last + one] == ordered[cell, first]:
                last += one
            score = table[first + last]
            while first <= last:
                scores[cell, positions[cell, first]] = score
                first += one
