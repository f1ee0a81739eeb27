"""How often the verdict is wrong, on runs whose truth is known. Each yields a header and rows."""

import time
import zlib
from collections import Counter
from functools import partial
from itertools import product

import numpy as np
import xarray as xr

import mcmcdiag
from mcmcdiag.verdict.calibration.rank_bands import rank_band
from mcmcdiag.verdict.differences import differences
from tests import kinds
from tests.benchmarks import unseen_kinds
from tests.simulate import labelled

RUNS, SECONDS_A_KIND, FEWEST_RUNS = 400, 10, 60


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
    """The number of runs; the shares that we, ArviZ and CmdStan fail; and our first topics."""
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


def unseen_false_alarms():
    return _table("unseen healthy kind", unseen_kinds.HEALTHY)


def unseen_power():
    return _table("unseen fault", unseen_kinds.FAULTY)


def _recorded(name, make, runs=20, fewest=3, seconds=3):
    """By run: our failure, the ordinary R-hat and ESS, the chains, and if it has superchains."""
    rows, end = [], time.monotonic() + seconds
    while len(rows) < runs and (time.monotonic() < end or len(rows) < fewest):
        report, data = checked(make(seeded(name, len(rows))))
        is_nested = "superchain" in data.coords
        plain = mcmcdiag.check(data) if is_nested else report
        rows.append((not report.ok, plain.worst_rhat, plain.lowest_ess, plain.n_chains, is_nested))
    return np.rec.fromrecords(rows, names="failed,rhat,ess,n_chains,is_nested")


def _compared(healthy, faulty):
    def shares(fails):
        return [np.mean([fails(runs).mean() for runs in table]) for table in (healthy, faulty)]

    def fixed(rhat, ess):
        return shares(lambda runs: (runs.rhat > rhat) | (runs.ess < ess))

    rhats = (1.01, 1.02, 1.03, 1.04, 1.05, 1.06, 1.08, 1.1, 1.15, 1.2, 1.3, 1.5, 2, 3, np.inf)
    grid = {pair: fixed(*pair) for pair in product(rhats, range(0, 401, 10))}
    # Chosen on the runs that score it, which flatters it, as tuning on these kinds flatters us.
    best = max((pair for pair in grid if grid[pair][0] <= 0.01), key=lambda pair: grid[pair][1])
    wording = "R-hat above {} or ESS below {}".format
    return {
        "mcmcdiag": shares(lambda runs: runs.failed),
        "ArviZ's limits": shares(
            lambda runs: (runs.rhat > 1.01) | (runs.ess < 100 * runs.n_chains)
        ),
        **{wording(*pair): grid[pair] for pair in ((1.05, 400), (1.1, 200))},
        f"best within 1%: {wording(*best)}": grid[best],
    }


def at_equal_false_alarms():
    """Fixed limits on the same runs. They were not meant for superchains, so also without those."""
    every = [
        [_recorded(name, make) for name, make in table.items()]
        for table in (kinds.HEALTHY, kinds.FAULTY)
    ]
    plain = [[runs for runs in table if not runs.is_nested.any()] for table in every]
    yield "kinds", "rule", "mean false alarms", "mean faults caught"
    for scope, tables in {"all": every, "without superchains": plain}.items():
        for rule, shares in _compared(*tables).items():
            yield scope, rule, *(f"{share:.1%}" for share in shares)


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
            yield f"1 of {n_cells:,}, {rule}", *(f"{share:.0%}" for share in found[:, column])


def comparisons(runs=100):
    """`compare` on two runs of one posterior, and on the same with one cell's mean moved."""
    yield "kinds", "pairs", "some cell differs", "worst kind", "a shift of 0.5 sd is found"
    for title, table in (("healthy", kinds.HEALTHY), ("unseen healthy", unseen_kinds.HEALTHY)):
        found = {}
        for name, make in table.items():
            end, outcomes = time.monotonic() + SECONDS_A_KIND / 2, []
            while len(outcomes) < runs and time.monotonic() < end:
                one, other = (make(seeded(f"{name} {side}", len(outcomes))) for side in "ab")
                if isinstance(one, xr.Dataset) or one[0, 0].size > 3000:
                    break
                before, after = (mcmcdiag.table(labelled(x=draws)) for draws in (one, other))
                differs = differences(before, after)["differs"].any()
                after.iloc[0, 0] += 0.5 * after["sd"].iloc[0]
                outcomes.append((differs, differences(before, after)["differs"].iloc[0]))
            found |= {name: np.array(outcomes)} if outcomes else {}
        worst = max(found, key=lambda name: found[name][:, 0].mean())
        pairs = np.concatenate(list(found.values()))
        wrong, right = (f"{share:.1%}" for share in pairs.mean(0))
        at_worst = f"{found[worst][:, 0].sum()} of {len(found[worst])} ({worst})"
        yield title, f"{len(pairs):,}", wrong, at_worst, right


