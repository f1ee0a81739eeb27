"""An array in a temporary folder, written a few draws at a time and read a few cells at a time."""

import os
import shutil
import sys
import tempfile
import uuid
import weakref
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mcmcdiag.engine.arrays import AnyArray
from mcmcdiag.run import lazy
from mcmcdiag.run.source import Variable

_REMOVAL_ATTEMPTS = 100
_VALUES_PER_PIECE = 4_000_000


class Piece(NamedTuple):
    """A block that was written, and where it belongs."""

    file: str
    start: tuple[int, ...]
    shape: tuple[int, ...]


class Spool:
    """Its first two axes are chain and draw. The folder lasts as long as this object does."""

    def __init__(self) -> None:
        dask = sys.modules.get("dask")
        parent = dask and dask.config.get("temporary-directory", None)
        self.folder = Path(tempfile.mkdtemp(prefix="mcmcdiag-", dir=parent))
        self.remove = weakref.finalize(self, _remove, self.folder, os.getpid())

    def __getstate__(self) -> dict[str, Path]:
        return {"folder": self.folder}  # a copy in another process does not own the folder

    def __deepcopy__(self, memo: object) -> Spool:
        return self

    def write(self, start: Sequence[int], block: AnyArray) -> Piece:
        """Stored with each cell's draws together, so that reading a few cells reads little else."""
        name = "_".join(map(str, start)) + ".npy"
        # Under a name of its own, as a lazy result may be computed twice at once.
        draft = self.folder / f"{uuid.uuid4().hex}.npy"
        try:
            np.save(draft, np.ascontiguousarray(np.moveaxis(block, (0, 1), (-2, -1))))
            draft.replace(self.folder / name)
        except OSError as error:
            raise OSError(
                f"Cannot write a temporary copy of the draws in {self.folder.parent}: "
                f"{error.strerror or 'it is full'}. Point TMPDIR at a disk with room for them."
            ) from error
        return Piece(name, tuple(start), block.shape)

    def read(
        self, pieces: Iterable[Piece], box: Sequence[slice], out: AnyArray, last: Any = None
    ) -> None:
        """Copy what the pieces hold of a box. `last` indexes one more axis, which each spans."""
        for file, start, shape in pieces:
            inside, outside = [], []
            for side, first, size in zip(box, start, shape, strict=False):
                low, high = max(side.start, first), min(side.stop, first + size)
                inside.append(slice(low - first, high - first))
                outside.append(slice(low - side.start, high - side.start))
            if all(side.start < side.stop for side in inside):
                block = np.moveaxis(np.load(self.folder / file, mmap_mode="r"), (-2, -1), (0, 1))
                out[*outside] = block[*inside, ... if last is None else last]


def detached(variable: Variable, *, is_large: bool, piece: lazy.Sizes | None = None) -> Variable:
    """A variable that no longer needs its file, so that it can be written over that file.

    It is held in memory, or if it belongs to data that `is_large`, spooled a `piece` at a time.
    """
    is_worth_spooling = is_large and variable.ndim > 1 and variable.size > 0
    if not (is_worth_spooling and variable.dtype.kind in "biuf"):
        return variable.compute()
    if not lazy.is_unread(variable):
        return variable
    copy = variable.copy(deep=False, data=_Copy(variable, piece).lazily())
    copy.encoding.pop("preferred_chunks", None)
    return copy.chunk(variable.chunksizes, name=uuid.uuid4().hex) if variable.chunks else copy


class _Copy(lazy.BoxArray):
    def __init__(self, variable: Variable, piece: lazy.Sizes | None) -> None:
        self.shape, self.dtype, self._spool = variable.shape, variable.dtype, Spool()
        shape = piece or lazy.grown(lazy.stored_chunks(variable), variable.sizes, _VALUES_PER_PIECE)
        self._pieces = [
            self._spool.write([side.start for side in box.values()], variable.isel(box).values)
            for box in lazy.boxes(variable, shape)
        ]

    def read(self, box: Sequence[slice]) -> AnyArray:
        out = np.empty([side.stop - side.start for side in box], self.dtype)
        self._spool.read(self._pieces, box, out)
        return out


def _remove(folder: Path, owner: int) -> None:
    """After an error or Ctrl-C, each thread that is still writing may yet add a file."""
    for _ in range(_REMOVAL_ATTEMPTS):
        if os.getpid() != owner or not folder.exists():  # a forked child leaves it alone
            return
        shutil.rmtree(folder, ignore_errors=True)
