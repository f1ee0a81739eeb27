"""Compute on whichever Dask scheduler is active, showing progress."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

from mcmcdiag import options
from mcmcdiag.labelled.progress import Progress

T = TypeVar("T")


def shares_memory() -> bool:
    """Whether tasks will run inside this process."""
    import dask.base
    import dask.local
    import dask.threaded

    return dask.base.get_scheduler() in (None, dask.threaded.get, dask.local.get_sync)


def compute(collections: T, description: str) -> T:
    """Every Dask collection in a nest of containers, in one computation."""
    import dask.base

    active = dask.base.get_scheduler()
    with Progress(0, description) as progress:
        if hasattr(getattr(active, "__self__", None), "scheduler_info"):
            return cast("T", _on_cluster(collections, progress))
        return cast("T", _locally(collections, progress, is_default=active is None))


def _on_cluster(collections: Any, progress: Progress) -> Any:
    import dask.base
    from distributed import as_completed, futures_of

    (running,) = dask.base.persist(collections)
    futures = futures_of(running)
    progress.expect(len(futures))
    for _ in as_completed(futures):
        progress.advance()
    return dask.base.compute(running)[0]


def _locally(collections: Any, progress: Progress, *, is_default: bool) -> Any:
    import dask.base
    from dask.callbacks import Callback

    def count_tasks(graph: Any, state: Any) -> None:
        progress.expect(len(state["ready"]) + len(state["waiting"]))

    # Passed, not registered: registered callbacks would be taken by other threads' computations.
    ours = (None, count_tasks, None, lambda *task: progress.advance(), None)
    settings: dict[str, Any] = {"callbacks": [*Callback.active, ours]}
    # Dask's shared pool ignores `workers`, and is dead in a forked child.
    pool = ThreadPoolExecutor(dask.config.get("num_workers", None) or options.workers())
    if is_default and dask.config.get("pool", None) is None:
        settings["pool"] = pool
    try:
        return dask.base.compute(collections, **settings)[0]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
