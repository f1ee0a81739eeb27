"""Whatever would make a save lose something, found before the long computation."""

import contextlib
import os
from pathlib import Path

from mcmcdiag.arguments import listed
from mcmcdiag.readers.files import is_zarr_folder
from mcmcdiag.run.source import POSTERIOR, ROOT, Groups
from mcmcdiag.storage import layout

_OTHER_FORMATS = (".csv", ".html", ".json", ".parquet", ".txt", ".xlsx", ".zarr")


def refuse_foreign_file(path: Path) -> None:
    """Only a diagnostics file with nothing added may be replaced."""
    if not path.exists():
        if not path.parent.is_dir():
            raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}.")
        if path.suffix.lower() in _OTHER_FORMATS:
            raise ValueError(
                f"Cannot write {path}: diagnostics are saved as netCDF (.nc). For other formats, "
                "write the DataFrame from mcmcdiag.table."
            )
        return
    with contextlib.suppress(ValueError, ImportError), layout.opened(path) as groups:
        if path.is_file() and layout.is_diagnostics_file(groups):
            root = groups[ROOT]
            added = [
                *groups.keys() - {ROOT, *layout.GROUPS},
                *root.variables,
                *root.attrs.keys() - layout.ROOT_ATTRS,
            ]
            _refuse_additions(path, [*map(str, added), *layout.additions(groups)])
            return
    raise FileExistsError(
        f"{path} exists and is not a diagnostics file, so it was left alone. Choose another path."
    )


def _refuse_additions(path: Path, added: list[str]) -> None:
    if added:
        raise FileExistsError(
            f"The diagnostics in {path} hold {listed(dict.fromkeys(added), 5)}, which mcmcdiag did "
            "not write, so they were left alone. Move that elsewhere, or choose another path."
        )


def refuse_unfit_host(path: Path, group: str) -> None:
    """Embedding needs a writable file with groups, in which the two names are free or ours."""
    if not os.access(path, os.W_OK):
        raise PermissionError(f"Cannot embed in {path}: it is read-only.")
    if not is_zarr_folder(path):
        _refuse_other_kinds(path)
        refuse_while_written(path)
    with layout.opened(path) as groups:
        if not layout.is_main_group(groups, group):
            raise ValueError(
                f"Only the posterior's diagnostics can be embedded in {path}, not those of "
                f"{group!r}. Save them beside it instead."
            )
        _refuse_taken_names(path, groups)
        _refuse_additions(path, layout.additions(groups))


def _refuse_other_kinds(path: Path) -> None:
    import h5py

    why = "netCDF-3, CSV and zip files have no room for groups"
    if path.is_file() and h5py.is_hdf5(path):
        with h5py.File(path) as file:
            walkers = ("nwalkers" in member.attrs for member in file.values())
            if "_nc3_strict" in file.attrs:
                why = "NETCDF4_CLASSIC has no groups"
            elif POSTERIOR not in file and any(walkers):
                why = "it is emcee's own file"
            else:
                return
    raise ValueError(f"Cannot embed in {path}: {why}. Save beside it instead.")


def _refuse_taken_names(path: Path, groups: Groups) -> None:
    root = groups[ROOT]
    for name in layout.GROUPS:
        is_foreign = name in groups and layout.FORMAT_ATTRIBUTE not in groups[name].attrs
        if name in root.sizes or name in root.variables or is_foreign:
            raise FileExistsError(
                f"{path} already has a {name!r} that mcmcdiag did not write, so it was left "
                "alone. Save beside it instead."
            )


def refuse_while_written(path: Path) -> None:
    """A writer would go on writing to the file that was replaced. HDF5's own locks may be off."""
    import psutil

    name = str(path.resolve())
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            for file in process.open_files():
                # Only Linux tells the mode. Elsewhere, any other process may be a writer.
                usual = "r" if process.pid == os.getpid() else "w"
                if file.path == name and getattr(file, "mode", usual) != "r":
                    raise BlockingIOError(
                        f"Cannot embed in {path}: process {process.pid} has it open for writing. "
                        "Wait for that to finish, or save beside it instead."
                    )
