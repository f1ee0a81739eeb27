"""Chunked input: locally, lazily and on a cluster."""

import _thread
import gc
import io
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

import dask
import numpy as np
import pytest
import xarray as xr
from distributed import Client, Event, LocalCluster

import mcmcdiag
from mcmcdiag.labelled import progress
from mcmcdiag.run.spool import Spool
from tests.helpers import every_diagnostic, python, tree
from tests.simulate import labelled, normal
from tests.storage.helpers import assert_describes, assert_stale, posix, rewrite, write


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


@pytest.fixture
def threaded_cluster():
    """One thread in this process, which is quick to start and easy to deadlock."""
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=1, processes=False, protocol="tcp", **settings) as local,
        Client(local) as client,
    ):
        yield client


@posix
@pytest.mark.filterwarnings("ignore:.*(Zarr|zarr)")
@pytest.mark.usefixtures("cluster", "tiny_limits")
def test_saving_and_replacing_files_under_a_client(fit, posterior):
    for path in (fit, write(fit.with_name("store.zarr"), posterior)):
        for embed in (False, True):
            assert_describes(mcmcdiag.load(mcmcdiag.save(path, embed=embed)), posterior)
    assert mcmcdiag.check(fit).verdict == "pass"
    rewrite(fit, posterior + 0.5 * posterior.chain)
    assert mcmcdiag.check(fit).verdict == "fail"
    assert_stale(fit)


@pytest.mark.usefixtures("threaded_cluster")
def test_progress_on_a_cluster(monkeypatch, posterior):
    steps = []
    monkeypatch.setattr(progress.Progress, "advance", lambda self, amount: steps.append(amount))
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    monkeypatch.setattr(sys, "stdout", Terminal())
    monkeypatch.setattr(sys, "stderr", Terminal())
    mcmcdiag.rhat(posterior.chunk(school=1))
    assert "Diagnosing" in sys.stderr.getvalue()
    assert sum(steps) > 0


@pytest.mark.usefixtures("tiny_limits")
@pytest.mark.parametrize("chunks", [None, {"draw": 500}])
def test_a_call_from_inside_a_task(chunks, threaded_cluster, fit, posterior):
    def task():
        return mcmcdiag.rhat(fit if chunks is None else posterior.chunk(chunks))

    result = threaded_cluster.submit(task).result(timeout=60)
    xr.testing.assert_identical(result, mcmcdiag.rhat(posterior))


def test_a_tasks_error_is_raised(threaded_cluster):
    draws = labelled(x=normal(4, 100, 8)).x.chunk(cell=1).data
    with pytest.raises(ZeroDivisionError):
        mcmcdiag.rhat(labelled(x=draws.map_blocks(lambda _: 1 / 0, meta=np.empty((0, 0, 0)))))


@pytest.fixture
def interruptible():
    """A shell starts its background jobs with Ctrl-C ignored."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_cancels_a_clusters_tasks(threaded_cluster):
    def interrupt(block, block_id=None):
        """As on Windows, where no signal wakes a thread that waits with no timeout."""
        if not any(block_id):
            _thread.interrupt_main()
            assert Event("released").wait(30)
        return block

    draws = labelled(x=normal(4, 100, 8)).x.chunk(cell=1).data
    with pytest.raises(KeyboardInterrupt) as kept:  # as a notebook keeps it
        mcmcdiag.rhat(labelled(x=draws.map_blocks(interrupt, meta=np.empty((0, 0, 0)))))
    tasks = threaded_cluster.cluster.scheduler.tasks
    for _ in range(200):
        time.sleep(0.05 * bool(tasks))
    left = list(tasks)
    Event("released").set()
    assert not left, kept


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has cgroups")
def test_threads_follow_a_containers_quota():
    code = """
import builtins, io, os, psutil
quota = {"cpu.max": "300000 100000", "cpu.cfs_quota_us": "300000", "cpu.cfs_period_us": "100000"}
def with_quota(path, *more, real=open, **keywords):
    name = os.path.basename(str(path))
    return io.StringIO(quota[name]) if name in quota else real(path, *more, **keywords)
builtins.open = with_quota
os.cpu_count = os.process_cpu_count = lambda: 64
os.sched_getaffinity = psutil.Process.cpu_affinity = lambda _: range(64)
from mcmcdiag import options
print(options.workers())
"""
    assert python(code).stdout == "3\n"


@pytest.fixture
def streamed(tmp_path, tiny_limits):
    """A store with every cell in each chunk, its draws, and the folder for temporary files."""
    data = labelled(x=normal(4, 500, 60))
    tree(posterior=data.chunk(chain=1, draw=100)).to_zarr(
        store := tmp_path / "fit.zarr", consolidated=False
    )
    (folder := tmp_path / "temporary").mkdir()
    with dask.config.set(temporary_directory=str(folder)):
        yield store, data, folder


@pytest.mark.parametrize("scheduler", [None, "processes"])
@pytest.mark.parametrize("compute", [True, False])
def test_draw_chunks_are_regrouped_on_disk(compute, scheduler, streamed):
    store, data, folder = streamed
    counts = [0]
    watching = dask.callbacks.Callback(
        posttask=lambda *task: counts.append(len(list(folder.glob("*/*_*.npy"))))
    )
    with dask.config.set(scheduler=scheduler, num_workers=1), watching:
        result = mcmcdiag.rhat(store, compute=compute)
        xr.testing.assert_equal(result.compute(), mcmcdiag.rhat(data))
    assert max(counts) > 1
    if not compute:
        del result
        gc.collect()
    assert not list(folder.iterdir())


def test_an_error_while_regrouping_leaves_no_folder(streamed):
    store, _, folder = streamed
    max(path for path in (store / "posterior/x/c").rglob("*") if path.is_file()).write_bytes(b"?")
    with pytest.raises((OSError, ValueError, RuntimeError)) as kept:
        mcmcdiag.rhat(store)
    assert not list(folder.iterdir()), kept


def test_a_file_written_during_the_removal_goes_too(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    spool, rmdir, late = Spool(), os.rmdir, iter([(0, 0), (0, 1)])

    def write_and_rmdir(*arguments, **keywords):
        if start := next(late, None):
            spool.write(start, np.zeros((1, 1)))
        rmdir(*arguments, **keywords)

    monkeypatch.setattr(os, "rmdir", write_and_rmdir)
    spool.remove()
    assert next(late, None) is None
    assert not list(tmp_path.iterdir())


FULL_DISK = """
import resource, signal, sys
from mcmcdiag.cli import main
from mcmcdiag.labelled import slabs
slabs.SLAB_BYTES = 70_000
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
main(["check", sys.argv[1]])
"""


@posix
def test_a_full_temporary_disk_is_named(streamed):
    store, _, folder = streamed
    finished = python(FULL_DISK, store, env=os.environ | {"TMPDIR": str(folder)})
    assert finished.returncode == 2
    assert f"temporary copy of the draws in {folder}" in finished.stderr
    assert not list(folder.iterdir())
