"""Record which draws a save describes, and how they relate to the file behind them."""

import json
import os
from collections.abc import Hashable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mcmcdiag.engine.arrays import Integers
from mcmcdiag.labelled.cell_draws import CellDraws
from mcmcdiag.labelled.selection import Posterior, Selection
from mcmcdiag.readers.stan_csv import is_stan_csv
from mcmcdiag.run.run import Run
from mcmcdiag.run.source import POSTERIOR, Source, indexed
from mcmcdiag.storage import fingerprint, layout
from mcmcdiag.storage.fingerprint import Hashes
from mcmcdiag.version import __version__

type Scope = Literal["whole", "subset", "other"]


def of_draws(posterior: Posterior, hashes: Hashes) -> dict[str, Any]:
    """The attributes that every save has."""
    return {
        layout.FORMAT_ATTRIBUTE: layout.FORMAT_VERSION,
        "mcmcdiag_version": __version__,
        "created_at": datetime.now(UTC).isoformat(timespec="microseconds"),
        "fingerprint": fingerprint.short_fingerprint(posterior),
        "full_fingerprint": fingerprint.full_fingerprint(posterior, hashes),
        "source_group": posterior.run.group,
        "chain_dim": str(posterior.sample_dims[0]),
        "draw_dim": str(posterior.sample_dims[1]),
    }


def of_source(stored: Posterior, hashes: Hashes, short: str | None = None) -> dict[str, Any]:
    """The fingerprints of all draws in the file. `short` is given where it is known."""
    attrs = {"source_full_fingerprint": fingerprint.source_fingerprint(stored, hashes)}
    if not is_stan_csv(stored.run.files[0]):
        attrs["source_fingerprint"] = short or fingerprint.short_fingerprint(stored)
    return attrs


def location(files: Sequence[Path], target: Path) -> dict[str, Any]:
    """Relative, so that the files can move together and no home folder is recorded."""
    *places, here = (Path(os.path.abspath(path)) for path in (*files, target))
    folder = places[0].parent.resolve()
    attrs = {
        "source_file": places[0].name,
        "source_folder": _relative(folder, here.parent.resolve()),
    }
    if len(files) > 1:
        names = [_relative(place.parent.resolve() / place.name, folder) for place in places]
        attrs["source_files"] = json.dumps(names)
    return attrs


def _relative(path: Path, start: Path) -> str:
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:  # another drive
        return "."


def scope(posterior: Posterior, hashes: Hashes, stored: Posterior, stored_hashes: Hashes) -> Scope:
    """Whether the draws are all of the file's, a part of them, or others, by their values."""
    own = fingerprint.full_fingerprint(posterior, hashes)
    if own == fingerprint.full_fingerprint(stored, stored_hashes):
        return "whole"
    if not hashes.keys() <= stored_hashes.keys():
        return "other"
    if (posterior.n_chains, posterior.n_draws) != (stored.n_chains, stored.n_draws):
        if (kept := _kept_draws(posterior, stored)) is None:
            return "other"
        part = Source({POSTERIOR: stored.dataset[list(hashes)].isel(kept)})
        run = Run(part, POSTERIOR, stored.sample_dims)
        stored_hashes = fingerprint.hashes_of(Selection().of(run))
    is_within = all(np.isin(hashes[name], stored_hashes[name]).all() for name in hashes)
    return "subset" if is_within else "other"


def _kept_draws(posterior: Posterior, stored: Posterior) -> dict[Hashable, Any] | None:
    """Where the chains and draws would be in the file: by their labels, or else by their values."""
    kept: dict[Hashable, Any] = {}
    ours, theirs = (indexed(one.dataset, one.sample_dims) for one in (posterior, stored))
    for dim in posterior.sample_dims:
        if dim in ours.indexes and theirs.get_index(dim).is_unique:
            kept[dim] = theirs.get_index(dim).get_indexer(ours.indexes[dim])
            if (kept[dim] < 0).any():
                return None
    chain, draw = posterior.sample_dims
    has_values = len(posterior.cells) and posterior.n_chains and posterior.n_draws > 1
    if len(kept) == 2 or not has_values:
        return kept
    name = max(
        posterior.variables,
        key=lambda name: (posterior.variables[name].dtype.kind == "f", posterior.n_cells(name) > 0),
    )
    mine, whole = (_last_cell(one, name) for one in (posterior, stored))
    if chain not in kept:
        kept[chain] = np.array([np.isin(whole, row).sum(-1).argmax() for row in mine])
    if draw not in kept:
        whole, n = whole[kept[chain]], posterior.n_draws
        firsts, lasts = ((whole == mine[:, [end]]).all(0).nonzero()[0][:8] for end in (0, -1))
        spans = (np.linspace(first, last, n).astype(np.int64) for first in firsts for last in lasts)
        matches = (span for span in spans if np.array_equal(whole[:, span], mine))
        kept[draw] = next(matches, np.arange(0))
    return kept if len(kept[draw]) else None


def _last_cell(posterior: Posterior, name: Hashable) -> Any:
    cell: Integers = posterior.cells.of_variable(posterior.cells.names.index(name))[-1:]
    return CellDraws(posterior, cell)[cell][0]
