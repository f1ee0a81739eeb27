"""Settings of HMC that fall short, where nothing points to the model."""

import numpy as np

from mcmcdiag.verdict.causes.cause import Case, Cause
from mcmcdiag.verdict.causes.length import draws_needed
from mcmcdiag.verdict.evidence import TARGETS
from mcmcdiag.verdict.measures import r_hat

_UNRELATED = 1.5
"""An R-hat above which chains are in different places, and smaller steps will not join them."""
_TOO_MANY = 0.04
"""The share of divergent draws above which more than the step size is wrong, at a usual target. In
the benchmark, smaller steps cured fits with up to 2.3%, and none with over this."""
OFTEN = 0.05
"""The share of draws at the depth limit, below which it cannot be what holds the chains back."""
_USUAL_DEPTH, _DEEPEST = 10, 14
"""Every library's default; and where a draw costs 16,000 gradients, and more is no remedy."""


def large_steps(case: Case) -> Cause | None:
    """Divergences with no other cause."""
    evidence, found = case.evidence, case.found.get("divergences")
    if found is None or "divergences" not in case.problems:
        return None
    is_apart = np.fmax.reduce(evidence.measures[r_hat][evidence.family], initial=1) > _UNRELATED
    is_severe = case.crawls or found.facts["count"] > _TOO_MANY * found.facts["draws"]
    if is_apart or (is_severe and not evidence.aimed_low):
        flags = evidence.statistics.diverging
        is_at_start = flags is not None and bool(flags.all(-1).any())
        return Cause(case.extended("divergences", is_severe=True, is_at_start=is_at_start), None)
    finding = case.extended("divergences", target_accept=evidence.target_accept)
    if not (higher := [target for target in TARGETS[1:] if target > evidence.target_accept]):
        return Cause(finding, None)
    settings = {"target_accept": higher[0]}
    if "low_ess" in case.problems and (needed := draws_needed(evidence)):
        settings["draws"] = int(
            min(needed, 4 * evidence.standard.n_draws) * evidence.run.sampler.thin
        )
    return Cause(finding, "target_accept", settings=settings)


def short_trees(case: Case) -> Cause | None:
    """Slow chains whose trajectories are cut off."""
    statistics = case.evidence.statistics
    if not case.problems or case.share_too_deep < OFTEN:
        return None
    used = case.evidence.run.sampler.max_tree_depth
    if used is None and statistics.depth is not None:
        used = np.nanmax(statistics.depth)
    if not (used := used or _USUAL_DEPTH) < _DEEPEST:
        return None
    finding = case.finding("short_trees", share=case.share_too_deep, depth=int(used))
    return Cause(finding, "max_depth", settings={"max_depth": max(int(used) + 2, _USUAL_DEPTH)})


def lowered_depth(case: Case) -> Cause | None:
    """The same, under a limit below the default."""
    cause = short_trees(case)
    return cause if cause and cause.finding.facts["depth"] < _USUAL_DEPTH else None
