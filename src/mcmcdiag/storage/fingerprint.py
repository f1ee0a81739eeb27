"""What ties saved diagnostics to their draws."""

from collections.abc import Hashable, Mapping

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
from mcmcdiag.storage.portable import stacked_dims

type Hashes = dict[Hashable, Words]
"""One for each cell of each variable."""

HASH_COLUMNS = 2


def hash_cells(draws: Draws) -> Estimate:
    """XXH3 of each cell's draws as float64, in two halves that a float holds exactly."""
    rows = list(draws.values)
    for cell in draws.nonfinite.nonzero()[0]:  # the engine has blanked these
        rows[cell] = with_one_nan(draws.block[cell])
    hashes = np.fromiter(map(xxhash.xxh3_64_intdigest, rows), np.uint64, len(rows))
    return Estimate.unless(np.zeros(1, np.int8), np.array(np.divmod(hashes, 2**32), np.float64))


def with_one_nan(values: AnyArray) -> Floats:
    """As little-endian float64, in which every NaN has the same bits."""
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
        return with_one_nan(labels).tobytes()
    labels = labels if labels.dtype.kind in "mM" else labels.astype(object)
    return ascii(as_text(pd.Index(labels, tupleize_cols=False))).encode()


def source_fingerprint(posterior: Posterior, hashes: Hashes) -> str:
    """Also of the sampler's statistics, on which the saved verdict depends, if there are any."""
    statistics = posterior.run.statistics
    recorded = (statistics.diverging, statistics.energy, statistics.log_density)
    content = b"".join(with_one_nan(array).tobytes() for array in recorded if array is not None)
    suffix = f":{xxhash.xxh3_64_hexdigest(content)}" if content else ""
    return full_fingerprint(posterior, hashes) + suffix
