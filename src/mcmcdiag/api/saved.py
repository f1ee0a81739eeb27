"""Saved diagnostics, where a function is given those in place of draws."""

import json

import xarray as xr

from mcmcdiag.readers.inputs import paths_in
from mcmcdiag.report.report import Report
from mcmcdiag.run.source import Data
from mcmcdiag.storage import layout, loading


def loaded(data: Data, *, has_options: bool) -> xr.DataTree:
    """From a diagnostics file, or what `load` returned."""
    if has_options:
        raise ValueError(
            "These are saved diagnostics, so no option that would change their numbers applies. "
            "Pass the posterior."
        )
    return data.root if isinstance(data, xr.DataTree) else loading.load(paths_in(data))


def report_in(saved: xr.DataTree) -> Report:
    """As it was when it was saved."""
    if (report := saved[layout.VALUES].attrs.get("report")) is None:
        raise ValueError(
            "These diagnostics have no verdict, as release 0.1.0 saved none. Check the posterior, "
            "or save it again."
        )
    return Report.from_saved(json.loads(report))
