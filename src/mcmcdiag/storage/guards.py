"""Whatever would make a save lose something, found before the long computation."""

import contextlib
import os
import stat
from pathlib import Path

from mcmcdiag.arguments import listed
from mcmcdiag.readers.files import is_zarr_folder, refuse_missing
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
            others = groups.keys() - {ROOT, *layout.GROUPS}
            added = [*others, *root.variables, *root.attrs.keys() - layout.ROOT_ATTRS]
            _refuse_additions(path, groups, list(map(str, added)))
            return
    raise FileExistsError(
        f"{path} exists and is not a diagnostics file, so it was left alone. Choose another path."
    )


def _refuse_additions(path: Path, groups: Groups, added: list[str]) -> None:
    """A new save would wipe out whatever the user has added to the two groups."""
    added += [name for name in groups if name.partition("/")[0] in set(layout.GROUPS) - {name}]
    ours = [groups[name] for name in layout.GROUPS if name in groups]
    for group in ours:
        added += [name for name in group.attrs if name not in layout.ATTRIBUTES]
        methods = {name: group.variables[name].attrs.get("method") for name in group.data_vars}
        added += [str(name) for name, method in methods.items() if method != "summary"]
    if len(ours) == 2 and ours[0].attrs.get("created_at") == ours[1].attrs.get("created_at"):
        added += map(str, ours[0].variables.keys() ^ ours[1].variables.keys())
    if added:
        raise FileExistsError(
            f"The diagnostics in {path} hold {listed(dict.fromkeys(added), 5)}, which mcmcdiag did "
            "not write, so they were left alone. Move that elsewhere, or choose another path."
        )


def refuse_unfit_host(path: Path, group: str) -> None:
    """Embedding needs a writable file with groups, in which the two names are free or ours."""
    refuse_missing(path)
    if not os.access(path, os.W_OK):
        raise PermissionError(f"Cannot embed in {path}: it is read-only.")
    if not is_zarr_folder(path):
        refuse_while_written(path)
        _refuse_other_kinds(path)
    with layout.opened(path) as groups:
        if not layout.is_main_group(groups, group):
            raise ValueError(
                f"Only the posterior's diagnostics can be embedded in {path}, not those of "
                f"{group!r}. Save them beside it instead."
            )
        _refuse_taken_names(path, groups)
        _refuse_additions(path, groups, [])


def _refuse_other_kinds(path: Path) -> None:
    import h5py

    why = "netCDF-3, CSV and zip files have no room for groups"
    if path.is_file() and h5py.is_hdf5(path):
        with path.open("rb") as stream, h5py.File(stream) as file:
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
    """A writer would go on writing to the file that was replaced.

    Opening a file finds a writer's lock. Clusters often turn those off, so ask Linux as well.
    """
    name = str(path.resolve())
    for handle in Path("/proc").glob("[0-9]*/fd/*"):
        with contextlib.suppress(FileNotFoundError, PermissionError, ProcessLookupError):
            if os.readlink(handle) == name and handle.lstat().st_mode & stat.S_IWUSR:
                raise BlockingIOError(
                    f"Cannot embed in {path}: process {handle.parts[2]} has it open for writing. "
                    "Wait for that to finish, or save beside it instead."
                )
