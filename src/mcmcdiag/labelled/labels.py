"""The cells of all variables in one row, and their names, such as ``theta[Choate]``."""

import itertools
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mcmcdiag.engine.arrays import Integers


@dataclass(frozen=True)
class CellIndex:
    """Cells are numbered variable after variable. It holds no draws, so it outlives their file."""

    sizes: Mapping[Hashable, Mapping[Hashable, int]]
    """Each variable's dims, other than chain and draw."""
    indexes: Mapping[Hashable, pd.Index]

    @cached_property
    def names(self) -> list[Hashable]:
        """The variables."""
        return list(self.sizes)

    @cached_property
    def starts(self) -> Integers:
        """Each variable's first cell, and at the end the number of cells."""
        return np.cumsum([0, *(math.prod(sizes.values()) for sizes in self.sizes.values())])

    def __len__(self) -> int:
        return int(self.starts[-1])

    def owners(self, cells: Integers) -> Integers:
        """The number of each cell's variable."""
        return self.starts.searchsorted(cells, side="right") - 1

    def of_variable(self, number: int) -> Integers:
        """All cells of one variable."""
        return np.arange(self.starts[number], self.starts[number + 1])

    def variables(self, cells: Integers) -> list[str]:
        """The names of the variables that hold these cells, in the cells' order."""
        return [str(self.names[owner]) for owner in dict.fromkeys(self.owners(cells).tolist())]

    def by_variable(self, cells: Integers) -> Iterator[tuple[Hashable, Integers, Integers]]:
        """Each variable, where its cells stand in `cells`, and their positions within it."""
        order = np.argsort(cells)
        bounds = np.searchsorted(cells[order], self.starts)
        for index in np.diff(bounds).nonzero()[0]:
            places = order[bounds[index] : bounds[index + 1]]
            yield self.names[index], places, cells[places] - self.starts[index]

    def labels(self, cells: Integers | None = None) -> list[str]:
        """The labels of some cells, or of all."""
        if cells is None:
            return [label for name in self.sizes for label in self.labels_in(name)]
        labels = np.empty(len(cells), object)
        for name, places, positions in self.by_variable(cells):
            labels[places] = self.labels_in(name, positions)
        return list(labels)

    def labels_in(self, name: Hashable, positions: Integers | None = None) -> list[str]:
        """The labels of a variable's cells at the given flat positions, or of them all."""
        if not (sizes := self.sizes[name]):
            return [str(name)] * (1 if positions is None else len(positions))
        indexes = [self.indexes.get(dim, pd.RangeIndex(size)) for dim, size in sizes.items()]
        if positions is None:
            keys: Iterator[tuple[str, ...]] = itertools.product(*map(as_text, indexes))
        else:
            along = zip(indexes, np.unravel_index(positions, tuple(sizes.values())), strict=True)
            keys = zip(*(as_text(index.take(places)) for index, places in along), strict=True)
        return [f"{name}[{key}]" for key in map(", ".join, keys)]

    def label_of_line(self, name: Hashable, place: Sequence[Any], axis: int) -> str:
        """Such as ``effects[:, slope]``: the cells through one place, along one axis."""
        keys = [
            as_text(self.indexes.get(dim, pd.RangeIndex(size)).take([at]))[0]
            for (dim, size), at in zip(self.sizes[name].items(), place, strict=True)
        ]
        keys[axis] = ":"
        return f"{name}[{', '.join(keys)}]"


def as_text(index: pd.Index) -> list[str]:
    """Labels as people write them."""
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
        return index.astype(str).tolist()  # dates without their midnight
    if index.dtype.kind == "f":
        return list(map(str, index.to_numpy()))  # float32 without float64's digits
    return list(map(_label_as_text if index.dtype == object else str, index.tolist()))


def _label_as_text(label: object) -> str:
    if isinstance(label, tuple):
        return f"({', '.join(map(_label_as_text, label))})"
    return label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)