def planning():
    """Each cell is a pilot run, followed by a new run of the length that it advised."""
    targets = {
        "bulk ESS 4,000": ("ess", 4000, {}),
        "tail ESS 4,000": ("ess", 4000, {"method": "tail"}),
        "MCSE of the mean 0.015": ("mcse", 0.015, {}),
        "MCSE of the sd 0.01": ("mcse", 0.01, {"method": "sd"}),
        "MCSE of the median 0.02": ("mcse", 0.02, {"method": "median"}),
        "MCSE of the 5% quantile 0.02": ("mcse", 0.02, {"method": "quantile", "prob": 0.05}),
    }
    pilots = (1300, 600, 200)
    yield "target", *(f"pilot ESS {ess:,}" for ess in pilots)
    for name, (kind, target, how) in targets.items():
        shares = []
        for ess in pilots:
            rng = seeded(name, ess)
            pilot = kinds.with_ess(rng, ess, 4, 1000, 300)
            needed = (
                mcmcdiag.draws_needed(pilot, **{kind: target}, **how).x.dropna("x_dim_0").values
            )
            runs = (kinds.with_ess(rng, ess * n / 1000, 4, int(n)) for n in needed)
            reached = np.array([getattr(mcmcdiag, kind)(run, **how).x.item() for run in runs])
            shares.append(np.mean(abs(reached / target - 1) <= 0.25))
        yield name, *(f"{share:.0%}" for share in shares)


def advised_lengths(runs=100):
    """A failing pilot of 4 x 1,000 draws, then a new run of the length that its remedy gives."""

    def slow_among(n_slow, ess, n_fast=0, make=kinds.with_ess):
        return lambda rng, n: np.dstack(
            [make(rng, ess * n / 1000, 4, n, n_slow), rng.standard_normal((4, n, n_fast))]
        )

    pilots = {
        "1 cell, ESS 250": slow_among(1, 250),
        "1 cell, ESS 100": slow_among(1, 100),
        "1 cell of 20, ESS 200": slow_among(1, 200, 19),
        "1 cell of repeats, ESS 200": slow_among(1, 200, make=kinds.repeats),
        "30 cells, ESS 200": slow_among(30, 200),
    }

    def passes(make, n, seed):
        return mcmcdiag.check(make(seeded(f"length {n}", seed), n)).ok

    yield "pilot", "advised", "then pass", "median advice", "least that passes 9 in 10", "ratio"
    for name, make in pilots.items():
        remedies = (mcmcdiag.check(make(seeded(name, run), 1000)).remedy for run in range(runs))
        lengths = [one.settings["draws"] for one in remedies if one and "draws" in one.settings]
        share = np.mean([passes(make, n, seed) for seed, n in enumerate(lengths)])
        least = int(np.median(lengths) / 2.5)
        while sum(passes(make, least, seed) for seed in range(runs)) < 0.9 * runs:
            least = int(1.1 * least)
        advice = np.median(lengths)
        numbers = f"{share:.0%}", f"{advice:,.0f}", f"{least:,}", f"{advice / least:.1f}"
        yield name, f"{len(lengths)} of {runs}", *numbers


def stopping():
    """Runs of up to 4 x 6,000 draws, polled every 25, whose true mean is 0."""
    runs = {
        "tau 3": lambda rng: kinds.walk(rng, 0.5, 4, 6000),
        "tau 19": lambda rng: kinds.walk(rng, 0.9, 4, 6000),
        "repeats, tau 12": lambda rng: kinds.repeats(rng, 2000, 4, 6000, 1)[..., 0],
        "skewed, tau 9": lambda rng: np.exp(kinds.walk(rng, 0.8, 4, 6000) / 2) - np.exp(1 / 8),
        "a chain shifted by 0.5 sd": lambda rng: (
            kinds.walk(rng, 0.5, 4, 6000) + np.c_[[0.5, 0, 0, 0]]
        ),
    }
    yield "watched run", "runs", "stopped with a pass", "median draws", "90% interval covers"
    for name, make in runs.items():
        stops = []
        for run in range(RUNS):
            draws = make(seeded(name, run))
            data, lengths = labelled(x=draws), [25]
            while lengths[-1] < 6000:  # the polls at which a look is due
                lengths.append(min(-(-lengths[-1] * 4 // 75) * 25, 6000))
            *_, last = mcmcdiag.watch((data.isel(draw=slice(n)) for n in lengths).__next__, every=0)
            if last.ok:
                kept = draws[:, : last.n_draws]
                stops.append(
                    (last.n_draws, abs(kept.mean()) < 1.645 * mcmcdiag.mcse(kept).x.item())
                )
        length, covers = np.reshape(stops, (-1, 2)).T
        measured = (f"{np.median(length):,.0f}", f"{covers.mean():.1%}") if stops else ("", "")
        yield name, str(RUNS), f"{len(stops) / RUNS:.1%}", *measured


def rank_bands():
    yield "healthy cell", "outside the 99% band"
    for phi in (0, 0.5, 0.9):
        for shape in ((4, 1000), (64, 300)):
            bands = (rank_band(kinds.walk(seeded("band", run), phi, *shape)) for run in range(1000))
            share = np.mean([(abs(band.differences) > band.band).any() for band in bands])
            yield f"AR({phi}), {shape[0]} x {shape[1]:,}", f"{share:.1%}"
