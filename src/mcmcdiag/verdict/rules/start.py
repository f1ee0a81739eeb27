"""A far start or end. Ranks hide it: ten wild draws in 1,000 triple the sd, but not R-hat."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats, Integers
from mcmcdiag.engine.conventions import PAPER
from mcmcdiag.engine.draws import Draws
from mcmcdiag.engine.scratch import Scratch
from mcmcdiag.verdict.batches import spread
from mcmcdiag.verdict.block import Block
from mcmcdiag.verdict.chance import Contrast, beyond_chance, f_limit
from mcmcdiag.verdict.findings import Outcome
from mcmcdiag.verdict.fit import N_SUSPECTS, Fit, Rule
from mcmcdiag.verdict.measures import ON_FOLD, ON_SCORES, Measures, low_ess
from mcmcdiag.words import counted, rounded_up

_FALSE_ALARMS = 0.003
_MIN_DRAWS = 16
"""An eighth of a chain is then two draws."""
_MATERIAL_SD, _MATERIAL_MEAN = 1.1, 0.05
"""Dropping the start changes the sd by a tenth, or the mean by the MCSE of an ESS of 400."""
_OVERWHELMING_SD = 2
"""From here on most of the variance is the start's, so it is the cause whatever else is wrong."""
_WINDOWS = (32, 8)
"""The first 1/32 and 1/8 of a chain."""
_N_TESTS = 2 + 2 * len(_WINDOWS)
_MOST_DROPPED = 0.6
"""A start is at most half of a chain, and rounding it up adds at most a tenth."""
_CURVED = 1.5
"""A steady drift puts the first eighth 7/8 of the gap between the halves away; a start, further."""
_WILD, _ARRIVED = 5, 1.5
"""In interquartile ranges from the median: 6.7 and 2 sd of a normal law."""
_WILD_RUN = 3


def burn_in(block: Block) -> Integers:
    """About how many draws are a far start. Zero unless that is material and beyond chance."""
    draws, found = block.draws, np.zeros(block.draws.n_cells, np.int64)
    if draws.n_draws < _MIN_DRAWS:
        return found
    level = block.standard.level(_FALSE_ALARMS, _N_TESTS)
    chains = draws.values.reshape(draws.n_cells, draws.n_chains, draws.n_draws)
    median, width = block[_median_and_width]
    shortest, longest = _early_window(block, level)
    is_far = _all_far(block, 0, level) | _one_starts_wild(chains, median, width, level)
    if len(rows := (block.usable & (is_far | (longest > 0))).nonzero()[0]):
        half = draws.n_draws // 2
        distance = abs(chains[rows, :, :half] - median[rows, None, None])
        has_arrived = distance <= _ARRIVED * width[rows, None, None]
        arrival = has_arrived.argmax(-1).max(-1)
        found[rows] = np.clip(np.maximum(2 * arrival, shortest[rows]), 1, half)
        # Judged at the next power of two, so that a block has few different lengths.
        powers = np.ceil(np.log2(np.maximum(found, longest)[rows])).astype(int)
        counts = np.minimum(2**powers, half)
        for count in np.unique(counts):
            some = rows[counts == count]
            inflation, bias = _effect(draws, count, some)
            changes_sd = abs(np.log(inflation)) > math.log(_MATERIAL_SD)
            found[some] *= changes_sd | (bias > _MATERIAL_MEAN)
    return found


def runs_off(block: Block) -> Flags:
    """Whether the last draws are as wild as a far start's would be."""
    draws = block.draws
    if draws.n_draws < _MIN_DRAWS:
        return np.zeros(draws.n_cells, bool)
    level = block.standard.level(_FALSE_ALARMS, _N_TESTS)
    backward = draws.values.reshape(draws.n_cells, draws.n_chains, draws.n_draws)[..., ::-1]
    median, width = block[_median_and_width]
    all_wild = (abs(backward[..., 0] - median[:, None]) > _WILD * width[:, None]).all(-1)
    is_far = all_wild & _all_far(block, draws.n_draws - 1, level) if all_wild.any() else all_wild
    return np.asarray(block.usable & (is_far | _one_starts_wild(backward, median, width, level)))


