"""Word the findings, and lay out the parts of a report that its text and HTML share."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mcmcdiag.report.remedy import Remedy, edit_for, remedy_for
from mcmcdiag.report.sentences import N_NAMED, filled, first_few, named_chains
from mcmcdiag.report.topics import CAUSES, TOPICS, UNWORDED
from mcmcdiag.verdict.calibration.standard import MANY_CHAINS
from mcmcdiag.verdict.evidence import Evidence
from mcmcdiag.verdict.findings import Finding, outcome_of
from mcmcdiag.verdict.judge import Verdict
from mcmcdiag.verdict.measures import r_hat
from mcmcdiag.words import counted, ess_text, rhat_text, shortened, some_of

_HEADLINES = {
    "modes": "the chains are in different modes, so their pooled estimates are wrong",
    "improper": "the posterior looks improper, so these draws estimate nothing",
    "burn_in": "the first draws bias the estimates, and must be dropped",
    "identical_chains": "the chains are not independent, so their agreement shows nothing",
    "funnel": "part of the posterior was not explored, so estimates may be biased",
    "wall": "trajectories are cut short at an edge, so estimates may be biased",
    "ridge": "the chains crawl along a ridge, so some estimates are rough",
    "pinned_offsets": "the chains crawl in a scale, so some estimates are rough",
}
_FEW_DIVERGENCES = 0.005
"""Of the draws. Even if all of those were misplaced, a 5% quantile would move by a tenth of that
tail's weight."""
_CAVEAT = "Diagnostics can reveal trouble, but never prove convergence."
_BY_CHANCE = ("rhat_by_chance", "ess_by_chance")


class Outline(NamedTuple):
    """Plain text, so that it can be saved."""

    headline: str
    scope: str
    """What was checked and, after a pass, how near it came to the limits."""
    lead: list[tuple[str, str]]
    """Each with its heading: the cause or the first problem, what to do, and the symptoms."""
    others: list[tuple[str, str]]
    """Each with its severity."""


class _Worded(NamedTuple):
    finding: Finding
    seen: str
    advice: str
    brief: str


def _facts(finding: Finding, evidence: Evidence) -> dict[str, Any]:
    """A finding's own, and the names and phrases that templates use beside them."""
    own, cells, standard = finding.facts, finding.cells, evidence.standard
    facts = {
        "topic": finding.topic,
        "severity": finding.severity,
        "variables": finding.variables,
        "chains": named_chains(finding.chains),
        "rhat_name": standard.rhat_name,
        "library": evidence.run.sampler.library,
        "has_many_chains": standard.n_chains > MANY_CHAINS and standard.each_chain_mixes,
        "is_above_limit": (own.get("r_hat") or 0) > standard.rhat_limit,
        "is_bare": len(own.get("missing", ())) == 3 and evidence.run.sampler.kind == "chains",
        **own,
    }
    facts |= {
        name: shortened(own[name])
        for name in ("vector", "scale", "leader", "partner")
        if name in own
    }
    if len(cells):
        labels = [
            *map(shortened, evidence.cells.labels(evidence.measures.distinct(cells, N_NAMED)))
        ]
        facts["cell"] = labels[0]
        facts["cells"] = f"{counted(len(cells), 'cell')} ({some_of(labels, len(cells))})"
    if "offset" in own:
        facts["is_pair"] = abs(own["correlation"]) > 0.9  # else the others make the combination
        facts["times"] = f"{'-' if own['slope'] < 0 else '+'} {abs(own['slope']):.4g}"
    if lengths := own.get("finished"):
        facts["lengths"] = first_few(lengths if len(lengths) <= 8 else sorted(lengths), 8)
        labels = evidence.chain_labels
        dead = named_chains([label for label, n in zip(labels, lengths, strict=True) if not n])
        others = [label for label in labels if label != own.get("shortest")]
        facts["dead"] = dead and f"No draw came from {dead}"
        facts["others"] = repr(others) if len(others) < 8 else "others"
    if groups := own.get("groups"):
        sides = [
            f"{named_chains(g)} near {x:.3g}" for g, x in zip(groups, own["places"], strict=True)
        ]
        for number, density in enumerate(
            own.get("log_densities", ()) if not own["symmetry"] else ()
        ):
            sides[number] += f" (log density {density:.1f})"
        facts["sides"] = "; ".join(sides[:4] + ["and others"] * (len(sides) > 4))
    return facts


def _unknown_roles(verdict: Verdict) -> list[Finding]:
    """If the advice blames a variable that may be derived, or a cause may be hidden by some."""
    evidence, findings, cause = verdict
    roles = dict(zip(map(str, evidence.cells.names), evidence.roles, strict=True))
    blamed = (
        cause.variables if cause and cause.action else findings[0].variables if findings else []
    )
    names = [name for name in blamed if roles[name] == "unknown"]
    matters = names and len(roles) > 1 and (cause or findings[0].severity == "fail")
    return [evidence.finding("note", "unknown_roles", names=names)] if matters else []


