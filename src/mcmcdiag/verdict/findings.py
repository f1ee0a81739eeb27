"""What a rule returns."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from mcmcdiag.engine.arrays import Integers

type Severity = Literal["fail", "undetermined", "note"]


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
        What was seen and, where there is one, the next step.
    variables : list of str
        The variables concerned, worst first.
    chains : list
        The labels of the chains concerned.
    facts : dict
        Every number in the message, ready for JSON.
    """

    severity: Severity
    topic: str
    message: str
    variables: list[str] = field(default_factory=list, hash=False)
    chains: list[Any] = field(default_factory=list, hash=False)
    facts: dict[str, Any] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True, eq=False)
class Outcome:
    """A finding as its rule states it, by position, before it is labelled and put in order."""

    severity: Severity
    topic: str
    statement: str
    advice: str = ""
    """Of the failures, only the first keeps its advice. A note without any is not printed."""
    cells: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    """Worst first."""
    cause: str = ""
    """A few words for the tables. Cells with a cause need attention."""
    chains: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    facts: dict[str, Any] = field(default_factory=dict)
    pair: tuple[int, int] | None = None
    """Two cells that show the cause when plotted against each other."""
    is_symptom: bool = False
    """It may follow from what later rules find, so it goes after them."""

    @property
    def message(self) -> str:
        """The statement and its advice."""
        return f"{self.statement} {self.advice}".strip()
