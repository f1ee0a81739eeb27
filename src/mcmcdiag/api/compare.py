"""Did a change to the model or the sampler change the estimates?"""

import pandas as pd

from mcmcdiag.api.shared_docs import documented
from mcmcdiag.api.table import summarised
from mcmcdiag.arguments import listed
from mcmcdiag.labelled.explanations import warn
from mcmcdiag.labelled.selection import Filter, Names, Selection
from mcmcdiag.run.dims import Coords, Dims
from mcmcdiag.run.source import Data
from mcmcdiag.verdict.differences import differences


class FailedCheckWarning(UserWarning):
    """A fit that is compared does not pass its check."""


@documented
def compare(
    before: Data,
    after: Data,
    *,
    var_names: Names = None,
    filter_vars: Filter = None,
    coords: Coords = None,
    group: str = "posterior",
    sample_dims: Dims = None,
) -> pd.DataFrame:
    """How the estimates of two fits differ, for each cell that both have.

    ``differs`` is true if the mean or the sd changes both materially and beyond Monte Carlo error,
    allowing for the number of cells. If a fit does not pass `check`, its errors may be too small,
    and a warning says so.

    Parameters
    ----------
    before, after : Dataset, DataArray, DataTree, paths, arrays, DataFrame or sampler result
        The draws, or their saved diagnostics.
    {shared}

    Returns
    -------
    pandas.DataFrame
        ``mean_before`` and ``mean_after``; after minus before, as ``difference_in_mcse`` and
        ``difference_in_sd``; after over before, as ``sd_ratio`` and ``ess_ratio``; and ``differs``.
        Its ``attrs`` hold ``verdict_before`` and ``verdict_after``.

    Examples
    --------
    >>> moved = posterior.assign(mu=posterior.mu + 1)
    >>> mcmcdiag.compare(posterior, moved).query("differs").index.tolist()
    ['mu']
    """
    selection = Selection(var_names, filter_vars, coords, group, sample_dims)
    frames, verdicts = [], {}
    for when, data in (("before", before), ("after", after)):
        whole, report = summarised(data, selection, is_judged=True, shown=[])
        frames.append(frame := whole.to_frame())
        if len(repeated := frame.index[frame.index.duplicated()].unique()):
            raise ValueError(f"Cells are matched by label, but {listed(repeated)} stand twice.")
        if report is not None:
            verdicts[f"verdict_{when}"] = report.verdict
            if not report.ok:
                warn(
                    f"The fit {when} does not pass its check ({report.findings[0].topic}), so its "
                    "estimates and their errors may be wrong.",
                    FailedCheckWarning,
                )
    if not len(shared := frames[0].index.intersection(frames[1].index, sort=False)):
        have = " and ".join(listed(frame.index, 3) for frame in frames)
        raise ValueError(f"The two fits have no cell in common. They have {have}.")
    result = differences(*(frame.loc[shared] for frame in frames))
    result.attrs = dict(verdicts.items())
    return result
