"""What could not be judged, or only with a caveat: from the shape of the run and of its cells."""

from collections.abc import Iterator

import numpy as np

from mcmcdiag.engine.draws import MIN_DRAWS
from mcmcdiag.engine.reasons import Reason
from mcmcdiag.verdict.findings import Outcome
from mcmcdiag.verdict.fit import Fit, Rule, first_few
from mcmcdiag.verdict.measures import fell_back
from mcmcdiag.verdict.standard import ESS_PER_WALKER, MANY_CHAINS
from mcmcdiag.words import counted

_N_LENGTHS_NAMED = 8
_USUAL_CHAINS = 4
"""Vehtari et al. (2021)."""


def _interrupted(fit: Fit) -> Outcome:
    finished, planned = fit.finished, fit.run.stopped_short_of or fit.standard.n_draws
    shortest = np.sort(np.argsort(finished, kind="stable")[:_N_LENGTHS_NAMED])
    which = "the chains" if len(finished) == len(shortest) else "the shortest chains"
    facts = {"finished": finished, "planned": planned}
    advice = "Use mcmcdiag.trim(data), or --trim, to judge the finished part."
    if len(lengths := np.sort(finished[finished > 0])) > 2:
        kept, kept_without = lengths[0] * len(lengths), lengths[1] * (len(lengths) - 1)
        if kept_without > kept:
            short = int(np.flatnonzero(finished == lengths[0])[0])
            rest = [label for chain, label in enumerate(fit.chain_labels) if chain != short]
            keep = rest if len(rest) <= _N_LENGTHS_NAMED else "[the others]"
            facts |= {"lost_by_trim": lengths.sum() - kept, "kept_without": kept_without}
            advice += (
                f" That throws away {facts['lost_by_trim']:,} draws. To keep {kept_without:,}, "
                f"leave {fit.named_chains(np.array([short]))} out first, with "
                f"trim(mcmcdiag.read(data).sel(chain={keep})); but it may be slow for a reason."
            )
    return Outcome(
        "undetermined",
        "interrupted",
        f"The run is unfinished: {which} finished "
        f"{', '.join(map(str, finished[shortest]))} of {planned} draws.",
        advice if finished.any() else "Sample again.",
        chains=(finished < planned).nonzero()[0],
        facts=facts,
    )


def _shape(fit: Fit) -> Iterator[Outcome]:
    n_chains, n_draws = fit.standard.n_chains, fit.standard.n_draws
    if n_chains < 2:
        statement = f"With {counted(n_chains, 'chain')} there is nothing to compare."
        yield Outcome(
            "undetermined", "too_few_chains", statement, "Run four.", facts={"count": n_chains}
        )
    elif n_chains < _USUAL_CHAINS:
        statement = f"Only {n_chains} chains."
        advice = "Four or more are likelier to reveal trouble."
        yield Outcome("note", "few_chains", statement, advice, facts={"count": n_chains})
    if n_draws < (MIN_DRAWS if fit.standard.superchains is None else 1):
        statement = f"Too few draws to judge: {n_draws} a chain."
        advice = f"Sample for longer{', or pass superchain_ids' * (n_chains > MANY_CHAINS)}."
        yield Outcome("undetermined", "too_few_draws", statement, advice, facts={"count": n_draws})


def _kind(fit: Fit) -> Iterator[Outcome]:
    if fit.run.is_weighted:
        statement = "The draws have weights, which mcmcdiag does not use."
        advice = "Judge the weights by their own Pareto k, and drop them to judge the chains."
        yield Outcome("undetermined", "weights", statement, advice)
    if fit.run.sampler.kind == "walkers":
        statement = "Walkers are not independent chains, so R-hat and ESS can look too good."
        advice = f"Aim for an ESS of {ESS_PER_WALKER} a walker, and compare a second ensemble."
        yield Outcome(
            "note", "walkers", statement, advice, facts={"ess_per_walker": ESS_PER_WALKER}
        )
    elif fit.run.sampler.kind == "particles":
        statement = "These are particles: R-hat shows only whether separate runs agree."
        advice = "Do not read ESS as for a chain, since it misses their shared ancestry."
        yield Outcome("note", "particles", statement, advice)
    for what, why, matters in fit.run.left_out:
        statement, facts = f"{what} was left out, as {why}.", {"what": what, "why": why}
        yield Outcome("undetermined" if matters else "note", "left_out", statement, facts=facts)
    if skipped := fit.skipped:
        statement = f"Not judged, as they are not real-valued draws: {first_few(skipped)}."
        advice = "Pass them as real numbers if they matter."
        yield Outcome(
            "note", "skipped_variables", statement, advice, facts={"names": list(map(str, skipped))}
        )


def _cells(fit: Fit, is_padded: bool) -> Iterator[Outcome]:
    reason = fit.measures.reason
    if not is_padded and len(nonfinite := (reason == Reason.nonfinite).nonzero()[0]):
        yield Outcome(
            "undetermined",
            "nonfinite",
            f"NaN or infinite draws leave {fit.named(nonfinite)} unjudged.",
            "Look for overflow or undefined values in the model, or leave those variables out.",
            cells=nonfinite,
            cause="NaN or infinite draws",
            facts={"count": len(nonfinite)},
        )
    constant = (reason == Reason.constant).nonzero()[0]
    if len(constant) == len(reason):
        why = "Every cell is constant" if len(constant) else "There are no cells"
        yield Outcome("undetermined", "all_constant", f"{why}, so there is nothing to judge.")
    elif len(constant):
        statement = f"Constant, at least up to rounding, and not judged: {fit.named(constant)}."
        yield Outcome("note", "constant", statement, cells=constant, facts={"count": len(constant)})
    if len(cells := fit.measures[fell_back].nonzero()[0]):
        statement = (
            f"The default estimator gives NaN in {fit.named(cells)}, for ties, a missed tail or "
            'alternating draws, so the "arviz" convention stood in.'
        )
        yield Outcome(
            "note", "arviz_convention", statement, cells=cells, facts={"count": len(cells)}
        )


def _find(fit: Fit) -> Iterator[Outcome]:
    is_padded = bool((fit.finished < fit.standard.n_draws).any())
    if is_padded or fit.run.stopped_short_of:
        yield _interrupted(fit)
    yield from _shape(fit)
    yield from _kind(fit)
    yield from _cells(fit, is_padded)


RULE = Rule(_find)
