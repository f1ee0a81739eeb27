"""Read CmdStan's CSV files as one fit, a chain a file."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from mcmcdiag import options
from mcmcdiag.arguments import listed
from mcmcdiag.engine import loops
from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.engine.blocks import share_out
from mcmcdiag.readers.columns import DOTS, Columns, take_from
from mcmcdiag.readers.files import is_zarr_folder, refuse_missing
from mcmcdiag.readers.stan_csv import StanCSV, has_ended, is_stan_csv
from mcmcdiag.run.lazy import BoxArray
from mcmcdiag.run.source import (
    DIMENSIONS,
    INTERRUPTED,
    POSTERIOR,
    STATISTICS,
    NotYetReadable,
    Source,
)
from mcmcdiag.run.spool import Piece, Spool
from mcmcdiag.run.statistics import STAN_STATISTICS

MAX_BYTES_IN_MEMORY = 400 * 2**20
"""Larger fits are parsed into a temporary folder."""
_WORTH_OVERLAPPING = 32 * 2**20


def is_output(path: Path) -> bool:
    """Whether a path is one of Stan's files, or a folder of them."""
    return bool(files_of([path])) if path.is_dir() else is_stan_csv(path)


def files_of(paths: Iterable[Path]) -> list[Path]:
    """With each folder replaced by Stan's files in it, in the order of their numbers."""

    def by_number(path: Path) -> list[Any]:
        return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]

    found: list[Path] = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
        elif not is_zarr_folder(path):
            named = [*path.glob("*.csv"), *path.glob("*.csv.gz")]
            found += sorted(filter(is_stan_csv, named), key=by_number)
    return found


def fit_of(path: Path) -> tuple[str, ...]:
    """What the files of one fit have in common."""
    file = StanCSV(path)
    return file.settings.get("model", ""), file.settings.get("method", ""), *file.columns


def progress(paths: Sequence[Path]) -> tuple[int, bool] | None:
    """The shortest file's size, and whether every chain has ended. None if they are not Stan's."""
    if not all(map(is_output, paths)):
        return None
    files = files_of(paths)
    return min(path.stat().st_size for path in files), all(map(has_ended, files))


