"""The saved format's names, and where a posterior's diagnostics go."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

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
"""All that a save may put on its groups."""


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Groups]:
    """A file's groups, until the block ends."""
    with contextlib.closing(open_file(path)) as source:
        yield source.groups


def beside(files: Sequence[Path], *qualifiers: str) -> Path:
    """``fit.nc`` has its diagnostics in ``fit.diagnostics.nc``, as have ``fit_1.csv`` and the rest.

    If ``fit.nc`` has taken that name, ``fit.zarr`` gets ``fit.zarr.diagnostics.nc``.
    """
    first = files[0] if files[0].name not in ("", "..") else files[0].resolve()
    stem = first.stem if first.suffix.lower() in POSTERIOR_SUFFIXES else first.name
    full_name = first.name
    if len(files) > 1:
        shared = os.path.commonprefix([file.name for file in files])  # noqa: RUF071 (names, not paths)
        stem = shared.rstrip("-_.") or "fit"
        full_name = f"{stem}.csv"
    usual, in_full = (
        first.with_name(".".join([name, *qualifiers, SUFFIX])) for name in (stem, full_name)
    )
    is_taken = _belongs_to_another(usual, first) or (len(files) > 1 and namesake(usual) is not None)
    return in_full if in_full.exists() or is_taken else usual


def _belongs_to_another(saved: Path, posterior: Path) -> bool:
    with contextlib.suppress(OSError, ValueError, KeyError), opened(saved) as groups:
        owner = posterior.with_name(groups[VALUES].attrs["source_file"])
        return (
            owner.suffix != posterior.suffix
            and owner.exists()
            and saved.name.startswith(owner.stem.rstrip("-_.0123456789"))
        )
    return False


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


def additions(groups: Groups) -> list[str]:
    """What the user has added to the two groups, which a new save would wipe out."""
    added = [name for name in groups if name.startswith(tuple(f"{group}/" for group in GROUPS))]
    ours = [groups[name] for name in GROUPS if name in groups]
    for group in ours:
        added += [name for name in group.attrs if name not in ATTRIBUTES]
        added += [
            str(name)
            for name in group.data_vars
            if group.variables[name].attrs.get("method") != "summary"
        ]
    if len(ours) == 2 and ours[0].attrs.get("created_at") == ours[1].attrs.get("created_at"):
        added += map(str, ours[0].variables.keys() ^ ours[1].variables.keys())
    return list(dict.fromkeys(added))
