"""Compute on whichever Dask scheduler is active, or on our own threads, showing progress.

Dask does not document ``get_scheduler`` or ``unpack_collections``, so no other module uses them.
"""

import contextlib
import sys
import traceback
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

from mcmcdiag import options
from mcmcdiag.engine.blocks import PATIENCE_SECONDS, share_out
from mcmcdiag.labelled.progress import Progress


def _active() -> Any:
    return sys.modules["dask.base"].get_scheduler() if "dask.base" in sys.modules else None


def is_chosen() -> bool:
    """Whether the user has set a scheduler, on which large files should then be read."""
    return _active() is not None and not _is_in_a_task()


def client() -> Any:
    """The distributed Client that is active, or None."""
    owner = getattr(_active(), "__self__", None)
    return owner if hasattr(owner, "scheduler_info") else None


def _is_in_a_task() -> bool:
    with contextlib.suppress(KeyError, ValueError):  # not imported, or no worker
        return sys.modules["distributed"].get_worker() is not None
    return False


def on_threads[T](work: Callable[[T], None], tasks: list[T]) -> None:
    """Do each task, in any order."""

    def take(remaining: Iterable[T]) -> None:
        for task in remaining:
            work(task)

    share_out(tasks, take, options.workers())


def compute[T](collections: T, description: str) -> T:
    """Every Dask collection in a nest of containers, in one computation."""
    with Progress(0, description) as progress:
        return cast("T", (_on_cluster if client() else _locally)(collections, progress))


def _on_cluster(collections: Any, progress: Progress) -> Any:
    import dask.base
    import distributed

    # A task that waits for other tasks must give up its thread, or they may never get one.
    held = distributed.worker_client() if _is_in_a_task() else contextlib.nullcontext(client())
    with held as cluster:
        futures = []
        try:
            (running,) = dask.base.persist(collections)
            # Unpacked, as futures_of does not look inside named tuples.
            pending = futures = distributed.futures_of(dask.base.unpack_collections(running)[0])
            progress.expect(len(futures))
            while pending and not any(future.status == "error" for future in futures):
                with contextlib.suppress(TimeoutError):
                    distributed.wait(pending, timeout=PATIENCE_SECONDS)
                waiting = [future for future in pending if not future.done()]
                progress.advance(len(pending) - len(waiting))
                pending = waiting
            return dask.base.compute(running)[0]
        except BaseException as error:
            # A notebook's traceback would keep them alive, even those that `persist` had begun.
            cluster.cancel(futures)
            if isinstance(error, KeyboardInterrupt):
                traceback.clear_frames(error.__traceback__)
            raise


def _locally(collections: Any, progress: Progress) -> Any:
    import dask.base
    from dask.callbacks import Callback

    def count_tasks(graph: Any, state: Any) -> None:
        progress.expect(len(state["ready"]) + len(state["waiting"]))

    # Passed, not registered: registered callbacks would be taken by other threads' computations.
    ours = (None, count_tasks, None, lambda *task: progress.advance(), None)
    settings: dict[str, Any] = {"callbacks": [*Callback.active, ours]}
    # By default, Dask's process pool holds six tasks' slabs a worker at once.
    settings["chunksize"] = dask.config.get("chunksize", 1)
    # Dask's shared pool ignores `workers`, and is dead in a forked child.
    pool = ThreadPoolExecutor(dask.config.get("num_workers", None) or options.workers())
    if _active() is None and dask.config.get("pool", None) is None:
        settings["pool"] = pool
    try:
        return dask.base.compute(collections, **settings)[0]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
