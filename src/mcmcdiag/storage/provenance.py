"""Record which draws a save describes, and how they relate to the file behind them."""

import contextlib
import json
import os
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mcmcdiag.labelled.selection import Posterior, Selection
from mcmcdiag.run.run import Run
from mcmcdiag.run.source import POSTERIOR, ROOT
from mcmcdiag.storage import fingerprint, layout
from mcmcdiag.storage.fingerprint import Hashes
from mcmcdiag.version import __version__


@dataclass
class Origin:
    """Where some draws came from."""

    files: list[Path]
    judged: Run
    """The run whose verdict is saved: the file's own, if it knows more than the draws alone."""
    scope: Literal["whole", "subset", "other"]
    """Whether the draws are all of those in the files, a part of them, or others."""
    digest: str
    digest_of_files: str | None = None

    def target(self, *, embed: bool) -> Path:
        """Where the diagnostics go if no path was given for them."""
        if self.scope == "other":
            raise ValueError(
                f"These draws are not those now in {self.files[0]}: one or the other has changed "
                "since it was opened. Open it again, or give their diagnostics a path of their own."
            )
        if embed and self.scope == "subset":
            raise ValueError(
                f"These draws are a subset of those in {self.files[0]}, so their diagnostics "
                "cannot be embedded there. Save them to a file of their own."
            )
        if embed:
            return self.files[0]
        group = self.judged.group
        qualifiers = [] if group in (POSTERIOR, ROOT) else group.split("/")
        return layout.beside(self.files, *qualifiers, *["subset"] * (self.scope == "subset"))

    def attrs(self, target: Path) -> dict[str, Any]:
        """Those of both groups."""
        attrs = {
            layout.FORMAT_ATTRIBUTE: layout.FORMAT_VERSION,
            "mcmcdiag_version": __version__,
            "created_at": datetime.now(UTC).isoformat(timespec="microseconds"),
            "scope": self.scope,
            "fingerprint": self.digest,
            "full_fingerprint": self.digest,
            "source_group": self.judged.group,
            "chain_dim": str(self.judged.sample_dims[0]),
            "draw_dim": str(self.judged.sample_dims[1]),
        }
        if self.digest_of_files:
            attrs["source_full_fingerprint"] = self.digest_of_files
        if self.files:  # relative, so that they can move together and no home folder is recorded
            folder = self.files[0].absolute().parent
            names = [_relative(file, folder) for file in self.files]
            attrs["source_file"] = names[0]
            attrs["source_folder"] = _relative(folder.resolve(), target.parent.resolve())
            attrs |= {"source_files": json.dumps(names)} if len(names) > 1 else {}
        return attrs


def _relative(path: Path, start: Path) -> str:
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:  # another drive
        return "."


@contextlib.contextmanager
def traced(
    posterior: Posterior, hashes: Hashes, selection: Selection, files: list[Path]
) -> Iterator[Origin]:
    """Compare draws with the files behind them, which stay open until the block ends."""
    run, is_selection = posterior.run, selection.var_names is not None or bool(selection.coords)
    scope: Literal["whole", "subset"] = "subset" if is_selection else "whole"
    origin = Origin(files, run, scope, fingerprint.full_fingerprint(posterior, hashes))
    with contextlib.ExitStack() as opened:
        if run.is_fresh and files == list(run.files) and not is_selection:
            origin.digest_of_files = fingerprint.source_fingerprint(posterior, hashes)
        elif files:
            origin.scope = "other"
            with contextlib.suppress(ValueError):  # files that hold no such draws
                everything = Selection(group=run.group, sample_dims=run.sample_dims)
                _compare(origin, posterior, hashes, opened.enter_context(everything.open(files)))
        yield origin


def _compare(origin: Origin, posterior: Posterior, hashes: Hashes, stored: Posterior) -> None:
    stored_hashes = fingerprint.hashes_of(stored)
    if origin.digest == fingerprint.full_fingerprint(stored, stored_hashes):
        origin.scope = "whole"
        ours, theirs = (one.run.statistics.diverging for one in (posterior, stored))
        if theirs is not None or ours is None:
            origin.judged = stored.run
    elif not hashes.keys() <= stored_hashes.keys():
        return
    elif (posterior.n_chains, posterior.n_draws) == (stored.n_chains, stored.n_draws):
        if all(np.isin(hashes[name], stored_hashes[name]).all() for name in hashes):
            origin.scope = "subset"
    elif all(_is_cut_from(posterior, stored, name) for name in hashes if hashes[name].size):
        origin.scope = "subset"
    if origin.scope != "other":
        origin.digest_of_files = fingerprint.source_fingerprint(stored, stored_hashes)


def _is_cut_from(part: Posterior, whole: Posterior, name: Hashable) -> bool:
    """Fewer chains or draws have other hashes. So look for the values of a variable's last cell."""
    ours = part.dataset[name].isel(dict.fromkeys(part.cell_sizes(name), -1))
    theirs = whole.dataset[name]
    for dim in whole.cell_sizes(name):
        is_labelled = dim in ours.coords and dim in theirs.indexes
        places = np.flatnonzero(theirs[dim].values == ours[dim].values) if is_labelled else [-1]
        theirs = theirs.isel({dim: places})
    values = ours.values
    return bool(np.isin(values[~np.isnan(values)], theirs.values).all())
