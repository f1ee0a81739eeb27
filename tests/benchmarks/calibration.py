"""How often the verdict is wrong, on runs whose truth is known. Each yields a header and rows."""

import time
import zlib
from collections import Counter
from functools import partial

import numpy as np
import xarray as xr

import mcmcdiag
from tests import kinds
from tests.simulate import labelled

RUNS, SECONDS_A_KIND, FEWEST_RUNS = 400, 12, 20


def checked(draws):
    data = draws if isinstance(draws, xr.Dataset) else labelled(x=draws)
    return mcmcdiag.check(
        data, superchain_ids="superchain" if "superchain" in data.coords else None
    ), data


def seeded(name, run):
    return np.random.default_rng([zlib.crc32(name.encode()), run])


def others_fail(report, data):
    """By the limits of ``az.diagnose`` and of CmdStan's ``diagnose``, on our R-hat and ESS."""
    if "superchain" in data.coords:
        report = mcmcdiag.check(data)
    high, ess = report.worst_rhat > 1.01, report.lowest_ess
    return (
        high or ess < 100 * report.n_chains,
        high or ess < 0.001 * report.n_chains * report.n_draws,
    )


def rates(name, make, runs=RUNS):
    """The number of runs; the shares that we, ArviZ and CmdStan do not pass; and our first topics."""
    outcomes, topics, end = [], Counter(), time.monotonic() + SECONDS_A_KIND
    while len(outcomes) < runs and (time.monotonic() < end or len(outcomes) < FEWEST_RUNS):
        report, data = checked(make(seeded(name, len(outcomes))))
        outcomes.append((not report.ok, *others_fail(report, data)))
        topics.update(finding.topic for finding in report.findings[: not report.ok])
    return len(outcomes), np.mean(outcomes, axis=0), topics


def _table(title, table):
    yield title, "runs", "mcmcdiag", "ArviZ", "CmdStan", "first finding"
    shares = []
    for name, make in table.items():
        n_runs, failed, topics = rates(name, make)
        shares.append(failed)
        first = ", ".join(f"`{topic}` {count}" for topic, count in topics.most_common(2))
        yield name, str(n_runs), *(f"{share:.1%}" for share in failed), first
    yield "**mean over kinds**", "", *(f"{share:.1%}" for share in np.mean(shares, axis=0)), ""


def false_alarms():
    return _table("healthy kind", kinds.HEALTHY)


def power():
    return _table("fault", kinds.FAULTY)


def shifts():
    sizes = (0, 0.2, 0.3, 0.4, 0.5, 0.6)
    yield "one chain shifted by, in sd", *map(str, sizes)
    for n_cells in (1, 10, 1000):
        made = (kinds.among(n_cells, partial(kinds.shift, size)) for size in sizes)
        found = np.array(
            [
                rates(f"{n_cells} {size}", make, 200)[1]
                for size, make in zip(sizes, made, strict=True)
            ]
        )
        for rule, column in (("calibrated", 0), ("R-hat above 1.01", 2)):
            yield f"1 of {n_cells:,} cells, {rule}", *(f"{share:.0%}" for share in found[:, column])
