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
from mcmcdiag.readers import left_out
from mcmcdiag.readers.columns import DOTS, Columns, refuse_repeats, take_from
from mcmcdiag.readers.files import is_zarr_folder, refuse_missing
from mcmcdiag.readers.stan_csv import StanCSV, has_ended, is_by_product, is_stan_csv, start_of
from mcmcdiag.run.lazy import BoxArray
from mcmcdiag.run.source import (
    DIMENSIONS,
    INTERRUPTED,
    POSTERIOR,
    STATISTICS,
    Groups,
    LeftOut,
    NotYetReadable,
    Source,
)
from mcmcdiag.run.spool import Piece, Spool
from mcmcdiag.run.statistics import STAN_STATISTICS

MAX_BYTES_IN_MEMORY = 400 * 2**20
"""Larger fits are parsed into a temporary folder."""
_WORTH_OVERLAPPING = 32 * 2**20
_CSV = re.compile(r"[^.].*\.csv(\.gz)?", re.IGNORECASE)
_OTHER_TABLE = re.compile(rb"(?!\W*lp__)[^\0]+\Z")
_ONE_RUN = "Pass the files of one run, or pool runs with mcmcdiag.read and xarray.concat."
_FEW_STEPS = 10
"""Rounding adds over 4% to the variance of normal draws that span fewer steps of the last digit."""


def is_output(path: Path) -> bool:
    """Whether a path is one of Stan's files, or a folder with some."""
    return any(map(is_stan_csv, _candidates(path)))


def _candidates(path: Path) -> list[Path]:
    """A file, or a folder's CSV files in the order of their numbers."""

    def by_number(file: Path) -> list[Any]:
        return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", file.name)]

    if not path.is_dir() or is_zarr_folder(path):
        return [path]
    return sorted((file for file in path.glob("*") if _CSV.fullmatch(file.name)), key=by_number)


def unnumbered(path: Path) -> Path:
    """What the paths of a run's files have in common."""
    return path.parent / re.sub(r"\d+|\.gz$", "", path.name.lower())


def files_of(paths: Iterable[Path]) -> list[Path]:
    """The files that are chains, or may have been before they were damaged."""
    found = []
    for path in paths:
        files = [file for file in _candidates(path) if not is_by_product(file)]
        names = {unnumbered(file) for file in files if is_stan_csv(file)}
        for file in files:
            if file == path or unnumbered(file) in names or not _OTHER_TABLE.match(start_of(file)):
                found.append(file)
    return found


def fit_of(path: Path) -> tuple[str, ...] | None:
    """What the files of one fit have in common. None if the chain died before it said."""
    file = StanCSV(path)
    settings = (file.settings.get(name, "") for name in ("model", "method", "file"))
    return (*settings, *file.columns) if file.columns else None


def progress(paths: Sequence[Path]) -> tuple[int, bool] | None:
    """The files' size, and whether every chain has ended. None if they are not Stan's."""
    if not all(map(is_output, paths)):
        return None
    files = files_of(paths)
    return sum(path.stat().st_size for path in files), all(map(has_ended, files))


def read(paths: Sequence[Path]) -> Source:
    """Chains that stop early are padded with NaN."""
    chains = _chains(paths)
    begun = [chain for chain in chains if chain.columns]
    first = begun[0]
    refuse_repeats(first.columns, first.path)
    try:
        columns = Columns(first.columns, DOTS, STAN_STATISTICS)
    except ValueError as error:
        raise ValueError(f"Cannot read {first.path}: {error}.") from None
    n_planned = max(chain.n_planned for chain in begun)
    n_rows = sum(max(chain.n_warmup + n_planned, 1) for chain in begun)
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
    _describe(groups, chains, first, n_planned)
    files = tuple(chain.path for chain in chains)
    given = (file for path in paths for file in _candidates(path))
    unused = [LeftOut(f.name, "it is not a chain", matters=False) for f in given if f not in files]
    left_out.record(groups, unused + _rounded_away(first, kept))
    name = str(paths[0]) + " and the other files" * (len(paths) > 1)
    return Source(groups, name, files=files, on_disk=on_disk)


