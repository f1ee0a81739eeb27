"""Fits, sampled once and kept in the folder that MCMCDIAG_FITS names, or in a temporary one.

After changing a model, delete its files there.
"""

import os
import pickle
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import mcmcdiag
from tests.benchmarks.remedies.samplers import Stan

SEED = int(os.environ.get("MCMCDIAG_SEED", "1"))


class Fit(NamedTuple):
    result: object
    """What the sampler returned."""
    file: Path
    """A netCDF file, or a folder of Stan's CSV files."""


@cache
def scratch():
    return tempfile.TemporaryDirectory()


def location(model, edit, settings):
    """Such as radon_centred.base, or radon_centred.non_centre.target_accept=0.9."""
    folder = Path(os.environ.get("MCMCDIAG_FITS") or scratch().name).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    changes = [f"{key}={value}" for key, value in sorted(settings.items())]
    seed = [] if SEED == 1 else [f"seed={SEED}"]
    return folder / ".".join([model.name, edit or "base", *changes, *seed])


def sampled(model, edit, settings):
    path = location(model, edit, settings)
    kept = Path(f"{path}.pickle")
    if not kept.exists():
        kept.write_bytes(pickle.dumps(model.sampler(model.program, edit, settings, SEED, path)))
    return pickle.loads(kept.read_bytes())


def fit(model, edit, settings):
    sampling = {key: value for key, value in settings.items() if key != "burn_in"}
    result, path = sampled(model, edit, sampling), location(model, edit, settings)
    if "burn_in" in settings:
        later = slice(settings["burn_in"], None)
        result = mcmcdiag.read(result).isel(draw=later, missing_dims="ignore")
    elif isinstance(model.sampler, Stan):
        return Fit(result, path)
    # Saved afresh each time, because what `read` keeps is part of what is measured.
    draft = Path(f"{path}.{os.getpid()}")
    mcmcdiag.read(result).to_netcdf(draft)
    return Fit(result, draft.replace(f"{path}.nc"))


def sick(model):
    return fit(model, None, model.settings)


def twin(model):
    return fit(model, model.twin_edit, model.twin_settings)
