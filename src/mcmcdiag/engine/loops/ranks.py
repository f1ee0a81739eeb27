"""Loops around the sort. Indices are unsigned, which spares Numba a test for negative ones."""

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats, Positions, Words
from mcmcdiag.engine.loops.compiler import helper, loop

_RANKING = "f8[:, ::1], u4[:, ::1]"
_MAX_LOW_BITS = 12
"""Every value of the low digit fills a cache line of its own, and they should all fit in L2."""
_MOVES_PER_DRAW = 3
"""Mending a cell by insertion gives up past this much work, so it is never quadratic."""


@helper
def _round(values: Floats, span: float, n_bits: int, keys: Positions) -> None:
    """Short floats that sort nearly as the draws do: a sign, 32 octaves of `span`, a fraction."""
    # An offset would waste the key's bits, but so would moving draws that crowd around zero.
    origin = values[0] if abs(values[0]) > span / 8 else 0.0
    floor = span * 2.0**-31
    floor_bits, dropped_bits = np.float64(floor).view(np.uint64), np.uint64(1 + 5 + 52 - n_bits)
    middle = np.uint64(1 << (n_bits - 1))
    for position in range(len(values)):
        distance = values[position] - origin
        level = (np.float64(abs(distance) + floor).view(np.uint64) - floor_bits) >> dropped_bits
        level &= middle - np.uint64(1)
        keys[position] = middle - level if distance < 0 else middle + level


@helper
def _count_to_places(counts: Positions) -> None:
    total = 0
    for digit in range(len(counts)):
        counts[digit], total = total, total + counts[digit]


@helper
def _radix_sort(keys: Positions, low_bits: int, places: Positions, spare: Words) -> None:
    """Replace keys of two digits by their positions, in the keys' order."""
    shift, mask, one = np.uint64(low_bits), np.uint64((1 << low_bits) - 1), np.uint32(1)
    low, high = places[: 1 << low_bits], places[1 << low_bits :]
    for digit in range(len(places)):
        places[digit] = 0
    for position in range(len(keys)):
        key = keys[position]
        low[key & mask] += one
        high[key >> shift] += one
    _count_to_places(low)
    _count_to_places(high)
    for position in range(len(keys)):
        key = keys[position]
        place = low[key & mask]
        spare[place], low[key & mask] = np.uint64(position << 32) | key >> shift, place + one
    for index in range(len(keys)):
        item = spare[index]
        place = high[np.uint32(item)]
        keys[place], high[np.uint32(item)] = item >> np.uint64(32), place + one


@helper
def _mend(values: Floats, ordered: Floats, positions: Positions) -> bool:
    """Put draws that are nearly in order in exact order, by insertion, or else give up."""
    budget, largest = _MOVES_PER_DRAW * len(values), -np.inf
    for rank in range(len(values)):
        position = positions[rank]
        value = values[position]
        if value >= largest:
            ordered[rank] = largest = value
            continue
        place = rank
        while place > 0 and ordered[np.uint64(place - 1)] > value:
            ordered[np.uint64(place)] = ordered[np.uint64(place - 1)]
            positions[np.uint64(place)] = positions[np.uint64(place - 1)]
            place -= 1
        ordered[np.uint64(place)], positions[np.uint64(place)] = value, position
        budget -= rank - place
        if budget < 0:
            return False
    return True


@loop(f"(f8[:, ::1], f8[::1], i8, u8[:, ::1], {_RANKING})")
def sort(
    values: Floats, spans: Floats, n_bits: int, spare: Words, ordered: Floats, positions: Positions
) -> Flags:
    """Sort each cell by rounded keys and mend its order. Flag the cells that are beyond mending."""
    low_bits = min(n_bits // 2, _MAX_LOW_BITS)
    places = np.empty((1 << low_bits) + (1 << (n_bits - low_bits)), np.uint32)
    unsorted = np.empty(len(values), np.bool_)
    for cell in range(len(values)):
        _round(values[cell], spans[cell], n_bits, positions[cell])
        _radix_sort(positions[cell], low_bits, places, spare[cell])
        unsorted[cell] = not _mend(values[cell], ordered[cell], positions[cell])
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
