"""Record what a reader did not use, for the report to name."""

import json
from collections.abc import Iterable

import xarray as xr

from mcmcdiag.run.source import LEFT_OUT, POSTERIOR, STATISTICS, Groups, LeftOut
from mcmcdiag.run.statistics import spelled


def record(groups: Groups, rows: Iterable[LeftOut] = ()) -> None:
    """These rows, and the divergences that a sampler's thinning hides."""
    rows, attrs = list(rows), groups[POSTERIOR].attrs
    if attrs.get("thin", 1) > 1 and spelled(groups.get(STATISTICS, xr.Dataset()), "diverging"):
        why = f"thinning by {attrs['thin']} drops its flag too"
        rows.append(LeftOut("Any divergence between the kept draws", why, matters=False))
    if rows:
        attrs[LEFT_OUT] = json.dumps(rows)
