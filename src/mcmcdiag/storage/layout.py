"""The saved format's names, and where a posterior's diagnostics go."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mcmcdiag.readers.files import open_file
from mcmcdiag.run.source import POSTERIOR, ROOT, Groups

FORMAT_VERSION = 1
FORMAT_ATTRIBUTE = "mcmcdiag_format"
VALUES, REASONS = GROUPS = ("diagnostics", "diagnostics_reasons")
SUFFIX = "diagnostics.nc"
POSTERIOR_SUFFIXES = (".nc", ".nc4", ".netcdf", ".cdf", ".h5", ".hdf5", ".zarr")
ROOT_ATTRS = {
    FORMAT_ATTRIBUTE: FORMAT_VERSION,
    "comment": (
        "MCMC diagnostics, in the groups diagnostics and diagnostics_reasons. Open them with "
        'mcmcdiag.load(path), xarray.open_dataset(path, group="diagnostics") or any netCDF-4 '
        "reader. The first group's attributes verdict and report say whether the fit passed."
    ),
}
ATTRIBUTES = {
    FORMAT_ATTRIBUTE,
    *("mcmcdiag_version", "created_at", "convention", "scope", "skipped_variables"),
    *("fingerprint", "full_fingerprint", "chain_dim", "draw_dim", "verdict", "report"),
    *("source_group", "source_file", "source_files", "source_folder"),
    *("source_fingerprint", "source_full_fingerprint", "source_state"),
}
"""All that a save by any release may put on its groups."""


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Groups]:
    """A file's groups, until the block ends."""
    with contextlib.closing(open_file(path)) as source:
        yield source.groups


def beside(files: Sequence[Path], *qualifiers: str) -> Path:
    """``fit.nc`` has its diagnostics in ``fit.diagnostics.nc``, as have ``fit_1.csv`` and the rest.

    If another fit has taken that name, a fuller one is used, such as ``fit.zarr.diagnostics.nc``.
    """
    names = _names(files, qualifiers)
    free = [path for path in names if not _is_anothers(path, files, qualifiers)]
    if not free:
        raise FileExistsError(f"{names[0]} holds another fit's diagnostics. Choose another path.")
    return next(filter(Path.exists, reversed(free)), free[0])


def _names(files: Sequence[Path], qualifiers: Sequence[str]) -> list[Path]:
    first = files[0] if files[0].name not in ("", "..") else files[0].resolve()
    stems = [first.stem] if first.suffix.lower() in POSTERIOR_SUFFIXES else []
    if len(files) > 1:
        shared = os.path.commonprefix([file.name for file in files])  # noqa: RUF071 (not paths)
        stems = [stem := shared.rstrip("-_.") or "fit", f"{stem}.csv"]
    return [first.with_name(".".join([stem, *qualifiers, SUFFIX])) for stem in (*stems, first.name)]


def _is_anothers(saved: Path, files: Sequence[Path], qualifiers: Sequence[str]) -> bool:
    """Whether a diagnostics file is named after other draws, and those are still there."""
    with contextlib.suppress(OSError, ValueError, LookupError), opened(saved) as groups:
        owners = recorded_files(groups[VALUES].attrs, saved)
        return (
            any(map(Path.exists, owners))
            and set(map(Path.resolve, owners)).isdisjoint(map(Path.resolve, files))
            and saved.name in (path.name for path in _names(owners, qualifiers))
        )
    return False


def recorded_files(attrs: Mapping[Any, Any], saved: Path) -> list[Path]:
    """Where a diagnostics file says that its draws are."""
    if "source_file" not in attrs:
        return []
    names = json.loads(attrs.get("source_files", "[]")) or [attrs["source_file"]]
    return [saved.parent / str(attrs.get("source_folder", "")) / str(name) for name in names]


def namesake(saved: Path) -> Path | None:
    """The posterior that a diagnostics file is named after, if it lies beside it."""
    if not saved.name.endswith(f".{SUFFIX}"):
        return None
    stem = saved.name.removesuffix(f".{SUFFIX}")
    names = [stem] if stem.lower().endswith(POSTERIOR_SUFFIXES) else []
    names += [stem + suffix for suffix in POSTERIOR_SUFFIXES]
    return next((path for path in map(saved.with_name, names) if path.exists()), None)


def pending(store: Path) -> Path:
    """Where a save keeps a whole copy of its groups while it moves them into a Zarr store."""
    return store.with_name(f".mcmcdiag-{store.name}.pending")


def is_main_group(groups: Groups, group: str) -> bool:
    """Whether a group's diagnostics may stand for the file's, as a prior's should not."""
    return group in (POSTERIOR, ROOT) or not (POSTERIOR in groups or groups[ROOT].data_vars)


def is_diagnostics_file(groups: Groups) -> bool:
    """Whether mcmcdiag made the file."""
    return ROOT in groups and FORMAT_ATTRIBUTE in groups[ROOT].attrs
