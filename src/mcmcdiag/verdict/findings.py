"""What the cells' numbers mean, in sentences."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.engine.blocks import estimate_cells
from mcmcdiag.engine.conventions import PAPER
from mcmcdiag.estimators import pareto
from mcmcdiag.verdict import inspection
from mcmcdiag.verdict.cells import Cause, JudgedCells
from mcmcdiag.words import counted, rounded, shortened, some_of

Severity: TypeAlias = Literal["fail", "undetermined", "note"]

N_SHOWN = 3
"""The cells that a sentence names, or that the figure traces."""
_N_TAILS_FITTED = 20
_SUSPECT_TAIL_WEIGHT = 1.8
_MAX_PARETO_K = 0.5

_DISAGREEMENTS = {
    Cause.location: "disagree in location",
    Cause.scale: "disagree in scale",
    Cause.drift: "drift between their halves",
}


@dataclass(frozen=True)
class Finding:
    """One thing that `check` found. A note leaves the verdict alone."""

    severity: Severity
    topic: str
    message: str

    def __str__(self) -> str:
        return self.message


class CellFindings:
    """Reads a bounded number of the worst cells again, to say what is wrong with them."""

    def __init__(self, cells: JudgedCells, *, longer_run_may_help: bool) -> None:
        self._cells, self._thresholds = cells, cells.thresholds
        self._longer_run_may_help = longer_run_may_help
        self._saw_divergence_flags = "diverging" in (cells.posterior.sampler_statistics or ())
        found = [members for cause in _DISAGREEMENTS if len(members := cells.having(cause))]
        self._disagreeing = sorted(found, key=lambda members: -cells.r_hat[members[0]])
        moving = cells.worst_first[cells.cause[cells.worst_first] > Cause.stuck_chain]
        low = moving[cells.ess[moving] < cells.thresholds.min_ess]
        self._inefficient = low[np.argsort(cells.ess[low], kind="stable")]
        (heavy,) = (cells.column["tail_weight"] > _SUSPECT_TAIL_WEIGHT).nonzero()
        self._heavy = heavy[np.argsort(-cells.column["tail_weight"][heavy], kind="stable")]
        wanted = [
            *(worst[:1] for worst in self._disagreeing),
            self._inefficient[:1],
            self._heavy[:_N_TAILS_FITTED],
            cells.shown(N_SHOWN),
        ]
        self.draws: dict[int, Floats] = cells.draws(np.unique(np.concatenate(wanted)))

    def __iter__(self) -> Iterator[Finding]:
        yield from self._stuck()
        yield from map(self._disagreement, self._disagreeing)
        if len(self._inefficient):
            yield self._low_ess(self._inefficient)
        yield from self._not_judged()
        yield from self._heavy_tails()

    def _named(self, cells: Integers) -> str:
        labels = [shortened(label) for label in self._cells.labels(cells[:N_SHOWN])]
        return f"{counted(len(cells), 'cell')} ({some_of(labels, len(cells))})"

    def _label(self, cell: int) -> str:
        return shortened(self._cells.labels(np.array([cell]))[0])

    def _chains(self, positions: Integers) -> list[str]:
        posterior = self._cells.posterior
        return [str(posterior.chain_labels[chain]) for chain in positions]

    def _stuck(self) -> Iterator[Finding]:
        if len(frozen := self._cells.having(Cause.frozen)):
            yield Finding(
                "fail",
                "frozen_chains",
                f"The chains are frozen at different values in {self._named(frozen)}. "
                "The sampler is not moving: check the step size and the model's gradients.",
            )
        if len(stuck := self._cells.having(Cause.stuck_chain)):
            chains = np.unique(self._cells.column["stuck_chain"][stuck]).astype(np.int64)
            n_stuck = int(max(len(chains), self._cells.column["n_stuck"][stuck].max()))
            names = some_of(self._chains(chains[:N_SHOWN]), n_stuck)
            who = f"Chain {names} is" if n_stuck == 1 else f"{n_stuck} chains ({names}) are"
            yield Finding(
                "fail",
                "stuck_chain",
                f"{who} stuck, or nearly so, in {self._named(stuck)}. "
                "Check the starting point, and reparameterise if it recurs.",
            )

    def _disagreement(self, cells: Integers) -> Finding:
        worst, max_rhat = int(cells[0]), self._thresholds.max_rhat
        cause = Cause(self._cells.cause[worst])
        r_hat = rounded("r_hat", self._cells.r_hat[worst])
        if float(r_hat) <= max_rhat:
            r_hat = f"{self._cells.r_hat[worst]:.6f}"
        message = (
            f"The chains {_DISAGREEMENTS[cause]} in {counted(len(cells), 'cell')}: R-hat "
            f"reaches {r_hat} for {self._label(worst)} (limit {max_rhat:g})."
        )
        if (odd := inspection.odd_chain(self.draws[worst], max_rhat)) is not None:
            (chain,) = self._chains(np.array([odd]))
            message += f" The odd one is chain {chain}: without it, that R-hat passes."
        if cause == Cause.drift:
            message += " Slow mixing or too short a warm-up does this."
        return Finding("fail", f"rhat_{cause.name}", message)

    def _low_ess(self, cells: Integers) -> Finding:
        worst, min_ess = int(cells[0]), self._thresholds.min_ess
        lowest = self._cells.ess[worst]
        kind = "bulk" if lowest == self._cells.column["ess_bulk"][worst] else "tail"
        message = (
            f"ESS is below {min_ess:,.12g} in {counted(len(cells), 'cell')}, down to a {kind} ESS "
            f"of {int(lowest):,} for {self._label(worst)}."
        )
        if self._longer_run_may_help and inspection.gains_from_more_draws(self.draws[worst]):
            needed = _rounded_up(self._cells.posterior.n_draws * min_ess / lowest)
            unless = "" if self._saw_divergence_flags else ", unless the sampler diverged"
            message += f" About {needed:,} draws a chain should reach the target{unless}."
        elif self._cells.posterior.n_draws < 100:
            message += " The chains are too short to tell how well they mix."
        else:
            message += " More draws alone may not help: reparameterise, or use firmer priors."
        return Finding("fail", "low_ess", message)

    def _not_judged(self) -> Iterator[Finding]:
        cells = self._cells
        if not cells.is_padded and len(nonfinite := cells.having(Cause.nonfinite)):
            yield Finding(
                "undetermined",
                "nonfinite",
                f"NaN or infinite draws leave {self._named(nonfinite)} unjudged. Look for overflow "
                "or undefined values in the model, or leave those variables out.",
            )
        constant = cells.having(Cause.constant)
        if len(constant) == len(cells.cause):
            why = "Every cell is constant" if len(constant) else "There are no cells"
            yield Finding("undetermined", "all_constant", f"{why}, so there is nothing to judge.")
        elif len(constant):
            message = f"Constant, at least up to rounding, and not judged: {self._named(constant)}."
            yield Finding("note", "constant", message)
        if len(fell_back := (cells.column["fell_back"] == 1).nonzero()[0]):
            yield Finding(
                "note",
                "arviz_convention",
                f"The default estimator gives NaN in {self._named(fell_back)}, for ties, a missed "
                'tail or alternating draws, so the "arviz" convention stood in.',
            )

    def _heavy_tails(self) -> Iterator[Finding]:
        if not len(suspects := self._heavy[:_N_TAILS_FITTED]):
            return
        draws = np.array([self.draws[cell] for cell in suspects])
        shapes, _ = estimate_cells(draws, pareto.heavier_tail, convention=PAPER)
        if n_heavy := np.count_nonzero(shapes > _MAX_PARETO_K):
            order = np.argsort(-shapes)
            at_least = "at least " if len(self._heavy) > len(suspects) else ""
            yield Finding(
                "note",
                "heavy_tails",
                f"Heavy tails (Pareto k up to {shapes[order[0]]:.2f}) make the mean's MCSE "
                f"unreliable in {at_least}{self._named(suspects[order[:n_heavy]])}. Use quantiles.",
            )


def _rounded_up(count: float) -> int:
    """To two significant digits."""
    step: int = 10 ** max(int(math.log10(count)) - 1, 0)
    return math.ceil(count / step) * step
