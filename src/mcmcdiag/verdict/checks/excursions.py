"""A stretch of draws far from the others: at the start, at the end, or in mid-run.

Ranks hide it: ten wild draws in 1,000 triple the sd, but leave R-hat and ESS as they were.
"""

import math
from collections.abc import Iterator

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats, Integers
from mcmcdiag.engine.draws import Draws
from mcmcdiag.verdict.block import Block
from mcmcdiag.verdict.calibration import budgets
from mcmcdiag.verdict.calibration.batches import spread
from mcmcdiag.verdict.calibration.chance import Contrast, chances_of
from mcmcdiag.verdict.evidence import Check, Evidence
from mcmcdiag.verdict.findings import Finding
from mcmcdiag.verdict.measures import OF_THE_FOLD, ess_bulk, location_chance

_MIN_DRAWS = 16
"""An eighth of a chain is then two draws."""
MATERIAL_SD, _MATERIAL_MEAN = 1.1, 0.05
"""A start matters if dropping it changes the sd by a tenth, or the mean by 0.05 sd, which is the
MCSE at an ESS of 400."""
_WINDOWS = (32, 8)
"""The first 1/32 and 1/8 of a chain."""
_N_TESTS = 2 + 2 * len(_WINDOWS)
_CURVED = 1.5
"""A window is a start, and no steady drift, if it is off by this many times the gap between the
chain's halves. A steady drift gives 7/8."""
_WILD, _ARRIVED = 5, 1.5
"""Distances from the median, in interquartile ranges: 6.7 and 2 sd of a normal law."""
_WILD_RUN = 3
"""Fewer wild draws in a row are an outlier of a heavy tail."""
_LONGER_STAYS = 3
"""Stays far out in a tail may be this many times as long as those in its first 5%. The benchmark's
heavy-tailed kinds need it."""


def _centre(block: Block) -> Floats:
    """The median and the interquartile range."""
    lower, median, upper = block.draws.ranking.left_quantiles((0.25, 0.5, 0.75))
    return np.array([median, upper - lower])


def _extremes(block: Block) -> Floats:
    """How far the lowest and highest draws lie from the median, in interquartile ranges."""
    median, width = block[_centre]
    return np.asarray(abs(np.array([block.draws.lowest, block.draws.highest]) - median) / width)


def _edges(block: Block) -> Floats:
    """The same for the nearest of a chain's first draws and of its last, as (edge, cell, chain)."""
    (median, width), chains = block[_centre][..., None, None], block.chains
    edges = np.array([chains[..., :_WILD_RUN], chains[..., -_WILD_RUN:]])
    return np.asarray((abs(edges - median) / width).min(-1))


def edge_distance(block: Block) -> Floats:
    """The largest of `_edges`."""
    return np.asarray(block[_edges].max((0, 2)))


def mid_run_distance(block: Block) -> Floats:
    """The larger of `_extremes`, counting only those in the middle three quarters of a chain."""
    draws = block.draws
    when = draws.ranking.positions[:, [0, -1]].T % draws.n_draws / draws.n_draws
    return np.where(abs(when - 0.5) < 3 / 8, block[_extremes], 0).max(0)


# The start and the end


def _all_far(block: Block, draw: int) -> Floats:
    """Fisher's combination of the chains' two-sided ranks at one draw. They should be uniform."""
    from scipy.special import chdtrc, ndtr

    draws, degrees = block.draws, 2 * block.standard.n_starts
    combined = -np.log(2 * ndtr(-abs(draws.scores.at(draws.chains.starts + draw)))).mean(-1)
    return np.asarray(chdtrc(degrees, degrees * combined))


