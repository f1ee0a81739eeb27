"""Which estimator a `method` and a `prob` ask for."""

from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from mcmcdiag import options
from mcmcdiag.arguments import choose, listed, probabilities
from mcmcdiag.estimators import ess, mcse, summary
from mcmcdiag.labelled.results import Diagnostic
from mcmcdiag.options import ConventionName


def ess_diagnostic(
    method: str, prob: ArrayLike | None, relative: bool, convention: ConventionName | None
) -> Diagnostic:
    """The ESS of that method."""
    estimator = partial(choose("method", method, ess.METHODS), relative=relative)
    name = "relative effective sample size" if relative else "effective sample size"
    takers = ("quantile", "tail", "local")
    return _at(Diagnostic(name, method, estimator), prob, takers, convention)


def mcse_diagnostic(method: str, prob: ArrayLike | None) -> Diagnostic:
    """The MCSE of that method."""
    estimator = choose("method", method, mcse.METHODS)
    diagnostic = Diagnostic("Monte Carlo standard error", method, estimator, has_units=True)
    return _at(diagnostic, prob, ("quantile",), None)


def summary_diagnostic(probs: ArrayLike) -> Diagnostic:
    """The summary with these quantiles."""
    wanted = list(dict.fromkeys(probabilities(probs, argument="probs")))
    estimator = partial(summary.summary, probs=wanted)
    return Diagnostic("summary", "summary", estimator, {"summary": summary.columns(wanted)})


def _at(
    diagnostic: Diagnostic,
    prob: ArrayLike | None,
    takers: tuple[str, ...],
    convention: ConventionName | None,
) -> Diagnostic:
    method = diagnostic.method
    if method == "quantile":
        return diagnostic.at(prob)
    if method in takers:
        lower, upper = pair = _pair(method, prob, convention)
        attrs = {"prob_lower": lower, "prob_upper": upper}
        return replace(diagnostic, estimator=partial(diagnostic.estimator, prob=pair), attrs=attrs)
    if prob is not None:  # it would be ignored, so it is a mistake
        raise ValueError(f"method={method!r} takes no prob. These do: {listed(takers)}.")
    return diagnostic


def _pair(method: str, prob: ArrayLike | None, convention: ConventionName | None) -> list[float]:
    """The two probabilities of a tail or local ESS, in rising order."""
    if method == "tail":
        pair = probabilities(ess.TAIL_PROBS if prob is None else prob)
        if np.asarray(prob).ndim == 0 and len(pair) == 1:
            as_typed = not options.convention(convention).interpolates_quantiles
            pair.append(float(1 - (Fraction(str(pair[0])) if as_typed else pair[0])))
        pair.sort()
    else:
        pair = probabilities(prob, ends=True)
    if len(pair) != 2 or pair[0] > pair[1]:
        raise ValueError(f"method={method!r} needs prob=(lower, upper), not {prob!r}.")
    return pair
