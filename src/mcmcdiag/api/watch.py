"""Judge a run while it is being sampled."""

from collections.abc import Callable, Iterator
from typing import Any

from numpy.typing import ArrayLike

from mcmcdiag.api.shared_docs import documented
from mcmcdiag.arguments import positive
from mcmcdiag.labelled.selection import Filter, Names, Selection
from mcmcdiag.readers.inputs import paths_in
from mcmcdiag.report.report import Report
from mcmcdiag.run.dims import Coords, Dims
from mcmcdiag.run.source import Data
from mcmcdiag.verdict.judge import Terms
from mcmcdiag.verdict.watching import Watcher


@documented
def watch(
    source: Data | Callable[[], Data | None],
    *,
    every: float = 5.0,
    patience: float | None = None,
    parameters: Names = None,
    model: Any = None,
    max_rhat: float | None = None,
    min_ess: float | None = None,
    max_divergences: int = 0,
    superchain_ids: str | ArrayLike | None = None,
    var_names: Names = None,
    filter_vars: Filter = None,
    coords: Coords = None,
    group: str = "posterior",
    sample_dims: Dims = None,
) -> Iterator[Report]:
    """`check` a running sampler's finished draws, each time they have grown by a third.

    It ends when the run has ended; or has passed twice in a row, with no more high R-hat than
    chance explains. Earlier passes are reported as undetermined, so it is safe to stop the sampler
    at any report that is ``ok``. It only reads.

    Parameters
    ----------
    source : path, list of paths, or callable
        Stan's CSV files or their folder, or a Zarr store; they need not exist yet. A callable
        returns the draws so far, or None, and may raise StopIteration when the run is over.
    every : float
        The seconds between looks at how far the run has got.
    patience : float, optional
        After this many seconds with no new draw, the run counts as ended. By default there is no
        limit before the first draw, and then 120 times `every` or 20 times the longest pause.
    {shared}

    Returns
    -------
    iterator of Report
        The last is the run's verdict.

    Examples
    --------
    >>> so_far = (posterior.isel(draw=slice(n)) for n in (50, 200, 400, 1000))
    >>> [report.verdict for report in mcmcdiag.watch(so_far.__next__, every=0)]
    ['fail', 'undetermined', 'pass']
    """
    if not (callable(source) or paths_in(source)):
        raise TypeError(
            "source must be a path, a list of paths, or a callable that returns the draws so far."
        )
    watcher = Watcher(
        source,
        Selection(var_names, filter_vars, coords, group, sample_dims),
        Terms(max_rhat, min_ess, max_divergences, superchain_ids, parameters, model),
        every=positive("every", every, or_zero=True),
        patience=None if patience is None else positive("patience", patience),
    )
    return map(Report.of, watcher.looks())
