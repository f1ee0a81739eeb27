"""Save a summary and a verdict, recording which draws they describe."""

import json
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from mcmcdiag import options
from mcmcdiag.api.methods import summary_diagnostic
from mcmcdiag.api.shared_docs import documented
from mcmcdiag.engine.blocks import Estimator
from mcmcdiag.engine.draws import Draws
from mcmcdiag.engine.reasons import Estimate
from mcmcdiag.estimators.summary import PROBS
from mcmcdiag.labelled.apply import Cells, apply
from mcmcdiag.labelled.results import Diagnosis, Diagnostic, refuse_misreading
from mcmcdiag.labelled.selection import Filter, Names, Posterior, Selection
from mcmcdiag.options import ConventionName
from mcmcdiag.readers.files import as_path
from mcmcdiag.readers.stores import stamp
from mcmcdiag.report.report import Report
from mcmcdiag.run.dims import Coords, Dims
from mcmcdiag.run.source import Data, PathLike
from mcmcdiag.storage import fingerprint, guards, layout, provenance, writers
from mcmcdiag.storage.portable import portable, refuse_unsavable_names
from mcmcdiag.verdict.judge import Terms, judge


@documented
def save(
    data: Data,
    path: PathLike | None = None,
    *,
    embed: bool = False,
    probs: ArrayLike = PROBS,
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
    convention: ConventionName | None = None,
) -> Path:
    """Save the `summary`, its reasons and the verdict of `check`, by default beside the posterior.

    ``fit.nc`` gets ``fit.diagnostics.nc``, and is only read. A selection or slice of its draws
    gets ``fit.subset.diagnostics.nc``. A failed save changes nothing.

    Parameters
    ----------
    {data}
    path : str or path, optional
        The netCDF file to write, or with `embed` the posterior's file. Data with no file behind
        it needs one.
    embed : bool
        Put the groups ``diagnostics`` and ``diagnostics_reasons`` into the posterior's own netCDF
        file or Zarr store.
    {shared}

    Returns
    -------
    pathlib.Path
        What was written.

    Raises
    ------
    FileExistsError
        If that would overwrite anything but diagnostics saved by mcmcdiag.

    Examples
    --------
    >>> posterior.to_netcdf("fit.nc")
    >>> mcmcdiag.save("fit.nc").name
    'fit.diagnostics.nc'
    """
    given = None if path is None else as_path(path)
    diagnostic = summary_diagnostic(probs)
    terms = Terms(max_rhat, min_ess, max_divergences, superchain_ids, parameters, model)
    selection = Selection(var_names, filter_vars, coords, group, sample_dims)
    with writers.exiting_on_sigterm(), ExitStack() as opened:
        short_chains = superchain_ids is not None
        posterior = opened.enter_context(selection.open(data, short_chains=short_chains))
        refuse_unsavable_names(posterior.dataset)
        files = _files_behind(posterior, given, embed=embed)
        checked = files[0] if embed else given
        as_of = stamp(checked) if checked else None

        diagnosis, hashes = _summary_and_hashes(posterior, diagnostic, convention)
        origin = opened.enter_context(provenance.traced(posterior, hashes, selection, files))
        target = given if given and not embed else origin.target(embed=embed)
        attrs = origin.attrs(target) | {"convention": diagnosis.convention.name}
        verdict = _verdict(selection.of(origin.judged, judging=True), terms)
        groups = {
            layout.VALUES: portable(diagnosis.to_dataset("values").assign_attrs(attrs | verdict)),
            layout.REASONS: portable(diagnosis.to_dataset("reasons").assign_attrs(attrs)),
        }
        opened.close()  # Windows replaces no file that is open

        if not embed:
            writers.write_file(
                groups, target, as_private_as=files[0] if files else None, as_of=as_of
            )
        elif target.is_dir():
            writers.embed_in_zarr(groups, target)
        else:
            writers.embed_in_netcdf(groups, target, as_of=as_of)
    diagnosis.warn()
    return target


def _files_behind(posterior: Posterior, given: Path | None, *, embed: bool) -> list[Path]:
    """The files that should hold the draws. A save that cannot succeed is refused early, here."""
    files = [given] if given and embed else list(posterior.run.files)
    if given and not embed:
        guards.refuse_foreign_file(given)
        return files or list(filter(None, [layout.namesake(given)]))
    if not files:
        raise ValueError("These draws have no file behind them, so save() needs a path.")
    if embed:
        guards.refuse_unfit_host(files[0], posterior.run.group)
    return files


def _summary_and_hashes(
    posterior: Posterior, diagnostic: Diagnostic, convention: ConventionName | None
) -> tuple[Diagnosis, fingerprint.Hashes]:
    """From one reading of the draws."""
    diagnostic.refuse_clashes(posterior)
    refuse_misreading(posterior)
    estimator = partial(_with_hashes, diagnostic.estimator)
    width = len(diagnostic.new_dims["summary"])
    shape = (width + fingerprint.HASH_COLUMNS,)
    results = apply(posterior, estimator, options.convention(convention), shape)
    cells = {
        name: Cells(values[..., :width], reasons[..., :width])
        for name, (values, reasons) in results.items()
    }
    return Diagnosis(diagnostic, posterior, convention, cells=cells), fingerprint.hashes_in(results)


def _with_hashes(estimator: Estimator, draws: Draws) -> Estimate:
    return Estimate.joined(estimator(draws), fingerprint.hash_cells(draws))


def _verdict(posterior: Posterior, terms: Terms) -> dict[str, str]:
    report = Report.of(judge(posterior, terms))
    return {"verdict": report.verdict, "report": json.dumps(report.to_saved())}
