"""Draws that stand twice: in two chains that had one seed, or in one that was joined to itself."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.verdict.evidence import Check, Evidence
from mcmcdiag.verdict.findings import Finding

_SURE_REAL_VALUES = 8
"""Eight unrelated numbers, even of only three digits, match once in 1e24."""
_SURE_BITS = 64
"""Of coincidence, in discrete draws. Among 1e5 draws, two stretches reach it once in 1e9."""
_DRAWS_IN_STEP, _CLOSE = 50, 0.15
"""Chains are in step if their last 50 draws are closer than 0.15 of their steps. Unrelated chains
that move 25 times do that under once in 1e12."""
_STRETCHES, _SHARED, _CELLS_STEPPED = 20, 0.05, 8
"""Chains share random numbers if their steps correlate by over 0.05 in each of twenty stretches.
Independent chains do so under once in 2^20."""
_CELLS_SUMMED, _VARIABLES_PROBED, _LAGS_TRIED = 32, 7, 256
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class _Copy(NamedTuple):
    chain: int
    original: int
    length: int


def _find(evidence: Evidence) -> Iterator[Finding]:
    cells, draws = evidence.sampled
    if not len(cells) or evidence.standard.n_draws < _SURE_REAL_VALUES:
        return
    # A sum tells discrete cells apart sooner. Single cells show a copy of only one variable.
    summed = draws[:_CELLS_SUMMED]
    probes = [(cells[:_CELLS_SUMMED], np.einsum("i,ijk->jk", 1.0 + np.arange(len(summed)), summed))]
    if len(firsts := np.sort(np.unique(evidence.cells.owners(cells), return_index=True)[1])) > 1:
        probes += [(cells[[first]], draws[first]) for first in firsts[:_VARIABLES_PROBED]]
    for shown, probe in probes:
        if copies := _repeated(probe) or _in_step(probe):
            yield from _findings(evidence, shown, np.array(copies))
            return
    if evidence.run.sampler.kind == "chains" and (share := _steps_shared(draws[:_CELLS_STEPPED])):
        chains = np.arange(evidence.standard.n_chains)
        yield evidence.finding("fail", "identical_chains", cells[:1], chains, correlation=share)


def _steps_shared(draws: Floats) -> float:
    """How correlated the directions of neighbouring chains' steps are, if they are throughout."""
    length = (draws.shape[-1] - 1) // _STRETCHES
    draws = draws[(draws != draws[:, :1]).any((1, 2))]  # a fixed cycle is alike in all by design
    if length < _SURE_REAL_VALUES or not len(draws):
        return 0
    signs = np.sign(np.diff(draws[..., : length * _STRETCHES + 1]))
    signs = signs.reshape(*draws.shape[:2], _STRETCHES, length)
    signs -= signs.mean(-1, keepdims=True)
    shared = np.vecdot(signs[:, 1:], signs[:, :-1]).mean((0, 1)) / np.square(signs).mean() / length
    return float(shared.mean()) if (shared > _SHARED).all() else 0


def _repeated(probe: Floats) -> list[_Copy]:
    """Stretches of a (chain, draw) that stand elsewhere too, found by hashing every window."""
    is_real = bool((probe[0] * 1024 % 1 != 0).any())
    width = _SURE_REAL_VALUES if is_real else _SURE_BITS
    hashes, changes = probe.view(np.uint64), np.zeros(probe.shape, bool)
    changes[:, 1:] = probe[:, 1:] != probe[:, :-1]
    for half in 2 ** np.arange(width.bit_length() - 1):
        hashes = (hashes ^ (hashes >> 29))[:, :-half] * _MIXER + hashes[:, half:]
    # A window is taken only where its last draw is new, so that a standstill matches nothing.
    hashes = hashes[is_new := changes[:, width - 1 :]]
    if np.diff(np.sort(hashes)).all():
        return []
    order = hashes.argsort(kind="stable")
    (twins,) = (np.diff(hashes[order]) == 0).nonzero()
    chain, start = (
        np.array([along[order[twins]], along[order[twins + 1]]]) for along in is_new.nonzero()
    )
    pairings = np.array([chain[0], chain[1], start[1] - start[0]])
    _, firsts, counts = np.unique(pairings, axis=1, return_index=True, return_counts=True)
    copies = []
    for twin in firsts[np.argsort(-counts, kind="stable")[:_LAGS_TRIED]]:
        (one, other), (here, there) = chain[:, twin].tolist(), start[:, twin].tolist()
        stretch = _common_stretch(probe[one], probe[other], here, there)
        if _is_no_coincidence(stretch, is_real):
            copies.append(_Copy(other, one, len(stretch)))
        elif len(stretch) < 2 * width:
            break
    return copies


def _common_stretch(one: Floats, other: Floats, here: int, there: int) -> Floats:
    """What two chains share around these places."""
    back = min(here, there)
    length = len(one) - max(here, there) + back
    one, other = one[here - back :][:length], other[there - back :][:length]
    ends = np.r_[-1, (one != other).nonzero()[0], length]
    after = ends.searchsorted(back)
    return one[ends[after - 1] + 1 : ends[after]]


def _is_no_coincidence(stretch: Floats, is_real: bool) -> bool:
    n_values, n_changes = len(np.unique(stretch)), int(np.count_nonzero(np.diff(stretch)))
    if is_real and n_values >= _SURE_REAL_VALUES and 4 * n_values > 3 * n_changes:
        return True
    # A new value, or the rarer of moving and staying, has a chance of at most a half.
    return max(n_values, min(n_changes, len(stretch) - 1 - n_changes)) >= _SURE_BITS


def _in_step(probe: Floats) -> list[_Copy]:
    """Chains with one seed and different starts draw together, without ever being equal."""
    end = probe[:, -_DRAWS_IN_STEP:]
    order = end.sum(-1).argsort(kind="stable")
    end = end[order]
    apart = abs(end[1:] - end[:-1]).sum(-1)
    # Antithetic chains take long steps, but are nearly back after two.
    moved = np.minimum(*(abs(end[1:, lag:] - end[1:, :-lag]).sum(-1) for lag in (1, 2)))
    return [
        _Copy(order[i + 1], order[i], end.shape[1])
        for i in (apart < _CLOSE * moved).nonzero()[0]
        if len(np.unique(end[i])) > _DRAWS_IN_STEP / 2
    ]


def _findings(evidence: Evidence, cells: Integers, copies: Integers) -> Iterator[Finding]:
    is_own = copies[:, 0] == copies[:, 1]
    for topic, found in (("identical_chains", copies[~is_own]), ("draw_order", copies[is_own])):
        if len(found) and not (topic == "draw_order" and evidence.run.disorder):
            chains = np.unique(found[:, :2])
            yield evidence.finding("fail", topic, cells, chains, draws=found[:, 2].max())


CHECK = Check(_find)
