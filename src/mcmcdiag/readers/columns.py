"""Gather columns such as ``theta[2]`` or ``theta.2`` into variables, and set statistics apart."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from mcmcdiag.arguments import listed
from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.readers.arrays import dims_of
from mcmcdiag.run.source import POSTERIOR, STATISTICS

BRACKETS, DOTS = re.compile(r"\[([^\[\]]+)\]"), re.compile(r"\.(\d+)")


class _Variable(NamedTuple):
    name: str
    columns: Integers
    """Shaped like one draw."""
    labels: list[list[Any]]


class Columns:
    """How a table's columns make up the draws and the sampler's statistics."""

    def __init__(
        self, names: Sequence[str], index: re.Pattern[str], statistics: Mapping[str, str]
    ) -> None:
        self._statistics = {statistics[n]: i for i, n in enumerate(names) if n in statistics}
        members: dict[str, dict[int, list[str]]] = defaultdict(dict)
        for column, name in enumerate(names):
            if name not in statistics:
                parts = index.split(name)
                keys = [key.strip() for group in parts[1::2] for key in group.split(",")]
                members["".join(parts[::2])][column] = keys
        self._variables = [v for name, keys in members.items() for v in _gather(name, keys, names)]

    def groups(
        self, take: Callable[[Integers], Any], coords: Mapping[str, Any], prefix: str = ""
    ) -> dict[str, xr.Dataset]:
        """`take` gives the (chain, draw, ...) array of some columns."""
        variables, labels = {}, dict(coords)
        for name, columns, keys in self._variables:
            dims = dims_of(name, 2 + columns.ndim)
            variables[name] = xr.Variable(dims, take(columns))
            labels.update(zip(dims[2:], map(np.array, keys), strict=True))
        named = {}
        for name, variable in variables.items():
            free = name
            while free in labels or (free != name and free in variables):  # a quantity called draw
                free += "_"
            named[free] = variable
        groups = {prefix + POSTERIOR: xr.Dataset(named, labels)}
        if self._statistics:
            statistics = xr.Dataset(coords=coords)
            for name, column in self._statistics.items():
                values = xr.Variable(("chain", "draw"), take(np.array(column))).values.copy()
                statistics[name] = ("chain", "draw"), values > 0 if name == "diverging" else values
            groups[prefix + STATISTICS] = statistics
        return groups


def refuse_repeats(names: Sequence[str], source: object) -> None:
    """One of two columns with the same name would be lost."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"Cannot read {source}: some columns appear twice: {listed(repeated, 5)}.")


def take_from(table: Floats, columns: Integers) -> Floats:
    """Some columns of a (chain, draw, column) array: a view if they lie as Stan and R lay them."""
    first = int(columns.flat[0])
    if (columns.ravel("F") != np.arange(first, first + columns.size)).any():
        return table[..., columns]
    run = table[..., first : first + columns.size].reshape((*table.shape[:2], *columns.shape[::-1]))
    return run.transpose(0, 1, *range(run.ndim - 1, 1, -1))


def _gather(name: str, keys: dict[int, list[str]], names: Sequence[str]) -> Iterator[_Variable]:
    columns = np.array(list(keys))
    if len({len(key) for key in keys.values()}) > 1 or not keys[int(columns[0])]:
        yield from (_Variable(names[column], np.array(column), []) for column in keys)
        return
    axes = [_numbered(along) for along in zip(*keys.values(), strict=True)]
    labels = [list(dict.fromkeys(along)) for along in axes]
    labels = [sorted(along) if isinstance(along[0], int) else along for along in labels]
    shape = tuple(map(len, labels))
    if not math.prod(shape) == len(columns) == len(set(zip(*axes, strict=True))):
        # Part of a grid, such as a triangle: gaps would be taken for NaN draws.
        yield _Variable(name, columns, [[", ".join(key) for key in keys.values()]])
        return
    grid = np.empty(shape, np.int64)
    places = [{label: place for place, label in enumerate(along)} for along in labels]
    index = ([place[key] for key in along] for place, along in zip(places, axes, strict=True))
    grid[*index] = columns
    yield _Variable(name, grid, labels)


def _numbered(keys: Sequence[str]) -> list[Any]:
    return list(map(int, keys)) if all(map(str.isdecimal, keys)) else list(keys)
