"""Save a summary and a verdict, recording which draws they describe."""

import contextlib
import json
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mcmcdiag import options
from mcmcdiag.api.methods import summary_diagnostic
from mcmcdiag.api.shared_docs import documented
from mcmcdiag.engine.blocks import Estimator
from mcmcdiag.engine.conventions import PAPER
from mcmcdiag.engine.draws import Draws
from mcmcdiag.engine.reasons import Estimate
from mcmcdiag.estimators.summary import PROBS
from mcmcdiag.labelled.apply import Cells, apply
from mcmcdiag.labelled.results import Diagnosis, Diagnostic, refuse_misreading
from mcmcdiag.labelled.selection import Filter, Names, Posterior, Selection
from mcmcdiag.options import ConventionName
from mcmcdiag.readers import stan
from mcmcdiag.readers.files import as_path, refuse_missing
from mcmcdiag.readers.inputs import paths_in
from mcmcdiag.report.report import Report
from mcmcdiag.run.dims import Coords, Dims
from mcmcdiag.run.source import POSTERIOR, ROOT, Data, PathLike
from mcmcdiag.storage import fingerprint, guards, layout, provenance, writers
from mcmcdiag.storage.portable import portable, refuse_unsavable_names
from mcmcdiag.verdict.judge import COLUMNS, Judge, Limits, judge, judgement


@documented
def save(
    data: Data,
    path: PathLike | None = None,
    *,
    embed: bool = False,
    probs: ArrayLike = PROBS,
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
    limits = Limits(max_rhat, min_ess, max_divergences, superchain_ids)
    selection = Selection(var_names, filter_vars, coords, group, sample_dims)
    named = stan.files_of(paths_in(data))
    state = fingerprint.state(named)  # from before anything is read
    with selection.open(data, short_chains=superchain_ids is not None) as posterior:
        run = posterior.run
        beside = layout.namesake(given) if given and not embed else None
        files = [given] if embed and given else list(run.files or filter(None, [beside]))
        state = state if files == named else fingerprint.state(files)
        diagnostic.refuse_clashes(posterior)
        refuse_misreading(posterior)
        refuse_unsavable_names(posterior.dataset)
        checked = fingerprint.state([given]) if given and not embed and not given.is_dir() else None
        _refuse_early(given, files, run.group, embed=embed)

        diagnosis, report, hashes = _one_pass(posterior, selection, diagnostic, limits, convention)
        attrs = provenance.of_draws(posterior, hashes) | {"convention": diagnosis.convention.name}
        is_selection = var_names is not None or bool(coords)
        attrs["scope"] = "subset" if is_selection else "whole"
        if run.is_fresh and files == list(run.files) and not is_selection:
            attrs |= provenance.of_source(posterior, hashes, attrs["fingerprint"])
        elif files:
            of_file = _compare(posterior, hashes, files, limits, attrs)
            report = report if of_file is None else of_file  # one that did not pass is false
        target = given if given and not embed else _target(files, attrs, embed=embed)
        if files:
            attrs |= provenance.location(files, target)
            if fingerprint.state(files) != state:
                raise OSError(
                    f"{files[0]} changed during the save, so nothing was written. Save again."
                )
            if attrs["scope"] != "other" and fingerprint.can_go_by_state(files):
                attrs["source_state"] = state
        verdict = {"verdict": report.verdict, "report": json.dumps(report.to_saved())}
        groups = {
            layout.VALUES: portable(diagnosis.to_dataset("values").assign_attrs(attrs | verdict)),
            layout.REASONS: portable(diagnosis.to_dataset("reasons").assign_attrs(attrs)),
        }
    if not embed:
        writers.write_file(
            groups, target, as_private_as=files[0] if files else None, checked=checked
        )
    elif target.is_dir():
        writers.embed_in_zarr(groups, target)
    else:
        writers.embed_in_netcdf(groups, target, as_of=state)
    diagnosis.warn()
    return target


def _refuse_early(given: Path | None, files: Sequence[Path], group: str, *, embed: bool) -> None:
    if given and not embed:
        guards.refuse_foreign_file(given)
    elif not files:
        raise ValueError("These draws have no file behind them, so save() needs a path.")
    elif embed:
        refuse_missing(files[0])
        guards.refuse_unfit_host(files[0], group)


@dataclass(frozen=True)
class _Together:
    """The summary in the convention asked for, then the verdict's measures, then the hashes."""

    summary: Estimator
    screen: Estimator

    def __call__(self, draws: Draws) -> Estimate:
        measures = self.screen(draws.under(PAPER))
        return Estimate.joined(self.summary(draws), measures, fingerprint.hash_cells(draws))


def _one_pass(
    posterior: Posterior,
    selection: Selection,
    diagnostic: Diagnostic,
    limits: Limits,
    convention: ConventionName | None,
) -> tuple[Diagnosis, Report, fingerprint.Hashes]:
    deciding, n_summary = Judge(posterior, limits), len(diagnostic.new_dims["summary"])
    width = n_summary + len(COLUMNS) + fingerprint.HASH_COLUMNS
    estimator = _Together(diagnostic.estimator, deciding.estimator)
    results = apply(
        posterior, estimator, options.convention(convention), (width,), keeper=deciding.keeper
    )

    def columns(part: slice) -> dict[Hashable, Cells]:
        return {
            name: Cells._make(np.array(a[..., part]) for a in cells)
            for name, cells in results.items()
        }

    diagnosis = Diagnosis(diagnostic, posterior, convention, cells=columns(slice(n_summary)))
    if posterior.run.statistic_columns:  # they are summarised, but are not the model's cells
        decided = judge(selection.of(posterior.run, judging=True), limits)
    else:
        decided = judgement(*deciding.fits(columns(slice(n_summary, n_summary + len(COLUMNS)))))
    return diagnosis, Report.of(decided), fingerprint.hashes_in(results)


def _compare(
    posterior: Posterior,
    hashes: fingerprint.Hashes,
    files: list[Path],
    limits: Limits,
    attrs: dict[str, Any],
) -> Report | None:
    """Record how the draws relate to their file. If it has statistics that they lack, judge it."""
    attrs["scope"] = "other"
    selection = Selection(group=attrs["source_group"], sample_dims=posterior.sample_dims)
    with contextlib.suppress(ValueError), selection.open(files) as stored:
        stored_hashes = fingerprint.hashes_of(stored)
        attrs["scope"] = scope = provenance.scope(posterior, hashes, stored, stored_hashes)
        if scope != "other":
            attrs |= provenance.of_source(stored, stored_hashes)
        if scope != "whole":
            return None
        if fingerprint.source_fingerprint(posterior, hashes) != attrs["source_full_fingerprint"]:
            ours, theirs = (one.run.statistics.diverging for one in (posterior, stored))
            if theirs is not None or ours is None:
                return Report.of(judge(selection.of(stored.run, judging=True), limits))
    return None


def _target(files: list[Path], attrs: dict[str, Any], *, embed: bool) -> Path:
    """Where the diagnostics go if no path was given for them."""
    scope, group = attrs["scope"], attrs["source_group"]
    if scope == "other":
        raise ValueError(
            f"These draws are not those now in {files[0]}: one or the other has changed since it "
            "was opened. Open it again, or give their diagnostics a path of their own."
        )
    if embed and scope == "subset":
        raise ValueError(
            f"These draws are a subset of those in {files[0]}, so their diagnostics cannot be "
            "embedded there. Save them to a file of their own."
        )
    if embed:
        return files[0]
    qualifiers = [] if group in (POSTERIOR, ROOT) else group.split("/")
    return layout.beside(files, *qualifiers, *["subset"] * (scope == "subset"))