def _chains(paths: Sequence[Path]) -> list[StanCSV]:
    """Those of one run. At least one has begun."""
    files = files_of(paths)
    for path in files:
        if not (is_stan_csv(path) or (path.is_file() and path.stat().st_size == 0)):
            refuse_missing(path)
            raise ValueError(
                f"{path} is damaged, or not CmdStan's CSV. Only Stan's files, or tables with a "
                "chain each, form one fit. For several fits, use check_many."
            )
    chains = list(map(StanCSV, files))
    if not (begun := [chain for chain in chains if chain.columns]):
        raise NotYetReadable(f"Cannot read {paths[0]}: it has no draws.")
    first, ids = begun[0], [chain.id for chain in begun]
    for chain in begun:
        chain.refuse_other_methods()
        both = f"{chain.path} and {first.path}"
        if chain.columns != first.columns:
            odd = sorted(set(chain.columns) ^ set(first.columns))
            how = listed(odd, 5) if odd else "their order"
            raise ValueError(f"The columns of {both} differ: {how}.")
        if chain.settings.get("model") != first.settings.get("model"):
            raise ValueError(f"{both} come from different models.")
        if chain.settings.get("file") != first.settings.get("file"):
            raise ValueError(f"{both} name different data files. {_ONE_RUN}")
    if 1 < len(set(ids)) < len(ids):  # chains that were given no id all have the same
        raise ValueError(f"The chain ids repeat beside {first.path}: {listed(ids)}. {_ONE_RUN}")
    return chains


def _describe(groups: Groups, chains: list[StanCSV], first: StanCSV, n_planned: int) -> None:
    attrs, statistics = groups[POSTERIOR].attrs, groups[STATISTICS]
    attrs |= {"inference_library": "stan", "planned_draws": n_planned, **first.tuning}
    if statistics.sizes["draw"] < n_planned:
        attrs[INTERRUPTED] = n_planned
    if all(chain.seconds is not None for chain in chains):
        attrs["sampling_time"] = sum(chain.seconds or 0 for chain in chains)
    if first.n_dimensions:
        attrs[DIMENSIONS] = first.n_dimensions
    if "tree_depth" in statistics and "max_depth" in first.settings:
        limits = [(chain if chain.columns else first).number("max_depth") for chain in chains]
        attrs["max_tree_depth"] = min(limits)
        statistics["reached_max_treedepth"] = statistics.tree_depth >= xr.Variable("chain", limits)
    groups[POSTERIOR].encoding["source"] = [os.path.abspath(chain.path) for chain in chains]


def _rounded_away(first: StanCSV, kept: _Table) -> list[LeftOut]:
    """The columns whose draws differ in little more than the last digit that Stan wrote."""
    digits = 6 if first.settings.get("sig_figs") == "-1" else first.number("sig_figs", 6)
    names = np.array(first.columns)
    is_draw = ~np.strings.endswith(names, "__")
    is_sampled = is_draw.cumsum() <= (first.n_dimensions or 0)
    with np.errstate(all="ignore"):
        lowest, highest = kept.lowest.min(0), kept.highest.max(0)
        size, span = np.maximum(highest, -lowest), highest - lowest
        step = 10 ** (np.floor(np.log10(size)) + 1 - digits)
        # Probabilities and correlations do settle at 1, and a derived quantity may be constant.
        is_coarse = (span < _FEW_STEPS * step) & (abs(size - 1) > _FEW_STEPS * step)
    lost = names[is_draw & is_coarse & ((span > 0) | is_sampled | (step >= 1))]
    why = f"Stan's rounding to {digits} digits hides it: sample again with a higher sig_figs"
    return [LeftOut(f"The spread of {listed(lost, 5)}", why, matters=True)] if len(lost) else []


class _Table:
    """(chain, draw, column), which grows chain by chain: in memory, or in a temporary folder."""

    def __init__(self, n_chains: int, n_columns: int, on_disk: bool) -> None:
        self.lengths, self._n_columns = [0] * n_chains, n_columns
        self.spool = Spool() if on_disk else None
        self.lowest = np.full((n_chains, n_columns), np.inf)
        self.highest = -self.lowest
        self.pieces: list[Piece] = []
        self._blocks: list[tuple[int, int, Floats]] = []

    def append(self, chain: int, rows: Floats) -> None:
        self.lowest[chain] = np.fmin(self.lowest[chain], rows.min(0, initial=np.inf))
        self.highest[chain] = np.fmax(self.highest[chain], rows.max(0, initial=-np.inf))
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
