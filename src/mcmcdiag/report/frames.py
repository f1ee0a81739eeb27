"""A judgement's measures as tables: a row a variable, or a row a cell."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mcmcdiag.engine.arrays import Integers
from mcmcdiag.verdict.judgement import Evidence
from mcmcdiag.verdict.measures import ess_bulk, ess_tail, fell_back, r_hat

_VALUES = (r_hat, ess_bulk, ess_tail)


def needing_attention(evidence: Evidence) -> Integers:
    """Worst first."""
    return evidence.measures.worst_first(
        (evidence.causes >= 0).nonzero()[0], evidence.standard.rhat_limit
    )


def _cause_texts(evidence: Evidence, cells: Integers) -> list[str]:
    texts = np.array([*(outcome.cause for outcome in evidence.outcomes), ""], object)
    return list(texts[evidence.causes[cells]])


def cells(evidence: Evidence, which: Integers) -> pd.DataFrame:
    """Some cells, with their values and cause."""
    index, measures = evidence.cells, evidence.measures
    names = np.array([str(name) for name in index.names], object)
    columns = {
        "variable": names[index.owners(which)],
        **{measure.__name__: measures[measure][which] for measure in _VALUES},
        "cause": np.array(_cause_texts(evidence, which), object),
        "convention": np.array(["paper", "arviz"], object)[np.sign(measures[fell_back][which])],
    }
    return pd.DataFrame(columns, pd.Index(index.labels(which), name="cell"))


def worst_cells(evidence: Evidence) -> Integers:
    """Each variable's worst cell, the likeliest culprit's first. Empty variables have none."""
    index, measures = evidence.cells, evidence.measures
    lowest = np.nan_to_num(measures.ess, nan=np.inf)
    slowest = [
        start + lowest[start:stop].argmin()
        for start, stop in zip(index.starts[:-1], index.starts[1:], strict=True)
        if stop > start
    ]
    blamed = [outcome.cells for outcome in evidence.outcomes[:1] if outcome.cause]
    passing = np.array(slowest, np.int64)
    ranked = np.concatenate(
        [*blamed, needing_attention(evidence), passing[lowest[passing].argsort(kind="stable")]]
    )
    return np.asarray(ranked[np.sort(np.unique(index.owners(ranked), return_index=True)[1])])


class VariableRow(NamedTuple):
    """A variable's size, and the worst of each of its values."""

    variable: str
    n_cells: int
    n_failing: int
    r_hat: float
    ess_bulk: float
    ess_tail: float
    worst_cell: str
    cause: str

    @property
    def ess(self) -> float:
        """The lower of bulk and tail."""
        return float(np.fmin(self.ess_bulk, self.ess_tail))


def variable_rows(evidence: Evidence, worst: Integers) -> list[VariableRow]:
    """A row for each of `worst_cells`, or for some of them."""
    index, measures = evidence.cells, evidence.measures
    sizes, owners = np.diff(index.starts), index.owners(worst)
    starts, places = index.starts[:-1][sizes > 0], (np.cumsum(sizes > 0) - 1)[owners]
    numbers = (
        sizes[owners],
        np.add.reduceat(evidence.causes >= 0, starts)[places],
        np.fmax.reduceat(measures[r_hat], starts)[places],
        *(np.fmin.reduceat(measures[ess], starts)[places] for ess in (ess_bulk, ess_tail)),
    )
    texts = index.labels(worst), _cause_texts(evidence, worst)
    columns = index.variables(worst), *(column.tolist() for column in numbers), *texts
    return list(map(VariableRow._make, zip(*columns, strict=True)))


def variables(evidence: Evidence) -> pd.DataFrame:
    """Every variable."""
    index, rows = evidence.cells, variable_rows(evidence, worst_cells(evidence))
    for number in (np.diff(index.starts) == 0).nonzero()[0]:
        rows.append(VariableRow(str(index.names[number]), 0, 0, np.nan, np.nan, np.nan, "", ""))
    return pd.DataFrame(rows).set_index("variable")
