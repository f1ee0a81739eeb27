"""Energy and tree depth, and which of the sampler's statistics could not be checked."""

from collections.abc import Iterator

import numpy as np

from mcmcdiag.engine.arrays import Floats
from mcmcdiag.estimators.energy import e_bfmi
from mcmcdiag.verdict.chance import f_limit
from mcmcdiag.verdict.findings import Outcome
from mcmcdiag.verdict.fit import Fit, Rule
from mcmcdiag.words import counted

MIN_E_BFMI = 0.3
"""Betancourt (2016), as Stan and ArviZ apply it."""
_FALSE_ALARMS = 0.002
_FEW_CHAINS = 8
"""Up to here, the published limit applies to every chain as it stands."""


def _energy(fit: Fit, fractions: Floats) -> Iterator[Outcome]:
    """`fractions` is (part, step method, chain)."""
    is_low = fractions < MIN_E_BFMI
    if not is_low.any():
        return
    # Among many short chains the lowest is low by chance. Then the typical one decides, unless one
    # is beyond chance: its energy has about E-BFMI / 2 independent squares a draw.
    typical = np.nanmedian(fractions, axis=-1, keepdims=True)
    degrees = max(int(fit.standard.n_draws * min(np.nanmin(typical), 1) / 2), 1)
    by_chance = typical / f_limit(degrees, np.inf, _FALSE_ALARMS / fractions.size) ** 2
    if fit.standard.n_chains > _FEW_CHAINS:
        is_low &= (typical < MIN_E_BFMI) | (fractions < by_chance)
    if len(chains := is_low.any((0, 1)).nonzero()[0]):
        lowest = fractions[is_low].min()
        yield Outcome(
            "fail",
            "e_bfmi",
            f"E-BFMI is below {MIN_E_BFMI} in {fit.named_chains(chains)}, down to {lowest:.3f}: "
            "the sampler explores the tails poorly.",
            "Reparameterise, or use firmer priors.",
            chains=chains,
            facts={"limit": MIN_E_BFMI, "lowest": lowest},
        )


def _depth(fit: Fit) -> Iterator[Outcome]:
    too_deep, depth = fit.statistics.too_deep, fit.statistics.depth
    if too_deep is not None and (count := int(np.count_nonzero(too_deep))):
        yield Outcome(
            "note",
            "tree_depth",
            f"{count:,} of {counted(too_deep.size, 'draw')} hit the maximum tree depth, "
            "which slows sampling.",
            "" if fit.found() else f"Raise {fit.setting('depth') or 'that limit'}.",
            facts={"count": count, "draws": too_deep.size},
        )
    elif too_deep is None and depth is not None and np.isfinite(depth).any():
        deepest = int(np.nanmax(depth))
        statement = f"The tree depth reached {deepest}, but its limit is unknown."
        yield Outcome("note", "tree_depth", statement, facts={"count": None, "deepest": deepest})


def _find(fit: Fit) -> Iterator[Outcome]:
    statistics = fit.statistics
    if statistics.flaw:
        statement = f"The sampler's statistics {statistics.flaw}, so they were not checked."
        advice = "Pass the sampler's own result, or cut every group alike, as mcmcdiag.trim does."
        yield Outcome("undetermined", "unusable_statistics", statement, advice)
        return
    energy = None
    if statistics.energy is not None:
        energy = e_bfmi(statistics.energy.transpose(0, 3, 1, 2))
        energy = None if np.isnan(energy).all() else energy
    if energy is not None:
        yield from _energy(fit, energy)
    yield from _depth(fit)
    depth = statistics.depth if statistics.too_deep is None else statistics.too_deep
    recorded = {"divergences": statistics.diverging, "E-BFMI": energy, "tree depth": depth}
    missing = [name for name, values in recorded.items() if values is None]
    if missing:
        is_bare = len(missing) == len(recorded) and fit.run.sampler.kind == "chains"
        statement = f"Not checked, as the sampler's statistics are missing: {', '.join(missing)}."
        advice = "If it was HMC or NUTS, pass its whole result." * is_bare
        if statistics.diverging is not None and (setting := fit.setting("statistics")):
            advice = f"Run with {setting}."
        yield Outcome("note", "missing_statistics", statement, advice, facts={"missing": missing})


RULE = Rule(_find)
