"""Find cells that rise and fall together, among any number, without comparing every pair.

A cell's signature says whether it rose or fell at each of 104 steps. Two cells with a correlation
of 0.995 differ in 3% of those, so they agree in a whole quarter of it nine times in ten.
"""

import numpy as np

from mcmcdiag.engine.arrays import Flags, Integers
from mcmcdiag.verdict.block import Block
from mcmcdiag.verdict.measures import Measures

_BITS, _PART_BITS = 52, 26
"""A column is a float, which holds 52 bits exactly."""
_MOST_DIFFERING = 15
"""Of 104. Unrelated cells come as close once in 1e13."""


def _rises(block: Block) -> Integers:
    """As (2, cell), relative to the first step, so that a cell and its negative are alike."""
    n_chains, n_draws = block.chains.shape[1:]
    places = np.arange(4 * _BITS) * (n_chains * n_draws - 1) // (4 * _BITS - 1)
    values = block.draws.values.take(places, axis=1)
    rises = values[:, 1::2] > values[:, ::2]
    bits = (rises ^ rises[:, :1]).reshape(-1, 2, _BITS)
    return np.asarray(np.einsum("ijk,k->ji", bits, 1 << np.arange(_BITS)))


def early_signature(block: Block) -> Integers:
    """Of the first half of the chains."""
    return np.asarray(block[_rises][0])


def late_signature(block: Block) -> Integers:
    """Of the second half."""
    return np.asarray(block[_rises][1])


SIGNATURE = (early_signature, late_signature)


def twins_among(measures: Measures, flags: Flags, most: int, but: Integers) -> Integers:
    """Flagged cells that have a twin, pair by pair. Pairs within `but` are left out."""
    cells = flags.nonzero()[0]
    if len(cells) <= len(but):
        return cells[:0]
    words = np.array([measures[column][cells] for column in SIGNATURE])
    # Cells that seldom change all look alike.
    varies = abs(np.bitwise_count(words).sum(0, np.int64) - _BITS) < _BITS / 3
    cells, words, pairs = cells[varies], words[:, varies], []
    for part in (*(words >> _PART_BITS), *(words % 2**_PART_BITS)):
        order = part.argsort(kind="stable")
        n_differing = np.bitwise_count(words[:, order[1:]] ^ words[:, order[:-1]]).sum(0)
        (places,) = (n_differing <= _MOST_DIFFERING).nonzero()
        pairs.append(cells[np.array([order[places], order[places + 1]]).T])
    found = np.concatenate(pairs)
    return found[~np.isin(found, but).all(-1)][: most // 2].ravel()
