"""Find where each chain's written draws end, in a run that was interrupted or is under way."""

import numpy as np
import xarray as xr

from mcmcdiag.engine.arrays import AnyArray, Flags, Integers
from mcmcdiag.engine.draws import UNWRITTEN
from mcmcdiag.run.dims import SampleDims
from mcmcdiag.run.lazy import SMALL_BYTES
from mcmcdiag.run.source import Variable

_VALUES_PER_READ = 4_000_000
_DRAWS_COMPARED = 256
_LONG_CHUNK = 50
"""A chain that gets stuck at zero will seldom do so just where a chunk this long begins."""
_UNWRITTEN_INTEGERS = {"int32": -2147483647, "int64": -9223372036854775806}
"""netCDF's defaults. Those of narrower types could be draws."""


def finished_draws(groups: list[xr.Dataset], dims: SampleDims, *, from_file: bool) -> Integers:
    """Each chain's length up to its last draw in which any float is written.

    The first group with floats decides, as integers are padded with zeros. A writer fills a file
    variable by variable, so there a draw is finished only once every variable has it.
    """
    along = [_along(group, dims) for group in groups]
    floats = [[variable for variable in group if variable.dtype.kind == "f"] for group in along]
    variables = floats[0] or [_masked(v, dims) for v in next(filter(None, floats), along[0])]
    variables = [v for v in variables if v.dtype.kind == "f" or v.dtype.name in _UNWRITTEN_INTEGERS]
    n_chains, n_draws = (groups[0].sizes[dim] for dim in dims)
    longest, shortest = np.full(n_chains, 0 if variables else n_draws), np.full(n_chains, n_draws)
    for variable in sorted(variables, key=lambda variable: variable.size):
        marker = _UNWRITTEN_INTEGERS.get(variable.dtype.name, UNWRITTEN)
        lengths = _written(variable, dims, marker, 0 * longest if from_file else longest)
        longest = np.maximum(longest, lengths)
        is_shorter = from_file and (lengths < shortest).any()
        if is_shorter and _is_padding(variable, dims, marker, lengths):
            shortest = np.minimum(shortest, lengths)
    return np.asarray(np.minimum(longest, shortest))


def with_unwritten_as_nan(variable: Variable, dims: SampleDims) -> Variable:
    """Floats only. Integers can stay at zero, so `finished_draws` asks the floats beside them."""
    return _masked(variable, dims) if variable.dtype.kind == "f" else variable


def _masked(variable: Variable, dims: SampleDims) -> Variable:
    """A Zarr array reads as its fill value, often zero, where nothing was written."""
    fill = variable.encoding.get("fill_value")
    if fill is None or np.isnan(fill):
        return variable
    last_draws = variable.isel({dim: -1 for dim in variable.dims if dim != dims[0]})
    if not (last_draws.values == fill).any():
        return variable
    lengths = _written(variable, dims, fill, np.zeros(variable.sizes[dims[0]], np.int64))
    n_draws, stored = variable.sizes[dims[1]], variable.encoding.get("preferred_chunks", {})
    # An integer chain can end in zeros by chance, but hardly just where a chunk begins.
    step = 1 if variable.dtype.kind == "f" else stored.get(dims[1], n_draws)
    lengths[lengths % step > 0] = n_draws
    if (lengths == n_draws).all() or not _is_padding(variable, dims, fill, lengths):
        return variable
    if variable.nbytes > SMALL_BYTES and not variable.chunks:
        variable = variable.chunk(stored)
    is_written = xr.DataArray(np.arange(n_draws) < lengths[:, None], dims=dims)
    return xr.DataArray(variable).where(is_written).variable


def _along(group: xr.Dataset, dims: SampleDims) -> list[Variable]:
    variables = (group.variables[name] for name in group.data_vars)
    return [v for v in variables if v.size and set(dims) <= set(v.dims) and v.dtype.kind in "iuf"]


def _blank(variable: Variable, dims: SampleDims, marker: float, draws: slice) -> Flags:
    """Whether each (chain, draw) holds only NaN or the marker."""
    part: AnyArray = variable.isel({dims[1]: draws}).compute().transpose(*dims, ...).values
    with np.errstate(over="ignore"):
        blank: Flags = (np.isnan(part) | (part == marker)).reshape(*part.shape[:2], -1).all(-1)
    return blank


def _written(variable: Variable, dims: SampleDims, marker: float, at_least: Integers) -> Integers:
    """Each chain's length, read backward from the end."""
    lengths, stop, step = at_least, variable.sizes[dims[1]], 1
    while (lengths < stop).any():
        start = max(stop - step, 0)
        written = ~_blank(variable, dims, marker, slice(start, stop))
        lengths = np.maximum(lengths, (written * np.arange(start + 1, stop + 1)).max(-1))
        stop, step = start, _draws_per_read(variable, dims)
    return lengths.copy()


def _draws_per_read(variable: Variable, dims: SampleDims) -> int:
    return max(1, _VALUES_PER_READ * variable.sizes[dims[1]] // variable.size)


def _is_padding(variable: Variable, dims: SampleDims, marker: float, lengths: Integers) -> bool:
    """A blank end is not padding in a variable whose earlier draws are often blank too."""
    if not lengths.any():
        return False
    stop = int(lengths[lengths > 0].min())
    start = max(stop - min(_DRAWS_COMPARED, _draws_per_read(variable, dims)), 0)
    blank = _blank(variable, dims, marker, slice(start, stop))[lengths > 0]
    chunk = variable.encoding.get("preferred_chunks", {}).get(dims[1], 1)
    if variable.dtype.kind == "f" or chunk < _LONG_CHUNK:
        return not blank.any()
    # A count may be zero now and then, but not from a chunk's start for ten times as long as ever.
    edges = np.flatnonzero(np.diff(blank, prepend=False, append=False))
    longest = (edges[1::2] - edges[::2]).max(initial=0)
    return bool(longest < stop - start and 10 * longest < variable.sizes[dims[1]] - lengths.min())
