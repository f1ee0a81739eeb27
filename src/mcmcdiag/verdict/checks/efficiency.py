"""Too few effective draws."""

from collections.abc import Iterator

import numpy as np

from mcmcdiag.engine.arrays import Flags
from mcmcdiag.verdict.evidence import Check, Evidence
from mcmcdiag.verdict.findings import Finding, Severity
from mcmcdiag.verdict.measures import ess_bulk


def _under_target(
    evidence: Evidence, severity: Severity, topic: str, flags: Flags
) -> Iterator[Finding]:
    lowest, target = evidence.measures.ess, evidence.standard.ess_target
    if len(cells := flags.nonzero()[0]):
        cells = cells[np.argsort(lowest[cells], kind="stable")]
        value = lowest[cells[0]]
        kind = "bulk" if value == evidence.measures[ess_bulk][cells[0]] else "tail"
        yield evidence.finding(
            severity, topic, cells, count=len(cells), ess=value, kind=kind, target=target
        )


def _find(evidence: Evidence) -> Iterator[Finding]:
    return _under_target(evidence, "fail", "low_ess", evidence.is_slow)


def _by_chance(evidence: Evidence) -> Iterator[Finding]:
    is_under = evidence.moving & (evidence.measures.ess < evidence.standard.ess_target)
    return _under_target(evidence, "note", "ess_by_chance", is_under)


CHECK, REMARK = Check(_find, each_family=True), Check(_by_chance, each_family=True)
