"""Tell users which cells have no estimate, why, and what to do."""

import os
import warnings
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mcmcdiag.engine.arrays import Codes
from mcmcdiag.engine.reasons import Reason
from mcmcdiag.labelled.selection import Posterior
from mcmcdiag.words import counted, printable, some_of

_N_NAMED = 3

ALARMS = {
    Reason.too_few_chains: (
        "Diagnostics compare chains, so run at least two, and better four. For one chain, "
        'convention="arviz" estimates ESS and MCSE. Nested R-hat needs two superchains.'
    ),
    Reason.too_few_draws: (
        "The chains are too short. Sample for longer: R-hat and ESS need at least 4 draws a "
        "chain, and Pareto k 30 in all."
    ),
    Reason.nonfinite: (
        "Some draws are NaN or infinite. If sampling was interrupted, mcmcdiag.trim(data) cuts "
        "the padding; otherwise look for overflow or an undefined value in the model."
    ),
    Reason.stuck_chain: (
        "A chain kept one value for half of its length. Look at its trace: either the sampler is "
        "stuck, or this is a discrete variable whose other values are rare."
    ),
    Reason.unvisited_region: (
        "Half of a chain stayed on one side of the quantile in question, such as the 5% tail, so "
        "its efficiency there is unknown. If R-hat is fine, run longer chains; if not, the "
        'sampler has trouble reaching that region. convention="arviz" gives a rough number.'
    ),
    Reason.chains_disagree: (
        "The chains disagree, or have not begun to mix, so more of the same draws may not help. "
        "mcmcdiag.check(data) looks for the cause."
    ),
    Reason.heavy_tails: (
        "The tails are too heavy for this estimate to have a standard error, however long the run. "
        'Use method="quantile".'
    ),
}
"""The reasons that warn. The others are properties of healthy draws."""


class NotEstimableWarning(UserWarning):
    """Some cells are NaN for a reason that should not go unnoticed."""


@dataclass
class Affected:
    """How many cells share a reason, and the labels of the first few."""

    count: int = 0
    labels: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{counted(self.count, 'cell')} ({some_of(self.labels, self.count)})"


def tally(
    posterior: Posterior, name: Hashable, reasons: Codes
) -> tuple[int, dict[Reason, Affected]]:
    """The number of a variable's cells with any NaN, and those cells by reason."""
    if not np.count_nonzero(reasons):
        return 0, {}
    by_cell = reasons.reshape(posterior.n_cells(name), -1)
    cells = by_cell.any(-1).nonzero()[0]
    by_cell = by_cell[cells]
    affected = {}
    for reason in list(Reason)[1:]:
        if len(hits := cells[(by_cell == reason.value).any(-1)]):
            affected[reason] = Affected(len(hits), posterior.cells.labels_in(name, hits[:_N_NAMED]))
    return len(cells), affected


def warn_if_alarming(what: str, tallies: Iterable[dict[Reason, Affected]]) -> None:
    """One warning for all variables, because a minimum or maximum skips NaN."""
    alarming: dict[Reason, Affected] = {}
    for by_reason in tallies:
        for reason in by_reason.keys() & ALARMS:
            total = alarming.setdefault(reason, Affected())
            total.count += by_reason[reason].count
            total.labels = (total.labels + by_reason[reason].labels)[:_N_NAMED]
    if alarming:
        lines = [
            printable(f"- {reason.name}: {alarming[reason]}. {ALARMS[reason]}")
            for reason in sorted(alarming)
        ]
        message = "\n".join([f"Some values of the {what} are not estimable (NaN):", *lines])
        warn(message)


def warn(message: str, category: type[Warning] = NotEstimableWarning) -> None:
    """Point at the user's own line."""
    package = f"{Path(__file__).parents[1]}{os.sep}"
    warnings.warn(message, category, skip_file_prefixes=(package,))
