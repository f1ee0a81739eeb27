"""The summary with a row a cell."""

import re
from collections.abc import Iterable
from decimal import Decimal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mcmcdiag.api import saved
from mcmcdiag.api.methods import summary_diagnostic
from mcmcdiag.api.shared_docs import documented
from mcmcdiag.arguments import probabilities
from mcmcdiag.estimators.summary import PROBS
from mcmcdiag.labelled.results import Diagnosis
from mcmcdiag.labelled.selection import Filter, Names, Selection
from mcmcdiag.options import ConventionName
from mcmcdiag.report.report import Report
from mcmcdiag.report.tables import Table
from mcmcdiag.run.dims import Coords, Dims
from mcmcdiag.run.source import Data, HoldsDiagnostics
from mcmcdiag.storage import layout
from mcmcdiag.verdict.judge import Terms, judge


@documented
def table(
    data: Data,
    *,
    columns: str | Iterable[str] | None = None,
    probs: ArrayLike = PROBS,
    rounded: bool = False,
    var_names: Names = None,
    filter_vars: Filter = None,
    coords: Coords = None,
    group: str = "posterior",
    sample_dims: Dims = None,
    convention: ConventionName | None = None,
) -> pd.DataFrame:
    """The `summary` as a DataFrame: a row a cell. Saved diagnostics give what was saved.

    The text column ``not_estimable`` explains each NaN, such as ``ties: ess_tail, mcse_q95``.
    The column ``variable`` serves to take one variable's rows.

    Parameters
    ----------
    {data}
    columns : str or list of str, optional
        Those to give, in order. Any quantile can be asked for, such as ``"q2.5"``. So can
        ``"verdict"``: it is ``"ok"``, or the cause that `check` gives for the cell.
    rounded : bool
        Give text, with each estimate cut to the digits that its own MCSE supports.
    {shared}

    Returns
    -------
    pandas.DataFrame
        Indexed by labels such as ``theta[Choate]``.

    References
    ----------
    {vehtari}

    Examples
    --------
    >>> mcmcdiag.table(posterior, columns=["mean", "q2.5", "verdict"])["verdict"].head(2).to_dict()
    {'mu': 'ok', 'theta[Choate]': 'ok'}
    """
    selection = Selection(var_names, filter_vars, coords, group, sample_dims)
    return table_of(data, selection, columns, probs, convention).to_frame(rounded=rounded)


def table_of(
    data: Data,
    selection: Selection,
    columns: str | Iterable[str] | None,
    probs: ArrayLike,
    convention: ConventionName | None,
) -> Table:
    """With the columns asked for."""
    wanted = None if columns is None else [columns] if isinstance(columns, str) else list(columns)
    points = (re.fullmatch(r"(?:mcse_)?q(\d\d?(?:\.\d+)?)", str(name)) for name in wanted or ())
    more = [float(Decimal(point[1]) / 100) for point in points if point]
    is_judged = "verdict" in (wanted or ())
    whole, report = summarised(
        data, selection, probs, convention, more, is_judged=is_judged, shown=wanted
    )
    return whole.showing(wanted, None if report is None else _verdicts(report, whole))


def summarised(
    data: Data,
    selection: Selection,
    probs: ArrayLike = PROBS,
    convention: ConventionName | None = None,
    more_probs: Iterable[float] = (),
    *,
    is_judged: bool,
    shown: list[str] | None = None,
) -> tuple[Table, Report | None]:
    """Of draws, or as it was saved. The report is on all variables, as a saved one is."""
    diagnostic = summary_diagnostic(list(dict.fromkeys([*probabilities(probs), *more_probs])))
    try:
        with selection.open(data) as posterior:
            diagnosis = Diagnosis(diagnostic, posterior, convention)
            columns, parts = diagnostic.new_dims["summary"], diagnosis.cells.values()
            whole = Table.of(posterior.cells, columns, parts, diagnosis.attrs())
            if shown is None or whole.reasons[:, np.isin(columns, shown)].any():
                diagnosis.warn()
            if not is_judged:
                return whole, None
            return whole, Report.of(judge(Selection().of(posterior.run, judging=True), Terms()))
    except HoldsDiagnostics:
        only_names = Selection(selection.var_names, selection.filter_vars)
    has_options = (selection, tuple(probabilities(probs)), convention) != (only_names, PROBS, None)
    tree = saved.loaded(data, has_options=has_options)
    values, reasons = (tree[name].to_dataset() for name in layout.GROUPS)
    whole = Table.of_saved(values[selection.names(list(values))[0]], reasons)
    return whole, saved.report_in(tree) if is_judged else None


def _verdicts(report: Report, whole: Table) -> list[str]:
    """If a fit does not pass and no cell is to blame, its first finding stands against them all."""
    table = report.cell_table()
    causes = dict(zip(table["cell"], table["cause"], strict=True))
    otherwise = "ok" if report.ok or causes else report.findings[0].topic.replace("_", " ")
    return [causes.get(label, otherwise) for label in whole.cells.labels()]
