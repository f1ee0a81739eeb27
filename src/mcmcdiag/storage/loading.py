"""Load saved diagnostics, but only while they describe the draws."""

import contextlib
from pathlib import Path

import xarray as xr

from mcmcdiag.labelled.selection import indexed
from mcmcdiag.runs.files import PathLike, as_path, open_tree
from mcmcdiag.storage import layout


class StaleDiagnosticsError(ValueError):
    """The draws have changed since their diagnostics were saved."""


def load(path: PathLike) -> xr.DataTree:
    """Read saved diagnostics into memory, as groups ``diagnostics`` and ``diagnostics_reasons``.

    Parameters
    ----------
    path : str or path
        A diagnostics file, or a posterior that has diagnostics beside it or embedded. A posterior's
        path gives only diagnostics of all its draws: the latest, if it has both kinds.

    Raises
    ------
    StaleDiagnosticsError
        If the draws can be found and no longer match. It is a ``ValueError``.
    FileNotFoundError
        If no diagnostics were saved for the posterior.

    Examples
    --------
    >>> posterior.to_netcdf("fit.nc")
    >>> _ = mcmcdiag.save("fit.nc")
    >>> list(mcmcdiag.load("fit.nc")["diagnostics"].data_vars)
    ['mu', 'theta']
    """
    path = as_path(path)
    with open_tree(path) as tree:
        saved = _saved_in(tree, path)
        stands_alone = layout.FORMAT_ATTRIBUTE in tree.attrs
        if saved is None or not stands_alone:
            return _for_posterior(path, tree, saved)
    attrs = saved[layout.VALUES].attrs
    if "source_fingerprint" in attrs:
        recorded = path.parent / attrs["source_folder"] / attrs["source_file"]
        # The two files may have been renamed together.
        namesake = path.with_name(path.name.removesuffix(f".{layout.SUFFIX}") + recorded.suffix)
        found = {}
        for source in dict.fromkeys([recorded, namesake] if namesake != path else [recorded]):
            with contextlib.suppress(OSError, ImportError):  # draws out of reach contradict nothing
                found[layout.file_fingerprint(source, attrs)] = source
        if found and attrs["source_fingerprint"] not in found:
            raise _stale(next(iter(found.values())))
    return saved


def _for_posterior(path: Path, tree: xr.DataTree, embedded: xr.DataTree | None) -> xr.DataTree:
    candidates = [] if embedded is None else [embedded]
    if (sidecar := layout.beside(path)).exists():
        unreadable = [ValueError] if candidates else []  # it need not block the embedded ones
        with contextlib.suppress(*unreadable), open_tree(sidecar) as beside:
            candidates += filter(None, [_saved_in(beside, sidecar)])
    candidates.sort(key=lambda saved: saved[layout.VALUES].attrs["created_at"], reverse=True)
    is_stale = False
    for saved in candidates:
        attrs = saved[layout.VALUES].attrs
        if attrs["scope"] == "whole" and layout.is_main_group(tree, attrs["source_group"]):
            if layout.file_fingerprint(path, attrs) == attrs["fingerprint"]:
                return saved
            is_stale = True
    if is_stale:
        raise _stale(path)
    message = f"No diagnostics are saved for all of {path}. Run mcmcdiag.save on it first."
    if (other := sidecar if candidates else layout.beside(path, "subset")).exists():
        message += f" {other.name} covers a subset or other draws; load it by its own path."
    raise FileNotFoundError(message)


def _saved_in(tree: xr.DataTree, path: Path) -> xr.DataTree | None:
    """Both groups, if the file holds them from one save."""
    nodes = [tree.children[name] for name in layout.GROUPS if name in tree.children]
    ours = [node for node in nodes if layout.FORMAT_ATTRIBUTE in node.attrs]
    for node in ours:
        if (version := node.attrs[layout.FORMAT_ATTRIBUTE]) > layout.FORMAT_VERSION:
            raise ValueError(f"{path} has diagnostics in format {version}. Upgrade mcmcdiag.")
    if len(ours) < 2 or ours[0].attrs["created_at"] != ours[1].attrs["created_at"]:
        return None
    groups = {}
    for node in ours:
        dataset = node.to_dataset(inherit=False)
        dims = {dim for variable in dataset.variables.values() for dim in variable.dims}
        # A tree keeps labels that a group shares with the root in the root alone.
        shared = {dim: node.variables[dim] for dim in dims if dim in node.variables}
        groups[node.path] = indexed(dataset.assign_coords(shared).compute(), dims).drop_encoding()
    return xr.DataTree.from_dict(groups)


def _stale(path: Path) -> StaleDiagnosticsError:
    return StaleDiagnosticsError(
        f"The draws in {path} have changed since their diagnostics were saved. Save again, with "
        "mcmcdiag.save."
    )
