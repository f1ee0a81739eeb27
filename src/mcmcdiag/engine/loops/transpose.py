"""Take in a block of cells: lay each cell's draws side by side, and find their range."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from mcmcdiag.engine.arrays import AnyArray, Floats
from mcmcdiag.engine.loops.compiler import helper, instruction, loop

_TILE = 8
"""Doubles in a cache line."""
_DRAWS_AHEAD = 32


@instruction(lambda address: None)
def _prefetch(typing_context: Any, address: Any) -> Any:
    """Ask for memory early. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(prefetch, [builder.inttoptr(arguments[0], pointer), flag(0), flag(2), flag(1)])

    return types.void(types.intp), emit


def _gather(block: AnyArray, values: Floats) -> None:
    """(cell, chain, draw) in any layout to (cell, position).

    Samplers store cells side by side, so successive draws lie too far apart for the processor to
    fetch them ahead unasked.
    """
    n_cells, n_chains, n_draws = block.shape
    cell_stride, chain_stride, draw_stride = block.strides
    n_tiled = n_draws - n_draws % _TILE
    for chain in range(n_chains):
        start = chain * n_draws
        ahead = types.intp(block.ctypes.data) + chain * chain_stride + _DRAWS_AHEAD * draw_stride
        for tile in range(0, n_tiled, _TILE):
            for cell in range(n_cells):
                _prefetch(ahead + (tile + cell % _TILE) * draw_stride + cell * cell_stride)
                for draw in range(_TILE):
                    position = types.uintp(start + tile + draw)
                    values[cell, position] = block[cell, chain, types.uintp(tile + draw)]
        for draw in range(n_tiled, n_draws):
            for cell in range(n_cells):
                values[cell, start + draw] = block[cell, chain, draw]


gather, gather_float32 = (
    loop((types.Array(kind, 3, "A", readonly=True), types.float64[:, ::1]))(_gather)
    for kind in (types.float64, types.float32)
)


@helper
def _rising(bits: np.int64) -> np.int64:
    """Between a double's bits and an integer that orders as it does, either way."""
    return bits ^ ((bits >> 63) & 0x7FFF_FFFF_FFFF_FFFF)


@loop("(f8[:, ::1],)")
def extremes(values: Floats) -> Floats:
    """Each cell's lowest and highest draw, as (2, cell). A NaN counts as one or the other."""
    bounds = np.empty((2, len(values)))
    for cell in range(len(values)):
        lowest = highest = _rising(np.float64(values[cell, 0]).view(np.int64))
        for position in range(values.shape[1]):
            level = _rising(np.float64(values[cell, position]).view(np.int64))
            lowest, highest = min(lowest, level), max(highest, level)
        bounds[0, cell] = np.int64(_rising(lowest)).view(np.float64)
        bounds[1, cell] = np.int64(_rising(highest)).view(np.float64)
    return bounds
