"""Tell whether a file saved by release 0.1 is stale. It has no digest of all the draws."""

import hashlib

import numpy as np
import xarray as xr

from mcmcdiag.engine.conventions import PAPER
from mcmcdiag.estimators import summary
from mcmcdiag.labelled.apply import apply
from mcmcdiag.labelled.selection import Posterior
from mcmcdiag.storage.fingerprint import with_one_nan


def describes(saved: xr.Dataset, posterior: Posterior) -> bool:
    """Only three draws a chain were fingerprinted, so the saved means vouch for the rest."""
    if saved.attrs.get("source_fingerprint", saved.attrs["fingerprint"]) != _fingerprint(posterior):
        return False
    if saved.attrs["scope"] != "whole":
        return True
    for name, (mean, _) in apply(posterior, summary.mean, PAPER).items():
        then = saved[str(name)].transpose(*posterior.cell_sizes(name), "summary").values
        saved_mean, sd = then[..., 0], np.nan_to_num(then[..., 1])
        if not np.allclose(mean, saved_mean, rtol=1e-12, atol=1e-12 * sd, equal_nan=True):
            return False
    return True


def _fingerprint(posterior: Posterior) -> str:
    """Of each variable's name and shape, and each chain's first, middle and last draw."""
    digest, draw = hashlib.sha256(), posterior.sample_dims[1]
    places = sorted({0, posterior.n_draws // 2, posterior.n_draws - 1})
    for name in sorted(posterior.variables, key=str):
        variable = posterior.variables[name]
        dims = [*posterior.sample_dims, *sorted(posterior.cell_sizes(name), key=str)]
        digest.update(f"{name}:{','.join(str(variable.sizes[dim]) for dim in dims)};".encode())
        parts = [variable.isel({draw: [at]}).compute() for at in places]
        draws = np.concatenate([part.transpose(*dims).values for part in parts], axis=1)
        digest.update(with_one_nan(draws).tobytes())
    return f"sha256:{digest.hexdigest()}"
