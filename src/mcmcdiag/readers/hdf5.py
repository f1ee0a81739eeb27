"""Read the arrays of an HDF5 file: never from a file that has changed, and inflating on threads."""

import contextlib
import itertools
import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mcmcdiag.engine.arrays import AnyArray
from mcmcdiag.run.lazy import BoxArray

DAMAGE = (OSError, ValueError, TypeError, LookupError, RuntimeError, ArithmeticError, zlib.error)
"""What the libraries raise on a damaged file."""
_DEFLATE, _SHUFFLE = h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE
_MIN_INFLATED_BYTES = 2**15
"""Smaller chunks cost more in Python than the threads gain."""


class File:
    """A file as it was when opened. A closed or pickled one opens again for each read."""

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.abspath(path))
        self._open: h5py.File | None = self._opened()
        self._state = _state(self._open)

    def _opened(self) -> h5py.File:
        access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
        access.set_sieve_buf_size(0)  # or each row of a slab would cost 64 kB of reading
        return h5py.File(h5py.h5f.open(os.fsencode(self.path), h5py.h5f.ACC_RDONLY, access))

    @contextlib.contextmanager
    def reading(self) -> Iterator[h5py.File]:
        """The open file."""
        with contextlib.nullcontext(self._open) if self._open else self._opened() as file:
            if _state(file) != self._state:
                raise OSError(f"{self.path} has changed since it was opened. Open it again.")
            yield file

    def close(self) -> None:
        """Let go of the file."""
        if self._open:
            self._open.close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_open": None}

    def __deepcopy__(self, memo: object) -> File:
        return self


def _state(file: h5py.File) -> tuple[int, int]:
    """Not the inode, which differs between the machines of a cluster."""
    status = os.fstat(file.id.get_vfd_handle()) if os.name == "posix" else os.stat(file.filename)
    return status.st_size, status.st_mtime_ns


class Array(BoxArray):
    """A dataset. Along an unlimited dim it may be shorter than `shape`, and is then padded."""

    def __init__(self, file: File, name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._file, self._name, self.shape = file, name, shape
        self.dtype = np.dtype(object if dtype.kind == "O" else dtype.newbyteorder("=").str)

    def read(self, box: Sequence[slice]) -> Any:
        with self._file.reading() as file:
            try:
                return self._read(file[self._name], box)
            except DAMAGE as error:
                raise OSError(
                    f"Cannot read {self._name} in {self._file.path}: it is damaged ({error})."
                ) from error

    def _read(self, dataset: h5py.Dataset, box: Sequence[slice]) -> Any:
        out: Any = np.empty([side.stop - side.start for side in box], self.dtype)
        stored = tuple(
            slice(s.start, min(s.stop, n)) for s, n in zip(box, dataset.shape, strict=True)
        )
        if stored != tuple(box):
            out[...] = "" if self.dtype == object else dataset.fillvalue
        part = out[*(slice(max(side.stop - side.start, 0)) for side in stored), ...]
        if not part.size:
            return out
        creation = dataset.id.get_create_plist()
        filters = [creation.get_filter(index)[0] for index in range(creation.get_nfilters())]
        if set(filters) - {_DEFLATE, _SHUFFLE}:
            import hdf5plugin  # noqa: F401 (registers zstd, Blosc and others)
        if self.dtype == object:
            is_text = h5py.check_string_dtype(dataset.dtype)
            part[...] = (dataset.asstr() if is_text else dataset)[stored]
        elif filters in ([_DEFLATE], [_SHUFFLE, _DEFLATE]) and _is_worth_inflating(dataset):
            _inflate(dataset, stored, part, _SHUFFLE in filters)
        elif part.shape == out.shape and dataset.dtype.kind == "f":
            dataset.read_direct(out, stored or None)
        else:
            part[...] = dataset[stored]
        return out


def _is_worth_inflating(dataset: h5py.Dataset) -> bool:
    return bool(np.prod(dataset.chunks) * dataset.dtype.itemsize >= _MIN_INFLATED_BYTES)


def _inflate(dataset: h5py.Dataset, box: Sequence[slice], out: AnyArray, shuffled: bool) -> None:
    """h5py would hold its one lock while it inflates, and other threads would wait."""
    chunks, dtype = dataset.chunks, dataset.dtype
    chunk = np.empty(chunks, dtype)
    planes = chunk.view(np.uint8).reshape(-1, dtype.itemsize).T
    grid = (range(s.start - s.start % n, s.stop, n) for s, n in zip(box, chunks, strict=True))
    for corner in itertools.product(*grid):
        sides = zip(box, corner, chunks, strict=True)
        overlap = tuple(slice(max(s.start, first), min(s.stop, first + n)) for s, first, n in sides)
        target = out[_relative(overlap, [side.start for side in box])]
        try:
            skipped_filters, packed = dataset.id.read_direct_chunk(corner)
        except OSError, RuntimeError:  # never written
            skipped_filters = True
        if skipped_filters:
            target[...] = dataset[overlap]
            continue
        content = np.frombuffer(zlib.decompress(packed, bufsize=chunk.nbytes), np.uint8)
        if shuffled:
            for plane, stored in zip(planes, content.reshape(planes.shape), strict=True):
                plane[:] = stored
        whole = chunk if shuffled else content.view(dtype).reshape(chunks)
        target[...] = whole[_relative(overlap, corner)]


def _relative(box: Sequence[slice], origin: Sequence[int]) -> tuple[slice, ...]:
    return tuple(
        slice(s.start - first, s.stop - first) for s, first in zip(box, origin, strict=True)
    )
