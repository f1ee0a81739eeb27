"""Hand xarray arrays that are read when indexed, and have it decode them."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import AbstractDataStore, BackendArray, StoreBackendEntrypoint
from xarray.core import indexing

from mcmcdiag.engine.arrays import AnyArray
from mcmcdiag.run.source import Variable

SMALL_BYTES = 64 * 2**20
"""Draws up to this size are read at once."""


class BoxArray(BackendArray):
    """An array on disk that can read any box of itself."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @abstractmethod
    def read(self, box: Sequence[slice]) -> AnyArray:
        """Every side has a start and a stop, and no step."""

    def lazily(self) -> Any:
        """As the data of a Variable."""
        return indexing.LazilyIndexedArray(self)

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._basic)

    def _basic(self, key: tuple[int | slice, ...]) -> Any:
        box, within = [], list[Any]()
        for index, size in zip(key, self.shape, strict=True):
            taken = range(size)[index]
            if isinstance(taken, int):
                box.append(slice(taken, taken + 1))
                within.append(0)
            else:
                box.append(slice(taken[0], taken[-1] + 1) if taken else slice(0, 0))
                within.append(slice(None, None, taken.step))
        read: Any = self.read(box)
        return read[*within, ...]


def decoded(variables: Mapping[str, Variable], attrs: Mapping[str, Any], source: str) -> xr.Dataset:
    """By the CF conventions. No values are read, not even the labels."""

    class Store(AbstractDataStore):
        def load(self) -> Any:
            return variables, attrs

    group = xr.open_dataset(
        Store(),
        engine=StoreBackendEntrypoint,
        create_default_indexes=False,
        decode_times=_DatesWherePossible(),
        # Draws whose units are "days" are numbers.
        decode_timedelta=xr.coders.CFTimedeltaCoder(decode_via_units=False),
    )
    group.set_close(None)
    for encoding in (group.encoding, *(variable.encoding for variable in group.variables.values())):
        encoding["source"] = source
    return group


class _DatesWherePossible(xr.coders.CFDatetimeCoder):
    """Units such as "days since treatment" leave a number, and do not spoil the whole file."""

    def decode(self, variable: Any, name: Any = None) -> Any:
        try:
            return super().decode(variable, name)
        except ValueError:
            return variable
