"""What could not be judged, or only with a caveat: from the shape of the run and of its cells."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mcmcdiag.engine.reasons import Reason
from mcmcdiag.verdict.calibration.comparisons import ESS_PER_WALKER
from mcmcdiag.verdict.evidence import Check, Evidence
from mcmcdiag.verdict.findings import NONE, Finding
from mcmcdiag.verdict.measures import ALWAYS_LOG_ZERO, fell_back, has_log_zero

_USUAL_CHAINS = 4
"""Vehtari et al. (2021)."""


def _interrupted(evidence: Evidence) -> Finding:
    finished = evidence.finished
    planned = evidence.run.stopped_short_of or evidence.standard.n_draws
    facts: dict[str, Any] = {"finished": finished, "planned": planned}
    if len(lengths := np.sort(finished[finished > 0])) > 2:
        kept, kept_without = lengths[0] * len(lengths), lengths[1] * (len(lengths) - 1)
        if kept_without > kept:
            shortest = evidence.chain_labels[int(np.argmax(finished == lengths[0]))]
            facts |= {"lost_by_trim": lengths.sum() - kept, "kept_without": kept_without}
            facts["shortest"] = shortest
    unfinished = (finished < planned).nonzero()[0]
    return evidence.finding("undetermined", "interrupted", NONE, unfinished, **facts)


def _of_the_run(evidence: Evidence) -> Iterator[Finding]:
    run, standard, finding = evidence.run, evidence.standard, evidence.finding
    if (evidence.finished < standard.n_draws).any() or run.stopped_short_of:
        yield _interrupted(evidence)
    if standard.n_chains < 2:
        yield finding("undetermined", "too_few_chains", count=standard.n_chains)
    elif standard.n_chains < _USUAL_CHAINS:
        yield finding("note", "few_chains", count=standard.n_chains)
    if standard.n_draws < standard.min_draws:
        yield finding("undetermined", "too_few_draws", count=standard.n_draws)
    if run.is_weighted:
        yield finding("undetermined", "weights")
    if run.sampler.kind == "walkers":
        yield finding("note", "walkers", ess_per_walker=ESS_PER_WALKER)
    elif run.sampler.kind == "particles":
        yield finding("note", "particles")
    for what, why, matters in run.left_out:
        yield finding("undetermined" if matters else "note", "left_out", what=what, why=why)
    if evidence.skipped:
        yield finding("note", "skipped_variables", names=list(map(str, evidence.skipped)))
    if np.isin(evidence.measures.reason[evidence.family], [Reason.constant, ALWAYS_LOG_ZERO]).all():
        yield finding("undetermined", "all_constant")


def _of_cells(evidence: Evidence) -> Iterator[Finding]:
    measures, family = evidence.measures, evidence.family
    is_derived = np.array([role == "derived" for role in evidence.roles]).repeat(evidence.sizes)
    log_zero = measures[has_log_zero] | (measures.reason == ALWAYS_LOG_ZERO)
    nonfinite = (measures.reason == Reason.nonfinite) | (log_zero & ~is_derived)
    is_padded = (evidence.finished < evidence.standard.n_draws).any()
    if not is_padded and len(cells := (family & nonfinite).nonzero()[0]):
        yield evidence.finding("undetermined", "nonfinite", cells, count=len(cells))
    if 0 < len(cells := (family & (measures.reason == Reason.constant)).nonzero()[0]) < len(family):
        yield evidence.finding("note", "constant", cells, count=len(cells))
    if len(cells := (family & (measures[fell_back] > 0)).nonzero()[0]):
        yield evidence.finding("note", "arviz_convention", cells, count=len(cells))


OF_THE_RUN, OF_CELLS = Check(_of_the_run), Check(_of_cells, each_family=True)