def worded(verdict: Verdict) -> tuple[list[Finding], Remedy | None, Outline]:
    """The findings with their messages; the remedy; and the outline."""
    evidence, findings, cause = verdict
    remedy, parts = None, list[_Worded]()
    for finding in (*findings, *_unknown_roles(verdict)):
        more = cause.settings if cause and finding is cause.finding else {}
        own = finding.facts | {f"new_{name}": value for name, value in more.items()}
        topic, facts = TOPICS.get(finding.topic, UNWORDED), own | _facts(finding, evidence)
        seen, advice = filled(topic.seen, facts), filled(topic.advice, facts)
        if cause and cause.action and finding is cause.finding:
            advice = edit_for(cause, facts)
            remedy = remedy_for(cause, evidence, f"{seen} {advice}")
        elif parts and (topic.brief and finding.severity != "note"):
            advice = ""  # a symptom's advice would pull against that for the cause
        told = replace(finding, message=f"{seen} {advice}".strip(), facts=own)
        parts.append(_Worded(told, seen, advice, filled(topic.brief, facts)))
    findings = [part.finding for part in parts]
    outline = Outline(
        _headline(findings, remedy), _scope(findings, evidence), *_sections(parts, remedy)
    )
    return findings, remedy, outline


def _sections(
    parts: list[_Worded], remedy: Remedy | None
) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    lead, rest = [], parts
    if remedy or (parts and parts[0].finding.severity != "note"):
        first, *rest = parts
        heading = "Cause" if remedy or first.finding.topic in CAUSES else "Found"
        lead.append((f"{heading} ({first.finding.topic})", first.seen))
        if first.advice:
            lead.append((f"Remedy ({remedy.action})" if remedy else "Next", first.advice))
    symptoms = [part for part in rest if part.brief and part.finding.severity != "note"]
    for heading, role in (
        ("Symptoms" if remedy else "Also", None),
        ("Derived quantities", "derived"),
    ):
        briefs: dict[str, str] = {}
        for part in symptoms:
            if part.finding.facts.get("role") == role:  # of several R-hat, only the worst
                briefs.setdefault(part.finding.topic.partition("_")[0], part.brief)
        if briefs:
            lead.append((heading, f"{'; '.join(briefs.values())}."))
    others: list[tuple[str, str]] = [
        (part.finding.severity, part.finding.message)
        for part in rest
        if not any(part is symptom for symptom in symptoms)
        and (part.advice or part.finding.severity != "note" or part.finding.topic == "left_out")
        # Beside a failure, only a note that bears on its remedy is worth the room.
        and not (
            symptoms and part.finding.severity == "note" and part.finding.topic != "unknown_roles"
        )
    ]
    return lead, others


def _headline(findings: list[Finding], remedy: Remedy | None) -> str:
    """How bad it is."""
    problems = [finding for finding in findings if finding.severity != "note"]
    if not problems:
        return "no problem was found" + ", but sampling could be much faster" * bool(remedy)
    if outcome_of(problems) == "undetermined":
        return "not everything could be judged"
    first = problems[0]
    if all("role" in finding.facts for finding in problems):
        return "the parameters pass, but some derived quantities do not"
    if remedy and remedy.action == "more_draws":
        return "the run is too short, but shows no other problem"
    only_diverges = first.topic == "divergences" and len(problems) == 1
    if only_diverges and first.facts["count"] <= _FEW_DIVERGENCES * first.facts["draws"]:
        return f"{counted(first.facts['count'], 'divergence')}, in a fit that is otherwise good"
    return _HEADLINES.get(first.topic, "do not rely on these draws yet")


def _scope(findings: list[Finding], evidence: Evidence) -> str:
    standard, measures = evidence.standard, evidence.measures
    words = (
        f"{counted(len(evidence.cells), 'cell')}, {counted(standard.n_chains, 'chain')} of "
        f"{counted(standard.n_draws, 'draw')}."
    )
    if outcome_of(findings) != "pass":
        return words
    if not np.isnan(worst := np.fmax.reduce(measures[r_hat])):  # NaN if only a middle draw differs
        name = standard.rhat_name[0].upper() + standard.rhat_name[1:]
        words += f" {name} is at most {rhat_text(worst, standard.rhat_limit)}."
    lowest, diverging = np.fmin.reduce(measures.ess), evidence.statistics.diverging
    words += f" ESS is at least {ess_text(lowest)} (target {standard.ess_target:.12g})."
    words += " No draw diverged." * (diverging is not None and not diverging.any())
    if not standard.each_chain_mixes:
        words += " This assumes that each superchain's chains started from one point."
    by_chance = (finding.message for finding in findings if finding.topic in _BY_CHANCE)
    return " ".join([words, *by_chance, _CAVEAT])
