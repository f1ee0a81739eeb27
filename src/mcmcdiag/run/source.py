"""What every reader returns: an input as named groups, in ArviZ's layout."""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import xarray as xr

type Variable = xr.Variable[Any, Any]
type PathLike = str | os.PathLike[str]
type Groups = Mapping[str, xr.Dataset]

ROOT, POSTERIOR, STATISTICS = "/", "posterior", "sample_stats"
INTERRUPTED = "interrupted_before_draw"
"""An attribute of draws that stop short with no padding to show it: the length that was planned."""
LEFT_OUT = "left_out"
"""An attribute of the draws, so that it outlives `read` and `trim`: `LeftOut` rows, as JSON."""
PARAMETERS = "sampled_variables"
"""An attribute of the draws: the names of all variables that were sampled, as JSON."""
DIMENSIONS = "n_unconstrained"
"""An attribute of the draws: how many unconstrained dimensions were sampled."""


class NotYetReadable(ValueError):
    """The input cannot be read, but might be once its writer has gone further."""


class HoldsDiagnostics(ValueError):
    """The input is saved diagnostics, where draws were expected."""


class _Sampled(Protocol):
    def get_samples(self, *args: Any, **kwargs: Any) -> Any: ...


class _Walked(Protocol):
    def get_chain(self, *args: Any, **kwargs: Any) -> Any: ...


class _StanFit(Protocol):
    def stan_variables(self, *args: Any, **kwargs: Any) -> Any: ...


class _Array(Protocol):
    def __array__(self, *args: Any, **kwargs: Any) -> Any: ...


type Data = PathLike | Mapping[Any, Any] | Sequence[Any] | _Array | _Sampled | _Walked | _StanFit
"""An xarray object, paths, arrays, a DataFrame, or a sampler's result."""


class LazyGroups(Mapping[str, xr.Dataset]):
    """Groups that are opened when first asked for, as most never are."""

    def __init__(self, names: Iterable[str], open_group: Callable[[str], xr.Dataset]) -> None:
        self._opened: dict[str, xr.Dataset | None] = dict.fromkeys(names)
        self._open = open_group

    def __getitem__(self, name: str) -> xr.Dataset:
        if (group := self._opened[name]) is None:
            group = self._opened[name] = self._open(name)
        return group

    def __contains__(self, name: object) -> bool:
        return name in self._opened

    def __iter__(self) -> Iterator[str]:
        return iter(self._opened)

    def __len__(self) -> int:
        return len(self._opened)


def as_tree(groups: Groups) -> xr.DataTree:
    """The groups with their labels read."""
    return xr.DataTree.from_dict({name: indexed(g, g.sizes) for name, g in groups.items()})


def indexed(dataset: xr.Dataset, dims: Iterable[Hashable]) -> xr.Dataset:
    """Read the labels of these dims. Files are opened without, so that size is checked first."""
    have, variables = dataset.xindexes, dataset.variables
    missing = [dim for dim in dims if dim in variables and dim not in have]
    labels = {dim: variables[dim] for dim in missing if variables[dim].dims == (dim,)}
    return dataset.assign_coords(labels) if labels else dataset


class LeftOut(NamedTuple):
    """A file, column or stretch of rows that the user gave, and that is not judged."""

    what: str
    why: str
    """Ends the sentence "... was left out, as"."""
    matters: bool
    """Whether it could change the verdict, which is then not a pass."""


@dataclass(frozen=True)
class Source:
    """An input's groups by path, such as ``posterior``, ``run1/posterior`` or ``/``."""

    groups: Groups
    name: str = "The data"
    """For messages."""
    home: str = ROOT
    """The node that was passed. Group names start from it."""
    files: tuple[Path, ...] = ()
    """Where the groups were just read from."""
    on_disk: bool | None = None
    """Whether draws are read when they are indexed. None if the reader cannot know."""
    restore: Callable[[Groups], Any] = as_tree
    """Makes an object of the input's kind from changed groups."""
    unwrap: Callable[[xr.Dataset], xr.Dataset | xr.DataArray] = field(default=lambda result: result)
    """Gives a result the input's kind."""
    close: Callable[[], None] = field(default=lambda: None)