def _median_and_width(block: Block) -> Floats:
    lower, median, upper = block.draws.ranking.left_quantiles((0.25, 0.5, 0.75))
    return np.array([median, upper - lower])


def _all_far(block: Block, draw: int, level: float) -> Flags:
    """Fisher's combination of the chains' two-sided ranks at one draw. They should be uniform."""
    from scipy.special import ndtr

    draws = block.draws
    combined = -np.log(2 * ndtr(-abs(draws.scores.at(draws.chains.starts + draw)))).mean(-1)
    # The chains of a superchain share a start, which need only be typical.
    members = block.standard.superchains
    n_starts = draws.n_chains if members is None else len(members)
    return np.asarray(combined > f_limit(2 * n_starts, math.inf, level))


def _early_window(block: Block, level: float) -> Integers:
    """The shortest and longest early window in which all chains are off, or one. Zero if none."""
    draws, scores = block.draws, block.draws.scores
    if block.standard.superchains is not None:
        return np.zeros((2, draws.n_cells), np.int64)
    offsets, variance = spread(scores)
    gaps, sd = offsets[:, ::2] - offsets[:, 1::2], np.sqrt(variance)[:, None]
    centre = scores.at(np.array([0])) + scores.moments.means.mean(-1, keepdims=True)
    lengths, contrasts = [], []
    for length in (max(draws.n_draws // share, 1) for share in _WINDOWS):
        off = (scores.leading_means(draws.n_chains, length) - centre) / sd
        oddest = np.arange(draws.n_cells), abs(off).argmax(-1)
        for mean, gap, n_chains in (
            (off.mean(-1), gaps.mean(-1), draws.n_chains),
            (off[oddest], gaps[oddest], 1),
        ):
            is_start, count = block.usable & (abs(mean) > _CURVED * abs(gap)), n_chains * length
            value, own_level = np.square(mean) * count, level * n_chains / draws.n_chains
            contrasts.append(Contrast(value, is_start, own_level, 1, count, 1 / n_chains))
            lengths.append(length)
    flags = np.array(beyond_chance(scores, block.standard, *contrasts, late=True))
    windows = flags * np.array(lengths)[:, None]
    return np.array([windows[flags.argmax(0), np.arange(draws.n_cells)], windows.max(0)])


def _one_starts_wild(chains: Floats, median: Floats, width: Floats, level: float) -> Flags:
    """A chain's first draws all lie further out than the later draws' tail can explain.

    That tail is continued as a power law, which is too heavy for lighter ones, and so is safe.
    """
    nearest = abs(chains[..., :_WILD_RUN] - median[:, None, None]).min(-1).max(-1)
    is_wild: Flags = (nearest > _WILD * width) & (width > 0)
    if len(rows := is_wild.nonzero()[0]):
        later = abs(chains[rows, :, chains.shape[2] // 2 :] - median[rows, None, None])
        later = np.sort(later.reshape(len(rows), -1))
        n_later = later.shape[1]
        shoulder, furthest = later[:, -1 - n_later // 10], later[:, -1]
        power = np.log(n_later / 10) / np.log(furthest / shoulder)
        # Half of that power allows for its own error.
        chance = chains.shape[1] / n_later * (nearest[rows] / furthest) ** (-power / 2)
        is_wild[rows] = (nearest[rows] > furthest) & (chance < level)
    return is_wild


def _effect(whole: Draws, count: int, rows: Integers) -> tuple[Floats, Floats]:
    """The sd with the start over that without; and the change in the mean, in the latter."""
    chains = whole.values.reshape(whole.n_cells, whole.n_chains, whole.n_draws)
    rest = Draws(chains[rows, :, count:], whole.convention, whole.scratch)
    return whole.sd[rows] / rest.sd, abs(whole.mean[rows] - rest.mean) / rest.sd


def _find(fit: Fit) -> Iterator[Outcome]:
    lengths, density = fit.measures[burn_in], fit.log_density
    in_density = 0 if density is None else int(density[burn_in].max())
    if not (lengths.any() or in_density) or fit.run.sampler.kind == "particles":
        return
    cells = lengths.nonzero()[0]
    cells = cells[np.argsort(-lengths[cells], kind="stable")]
    draws = fit.draws(np.union1d(cells[:N_SUSPECTS], fit.suspects[0]))
    if in_density and fit.statistics.log_density is not None:
        draws = np.concatenate([draws, fit.statistics.log_density[:1, :, fit.statistics.kept]])
    least = max(int(lengths.max()), in_density)
    count, rest = _cure(fit, draws, least)
    statement, inflation = "The chains start far from the posterior", 1.0
    if len(cells):
        first = Draws(fit.draws(cells[:N_SUSPECTS]), PAPER, Scratch())
        with np.errstate(all="ignore"):
            effects, _ = _effect(first, count, np.arange(first.n_cells))
        effects = np.nan_to_num(effects, nan=1, posinf=1)
        cells[:N_SUSPECTS] = cells[np.argsort(-effects, kind="stable")]
        inflation = effects.max()
        statement += f" in {fit.named(cells)}"
    else:
        statement += ", as the log density shows"
    if inflation > _MATERIAL_SD:
        statement += (
            f", which makes the sd of {fit.label(cells[0])} {inflation:.1f} times too large"
        )
    advice = (
        f"Drop the first {counted(count, 'draw')}, with trim(data, burn_in={count}) or "
        f"--burn-in {count}"
    )
    if rest is None:
        advice += ", and check again: that alone will not make the chains agree."
    else:
        advice += ", and sample for longer." if rest[low_ess].any() else "."
    is_cause = rest is not None or inflation > _OVERWHELMING_SD
    yield Outcome(
        "fail",
        "burn_in",
        f"{statement}.",
        advice,
        cells=cells,
        cause="burn-in left in",
        facts={"draws": count, "count": len(cells), "sd_ratio": inflation},
        is_symptom=not is_cause,
    )


def advised_burn_in(fit: Fit) -> int:
    """The draws to drop. None if the far start is only a symptom of what leads the report."""
    starts = (outcome for outcome in fit.outcomes if outcome.topic == "burn_in")
    return next((o.facts["draws"] for o in starts if o.advice or not o.is_symptom), 0)


def _cure(fit: Fit, draws: Floats, least: int) -> tuple[int, Measures | None]:
    """The fewest draws without which these cells start well and agree, and their measures then."""
    count = first = rounded_up(least)
    while count <= _MOST_DROPPED * fit.standard.n_draws:
        # Tested as if they were the only cells, which is stricter, so the whole run has a margin.
        standard = replace(fit.standard, n_cells=len(draws), n_draws=fit.standard.n_draws - count)
        rest = Measures.of(draws[..., count:], standard, (*ON_SCORES, burn_in, *ON_FOLD))
        if not (rest[burn_in].any() or rest.disagrees.any()):
            return count, rest
        count = rounded_up(1.5 * count + 1)
    return first, None


def _find_far_end(fit: Fit) -> Iterator[Outcome]:
    if len(cells := fit.worst_first(fit.measures[runs_off])):
        yield Outcome(
            "fail",
            "far_end",
            f"The last draws lie far from all the others in {fit.named(cells)}.",
            "Look at the trace: the run blew up, or found a new region, or its end was "
            "never written.",
            cells=cells,
            cause="wild last draws",
            facts={"count": len(cells)},
        )


RULE, FAR_END = Rule(_find, (burn_in,)), Rule(_find_far_end, (runs_off,))
