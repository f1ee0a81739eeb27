"""Load saved diagnostics, but only while they describe the draws."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from mcmcdiag.labelled.selection import Selection
from mcmcdiag.readers import stan
from mcmcdiag.readers.files import has_groups, refuse_missing
from mcmcdiag.run.source import ROOT, Groups, as_tree
from mcmcdiag.storage import fingerprint, first_release, layout

_MAX_EXPANSION = 1000
"""What deflate can achieve."""
_REQUIRED = ("created_at", "scope", "fingerprint", "source_group", "chain_dim", "draw_dim")


class StaleDiagnosticsError(ValueError):
    """The draws have changed since their diagnostics were saved."""


def load(paths: Sequence[Path]) -> xr.DataTree:
    """From a diagnostics file, or for a posterior."""
    refuse_missing(path := paths[0])
    if len(paths) > 1 or not has_groups(path):
        return _for_posterior(stan.files_of(paths) or [path], {ROOT: xr.Dataset()}, None)
    with layout.opened(path) as groups:
        saved = _saved_in(groups, path)
        if not layout.is_diagnostics_file(groups):
            return _for_posterior([path], groups, saved)
    if saved is None:
        raise ValueError(f"Cannot read {path}: it is damaged, and lacks a part of its diagnostics.")
    reachable = []
    for files in _sources(path, saved[layout.VALUES].attrs):
        # Draws that cannot be reached contradict nothing.
        with contextlib.suppress(FileNotFoundError, PermissionError, ImportError):
            if _describes(saved, files):
                return saved
            reachable.append(files)
    if reachable:
        raise _stale(reachable[0])
    return saved


def _sources(path: Path, attrs: Mapping[Any, Any]) -> list[list[Path]]:
    """Where the draws were, and the namesake: the two files may have been renamed together."""
    recorded = layout.recorded_files(attrs, path) if attrs["scope"] != "other" else []
    namesake = layout.namesake(path)
    if not recorded:
        return [[namesake]] if namesake and attrs["scope"] == "whole" else []
    if namesake and namesake.suffix == recorded[0].suffix and namesake != recorded[0]:
        return [recorded, [namesake]]
    return [recorded]


def _for_posterior(files: list[Path], groups: Groups, embedded: xr.DataTree | None) -> xr.DataTree:
    candidates = [] if embedded is None else [embedded]
    sidecar = layout.beside(files)
    for other in filter(Path.exists, (sidecar, layout.pending(files[0].resolve()))):
        unreadable = [ValueError] if candidates else []  # it need not block the embedded ones
        with contextlib.suppress(*unreadable), layout.opened(other) as theirs:
            candidates += filter(None, [_saved_in(theirs, other)])
    candidates.sort(key=lambda saved: saved[layout.VALUES].attrs["created_at"], reverse=True)
    is_stale = False
    for saved in candidates:
        attrs = saved[layout.VALUES].attrs
        if attrs["scope"] == "whole" and layout.is_main_group(groups, attrs["source_group"]):
            if _describes(saved, files):
                return saved
            is_stale = True
    if is_stale:
        raise _stale(files)
    message = f"No diagnostics are saved for all of {files[0]}. Run mcmcdiag.save on it first."
    if (other := sidecar if candidates else layout.beside(files, "subset")).exists():
        message += f" {other.name} covers a subset or other draws; load it by its own path."
    raise FileNotFoundError(message)


def _describes(saved: xr.DataTree, files: list[Path]) -> bool:
    attrs = saved[layout.VALUES].attrs
    selection = Selection(
        group=attrs["source_group"], sample_dims=(attrs["chain_dim"], attrs["draw_dim"])
    )
    try:
        with selection.open(files) as posterior:
            if "full_fingerprint" not in attrs:
                return first_release.describes(saved[layout.VALUES].to_dataset(), posterior)
            hashes = fingerprint.hashes_of(posterior)
            if recorded := attrs.get("source_full_fingerprint"):
                # Statistics that were dropped from the file contradict nothing.
                return str(recorded).startswith(fingerprint.source_fingerprint(posterior, hashes))
            return str(attrs["full_fingerprint"]) == fingerprint.full_fingerprint(posterior, hashes)
    except ValueError:
        return False


def _saved_in(groups: Groups, path: Path) -> xr.DataTree | None:
    """Both groups, if the file holds them from one save."""
    ours = {name: groups[name] for name in layout.GROUPS if name in groups}
    ours = {name: group for name, group in ours.items() if layout.FORMAT_ATTRIBUTE in group.attrs}
    for attrs in (group.attrs for group in ours.values()):
        version = attrs[layout.FORMAT_ATTRIBUTE]
        if isinstance(version, int | np.integer) and version > layout.FORMAT_VERSION:
            raise ValueError(f"{path} has diagnostics in format {version}. Upgrade mcmcdiag.")
        if not all(isinstance(attrs.get(name), str) for name in _REQUIRED):
            raise ValueError(f"Cannot read {path}: the attributes of its diagnostics are damaged.")
    if len(ours) < 2 or len({group.attrs["created_at"] for group in ours.values()}) > 1:
        return None
    n_declared = sum(group.nbytes for group in ours.values())
    if path.is_file() and n_declared > _MAX_EXPANSION * path.stat().st_size + 2**30:
        raise ValueError(
            f"Cannot read {path}: it is damaged, and declares more values than it holds."
        )
    return as_tree({name: group.load().drop_encoding() for name, group in ours.items()})


def _stale(files: Sequence[Path]) -> StaleDiagnosticsError:
    return StaleDiagnosticsError(
        f"The draws in {files[0]} have changed since their diagnostics were saved. Save again, "
        "with mcmcdiag.save."
    )
