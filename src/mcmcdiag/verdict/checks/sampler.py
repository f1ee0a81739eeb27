"""Energy and tree depth, and which of the sampler's statistics could not be checked."""

from collections.abc import Iterator

import numpy as np

from mcmcdiag.engine.arrays import Floats
from mcmcdiag.estimators.energy import e_bfmi
from mcmcdiag.verdict.calibration import budgets
from mcmcdiag.verdict.calibration.chance import chi2_limit
from mcmcdiag.verdict.evidence import Check, Evidence
from mcmcdiag.verdict.findings import NONE, Finding

MIN_E_BFMI = 0.3
"""Betancourt (2016), as Stan and ArviZ apply it."""
_FEW_CHAINS = 8
"""With up to this many chains, the published limit applies to each as it stands."""


def _energy(evidence: Evidence, fractions: Floats) -> Iterator[Finding]:
    """`fractions` is (part, step method, chain)."""
    is_low = fractions < MIN_E_BFMI
    if is_low.any() and evidence.standard.n_chains > _FEW_CHAINS:
        # The lowest of many short chains is low by chance. So the median chain decides, unless one
        # is beyond chance, given that its energy has about E-BFMI / 2 independent squares a draw.
        typical = np.nanmedian(fractions, axis=-1, keepdims=True)
        degrees = max(int(evidence.standard.n_draws * min(np.nanmin(typical), 1) / 2), 1)
        by_chance = typical / chi2_limit(degrees, budgets.ENERGY / fractions.size) ** 2
        is_low &= (typical < MIN_E_BFMI) | (fractions < by_chance)
    if len(chains := is_low.any((0, 1)).nonzero()[0]):
        lowest = fractions[is_low].min()
        yield evidence.finding("fail", "e_bfmi", NONE, chains, limit=MIN_E_BFMI, lowest=lowest)


def _depth(evidence: Evidence) -> Iterator[Finding]:
    too_deep, depth = evidence.statistics.too_deep, evidence.statistics.depth
    if too_deep is not None and (count := np.count_nonzero(too_deep)):
        yield evidence.finding("note", "tree_depth", count=count, draws=too_deep.size)
    elif too_deep is None and depth is not None and (is_finite := np.isfinite(depth)).any():
        yield evidence.finding(
            "note", "tree_depth", count=None, deepest=int(depth[is_finite].max())
        )


def _find(evidence: Evidence) -> Iterator[Finding]:
    statistics, energy = evidence.statistics, None
    if statistics.flaw:
        yield evidence.finding("undetermined", "unusable_statistics", flaw=statistics.flaw)
        return
    if statistics.energy is not None:
        energy = e_bfmi(statistics.energy.transpose(0, 3, 1, 2))
        energy = None if np.isnan(energy).all() else energy
    if energy is not None:
        yield from _energy(evidence, energy)
    yield from _depth(evidence)
    depth = statistics.depth if statistics.too_deep is None else statistics.too_deep
    recorded = {"divergences": statistics.diverging, "E-BFMI": energy, "tree depth": depth}
    if missing := [name for name, values in recorded.items() if values is None]:
        yield evidence.finding("note", "missing_statistics", missing=missing)


CHECK = Check(_find)
