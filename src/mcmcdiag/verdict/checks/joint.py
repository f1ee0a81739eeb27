"""Chains that agree in every cell, but not in a combination of cells.

The early draws give each chain's direction away from the rest. The late draws are projected on it
and tested as one series. Held out, they keep the test valid however the cells depend on each other.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.engine.conventions import PAPER
from mcmcdiag.engine.draws import Draws
from mcmcdiag.engine.scratch import Scratch
from mcmcdiag.engine.series import Measured, Segments
from mcmcdiag.verdict.calibration import budgets
from mcmcdiag.verdict.calibration.batches import chain_offsets
from mcmcdiag.verdict.calibration.chance import Contrast, chances_of
from mcmcdiag.verdict.calibration.standard import Standard
from mcmcdiag.verdict.evidence import Check, Evidence
from mcmcdiag.verdict.findings import Finding
from mcmcdiag.verdict.twins import SIGNATURE, twins_among

_MATERIAL_SHIFT = 0.45
"""In sd of the projection. One chain of four this far off gives an R-hat of 1.02."""
_PART = 0.45
"""The early and the late draws are each this share of a chain. The gap between them keeps
autocorrelation from carrying a direction over."""
_CARRIED_OVER = 0.5
"""Across that gap, a slow component carries over at most this share of a healthy run's chance
offsets. The benchmark's kinds "slow component" need the allowance."""
_MAX_WHITENED, _DRAWS_PER_WHITENED = 96, 10
"""With ten draws a cell, chance leaves the smallest variance at (1 - 10^-1/2)^2, about a half."""
_MAX_SQUARED = 12
_LEAST_ESS, _MIN_DRAWS = 100, 20
"""In slower or shorter chains, the early draws' offsets outlast the gap."""
_ROUNDING = 1e-10
"""Variance below this share is exact dependence, as in a simplex, and is not blown up."""
_N_CHAINS_TRIED = 4


class _Shift(NamedTuple):
    chain: int
    size: float
    weights: Floats


