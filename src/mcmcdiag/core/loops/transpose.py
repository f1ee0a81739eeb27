"""Copy a block of cells so that each cell's draws lie side by side."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from mcmcdiag.core.arrays import Floats
from mcmcdiag.core.loops.compiler import loop

__all__ = ["gather"]

_TILE = 8
"""Doubles in a cache line."""
_DRAWS_AHEAD = 16


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(typing_context: Any, address: Any) -> Any:
    """Ask for memory early. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(prefetch, [builder.inttoptr(arguments[0], pointer), flag(0), flag(2), flag(1)])

    return types.void(types.intp), emit


@loop((types.Array(types.float64, 3, "A", readonly=True), types.float64[:, ::1]))
def gather(block: Floats, values: Floats) -> None:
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