def read(paths: Sequence[Path]) -> Source:
    """Chains that stop early are padded with NaN."""
    chains = _chains(paths)
    first = chains[0]
    try:
        columns = Columns(first.columns, DOTS, STAN_STATISTICS)
    except ValueError as error:
        raise ValueError(f"Cannot read {first.path}: {error}.") from None
    n_planned = max(chain.n_planned for chain in chains)
    n_rows = sum(max(chain.n_warmup + n_planned, 1) for chain in chains)
    n_bytes = max(8 * n_rows * len(first.columns), sum(c.path.stat().st_size for c in chains) // 2)
    on_disk = n_bytes > MAX_BYTES_IN_MEMORY
    warmup, kept = (_Table(len(chains), len(first.columns), on_disk) for _ in range(2))

    def parse(numbered: Iterable[tuple[int, StanCSV]]) -> None:
        for number, chain in numbered:
            for block in chain.blocks():
                n_early = chain.n_warmup - warmup.lengths[number]
                warmup.append(number, block[:n_early])
                kept.append(number, block[n_early:])

    with ThreadPoolExecutor(1) as pool:
        if n_bytes > _WORTH_OVERLAPPING:  # loading Numba would otherwise leave a core idle later
            pool.submit(lambda: loops.gather)
        share_out(list(enumerate(chains)), parse, options.workers())
    if not any(kept.lengths):
        raise NotYetReadable(f"Cannot read {first.path}: it has no draws after warm-up.")

    ids = [chain.id for chain in chains]
    labels = ids if len(set(ids)) == len(ids) else range(1, len(ids) + 1)
    groups: dict[str, xr.Dataset] = {}
    for table, prefix in ((kept, ""), (warmup, "warmup_")):
        if any(table.lengths):
            coords = {"chain": np.array(labels), "draw": np.arange(max(table.lengths))}
            groups |= columns.groups(table.finish(), coords, prefix)
    _describe(groups, chains, is_short=max(kept.lengths) < n_planned)
    files = tuple(chain.path for chain in chains)
    name = str(paths[0]) + " and the other files" * (len(paths) > 1)
    return Source(groups, name, files=files, on_disk=on_disk)


def _chains(paths: Sequence[Path]) -> list[StanCSV]:
    for path in paths:
        refuse_missing(path)
        if not is_output(path):
            raise ValueError(
                f"{path} is not CmdStan's CSV, and only such files form one fit. For several "
                "fits, use check_many."
            )
    chains = [StanCSV(path) for path in files_of(paths)]
    chains = [chain for chain in chains if not chain.is_diagnostic_file] or chains
    first = chains[0]
    for chain in chains:
        chain.refuse_other_methods()
        if chain.columns != first.columns:
            odd = sorted(set(chain.columns) ^ set(first.columns))
            how = listed(odd, 5) if odd else "their order"
            raise ValueError(
                f"The columns of {chain.path} differ from those of {first.path}: {how}."
            )
        if chain.settings.get("model") != first.settings.get("model"):
            raise ValueError(f"{chain.path} and {first.path} come from different models.")
    return chains


def _describe(groups: dict[str, xr.Dataset], chains: list[StanCSV], *, is_short: bool) -> None:
    first, n_planned = chains[0], max(chain.n_planned for chain in chains)
    attrs = groups[POSTERIOR].attrs
    attrs |= {"inference_library": "stan", "planned_draws": n_planned, **first.tuning}
    if is_short:
        attrs[INTERRUPTED] = n_planned
    if all(chain.seconds is not None for chain in chains):
        attrs["sampling_time"] = sum(chain.seconds or 0 for chain in chains)
    if len(data_files := dict.fromkeys(chain.settings.get("file", "") for chain in chains)) > 1:
        attrs["data_files"] = "\n".join(data_files)
    if n_dimensions := max(chain.n_dimensions or 0 for chain in chains):
        attrs[DIMENSIONS] = n_dimensions
    statistics = groups[STATISTICS]
    if "tree_depth" in statistics and all("max_depth" in chain.settings for chain in chains):
        limits = [chain.number("max_depth") for chain in chains]
        attrs["max_tree_depth"] = min(limits)
        statistics["reached_max_treedepth"] = statistics.tree_depth >= xr.Variable("chain", limits)
    groups[POSTERIOR].encoding["source"] = [os.path.abspath(chain.path) for chain in chains]


class _Table:
    """(chain, draw, column), which grows chain by chain: in memory, or in a temporary folder."""

    def __init__(self, n_chains: int, n_columns: int, on_disk: bool) -> None:
        self.lengths, self._n_columns = [0] * n_chains, n_columns
        self.spool = Spool() if on_disk else None
        self.pieces: list[Piece] = []
        self._blocks: list[tuple[int, int, Floats]] = []

    def append(self, chain: int, rows: Floats) -> None:
        if len(rows) and self.spool:
            self.pieces.append(self.spool.write((chain, self.lengths[chain], 0), rows[None]))
        elif len(rows):
            self._blocks.append((chain, self.lengths[chain], rows))
        self.lengths[chain] += len(rows)

    def finish(self) -> Callable[[Integers], Any]:
        """A way to take columns."""
        if self.spool:
            return lambda columns: _SpooledColumns(self, columns).lazily()
        table = np.empty((len(self.lengths), max(self.lengths), self._n_columns))
        while self._blocks:
            chain, start, rows = self._blocks.pop()
            table[chain, start : start + len(rows)] = rows
        for chain, length in enumerate(self.lengths):
            table[chain, length:] = np.nan
        return partial(take_from, table)


class _SpooledColumns(BoxArray):
    def __init__(self, table: _Table, columns: Integers) -> None:
        self._table, self._columns = table, columns
        self.shape = (len(table.lengths), max(table.lengths), *columns.shape)
        self.dtype = np.dtype(np.float64)

    def read(self, box: Sequence[slice]) -> Floats:
        out = np.full([side.stop - side.start for side in box], np.nan)
        assert self._table.spool
        self._table.spool.read(self._table.pieces, box[:2], out, self._columns[tuple(box[2:])])
        return out
