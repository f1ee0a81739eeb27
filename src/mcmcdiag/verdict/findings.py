"""What a check returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from mcmcdiag.engine.arrays import Integers

type Severity = Literal["fail", "undetermined", "note"]
type Outcome = Literal["pass", "fail", "undetermined"]

NONE: Integers = np.empty(0, np.int64)


@dataclass(frozen=True)
class Finding:
    """One thing that `check` found.

    Attributes
    ----------
    severity : {"fail", "undetermined", "note"}
        A note leaves the verdict alone.
    topic : str
        A fixed name for programs, such as ``"divergences"``.
    message : str
        What was seen and, in the finding that leads the report, what to do.
    variables : list of str
        The variables concerned, worst first.
    chains : list
        The labels of the chains concerned.
    facts : dict
        Every number in the message, ready for JSON. ``role`` is ``"derived"`` in a finding on the
        derived quantities.
    """

    severity: Severity
    topic: str
    message: str = ""
    variables: list[str] = field(default_factory=list, hash=False)
    chains: list[Any] = field(default_factory=list, hash=False)
    facts: dict[str, Any] = field(default_factory=dict, hash=False)
    cells: Integers = field(default_factory=NONE.copy, compare=False, repr=False)

    def __str__(self) -> str:
        return self.message


def outcome_of(findings: Iterable[Finding]) -> Outcome:
    """The gravest severity, or a pass if there are only notes."""
    severities = {finding.severity for finding in findings}
    if "fail" in severities:
        return "fail"
    return "undetermined" if "undetermined" in severities else "pass"
