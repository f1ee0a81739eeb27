"""Results do not depend on how the work is divided, nor on who else is working."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import mcmcdiag
from mcmcdiag.engine import blocks
from mcmcdiag.engine.conventions import PAPER
from mcmcdiag.estimators import rhat
from tests.helpers import every_diagnostic, python, quietly
from tests.simulate import ar1, labelled, normal

DIMS = ("chain", "draw", "row", "column")


def mixed_cells(seed):
    """Fast, slow, tied, constant and NaN cells side by side."""
    draws = ar1(0.5, 4, 601, 12, 6, seed=seed)
    draws[..., 0] = draws[..., 0].cumsum(1)
    draws[..., 1] = draws[..., 1].round()
    draws[:, :, 3, 2], draws[1, 5, 4, 3] = 2.5, np.nan
    return xr.Dataset({"x": (DIMS, draws), "y": (DIMS[:2], draws[..., 0, 5])})


@every_diagnostic
@settings(max_examples=8)
@given(
    seed=st.integers(0, 99),
    workers=st.integers(2, 5),
    order=st.permutations(DIMS),
    chunks=st.fixed_dictionaries(
        {"chain": st.integers(1, 4), "draw": st.integers(150, 601), "row": st.integers(1, 12)}
    ),
)
def test_threads_dims_and_chunks_change_no_bit(diagnostic, seed, workers, order, chunks):
    data = mixed_cells(seed)
    with quietly():
        with mcmcdiag.set_options(workers=1):
            expected = diagnostic(data)
        with mcmcdiag.set_options(workers=workers):
            xr.testing.assert_identical(diagnostic(data), expected)
        xr.testing.assert_identical(diagnostic(data.chunk(chunks)), expected)
        permuted = diagnostic(data.transpose(*order).copy(deep=True))
        xr.testing.assert_equal(permuted.transpose(*expected.x.dims), expected)
        alone = diagnostic(data.isel(row=7, column=0))
        xr.testing.assert_equal(alone.x, expected.x.isel(row=7, column=0))


@settings(max_examples=10)
@given(seed=st.integers(0, 99), order=st.permutations(range(4)))
def test_the_order_of_chains_does_not_matter(seed, order):
    data = mixed_cells(seed)
    with quietly():
        for function in (mcmcdiag.summary, mcmcdiag.autocorrelation, mcmcdiag.pareto_k):
            reordered = function(data.isel(chain=order))
            xr.testing.assert_allclose(reordered, function(data), rtol=1e-9, atol=1e-12)


def summaries(seed):
    data = labelled(x=normal(4, 500, 100, seed=seed))
    return [mcmcdiag.summary(form).x.values for form in (data, data.chunk(cell=30))]


def test_eight_threads_at_once():
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(summaries, range(16)))
    np.testing.assert_array_equal(together, [summaries(seed) for seed in range(16)])


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    "start", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_child_processes(start):
    expected = [summaries(seed) for seed in range(2)]
    with multiprocessing.get_context(start).Pool(2) as pool:
        np.testing.assert_array_equal(pool.map_async(summaries, range(2)).get(120), expected)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_abandons_the_remaining_blocks(request):
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # ignored in the background
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    started, released = [], threading.Event()

    def estimator(draws):
        started.append(draws.n_cells)
        if len(started) == 5:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        if len(started) >= 5:
            released.wait(30)
        return rhat.rank(draws)

    many = np.broadcast_to(normal(), (100_000, 4, 500))
    with pytest.raises(KeyboardInterrupt):
        blocks.estimate_cells(many, estimator, convention=PAPER, workers=2)
    released.set()
    for thread in threading.enumerate():
        if thread.name.startswith("mcmcdiag"):
            thread.join()
    assert len(started) <= 6


def test_compiles_once_with_one_notice_even_if_eight_threads_start_together(tmp_path):
    code = """
import numpy, mcmcdiag, concurrent.futures as futures
draws = numpy.random.default_rng(0).normal(size=(4, 3001, 3))
forms = [draws, draws.astype("f4"), draws.astype(int), numpy.asfortranarray(draws), draws[:, :999]]
list(futures.ThreadPoolExecutor(8).map(mcmcdiag.check, forms * 2))
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (python(code, env=environment, check=True).stderr for _ in range(2))
    assert first.splitlines() == ["mcmcdiag: compiling for this machine; this takes a few seconds."]
    assert second == ""


def test_works_where_no_folder_is_writable():
    code = """
import tempfile
def refuse(*args, **keywords):
    raise PermissionError
tempfile.TemporaryFile = refuse  # how Numba probes a folder; permissions would not stop root
import numpy, mcmcdiag
print(round(float(mcmcdiag.rhat(numpy.random.default_rng(0).normal(size=(4, 500))).x), 1))
"""
    finished = python(code, check=True)
    assert "compiling" in finished.stderr
    assert finished.stdout == "1.0\n"


SMALL_SUMMARY = """
import numpy, mcmcdiag
draws = numpy.random.default_rng(0).normal(size=(4, 201, 2)).cumsum(1) % 3
print(mcmcdiag.table(draws.astype("f4")).round(8).to_csv(), mcmcdiag.check(draws))
"""


def test_works_with_a_truncated_cache_and_with_numba_turned_off(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    expected = python(SMALL_SUMMARY, env=environment, check=True).stdout
    for pattern in ("*extremes*.nbc", "*geyer*.nbi"):
        (file,) = tmp_path.rglob(pattern)
        file.write_bytes(file.read_bytes()[:200])
    runs = [python(SMALL_SUMMARY, env=environment, check=True) for _ in range(3)]
    assert [run.stdout for run in runs] == [expected] * 3
    assert runs[-1].stderr == ""
    turned_off = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    assert python(SMALL_SUMMARY, env=turned_off, check=True).stdout == expected


@pytest.mark.skipif(os.name != "posix", reason="uses a resource limit")
def test_works_with_the_cache_over_quota(tmp_path):
    code = """
import resource, numpy, mcmcdiag
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
draws = numpy.random.default_rng(0).normal(size=(4, 500))
print(round(float(mcmcdiag.rhat(draws, method="identity").x), 1))
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert python(code, env=environment, check=True).stdout == "1.0\n"
