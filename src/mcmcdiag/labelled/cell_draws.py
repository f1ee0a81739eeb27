"""The draws of a bounded number of cells: kept while a pass reads them, or else read again."""

from collections.abc import Hashable
from operator import itemgetter
from typing import Any

import numpy as np

from mcmcdiag.engine.arrays import AnyArray, Floats, Integers
from mcmcdiag.engine.draws import side_by_side
from mcmcdiag.labelled import scheduler
from mcmcdiag.labelled.selection import Posterior
from mcmcdiag.labelled.slabs import Box, Slabs, not_at_hand
from mcmcdiag.run.source import Variable


class CellDraws:
    """Indexed by cells, it gives (cell, chain, draw). A pass keeps the `wanted` ones as it goes."""

    def __init__(self, posterior: Posterior, wanted: Integers) -> None:
        self._posterior, self._elsewhere = posterior, not_at_hand(posterior)
        self._wanted = {name: found for name, _, found in posterior.cells.by_variable(wanted)}
        self._kept: dict[tuple[Hashable, int], Floats] = {}
        self._most: tuple[dict[int, int], Floats | None] = {}, None
        """The largest answer so far, with each cell's row. Later questions mostly lie within it."""

    def __getitem__(self, cells: Integers) -> Floats:
        rows, draws = self._most
        if draws is not None and all(cell in rows for cell in cells.tolist()):
            return draws[[rows[cell] for cell in cells.tolist()]]
        found = self._gathered(cells)
        if len(cells) >= len(rows):
            self._most = {cell: row for row, cell in enumerate(cells.tolist())}, found
        return found

    def _gathered(self, cells: Integers) -> Floats:
        posterior, index = self._posterior, self._posterior.cells
        parts = list(index.by_variable(cells))
        if len(parts) == 1 and (name := parts[0][0]) not in self._elsewhere:  # spared a copy
            positions = cells - index.starts[index.owners(cells[:1])]
            return np.ascontiguousarray(self._at_hand(name, positions), np.float64)
        self._read({name: found for name, _, found in parts if name in self._elsewhere})
        out = np.empty((len(cells), posterior.n_chains, posterior.n_draws))
        for name, places, positions in parts:
            if name in self._elsewhere:
                out[places] = [self._kept[name, position] for position in positions.tolist()]
            else:
                out[places] = self._at_hand(name, positions)
        return out

    def _at_hand(self, name: Hashable, positions: Integers) -> Any:
        return self._pick(name, {}, self._posterior.variables[name], positions)[1]

    def offer(self, name: Hashable, box: Box, slab: Variable) -> None:
        """Keep the wanted cells of a slab that is in memory."""
        if name in self._wanted:
            self.keep({name: self._pick(name, box, slab, self._wanted[name])})

    def lazily(self, slabs: dict[Hashable, Variable]) -> dict[Hashable, tuple[Integers, Any]]:
        """The wanted cells of Dask arrays, to compute beside the pass and then `keep`."""
        names = slabs.keys() & self._wanted
        return {name: self._pick(name, {}, slabs[name], self._wanted[name]) for name in names}

    def keep(self, picked: dict[Hashable, tuple[Integers, Floats]]) -> None:
        """Remember some cells: for each variable, their positions and their draws."""
        for name, (positions, draws) in picked.items():
            for position, cell in zip(positions.tolist(), draws, strict=True):
                self._kept[name, position] = cell

    def _pick(
        self, name: Hashable, box: Box, part: Variable, positions: Integers
    ) -> tuple[Integers, Any]:
        """Those of the positions that lie in a box of the variable, and their draws there."""
        sizes = self._posterior.cell_sizes(name)
        index, inside = self._within(name, box, positions)
        axes = part.get_axis_num((*self._posterior.sample_dims, *sizes))
        draws = (part.data if part.chunks else part.values).transpose(axes)
        if not sizes:
            picked = draws[None][np.zeros(len(positions), int)]
        elif part.chunks:
            order, picked = _from_blocks(draws, index)
            return positions[order], picked
        elif draws.flags.c_contiguous:
            flat = np.ravel_multi_index(tuple(index), draws.shape[2:])
            cells = draws.reshape(*draws.shape[:2], -1)
            is_all = np.array_equal(flat, np.arange(cells.shape[-1]))
            picked = side_by_side((cells if is_all else cells.take(flat, -1)).transpose(2, 0, 1))
        else:
            picked = np.moveaxis(draws, (0, 1), (-2, -1))[*index]
        return positions[inside], picked

    def _within(
        self, name: Hashable, box: Box, positions: Integers
    ) -> tuple[list[Integers], AnyArray]:
        sizes = self._posterior.cell_sizes(name)
        index = np.unravel_index(positions, tuple(sizes.values())) if sizes else ()
        sides = [box.get(dim, slice(0, size)) for dim, size in sizes.items()]
        inside = np.ones(len(positions), bool)
        for along, side in zip(index, sides, strict=True):
            inside &= (side.start <= along) & (along < side.stop)
        within = [along[inside] - side.start for along, side in zip(index, sides, strict=True)]
        return within, inside

    def _read(self, asked: dict[Hashable, Integers]) -> None:
        lazy = {}
        for name, positions in asked.items():
            missing = np.unique([p for p in positions.tolist() if (name, p) not in self._kept])
            variable = self._posterior.variables[name]
            if len(missing) and variable.chunks:
                lazy[name] = self._pick(name, {}, variable, missing)
            elif len(missing):
                self.keep({name: (missing, self._from_disk(name, missing))})
        if lazy:
            self.keep(scheduler.compute(lazy, "Reading"))

    def _from_disk(self, name: Hashable, positions: Integers) -> Floats:
        """Reads no stored chunk twice, and none that holds none of the cells."""
        posterior, slabs = self._posterior, Slabs(self._posterior, name)
        out = np.empty((len(positions), posterior.n_chains, posterior.n_draws))

        def read(box: Box) -> None:
            index, inside = self._within(name, box, positions)
            if not inside.any():
                return
            for dim, along in zip(posterior.cell_sizes(name), index, strict=True):
                box[dim] = slice(box[dim].start + along.min(), box[dim].start + along.max() + 1)
            picked = self._pick(name, box, slabs.variable.isel(box), positions)[1]
            out[inside, box[posterior.sample_dims[0]], box[posterior.sample_dims[1]]] = picked

        scheduler.on_threads(read, list(slabs.boxes(slabs.reads)))
        return out


def _from_blocks(draws: Any, index: list[Integers]) -> tuple[Integers, Any]:
    """Some cells of a (chain, draw, ...) Dask array, block by block, and the order they come in.

    Dask's own ``vindex`` loses its results when they are persisted on a cluster.
    """
    import dask.array

    starts = [np.cumsum([0, *sizes]) for sizes in draws.chunks[2:]]
    blocks = np.array(
        [edges.searchsorted(along, "right") - 1 for edges, along in zip(starts, index, strict=True)]
    )
    members, parts = [], []
    for block in np.unique(blocks, axis=1).T.tolist():
        (inside,) = (block == blocks.T).all(-1).nonzero()
        within = [
            along[inside] - edges[b] for along, edges, b in zip(index, starts, block, strict=True)
        ]
        part = draws.blocks[:, :, *block].map_blocks(
            itemgetter((slice(None), slice(None), *within)),
            chunks=(*draws.chunks[:2], (len(inside),)),
            drop_axis=list(range(3, draws.ndim)),
            meta=np.empty((0, 0, 0), draws.dtype),
        )
        members.append(inside)
        parts.append(part)
    return np.concatenate(members), dask.array.concatenate(parts, axis=2).transpose(2, 0, 1)