def _find(evidence: Evidence) -> Iterator[Finding]:
    standard, (cells, draws) = evidence.standard, evidence.sampled
    is_fit = standard.each_chain_mixes and standard.n_chains > 1 and standard.n_draws >= _MIN_DRAWS
    is_unmixed = evidence.disagrees | (evidence.is_slow & (evidence.measures.ess < _LEAST_ESS))
    if len(cells) < 2 or not is_fit or is_unmixed.any() or not evidence.moving[cells].all():
        return
    n = int(_PART * standard.n_draws)
    room = min(_MAX_WHITENED, standard.n_chains * n // _DRAWS_PER_WHITENED)
    # Whitening shows a shift across a ridge. If there is no room for all, ridges go first.
    chosen, values = cells[:room], draws[:room]
    if len(twins := twins_among(evidence.measures, evidence.finite, room // 2, but=chosen)):
        chosen = np.array(list(dict.fromkeys([*twins, *chosen]))[:room])
        values = evidence.draws(chosen)
    curved = _with_products(chosen[:_MAX_SQUARED], values[:_MAX_SQUARED], n)
    for whiten, members, part in ((True, chosen, values), (False, cells, draws), (True, *curved)):
        if 1 < len(members) <= (room if whiten else len(cells)) and (
            shift := _shift(part, n, standard, whiten=whiten)
        ):
            sizes = abs(shift.weights)
            order = members[np.argsort(-sizes)].tolist()
            heavy = dict.fromkeys(order[: np.count_nonzero(sizes > sizes.max() / 3)])
            count, chains = max(len(heavy), 2), np.array([shift.chain])
            heaviest = np.array(list(dict.fromkeys(order))[:count])
            yield evidence.finding("fail", "joint", heaviest, chains, shift=shift.size, count=count)
            return


def _with_products(cells: Integers, draws: Floats, n: int) -> tuple[Integers, Floats]:
    """With their squares, which straighten a curved ridge; and with the product of the pair whose
    correlation differs most between the chains' early draws, once under each of its cells.
    """
    early = draws[..., :n]
    draws = (draws - early.mean((1, 2), keepdims=True)) / early.std((1, 2), keepdims=True)
    ranges = np.ptp(np.vecdot(draws[:, None, :, :n], draws[..., :n]), axis=-1)
    pair = list(np.unravel_index(np.triu(ranges, 1).argmax(), ranges.shape))
    product = draws[pair].prod(0)
    return np.r_[cells, cells, cells[pair]], np.concatenate([draws, draws**2, [product, product]])


def _shift(draws: Floats, n: int, standard: Standard, *, whiten: bool) -> _Shift | None:
    """The chain that is off, if one is."""
    n_cells, n_chains, _ = draws.shape
    starts = np.arange(n_chains) * draws.shape[2]
    ends = Segments(np.concatenate([starts, starts + draws.shape[2] - n]), n)
    moments = Measured(lambda: draws.reshape(n_cells, -1), n_cells, ends, Scratch()).moments
    means, late_means = moments.means[:, :n_chains], moments.means[:, n_chains:]
    sd = np.sqrt(moments.sums_of_squares[:, :n_chains].mean(-1) / n)
    scale = np.where((sd > 0) & np.isfinite(sd), 1 / sd, 0)[:, None]
    offsets = directions = _from_the_rest(means) * scale
    if whiten:
        centred = draws[..., :n] - (means + draws[:, :1, 0])[..., None]
        centred = centred.reshape(n_cells, -1) * scale
        # Not as one matrix product, after which BLAS's threads would spin.
        correlations = np.vecdot(centred[:, None], centred) / centred.shape[1]
        directions = np.linalg.solve(correlations + _ROUNDING * np.eye(n_cells), offsets)
    chains = np.argsort(-(directions * offsets).sum(0), kind="stable")[:_N_CHAINS_TRIED]
    weights = (directions * scale)[:, chains].T
    # Independent cells would give the projection this sd, and dependent ones seldom much less.
    usual_sd = np.sqrt((directions * offsets).sum(0))[chains]
    late_offsets = (weights * _from_the_rest(late_means)[:, chains].T).sum(-1)
    if not (late_offsets > _MATERIAL_SHIFT / 2 * usual_sd).any():
        return None

    projected = np.einsum("di,ijk->djk", weights, draws[..., -n:])
    shifts = _confirmed_shifts(np.nan_to_num(projected), chains, n_cells, standard)
    best = int(shifts.argmax())
    chain = int(chains[best])
    return _Shift(chain, shifts[best], directions[:, chain]) if shifts.any() else None


def _confirmed_shifts(late: Floats, chains: Integers, n_cells: int, standard: Standard) -> Floats:
    """How far each chain is off in its own row of (chain tried, chain, draw), or else zero."""
    n_tried, n_chains, n = late.shape
    series, share = Draws(late, PAPER, Scratch()).scores, (n_chains - 1) / n_chains
    shifts = np.nan_to_num(chain_offsets(series, n_chains)[np.arange(n_tried), chains] / share)
    # Over many cells, slow components add up to a shift too, but to a like one in every chain.
    # So only the excess over the other chains' shift is tested, with half again for their noise.
    others = np.array([np.median(np.delete(shifts, place)) for place in range(n_tried)])
    most_carried = _CARRIED_OVER * math.sqrt(n_cells * standard.slowest_healthy / n / share)
    excess = np.maximum(shifts - np.clip(1.5 * others, 0, most_carried), 0)
    loosened = math.sqrt((standard.rhat_limit**2 - 1) * n_chains) * standard.is_loosened
    is_material = shifts > max(_MATERIAL_SHIFT, loosened)
    contrast = Contrast(np.square(excess) * n * share, is_material, n_tried, 1, n)
    (chances,) = chances_of(series, standard, budgets.JOINT, contrast)
    return np.where(chances < budgets.JOINT, shifts, 0)


def _from_the_rest(means: Floats) -> Floats:
    n_chains = means.shape[1]
    return np.asarray((means - means.mean(-1, keepdims=True)) * n_chains / (n_chains - 1))


CHECK = Check(_find, SIGNATURE)
