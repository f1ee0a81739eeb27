"""Read the objects that samplers return. A library is imported only once it is in use."""

import contextlib
import json
import re
from collections.abc import Callable, Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from mcmcdiag.readers import arrays, files, left_out, stan, tables
from mcmcdiag.readers.walkers import walker_groups
from mcmcdiag.run.source import PARAMETERS, POSTERIOR, STATISTICS, LazyGroups, Source
from mcmcdiag.run.statistics import spelled

_NUMPYRO_STATISTICS = {
    "num_steps": "n_steps",
    "accept_prob": "acceptance_rate",
    "adapt_state.step_size": "step_size",
}


def read(data: Any) -> Source | None:
    """None unless a sampling library made the object."""
    is_pair = type(data) is tuple and len(data) == 2
    if is_pair and all(type(part).__module__.startswith("blackjax.") for part in data):
        return _blackjax(*data)
    for kind in type(data).__mro__:
        if reader := _READERS.get(kind.__module__.partition(".")[0]):
            return reader(data)
    return None


def _not_mcmc(data: Any, way_out: str) -> TypeError:
    return TypeError(f"A {type(data).__name__} holds no Markov chains to diagnose: {way_out}.")


def _numpyro(mcmc: Any) -> Source:
    if not hasattr(mcmc, "get_extra_fields"):
        raise _not_mcmc(mcmc, "SVI only approximates, so run numpyro.infer.MCMC and pass that")
    if mcmc.last_state is None or mcmc.get_samples() is None:
        raise ValueError("This MCMC has not run yet: call its run method first.")
    samples = mcmc.get_samples(group_by_chain=True)
    if not (isinstance(samples, dict) or hasattr(samples, "_asdict")):  # from a potential_fn
        parts = samples if isinstance(samples, list | tuple) else [samples]
        samples = {f"Param:{index}": part for index, part in enumerate(parts)}
    draws = _with_plates(arrays.as_dataset(samples, short_chains=True), mcmc)
    fields = mcmc.get_extra_fields(group_by_chain=True)
    named = {_NUMPYRO_STATISTICS.get(name, name): value for name, value in fields.items()}
    statistics = arrays.as_dataset(named, short_chains=True)
    draws.attrs = _numpyro_settings(mcmc)
    if isinstance(sites := getattr(mcmc.last_state, "z", None), dict):
        draws.attrs[PARAMETERS] = json.dumps([name for name, _ in arrays.leaves(sites)])
    if "max_tree_depth" in draws.attrs:
        for name in spelled(statistics, "gradients"):
            depth = re.sub(r"\w+$", "tree_depth", str(name))
            statistics[depth] = statistics[name].dims, np.frexp(statistics[name].values)[1]
    groups = {POSTERIOR: draws, STATISTICS: statistics}
    numbered = {
        name: group.assign_coords({dim: np.arange(size) for dim, size in group.sizes.items()})
        for name, group in groups.items()
    }
    left_out.record(numbered)
    return Source(numbered, "The MCMC", on_disk=False)


def _numpyro_settings(mcmc: Any) -> dict[Hashable, Any]:
    """NumPyro has no public names for a kernel's settings, so a test watches these."""
    known: dict[Hashable, Any] = {"inference_library": "numpyro"}
    known |= {"tuning_steps": mcmc.num_warmup, "thin": mcmc.thinning}
    outer = getattr(mcmc.sampler, "inner_kernel", mcmc.sampler)
    for kernel, _ in getattr(outer, "blocks", [(outer, None)]):
        kinds = {kind.__name__ for kind in type(kernel).__mro__}
        if "EnsembleSampler" in kinds:
            known["sampler_kind"] = "ensemble"
        if hasattr(kernel, "_target_accept_prob"):
            known["target_accept"] = float(kernel._target_accept_prob)
        if "NUTS" in kinds:  # a pair gives the limits during and after warm-up
            known["max_tree_depth"] = int(np.ravel(kernel._max_tree_depth)[-1])
    return known


def _with_plates(draws: xr.Dataset, mcmc: Any) -> xr.Dataset:
    """Name dims after the model's plates, as ArviZ does, where the model can be traced."""
    from arviz_base.io_numpyro import infer_dims

    # Tracing runs the user's code, and names are not worth a failure.
    with contextlib.suppress(Exception):
        plates = infer_dims(mcmc.sampler.model, mcmc._args, mcmc._kwargs)
        variables = {}
        for name, array in draws.data_vars.items():
            named = plates.get(str(name), [])
            variables[name] = (*array.dims[:2], *named, *array.dims[2 + len(named) :]), array.data
        return xr.Dataset(variables)
    return draws


def _blackjax(state: Any, info: Any = None) -> Source:
    """Only the position is a draw. Gradients and momenta are the sampler's own."""
    if not hasattr(state, "position"):
        raise _not_mcmc(state, "pass the states, or the pair (states, infos)")
    fields = state._asdict() | (info._asdict() if info else {})
    draws = arrays.as_dataset({"position": fields.pop("position")}, short_chains=False)
    layout = draws.sizes["chain"], draws.sizes["draw"]
    recorded = {name: v for name, v in fields.items() if getattr(v, "shape", None) == layout}
    groups = {POSTERIOR: draws, STATISTICS: arrays.as_dataset(recorded, short_chains=True)}
    return Source(groups, "The states", on_disk=False)


def _emcee(sampler: Any) -> Source:
    if not hasattr(sampler, "get_chain"):
        raise _not_mcmc(sampler, "pass the EnsembleSampler itself")
    if not sampler.iteration:
        raise ValueError("This sampler has not run yet: call its run_mcmc method first.")
    groups = walker_groups(sampler.get_chain(), sampler.get_log_prob())
    return Source(groups, "The sampler", on_disk=False)


def _cmdstanpy(fit: Any) -> Source:
    if not hasattr(fit, "stan_variables"):
        raise _not_mcmc(fit, "pass the result of its sample method")
    holder = getattr(fit, "runset", fit)
    paths = [Path(name) for name in getattr(holder, "csv_files", None) or [holder.csv_file]]
    if hasattr(fit, "divergences") and not all(path.exists() for path in paths):
        return tables.read(fit.draws_pd())  # an unpickled fit has outlived its temporary files
    source = stan.read(paths)
    for group in source.groups.values():  # nothing is saved beside temporary files
        group.encoding.clear()
    return replace(source, name="The fit", files=())


def _pymc(trace: Any) -> Source:
    if not hasattr(trace, "root"):
        raise _not_mcmc(trace, "pass what pm.sample returns by default")
    names, open_group, _ = files.open_zarr(trace.root.store, trace.root.path, "")
    return Source(LazyGroups(names, open_group), "The trace", on_disk=True)


def _pyro(mcmc: Any) -> Source:
    raise TypeError(
        "From Pyro, pass mcmc.get_samples(group_by_chain=True), and see mcmc.diagnostics() for "
        "divergences."
    )


_READERS: dict[str, Callable[[Any], Source]] = {
    "numpyro": _numpyro,
    "blackjax": _blackjax,
    "emcee": _emcee,
    "cmdstanpy": _cmdstanpy,
    "pymc": _pymc,
    "pyro": _pyro,
}
