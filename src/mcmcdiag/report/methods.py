"""A paragraph on how a fit was checked, for a paper."""

from collections.abc import Mapping
from typing import Any

from mcmcdiag.report.sentences import filled
from mcmcdiag.words import printable

_NAMES = {name.lower(): name for name in ("PyMC", "NumPyro", "BlackJAX", "Stan", "Bambi")}
_PARAGRAPH = (
    "We ran {n_chains:chain} of {n_draws:draw} each",
    " with {is_nuts:?}the No-U-Turn sampler",
    "{is_nuts:?} in {sampler}",
    "{is_nuts:!} with {sampler}",
    ", through {interface}",
    "{is_thinned:?}, keeping one draw in {thin:.0f}",
    ", after {warmup:,.0f} warm-up iterations",
    ", at a target acceptance rate of {target_accept:.12g}",
    ". We assessed convergence with mcmcdiag",
    " {version}",
    ", by the ",
    "{is_nested:?}nested R-hat of Margossian et al. (2024, Bayesian Analysis)",
    "{is_nested:!}rank-normalised split R-hat",
    " and the bulk and tail effective sample sizes (ESS) of Vehtari et al. (2021, Bayesian "
    "Analysis 16(2), 667-718). The limits were an R-hat of {max_rhat:.12g} and an ESS of "
    "{min_ess:,.12g}",
    ". A quantity past the limit on {calibrated} counted as a failure only if Monte Carlo noise "
    "could not explain it, given the number of quantities",
    ". Over {n_cells:,} scalar quantities, the largest R-hat was {worst_rhat:rhat} and the "
    "smallest ESS was {lowest_ess:ess}",
    "{n_divergences:!}. There were no divergent transitions{has_divergence_count:?}",
    "{n_divergences:?}. The sampler had {n_divergences:divergence}",
    "{verdict:=pass}. The fit met these criteria.",
    "{verdict:=fail}. The fit did NOT meet these criteria ({topics}).",
    "{verdict:=undetermined}. The fit could NOT be judged in full ({topics}).",
)


def paragraph(facts: Mapping[str, Any]) -> str:
    """From a report's numbers and what it knows of the sampler."""
    problems = (found["topic"] for found in facts["findings"] if found["severity"] != "note")
    library, _, version = (facts.get("sampler") or "").partition(" ")
    called = facts.get("interface") or library
    more = {
        "sampler": f"{_NAMES.get(library, library)} {version}".strip() or None,
        "calibrated": " or ".join(facts.get("calibrated", ())) or None,
        "interface": _NAMES.get(called) if called != library else None,
        "is_thinned": facts.get("thin", 1) > 1,
        "is_nested": facts.get("rhat_name", "R-hat") != "R-hat",
        "has_divergence_count": facts.get("n_divergences") is not None,
        "topics": ", ".join(dict.fromkeys(problems)),
    }
    return printable(filled(_PARAGRAPH, {**facts, **more}))
