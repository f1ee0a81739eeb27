"""A judgement's measures as tables: a row a variable, or a row a cell."""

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


def variables(evidence: Evidence) -> pd.DataFrame:
    """Every variable."""
    index, measures, worst = evidence.cells, evidence.measures, worst_cells(evidence)
    sizes, owners = np.diff(index.starts), index.owners(worst)
    starts, places = index.starts[:-1][sizes > 0], (np.cumsum(sizes > 0) - 1)[owners]
    columns = {
        "n_cells": sizes[owners],
        "n_failing": np.add.reduceat(evidence.causes >= 0, starts)[places],
        "r_hat": np.fmax.reduceat(measures[r_hat], starts)[places],
        **{ess.__name__: np.fmin.reduceat(measures[ess], starts)[places] for ess in _VALUES[1:]},
        "worst_cell": index.labels(worst),
        "cause": _cause_texts(evidence, worst),
    }
    frame = pd.DataFrame(columns, pd.Index(index.variables(worst), name="variable"))
    for name in (index.names[number] for number in (sizes == 0).nonzero()[0]):
        frame.loc[str(name)] = (0, 0, np.nan, np.nan, np.nan, "", "")
    return frame
