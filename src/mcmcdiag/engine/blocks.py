"""Run an estimator over any number of cells, a cache-sized block at a time, on threads."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import numpy as np

from mcmcdiag.engine.arrays import AnyArray, Codes, Floats
from mcmcdiag.engine.conventions import Convention
from mcmcdiag.engine.draws import Draws
from mcmcdiag.engine.reasons import Estimate, Reason
from mcmcdiag.engine.scratch import Scratch

Estimator = Callable[[Draws], Estimate]

MAX_DRAWS_PER_CELL = 100_000_000
BLOCK_DRAWS = 384_000
"""Enough to spread Python's cost a block over many cells, few enough to stay in cache."""
MIN_SHARED_DRAWS = 64_000
"""A thread's least share: below it, starting the thread costs more than it saves."""
PATIENCE_SECONDS = 0.2
"""The longest single wait: on Windows, Ctrl-C does not end one."""


def estimate_cells(
    array: AnyArray,
    estimator: Estimator,
    *,
    convention: Convention,
    shape: tuple[int, ...] = (),
    workers: int = 1,
    advance: Callable[[int], None] = lambda n_cells: None,
    scratch: Scratch | None = None,
) -> tuple[Floats, Codes]:
    """Map ``(..., chain, draw)`` to values and reasons of shape ``(..., *shape)``.

    Threads tell `advance` the size of each finished block. No cell's result depends on its block.
    A caller with one worker and many arrays may lend its `scratch`.
    """
    *cell_shape, n_chains, n_draws = array.shape
    n_cells = math.prod(cell_shape)
    values = np.empty((*shape, n_cells))
    reasons = np.empty(values.shape, np.int8)
    read = _cell_reader(array)

    def work(blocks: Iterable[slice]) -> None:
        memory = scratch or Scratch()
        for cells in blocks:
            memory.reset()
            with np.errstate(all="ignore"):  # every 0/0 ends as a NaN with a reason
                estimate = estimator(Draws(read(cells), convention, memory))
            n_done = cells.stop - cells.start
            values[..., cells] = estimate.value.reshape(*shape, n_done)
            reasons[..., cells] = estimate.reason.reshape(*shape, n_done)
            advance(n_done)

    if n_chains * n_draws == 0:
        values[...] = np.nan
        reasons[...] = Reason.too_few_chains if n_chains < 2 else Reason.too_few_draws
    else:
        share_out(_blocks(n_cells, n_chains * n_draws, workers), work, workers)

    def cells_first(result: AnyArray) -> AnyArray:
        return result.transpose(-1, *range(len(shape))).reshape((*cell_shape, *shape))

    return cells_first(values), cells_first(reasons)


def _blocks(n_cells: int, draws_per_cell: int, workers: int) -> list[slice]:
    fair_share = max(MIN_SHARED_DRAWS // draws_per_cell, math.ceil(n_cells / workers))
    size = max(1, min(BLOCK_DRAWS // draws_per_cell, fair_share))
    return [slice(start, min(start + size, n_cells)) for start in range(0, n_cells, size)]


def _cell_reader(array: AnyArray) -> Callable[[slice], AnyArray]:
    """Index the flattened cells without ever copying the whole array."""
    cell_shape = array.shape[:-2]
    try:
        return array.reshape((math.prod(cell_shape), *array.shape[-2:]), copy=False).__getitem__
    except ValueError:
        return lambda cells: array[np.unravel_index(np.r_[cells], cell_shape)]


def share_out[T](blocks: list[T], work: Callable[[Iterable[T]], None], workers: int) -> None:
    """Threads take blocks from one list, so this thread sleeps and never competes for the GIL."""
    if (workers := min(workers, len(blocks))) <= 1:
        work(blocks)
        return
    remaining = iter(blocks)
    # A pool for each call survives a fork, and needs no lock between calling threads.
    pool = ThreadPoolExecutor(workers, thread_name_prefix="mcmcdiag")
    try:
        running = {pool.submit(work, remaining) for _ in range(workers)}
        while running:
            finished, running = wait(running, PATIENCE_SECONDS, FIRST_EXCEPTION)
            for thread in finished:
                thread.result()
    finally:
        blocks.clear()  # after Ctrl-C or an error, each thread stops at the end of its block
        pool.shutdown(wait=False)
