"""Load saved diagnostics, but only while they describe the draws."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from mcmcdiag.engine.conventions import PAPER
from mcmcdiag.estimators import summary
from mcmcdiag.labelled.apply import apply
from mcmcdiag.labelled.selection import Posterior, Selection
from mcmcdiag.readers import stan
from mcmcdiag.run.source import ROOT, Groups, as_tree
from mcmcdiag.storage import fingerprint, layout

_MAX_EXPANSION = 1000
"""What deflate can achieve."""
_REQUIRED = ("created_at", "scope", "fingerprint", "source_group", "chain_dim", "draw_dim")


class StaleDiagnosticsError(ValueError):
    """The draws have changed since their diagnostics were saved."""


def is_saved(path: Path) -> bool:
    """Whether a path is a diagnostics file."""
    with contextlib.suppress(OSError, ValueError, ImportError):
        if path.is_file():
            with layout.opened(path) as groups:
                return layout.VALUES in groups and layout.is_diagnostics_file(groups)
    return False


def load(paths: Sequence[Path]) -> xr.DataTree:
    """From a diagnostics file, or for a posterior."""
    if len(paths) > 1 or stan.is_output(paths[0]):
        return _for_posterior(stan.files_of(paths), {ROOT: xr.Dataset()}, None)
    (path,) = paths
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
    sources = []
    if attrs["scope"] != "other" and "source_file" in attrs:
        names = json.loads(attrs.get("source_files", "[]")) or [attrs["source_file"]]
        folder = path.parent / str(attrs.get("source_folder", ""))
        sources.append([folder / str(name) for name in names])
    if (attrs["scope"] == "whole" or sources) and (namesake := layout.namesake(path)):
        is_new = not sources or (
            sources[0][0].suffix == namesake.suffix
            and sources[0][0].resolve() != namesake.resolve()
        )
        sources += [[namesake]] * is_new
    return sources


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
    """Large files that no one has touched are taken on trust. All others are read."""
    attrs = saved[layout.VALUES].attrs
    if "source_state" in attrs and fingerprint.can_go_by_state(files):
        now = fingerprint.state(files), fingerprint.embedded_state(files[0].stat())
        if attrs["source_state"] in now:
            return True
    selection = Selection(
        group=attrs["source_group"], sample_dims=(attrs["chain_dim"], attrs["draw_dim"])
    )
    try:
        with selection.open(files) as posterior:
            if "full_fingerprint" not in attrs:
                return _describes_by_means(saved, posterior)
            hashes = fingerprint.hashes_of(posterior)
            if recorded := attrs.get("source_full_fingerprint"):
                # Statistics that were dropped from the file contradict nothing.
                return str(recorded).startswith(fingerprint.source_fingerprint(posterior, hashes))
            return str(attrs["full_fingerprint"]) == fingerprint.full_fingerprint(posterior, hashes)
    except ValueError:
        return False


def _describes_by_means(saved: xr.DataTree, posterior: Posterior) -> bool:
    """Where only three draws a chain were fingerprinted, the saved means vouch for the rest."""
    values = saved[layout.VALUES].to_dataset()
    recorded = values.attrs.get("source_fingerprint", values.attrs["fingerprint"])
    if recorded != fingerprint.short_fingerprint(posterior):
        return False
    if values.attrs["scope"] != "whole":
        return True
    means = apply(posterior, summary.mean, PAPER)
    for name, (mean, _) in means.items():
        then = values[str(name)].transpose(*posterior.cell_sizes(name), "summary").values
        saved_mean, sd = then[..., 0], np.nan_to_num(then[..., 1])
        if not np.allclose(mean, saved_mean, rtol=1e-12, atol=1e-12 * sd, equal_nan=True):
            return False
    return True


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
    if n_declared > _MAX_EXPANSION * fingerprint.size_on_disk([path]) + 2**30:
        raise ValueError(
            f"Cannot read {path}: it is damaged, and declares more values than it holds."
        )
    return as_tree({name: _in_memory(group) for name, group in ours.items()})


def _in_memory(group: xr.Dataset) -> xr.Dataset:
    for variable in group.load().variables.values():
        variable.encoding = {}
    group.encoding = {}
    return group


def _stale(files: Sequence[Path]) -> StaleDiagnosticsError:
    return StaleDiagnosticsError(
        f"The draws in {files[0]} have changed since their diagnostics were saved. Save again, "
        "with mcmcdiag.save."
    )
