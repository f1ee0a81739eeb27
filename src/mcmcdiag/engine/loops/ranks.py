"""Loops around the sort. Indices are unsigned, which spares Numba a test for negative ones."""

import numpy as np

from mcmcdiag.engine.arrays import AnyArray, Flags, Floats, Positions
from mcmcdiag.engine.loops.compiler import helper, loop

_RANKING = "f8[:, ::1], u4[:, ::1]"
_DIGITS = 2**10
_MOVES_PER_DRAW = 3
"""Mending a cell by insertion gives up past this much work, so it is never quadratic."""


def _pack_keys(
    values: Floats, lowest: Floats, highest: Floats, position_bits: int, keys: AnyArray
) -> None:
    """Integers that sort nearly as the draws do, with the draw's position in their low bits.

    Above that is a short float: the distance from an origin, over 32 octaves of the cell's range.
    """
    dropped_bits = (5 + 52) - (8 * keys.itemsize - 1 - position_bits)
    for cell in range(len(values)):
        span, first = highest[cell] - lowest[cell], values[cell, 0]
        # An offset would waste the key's bits, but so would moving draws that crowd around zero.
        origin = first if abs(first) > span / 8 else 0.0
        floor = span * 2.0**-31
        floor_bits = np.float64(floor).view(np.int64)
        for position in range(values.shape[1]):
            distance = values[cell, position] - origin
            bits = np.float64(abs(distance) + floor).view(np.int64)
            level = np.int64(np.uint64(bits - floor_bits) >> np.uint64(max(dropped_bits, 0)))
            keys[cell, position] = (-level if distance < 0 else level) << position_bits | position


pack_keys, pack_long_keys = (
    loop(f"(f8[:, ::1], f8[::1], f8[::1], i8, {key}[:, ::1])")(_pack_keys) for key in ("i4", "i8")
)


@loop("(u4[:, ::1],)")
def radix_sort(keys: Positions) -> None:
    """Sort each row of signed keys by its top 20 bits, ten at a time."""
    n_cells, size = keys.shape
    spare, places = np.empty(size, np.uint32), np.empty(2 * _DIGITS, np.uint32)
    digit, high, sign = np.uint32(_DIGITS - 1), np.uint32(_DIGITS), np.uint32(_DIGITS // 2)
    for cell in range(n_cells):
        for index in range(2 * _DIGITS):
            places[index] = 0
        for index in range(size):
            key = keys[cell, index]
            places[key >> np.uint32(12) & digit] += 1
            places[key >> np.uint32(22) ^ sign | high] += 1
        n_low = n_high = 0
        for index in range(_DIGITS):
            places[index], n_low = n_low, n_low + places[index]
            places[_DIGITS + index], n_high = n_high, n_high + places[_DIGITS + index]
        for index in range(size):
            key = keys[cell, index]
            place = places[key >> np.uint32(12) & digit]
            spare[place], places[key >> np.uint32(12) & digit] = key, place + 1
        for index in range(size):
            key = spare[index]
            place = places[key >> np.uint32(22) ^ sign | high]
            keys[cell, place], places[key >> np.uint32(22) ^ sign | high] = key, place + 1


@loop(f"(f8[:, ::1], i8, {_RANKING})")
def mend_order(values: Floats, position_bits: int, ordered: Floats, positions: Positions) -> Flags:
    """Turn sorted keys into positions and put their draws in exact order, by insertion.

    Cells that were too far out of order are given up and flagged.
    """
    n_cells, size = values.shape
    mask = np.uint32((1 << position_bits) - 1)
    unsorted = np.empty(n_cells, np.bool_)
    for cell in range(n_cells):
        budget, largest = _MOVES_PER_DRAW * size, -np.inf
        for rank in range(size):
            positions[cell, rank] &= mask
        for rank in range(size):
            position = positions[cell, rank]
            value = values[cell, position]
            if value >= largest:
                ordered[cell, rank] = largest = value
                continue
            place = rank
            while place > 0 and ordered[cell, np.uint64(place - 1)] > value:
                ordered[cell, np.uint64(place)] = ordered[cell, np.uint64(place - 1)]
                positions[cell, np.uint64(place)] = positions[cell, np.uint64(place - 1)]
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


@helper
def _score(ordered: Floats, positions: Positions, table: Floats, scores: Floats) -> None:
    """Put each rank's score at its draw's position, then give ties their average rank's."""
    for rank in range(len(ordered)):
        scores[positions[rank]] = table[0, rank]
    n_ties = 0
    for rank in range(len(ordered) - 1):
        n_ties += ordered[rank] == ordered[rank + 1]
    one, first, end = np.uint64(1), np.uint64(0), np.uint64(len(ordered) - 1)
    while n_ties > 0:
        while ordered[first] != ordered[first + one]:
            first += one
        last = first
        while last < end and ordered[last + one] == ordered[first]:
            last += one
            n_ties -= 1
        score = table[(first + last) & one, (first + last) >> one]
        while first <= last:
            scores[positions[first]] = score
            first += one


@loop(f"({_RANKING}, f8[:, ::1], f8[:, ::1])")
def rank_scores(ordered: Floats, positions: Positions, table: Floats, scores: Floats) -> None:
    """The normal scores of the draws."""
    for cell in range(len(ordered)):
        _score(ordered[cell], positions[cell], table, scores[cell])


@loop(f"({_RANKING}, f8[::1], f8[:, ::1], f8[:, ::1])")
def fold_scores(
    ordered: Floats, positions: Positions, medians: Floats, table: Floats, scores: Floats
) -> None:
    """The normal scores of |x - median|, which falls and then rises along the sorted draws.

    So two merges rank it, one from the middle outward and one from the ends inward, which the
    processor overlaps. Neither branches: distances are compared by their bits, which order alike.
    """
    n_cells, size = ordered.shape
    half, one = size // 2, np.uint64(1)
    distances = np.empty(size, np.int64)
    fold, fold_positions = np.empty(size), np.empty(size, np.uint32)
    for cell in range(n_cells):
        median = medians[cell]
        for rank in range(size):
            distances[rank] = np.float64(abs(ordered[cell, rank] - median)).view(np.int64)
        near_left, near_right = np.uint64(max(half - 1, 0)), np.uint64(half)
        far_left, far_right = np.uint64(0), np.uint64(size - 1)
        for step in range(half):
            left, left_position = distances[near_left], positions[cell, near_left]
            right, right_position = distances[near_right], positions[cell, near_right]
            fold[step] = np.int64(min(left, right)).view(np.float64)
            fold_positions[step] = left_position if left < right else right_position
            near_left -= np.uint64(left < right)
            near_right += one - np.uint64(left < right)

            left, left_position = distances[far_left], positions[cell, far_left]
            right, right_position = distances[far_right], positions[cell, far_right]
            mirrored = np.uint64(size - 1 - step)
            fold[mirrored] = np.int64(max(left, right)).view(np.float64)
            fold_positions[mirrored] = right_position if left < right else left_position
            far_right -= np.uint64(left < right)
            far_left += one - np.uint64(left < right)
        if size % 2:
            remaining = near_right if near_right <= far_right else far_left
            fold[half] = np.int64(distances[remaining]).view(np.float64)
            fold_positions[half] = positions[cell, remaining]
        _score(fold, fold_positions, table, scores[cell])
