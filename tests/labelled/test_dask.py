"""Chunked input: locally, lazily and on a cluster."""

import io
import os
import signal
import sys
from pathlib import Path

import dask
import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import mcmcdiag
from mcmcdiag.labelled import progress
from tests.helpers import every_diagnostic, tree
from tests.simulate import labelled, normal


class CountingScheduler:
    def __init__(self):
        self.n_computes = 0

    def __call__(self, graph, keys, **keywords):
        self.n_computes += 1
        return dask.get(graph, keys, **keywords)


@every_diagnostic
def test_one_computation_or_none(diagnostic, posterior):
    chunked, expected = posterior.chunk(draw=300, school=2), diagnostic(posterior)
    with dask.config.set(scheduler=(scheduler := CountingScheduler())):
        lazy = diagnostic(chunked, compute=False)
        assert scheduler.n_computes == 0
        result = diagnostic(chunked)
        assert scheduler.n_computes == 1
    assert not result.chunks
    xr.testing.assert_identical(result, expected)
    assert lazy.theta.chunks
    assert "not_estimable_count" not in lazy.theta.attrs
    xr.testing.assert_equal(lazy.compute(), expected)


def test_a_lazy_result_outlives_its_open_file(fit, posterior):
    lazy = mcmcdiag.summary(fit, compute=False)
    assert lazy.theta.chunks
    xr.testing.assert_equal(lazy.compute(), mcmcdiag.summary(posterior))


def test_small_files_skip_dask(fit):
    with dask.config.set(scheduler=(scheduler := CountingScheduler())):
        mcmcdiag.check(fit)
    assert scheduler.n_computes == 0


def test_chunked_and_plain_variables_together(posterior):
    mixed = posterior.assign(theta=posterior.theta.chunk(draw=100))
    xr.testing.assert_identical(mcmcdiag.summary(mixed), mcmcdiag.summary(posterior))


def test_the_process_scheduler(posterior):
    with dask.config.set(scheduler="processes", num_workers=1):
        result = mcmcdiag.rhat(posterior.chunk(draw=500))
    xr.testing.assert_identical(result, mcmcdiag.rhat(posterior))


def test_a_users_callbacks_still_run(posterior):
    tasks = []
    with dask.callbacks.Callback(posttask=lambda key, *_: tasks.append(key)):
        mcmcdiag.rhat(posterior.chunk())
    assert tasks


@pytest.fixture
def cluster():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **settings) as local, Client(local) as client:
        yield client


@pytest.mark.usefixtures("tiny_limits")
@pytest.mark.filterwarnings("ignore::mcmcdiag.NotEstimableWarning")
def test_on_a_cluster(cluster, tmp_path):
    data = labelled(x=normal(4, 500, 60) + np.eye(4, 60)[:, None])
    tree(posterior=data).to_netcdf(tmp_path / "fit.nc")
    tree(posterior=data.chunk(chain=1, draw=100)).to_zarr(tmp_path / "fit.zarr", consolidated=False)
    for form in (data.chunk(draw=100), tmp_path / "fit.nc", tmp_path / "fit.zarr"):
        n_before = cluster.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
        xr.testing.assert_identical(mcmcdiag.summary(form), mcmcdiag.summary(data))
        assert cluster.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > n_before
        assert mcmcdiag.check(form).to_dict() == mcmcdiag.check(data).to_dict()


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_a_worker_killed_mid_run(cluster, tmp_path):
    marker = str(tmp_path / "killed")

    def kill_once(block, block_id=None):
        if block_id[-1] == 3 and not Path(marker).exists():
            Path(marker).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    data = labelled(x=normal(4, 1000, 80))
    doomed = data.x.chunk(cell=10).data.map_blocks(kill_once, meta=np.empty((0, 0, 0)))
    xr.testing.assert_identical(mcmcdiag.summary(labelled(x=doomed)), mcmcdiag.summary(data))
    assert Path(marker).exists()


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("chunks", [None, {"cell": 100}])
@pytest.mark.parametrize(
    ("stdout", "delay", "wanted", "shown"),
    [
        (Terminal, 0, True, True),
        (Terminal, 3600, True, False),
        (Terminal, 0, False, False),
        (io.StringIO, 0, True, False),
    ],
    ids=["long", "brief", "turned off", "piped"],
)
def test_progress(monkeypatch, chunks, stdout, delay, wanted, shown):
    data = labelled(x=normal(4, 1000, 400))
    monkeypatch.setattr(progress, "DELAY_SECONDS", delay)
    monkeypatch.setattr(sys, "stdout", stdout())
    monkeypatch.setattr(sys, "stderr", Terminal())
    with mcmcdiag.set_options(progress=wanted):
        mcmcdiag.rhat(data if chunks is None else data.chunk(chunks))
    assert ("Diagnosing" in sys.stderr.getvalue()) == shown
