"""What the shape of the run and the sampler's own statistics show."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import xarray as xr

from mcmcdiag.engine.arrays import AnyArray, Integers
from mcmcdiag.engine.draws import MIN_DRAWS
from mcmcdiag.estimators.energy import e_bfmi
from mcmcdiag.labelled.selection import Posterior
from mcmcdiag.verdict.findings import N_SHOWN, Finding
from mcmcdiag.words import counted, shortened, some_of

MIN_E_BFMI = 0.3
_N_CHAINS_NAMED = 8
_DEPTH_LIMIT_FLAGS = ("reached_max_treedepth", "maxdepth_reached", "reached_max_tree_depth")


def shape_findings(posterior: Posterior, finished: Integers) -> Iterator[Finding]:
    """Too few chains or draws, or chains that did not finish."""
    n_chains, n_draws = posterior.n_chains, posterior.n_draws
    if (finished < n_draws).any():
        shortest = np.sort(np.argsort(finished, kind="stable")[:_N_CHAINS_NAMED])
        which = "the chains" if n_chains == len(shortest) else "the shortest chains"
        advice = "Use mcmcdiag.trim(data), or --trim, to judge the finished part."
        yield Finding(
            "undetermined",
            "interrupted",
            f"The run is padded with NaN: {which} finished "
            f"{', '.join(map(str, finished[shortest]))} of {n_draws} draws. "
            + (advice if finished.any() else "Sample again."),
        )
    if n_chains < 2:
        message = f"With {counted(n_chains, 'chain')} there is nothing to compare. Run four."
        yield Finding("undetermined", "too_few_chains", message)
    elif n_chains < 4:
        message = f"Only {n_chains} chains: four or more are likelier to reveal trouble."
        yield Finding("note", "few_chains", message)
    if n_draws < MIN_DRAWS:
        message = f"Too few draws to judge: {n_draws} a chain. Sample for longer."
        yield Finding("undetermined", "too_few_draws", message)
    if skipped := posterior.skipped:
        names = some_of([shortened(str(name)) for name in skipped[:N_SHOWN]], len(skipped))
        message = f"Not judged, as they are not real-valued draws: {names}."
        yield Finding("note", "skipped_variables", message)
    if posterior.source.library == "emcee":
        message = "emcee's walkers are not independent chains, so R-hat and ESS look too good."
        yield Finding("note", "walkers", message)


def sampler_findings(posterior: Posterior, finished: Integers) -> Iterator[Finding]:
    """Divergences, energy and tree depth, and which of them were not recorded."""
    statistics = posterior.sampler_statistics
    if statistics is None and posterior.source.sampler_statistics:
        message = "The sampler's statistics do not have the draws' dims, so were not checked."
        yield Finding("undetermined", "unusable_statistics", message)
        return
    statistics = statistics or xr.Dataset()
    diverging, energy, too_deep = (
        _statistic(statistics, posterior.sample_dims, names)
        for names in (["diverging"], ["energy"], _DEPTH_LIMIT_FLAGS)
    )
    draws = counted(int(finished.sum()), "draw")
    if diverging is not None and (count := _n_flagged(diverging)):
        yield Finding(
            "fail",
            "divergences",
            f"{counted(count, 'divergence')} in {draws}: estimates may be biased. "
            "Reparameterise (non-centre hierarchical scales), or raise the target acceptance rate.",
        )
    if energy is not None:
        chains = energy.astype(np.float64).transpose(0, 2, 1)
        fractions = np.array([np.fmin.reduce([e_bfmi(part) for part in c]) for c in chains])
        if len(low := (fractions < MIN_E_BFMI).nonzero()[0]):
            labels = statistics.get_index(posterior.sample_dims[0])
            names = list(map(str, labels[low[:_N_CHAINS_NAMED]]))
            yield Finding(
                "fail",
                "e_bfmi",
                f"E-BFMI is below {MIN_E_BFMI} in chain{'s' * (len(low) > 1)} "
                f"{some_of(names, len(low))}, down to {fractions[low].min():.3f}: the sampler "
                "explores the tails poorly. Reparameterise, or use firmer priors.",
            )
        energy = None if np.isnan(fractions).all() else energy
    if too_deep is not None and (count := _n_flagged(too_deep)):
        message = f"{count:,} of {draws} hit the maximum tree depth, which slows sampling."
        yield Finding("note", "tree_depth", message)
    recorded = {"divergences": diverging, "E-BFMI": energy, "tree depth": too_deep}
    if missing := [name for name, values in recorded.items() if values is None]:
        message = f"Not checked, as the sampler's statistics are missing: {', '.join(missing)}."
        yield Finding("note", "missing_statistics", message)


def _statistic(
    statistics: xr.Dataset, dims: Sequence[Hashable], names: Sequence[str]
) -> AnyArray | None:
    """The first that is recorded, as (chain, draw, step method)."""
    for variable in map(statistics.variables.get, names):
        if variable is not None and variable.size and set(dims) <= set(variable.dims):
            values = variable.transpose(*dims, ...).values
            return values.reshape(*values.shape[:2], -1)
    return None


def _n_flagged(flags: AnyArray) -> int:
    return int(np.count_nonzero((flags > 0).any(-1)))  # NaN padding is not a flag
