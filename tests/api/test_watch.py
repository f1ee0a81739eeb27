"""Runs that are under way. Each sleep of the watcher lets the sampler take a step."""

from types import SimpleNamespace

import numpy as np
import pytest
import zarr
from click.testing import CliRunner

import mcmcdiag
from mcmcdiag.cli import main
from mcmcdiag.verdict import watching
from tests.helpers import tree
from tests.simulate import ar1, labelled, normal

HEADER = """\
# stan_version_major = 2
# model = model
# method = sample (Default)
#     num_samples = 2000
#     num_warmup = 200
#     save_warmup = true
lp__,stepsize__,divergent__,x
"""
pytestmark = pytest.mark.filterwarnings("ignore:.*(Zarr|zarr)")


@pytest.fixture
def between_polls(monkeypatch):
    """The clock moves only in sleeps, so that even the default patience ends at once."""

    def install(steps):
        clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)

        def sleep(seconds):
            clock.now += seconds
            assert clock.now < 86_400, "It is still waiting after a day."
            next(steps, None)

        monkeypatch.setattr(watching, "time", clock)
        monkeypatch.setattr(watching, "_sleep", sleep)

    return install


def stan_writing(paths, draws):
    """Cut off at any byte, as a buffer is flushed."""
    warmup = np.full(200, 50.0)
    rows = ("".join(f"0,1,0,{x:.6f}\n" for x in [*warmup, *chain]) for chain in draws)
    texts = [f"{HEADER}{text}#  0.1 seconds (Sampling)\n#  0.2 seconds (Total)\n" for text in rows]
    for size in [0, 9, 60, 500, *range(1001, 40_000, 997)]:
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text[:size])
        yield


def test_a_pass_must_be_confirmed_and_looks_are_spaced():
    data = labelled(x=ar1(0.8, 4, 5000))
    so_far = (data.isel(draw=slice(n)) for n in range(10, 5000, 10))
    reports = list(mcmcdiag.watch(so_far.__next__, every=0))
    assert [report.verdict for report in reports[-3:]] == ["fail", "undetermined", "pass"]
    assert sum(report.ok for report in reports) == 1
    assert sum(report.n_draws for report in reports) < 4 * reports[-1].n_draws < 4 * 2500


@pytest.mark.parametrize("by_folder", [False, True])
@pytest.mark.parametrize(("shift", "status"), [(0, 0), (1, 1)])
def test_stan_files_from_before_they_exist(shift, status, by_folder, tmp_path, between_polls):
    paths = [tmp_path / f"out_{chain}.csv" for chain in range(4)]
    between_polls(stan_writing(paths, normal(4, 2000) + np.c_[[shift, 0, 0, 0]]))
    result = CliRunner().invoke(main, ["watch", *map(str, [tmp_path] if by_folder else paths)])
    last = [line for line in result.stdout.splitlines() if " draws: " in line][-1]
    assert result.exit_code == status, result.output
    assert "worst is x" in last
    assert last.startswith("2,000 draws: FAIL (rhat_location)") == bool(status)


def test_a_store_that_fills_up_and_never_passes(tmp_path, between_polls):
    draws, path = normal(4, 600).cumsum(1), tmp_path / "run.zarr"

    def writing():
        tree(posterior=labelled(x=draws * np.nan).chunk(chain=1, draw=50)).to_zarr(path)
        for stop in range(50, 650, 50):
            for chain in range(4):
                zarr.open_array(path / "posterior" / "x")[chain, :stop] = draws[chain, :stop]
                yield

    between_polls(writing())
    reports = list(mcmcdiag.watch(path))
    assert {report.verdict for report in reports} == {"fail"}
    assert reports[-1].to_dict() == mcmcdiag.check(labelled(x=draws)).to_dict()


def test_a_sampler_that_dies_ends_the_watch(posterior):
    *_, last = mcmcdiag.watch(lambda: posterior.isel(draw=slice(40)), every=0.01, patience=0.05)
    assert (last.verdict, last.n_draws) == ("fail", 40)


def stan_text(chain, draws, divergent=()):
    rows = (f"0,1,{int(n in divergent)},{x:.6f}\n" for n, x in enumerate(draws))
    return f"# id = {chain + 1}\n{HEADER}" + "0,1,0,50\n" * 200 + "".join(rows)


@pytest.mark.parametrize("source", ["Stan", "Zarr", "callable"])
@pytest.mark.parametrize("diverges", [False, True])
def test_a_divergence_counts_before_the_other_chains_reach_it(
    diverges, source, tmp_path, between_polls
):
    """Chain 0 has finished, and the others stop short of its one divergence."""
    draws, flags = normal(4, 2000), np.zeros((4, 2000), bool)
    flags[0, 1900] = diverges
    stops = [[2000, n, n, n] for n in (400, 700, 1200, 1800)]

    def padded(lengths):
        is_drawn = np.arange(2000) < np.c_[lengths]
        posterior = labelled(x=np.where(is_drawn, draws, np.nan))
        return tree(posterior=posterior, sample_stats=labelled(diverging=flags))

    def writing():
        for lengths in stops:
            if source == "Zarr":
                padded(lengths).to_zarr(tmp_path / "run.zarr", mode="w")
            for chain, length in enumerate(lengths if source == "Stan" else ()):
                text = stan_text(chain, draws[chain, :length], flags[chain].nonzero()[0])
                (tmp_path / f"out_{chain + 1}.csv").write_text(text)
            yield

    between_polls(writing())
    sources = {"Stan": tmp_path, "Zarr": tmp_path / "run.zarr"}
    given = sources.get(source, map(padded, stops).__next__)
    looks = list(mcmcdiag.watch(given))
    if diverges:
        assert {(look.verdict, look.findings[0].topic) for look in looks} == {
            ("fail", "divergences")
        }
        assert looks[-1].n_draws == 1800
    else:
        assert [look.verdict for look in looks] == ["undetermined", "pass"]


@pytest.mark.parametrize("patience", [[], ["--patience", "0.2"]], ids=["by default", "as asked"])
@pytest.mark.parametrize("n_bytes", [0, 40, 400], ids=["empty", "in its header", "in warm-up"])
def test_a_stan_chain_that_died_at_its_start(n_bytes, patience, tmp_path, between_polls):
    for chain, draws in enumerate(normal(4, 2000)):
        text = stan_text(chain, draws) + "#  0.2 seconds (Total)\n"
        (tmp_path / f"out_{chain + 1}.csv").write_text(text[: n_bytes if chain == 2 else None])
    between_polls(iter(()))
    result = CliRunner().invoke(main, ["watch", str(tmp_path), *patience])
    assert result.exit_code == 1, result.output
    assert "UNDETERMINED (interrupted)" in result.stdout
    *_, last = mcmcdiag.watch(tmp_path)
    assert (last.findings[0].topic, last.findings[0].chains) == ("interrupted", [3])
    assert "chain 3" in " ".join(result.stdout.lower().split())


def test_what_waiting_cannot_cure_is_an_error(fit, posterior):
    with pytest.raises(ValueError, match="Unknown variable"):
        next(mcmcdiag.watch(fit, var_names="nu"))
    with pytest.raises(TypeError, match="callable"):
        mcmcdiag.watch(posterior)
    with pytest.raises(ValueError, match="every must be"):
        mcmcdiag.watch(fit, every=-1)
    refused = CliRunner().invoke(main, ["watch", str(fit), "--patience", "0"])
    assert "--patience must be a number above 0" in refused.stderr
