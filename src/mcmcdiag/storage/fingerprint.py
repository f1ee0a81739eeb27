"""What ties saved diagnostics to their draws."""

import hashlib
import os
import time
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xxhash

from mcmcdiag.engine.arrays import AnyArray, Floats, Words
from mcmcdiag.engine.conventions import PAPER
from mcmcdiag.engine.draws import Draws
from mcmcdiag.engine.reasons import Estimate
from mcmcdiag.labelled.apply import Cells, apply
from mcmcdiag.labelled.labels import as_text
from mcmcdiag.labelled.selection import Posterior
from mcmcdiag.run.lazy import SMALL_BYTES
from mcmcdiag.storage.layout import GROUPS
from mcmcdiag.storage.portable import stacked_dims

type Hashes = dict[Hashable, Words]
"""One for each cell of each variable."""

HASH_COLUMNS = 2
_COARSEST_CLOCK_NS = 2 * 10**9


def hash_cells(draws: Draws) -> Estimate:
    """XXH3 of each cell's draws as float64, in two halves that a float holds exactly."""
    rows = list(draws.values)
    for cell in draws.nonfinite.nonzero()[0]:  # the engine has blanked these
        rows[cell] = _with_one_nan(draws.block[cell])
    hashes = np.fromiter(map(xxhash.xxh3_64_intdigest, rows), np.uint64, len(rows))
    return Estimate.unless(np.zeros(1, np.int8), np.array(np.divmod(hashes, 2**32), np.float64))


def _with_one_nan(values: AnyArray) -> Floats:
    return np.ascontiguousarray(np.where(np.isnan(values), np.nan, values), "<f8")


def hashes_in(results: Mapping[Hashable, Cells]) -> Hashes:
    """From a pass whose last columns are those of `hash_cells`."""
    halves = {
        name: np.nan_to_num(values[..., -HASH_COLUMNS:]).astype(np.uint64)
        for name, (values, _) in results.items()
    }
    return {name: np.asarray(pair[..., 0] << 32 | pair[..., 1]) for name, pair in halves.items()}


def hashes_of(posterior: Posterior) -> Hashes:
    """From a pass of their own."""
    return hashes_in(apply(posterior, hash_cells, PAPER, (HASH_COLUMNS,)))


def full_fingerprint(posterior: Posterior, hashes: Hashes) -> str:
    """Of every draw and label, whatever the order of the variables and dims."""
    digest = xxhash.xxh3_128(f"{posterior.n_chains}x{posterior.n_draws}".encode())
    for name in sorted(hashes, key=str):
        sizes = posterior.cell_sizes(name)
        shape = sorted((str(dim), size) for dim, size in sizes.items())
        in_order = hashes[name].transpose(np.argsort(list(map(str, sizes))))
        digest.update(repr((str(name), shape)).encode() + in_order.astype("<u8").tobytes())
    dataset = posterior.dataset
    stacked = stacked_dims(dataset)
    for name in sorted(dataset.coords.keys() - stacked, key=str):  # a file has only their levels
        variable = dataset.variables[name]
        labels = variable.transpose(*sorted(variable.dims, key=str)).values.ravel()
        digest.update(f"{name}:".encode() + _label_bytes(labels))
    return f"xxh3:{digest.hexdigest()}"


def _label_bytes(labels: AnyArray) -> bytes:
    """The same after a trip through a file, which may change the labels' type."""
    if labels.dtype.kind in "biu":
        return labels.astype("<i8").tobytes()
    if labels.dtype.kind == "f":
        return _with_one_nan(labels).tobytes()
    labels = labels if labels.dtype.kind in "mM" else labels.astype(object)
    return ascii(as_text(pd.Index(labels, tupleize_cols=False))).encode()


def source_fingerprint(posterior: Posterior, hashes: Hashes) -> str:
    """Also of the sampler's statistics, on which the saved verdict depends, if there are any."""
    statistics = posterior.run.statistics
    recorded = (statistics.diverging, statistics.energy, statistics.log_density)
    content = b"".join(_with_one_nan(array).tobytes() for array in recorded if array is not None)
    suffix = f":{xxhash.xxh3_64_hexdigest(content)}" if content else ""
    return full_fingerprint(posterior, hashes) + suffix


def short_fingerprint(posterior: Posterior) -> str:
    """Of each variable's name and shape, and each chain's first, middle and last draw."""
    digest, draw = hashlib.sha256(), posterior.sample_dims[1]
    for name in sorted(posterior.variables, key=str):
        variable, n_draws = posterior.variables[name], posterior.n_draws
        dims = [*posterior.sample_dims, *sorted(posterior.cell_sizes(name), key=str)]
        digest.update(f"{name}:{','.join(str(variable.sizes[dim]) for dim in dims)};".encode())
        if variable.size:
            axes = variable.get_axis_num(dims)
            places = sorted({0, n_draws // 2, n_draws - 1})
            parts = [variable.isel({draw: slice(at, at + 1)}).values for at in places]
            draws = np.concatenate([part.transpose(axes) for part in parts], axis=1)
            digest.update(_with_one_nan(draws).tobytes())
    return f"sha256:{digest.hexdigest()}"


def _members(files: Sequence[Path]) -> Iterator[tuple[str, os.stat_result]]:
    for path in files:
        if path.is_file():
            yield "", path.stat()
        for folder, folders, names in os.walk(path):
            if is_top := Path(folder) == path:  # embedding changes these
                folders[:] = set(folders) - set(GROUPS)
            folders.sort()
            for name in [] if is_top else sorted(names):
                yield os.path.relpath(file := os.path.join(folder, name), path), os.stat(file)


def state(files: Sequence[Path]) -> str:
    """Changes whenever a file, or any file in a store, is written, replaced, copied or touched."""
    facts = [
        (name, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in _members(files)
    ]
    return xxhash.xxh3_64_hexdigest(repr(facts).encode())


def can_go_by_state(files: Sequence[Path]) -> bool:
    """Small files are simply read. Nor may a coarse clock still be on the last write's tick."""
    members = [status for _, status in _members(files)]
    last = max((status.st_mtime_ns for status in members), default=0)
    is_settled = last % 10**9 or time.time_ns() - last > _COARSEST_CLOCK_NS
    return bool(is_settled and sum(status.st_size for status in members) > SMALL_BYTES)


def size_on_disk(files: Sequence[Path]) -> int:
    """In bytes."""
    return sum(status.st_size for _, status in _members(files))


def embedded_state(status: os.stat_result, written_ns: int | None = None) -> str:
    """A file cannot record its own size or ctime, but it can be given the mtime that it records."""
    written = status.st_mtime_ns if written_ns is None else written_ns
    was_changed_since = written_ns is None and status.st_ctime_ns - written > _COARSEST_CLOCK_NS
    return f"{status.st_ino}:{written}" + ":changed" * was_changed_since
