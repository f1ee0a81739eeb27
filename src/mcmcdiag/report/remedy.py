"""The remedy that a cause calls for, in words and in code."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mcmcdiag.report import snippets
from mcmcdiag.report.sentences import Template, filled
from mcmcdiag.verdict.causes.cause import Cause
from mcmcdiag.verdict.evidence import Evidence


@dataclass(frozen=True)
class Remedy:
    """What to change, so that the next fit passes.

    Attributes
    ----------
    action : str
        A fixed name, such as ``"non_centre"``, under which the manual describes it.
    variables : list of str
        Those to change, the main one first. Empty if only settings change.
    settings : dict
        Those to change, among ``target_accept``, ``max_depth``, ``draws``, ``warmup``, ``chains``
        and ``burn_in``.
    text : str
        What was seen, and the edit.
    code : str or None
        A few lines for the library that made the fit.
    """

    action: str
    variables: list[str] = field(hash=False)
    settings: dict[str, float] = field(hash=False)
    text: str
    code: str | None

    def __str__(self) -> str:
        return self.text


EDITS: dict[str, Template] = {
    "non_centre": (
        "Non-centre {vector}: sample standard offsets, and scale them by way of {scale}.",
        "{form:=steps} Then add them up.",
        "{form:=bends} Then multiply by the Cholesky factor of their correlation.",
    ),
    "centre": "Centre {vector}: sample the effects themselves, with {scale} in their prior.",
    "decorrelate": (
        "If {partner} multiplies a predictor, subtract about {shift:.4g} from that predictor, "
        "before taking any powers or products of it. "
        "Otherwise sample that combination in place of {leader}."
    ),
    "identify": (
        "The data leave that direction free, so anchor it: ",
        "{is_log:!}fix one of {variables} at zero, or make a vector among them sum to zero.",
        "{is_log:?}fix one of {variables} at 1, or sample only their product or ratio.",
    ),
    "break_symmetry": (
        "{symmetry:=labels}Keep the components in order by {main}, and start them in that order.",
        "{symmetry:=sign}Constrain {cell} to be positive, and start every chain in that mode, "
        "with all of {variables} to match.",
    ),
    "inspect_modes": (
        "Chains do not weigh modes. If one has a far lower log density, start the chains in the "
        "other, or rule it out with a prior on {main}. Otherwise use SMC or tempering."
    ),
    "bound": (
        "Declare that bound on {main}, so that the sampler can approach it smoothly. If it comes "
        "from the data or from another parameter, give it by that expression."
    ),
    "add_prior": "Give {variables} a proper prior, on the scale that is plausible.",
    "target_accept": (
        "Take smaller steps, with a target acceptance rate of {new_target_accept}",
        ", and take {new_draws:draw} a chain",
        ".",
    ),
    "max_depth": "Raise the limit to {new_max_depth}.",
    "more_draws": (
        "About {draws_needed:draw} a chain should pass.",
        "About {chains_needed:chain} of this length should pass.",
    ),
    "drop_burn_in": (
        "Drop the first {draws:draw}, with trim(data, burn_in={draws}) or --burn-in {draws}",
        "{is_enough:!}, and check again: that alone will not make the chains agree",
        ".",
    ),
    "more_warmup": "Warm up for {new_warmup:iteration}.",
    "new_seeds": "Give each chain a seed of its own, and pass each once.",
}


def edit_for(cause: Cause, facts: Mapping[str, Any]) -> str:
    """What to do. `facts` are those with which its finding was worded."""
    more = {"main": cause.variables[:1], "variables": cause.variables}
    words = filled(EDITS[str(cause.action)], {**facts, **more})
    if cause.variables and (target := cause.settings.get("target_accept")):
        words += f" Sample with a target acceptance rate of {target}."
    return words


def remedy_for(cause: Cause, evidence: Evidence, text: str) -> Remedy:
    """With its code."""
    code = snippets.code_for(cause, evidence)
    return Remedy(str(cause.action), cause.variables, cause.settings, text, code)
