"""emcee's arrays, from a sampler or from its HDF5 file, as groups."""

import json

import numpy as np
import xarray as xr

from mcmcdiag.engine.arrays import Floats
from mcmcdiag.run.source import PARAMETERS, POSTERIOR, STATISTICS


def walker_groups(steps: Floats, log_density: Floats) -> dict[str, xr.Dataset]:
    """From (step, walker, parameter) and (step, walker), with the names that ArviZ gives."""
    dims = ("chain", "draw")
    coords = {"chain": np.arange(steps.shape[1]), "draw": np.arange(len(steps))}
    variables = {f"var_{index}": (dims, values) for index, values in enumerate(steps.T)}
    attrs = {"inference_library": "emcee", PARAMETERS: json.dumps(list(variables))}
    return {
        POSTERIOR: xr.Dataset(variables, coords, attrs),
        STATISTICS: xr.Dataset({"lp": (dims, log_density.T)}, coords),
    }