def _one_wild(block: Block, edge: int) -> Floats:
    """The chance that a chain's edge lies so far beyond the draws of the other half of the run.

    Their tail is continued as a power law, which is too heavy for lighter ones, and so is safe.
    """
    (median, width), nearest = block[_centre], block[_edges][edge].max(-1)
    chances, half = np.ones(len(nearest)), block.draws.n_draws // 2
    if len(rows := ((nearest > _WILD) & (width > 0)).nonzero()[0]):
        others = block.chains[rows, :, :half] if edge else block.chains[rows, :, half:]
        others = (
            np.sort(abs(others.reshape(len(rows), -1) - median[rows, None])) / width[rows, None]
        )
        count = others.shape[1]
        shoulder, furthest = others[:, -1 - count // 10], others[:, -1]
        power = np.log(count / 10) / np.log(furthest / shoulder)
        # Half of that power allows for its own error.
        beyond = block.draws.n_chains / count * (nearest[rows] / furthest) ** (-power / 2)
        chances[rows] = np.where(nearest[rows] > furthest, beyond, 1)
    return chances


def _early_windows(block: Block) -> Floats:
    """The chance that all chains, or one, are as far off in each window, as (window, cell)."""
    draws, scores, contrasts = block.draws, block.draws.scores, []
    if not block.standard.each_chain_mixes:
        return np.ones((len(_WINDOWS), draws.n_cells))
    offsets, variance = spread(scores)
    gaps, sd = offsets[:, ::2] - offsets[:, 1::2], np.sqrt(variance)[:, None]
    centre = scores.at(np.array([0])) + scores.moments.means.mean(-1, keepdims=True)
    for length in _window_lengths(draws).tolist():
        off = (scores.leading_means(draws.n_chains, length) - centre) / sd
        oddest = np.arange(draws.n_cells), abs(off).argmax(-1)
        for mean, gap, n_chains in (
            (off.mean(-1), gaps.mean(-1), draws.n_chains),
            (off[oddest], gaps[oddest], 1),
        ):
            is_start, count = block.usable & (abs(mean) > _CURVED * abs(gap)), n_chains * length
            value, n_tests = np.square(mean) * count, _N_TESTS * draws.n_chains / n_chains
            contrasts.append(Contrast(value, is_start, n_tests, 1, count, 1 / n_chains))
    chances = chances_of(scores, block.standard, budgets.FAR_START, *contrasts, late=True)
    return np.asarray(chances.reshape(len(_WINDOWS), 2, -1).min(1))


def _window_lengths(draws: Draws) -> Integers:
    return np.array([max(draws.n_draws // parts, 1) for parts in _WINDOWS])


def start_chance(block: Block) -> Floats:
    """That healthy chains start as far away."""
    if block.draws.n_draws < _MIN_DRAWS:
        return np.ones(block.draws.n_cells)
    at_first = _N_TESTS * np.fmin(_all_far(block, 0), _one_wild(block, 0))
    return np.asarray(np.fmin(at_first, block[_early_windows].min(0)))


def burn_in(block: Block) -> Integers:
    """About how many draws are a far start. Zero if dropping them would change little."""
    draws, found = block.draws, np.zeros(block.draws.n_cells, np.int64)
    if not len(rows := (block.usable & (block[start_chance] < budgets.FAR_START)).nonzero()[0]):
        return found
    (median, width), half = block[_centre][:, rows, None, None], draws.n_draws // 2
    arrival = (abs(block.chains[rows, :, :half] - median) <= _ARRIVED * width).argmax(-1).max(-1)
    windows = (block[_early_windows][:, rows] < budgets.FAR_START) * _window_lengths(draws)[:, None]
    shortest = np.where(windows[0], windows[0], windows[-1])
    found[rows] = np.clip(np.maximum(2 * arrival, shortest), 1, half)
    # Judged at the next power of two, so that a block has few different lengths.
    powers = np.ceil(np.log2(np.maximum(found[rows], windows.max(0)))).astype(int)
    counts = np.minimum(2**powers, half)
    for count in np.unique(counts):
        some = rows[counts == count]
        rest = Draws(block.chains[some, :, count:], draws.convention, draws.scratch)
        changes_sd = abs(np.log(draws.sd[some] / rest.sd)) > math.log(MATERIAL_SD)
        found[some] *= changes_sd | (abs(draws.mean[some] - rest.mean) > _MATERIAL_MEAN * rest.sd)
    return found


def end_chance(block: Block) -> Floats:
    """That the last draws of healthy chains are as wild."""
    if block.draws.n_draws < _MIN_DRAWS:
        return np.ones(block.draws.n_cells)
    chances = _one_wild(block, 1)
    if (all_wild := (block[_edges][1] > _WILD).all(-1) & (block[_centre][1] > 0)).any():
        chances[all_wild] = np.minimum(chances, _all_far(block, block.draws.n_draws - 1))[all_wild]
    return 2 * chances


# In mid-run


def visit_chance(block: Block) -> Floats:
    """That a healthy chain stays wild for as long, if that alone leaves the mean's ESS too low.

    Stays in a tail have a geometric law, whose mean the other stays in that tail give. Draws with
    heavy tails that mix well come straight back, however far they go.
    """
    draws, (median, width) = block.draws, block[_centre]
    ranking, chances, count = draws.ranking, np.ones(draws.n_cells), draws.size // 20
    least = max(math.ceil(draws.size / block.standard.usual_ess_target), _WILD_RUN)
    for side in (1, -1) if count > least else ():
        ordered, positions = ranking.ordered[:, ::side], ranking.positions[:, ::side]
        is_wild = abs(ordered[:, least - 1] - median) > _WILD * width
        if not len(rows := (is_wild & (width > 0)).nonzero()[0]):
            continue
        tail = positions[rows, :count].astype(np.int64)
        wild = abs(ordered[rows, :count] - median[rows, None]) > _WILD * width[rows, None]
        in_mid_run = (tail % draws.n_draws > 0) & (tail % draws.n_draws < draws.n_draws - 1)
        longest, start = _longest_run(np.sort(np.where(wild & in_mid_run, tail, -1)))
        n_stays = np.count_nonzero(np.diff(np.sort(tail)) > 1, axis=-1)
        usual = _LONGER_STAYS * np.maximum((count - longest) / np.maximum(n_stays, 1), 1)
        is_visit = (longest >= least) & (start % draws.n_draws > 1)
        is_visit &= (start + longest) % draws.n_draws < draws.n_draws - 1
        chances[rows] = np.minimum(chances[rows], np.where(is_visit, np.exp(-longest / usual), 1))
    return chances


def _longest_run(positions: Integers) -> tuple[Integers, Integers]:
    """The length and start of the longest run of successive numbers in each sorted row."""
    places = np.arange(positions.shape[1])
    firsts = np.maximum.accumulate((np.diff(positions, prepend=-9) != 1) * places, axis=-1)
    rows, last = np.arange(len(positions)), (places - firsts).argmax(-1)
    return last - firsts[rows, last] + 1, positions[rows, firsts[rows, last]]


def _has_excuse(evidence: Evidence) -> Flags:
    """Cells whose wild edge is like visits that their variable makes in mid-run too.

    A spike and slab leaves its spike now and then, and among many cells one does so at an edge.
    """
    measures, sizes = evidence.measures, evidence.sizes
    furthest = np.fmax.reduceat(measures[mid_run_distance], evidence.cells.starts[:-1][sizes > 0])
    distance, furthest = measures[edge_distance], furthest.repeat(sizes[sizes > 0])
    return np.asarray((np.minimum(distance, furthest) > _WILD) & (distance < 3 * furthest))


def _find(evidence: Evidence) -> Iterator[Finding]:
    measures, density, shares = evidence.measures, evidence.log_density, evidence.shares
    at_edges = shares * ~_has_excuse(evidence)
    lengths = measures[burn_in] * (measures[start_chance] < budgets.FAR_START * at_edges)
    in_density = 0
    if density is not None:
        level = budgets.FAR_START * budgets.LOG_DENSITY_SHARE / len(density.reason)
        in_density = int((density[burn_in] * (density[start_chance] < level)).max())
    if (lengths.any() or in_density) and evidence.run.sampler.kind != "particles":
        cells = lengths.nonzero()[0]
        cells, count = cells[np.argsort(-lengths[cells], kind="stable")], len(cells)
        draws = max(lengths.max(), in_density)
        yield evidence.finding("fail", "burn_in", cells, draws=draws, count=count)
    for topic, flags in (
        ("far_end", measures[end_chance] < budgets.FAR_END * at_edges),
        ("far_visit", measures[visit_chance] < budgets.FAR_VISIT * shares),
    ):
        if len(cells := evidence.worst_first(flags)):
            yield evidence.finding("fail", topic, cells, count=len(cells))


_MEASURES = (start_chance, burn_in, end_chance, visit_chance, edge_distance, mid_run_distance)
CHECK = Check(_find, _MEASURES, each_family=True)
START_COLUMNS = (ess_bulk, location_chance, start_chance, burn_in, *OF_THE_FOLD)
"""Enough to tell whether some draws start well, agree and mix."""
