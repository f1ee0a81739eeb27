"""Cut a run to its usable draws."""

from typing import Any, Literal, overload

import xarray as xr

from mcmcdiag.api.shared_docs import documented
from mcmcdiag.arguments import whole_number
from mcmcdiag.labelled.selection import Selection
from mcmcdiag.run.cutting import Cut
from mcmcdiag.run.dims import Dims
from mcmcdiag.run.source import Data
from mcmcdiag.verdict.judge import Terms, judge

BurnIn = int | Literal["auto"] | None


@overload
def trim[Labelled: (xr.DataArray, xr.Dataset, xr.DataTree)](
    data: Labelled, *, burn_in: BurnIn = ..., group: str = ..., sample_dims: Dims = ...
) -> Labelled: ...
@overload
def trim(
    data: Data, *, burn_in: BurnIn = ..., group: str = ..., sample_dims: Dims = ...
) -> Any: ...
@documented
def trim(
    data: Data, *, burn_in: BurnIn = None, group: str = "posterior", sample_dims: Dims = None
) -> Any:
    """Drop the chains that never started, and cut the rest to the length that all finished.

    Only padding at the end of a chain counts: no draw is ever removed from the middle. Sampler
    statistics and other groups of the same run are cut too.

    Parameters
    ----------
    {data}
    burn_in : int or "auto", optional
        Also drop this many draws from the start of each chain. ``"auto"`` drops as many as `check`
        advises for all variables, which is none if it finds no far start.
    {shared}

    Returns
    -------
    Dataset, DataArray or DataTree
        Of the input's kind, except that arrays give a Dataset, and paths, DataFrames and samplers'
        results a DataTree. Stacked samples come back unstacked.

    Examples
    --------
    >>> stopped = posterior.where((posterior.chain < 3) | (posterior.draw < 600))
    >>> mcmcdiag.trim(stopped, burn_in=100).sizes["draw"]
    500
    """
    if isinstance(burn_in, str) and burn_in != "auto":
        raise ValueError(f'burn_in must be a whole number from 0, or "auto", not {burn_in!r}.')
    count = 0 if burn_in in (None, "auto") else whole_number("burn_in", burn_in, least=0)
    selection = Selection(group=group, sample_dims=sample_dims)
    with selection.open(data) as posterior:
        run = posterior.run
        if burn_in == "auto":
            finished = selection.of(run.cut(Cut(run)), judging=True)
            cause = judge(finished, Terms()).cause
            count = int(cause.settings.get("burn_in", 0)) if cause else 0
        return run.changed(Cut(run, count))
