"""Read a DataFrame with a row a draw, as R's posterior, JAGS, Turing and CmdStanPy give it."""

from functools import partial

import numpy as np
import pandas as pd

from mcmcdiag.arguments import listed
from mcmcdiag.readers.columns import BRACKETS, DOTS, Columns, take_from
from mcmcdiag.run.source import POSTERIOR, Source
from mcmcdiag.run.statistics import STAN_STATISTICS

_CHAIN = (".chain", "chain__", "chain")
_ITERATION = (".iteration", "iter__", "iteration", "iter", "draw", ".draw", "draw__")
"""The first that is present orders the rows."""
_ROW_NUMBERS = ("unnamed: 0",)
_DENSITIES = {
    "lp": "lp",
    "logjoint": "logjoint",
    "logprior": "logprior",
    "loglikelihood": "loglikelihood",
    ".log_weight": "log_weight",
}
_TURING = {
    "numerical_error": "diverging",
    "hamiltonian_energy": "energy",
    "hamiltonian_energy_error": "energy_error",
    "max_hamiltonian_energy_error": "max_energy_error",
    **{name: name for name in ("n_steps", "is_accept", "acceptance_rate", "log_density")},
    **{name: name for name in ("tree_depth", "step_size", "nom_step_size")},
}
"""Statistics only beside `numerical_error`: elsewhere, a model may use such names."""


def read(frame: pd.DataFrame) -> Source:
    """Shorter chains are padded with NaN."""
    if any(str(name).lower() in (*_CHAIN, *_ITERATION) for name in frame.index.names):
        frame = frame.reset_index()
    frame = frame.rename(columns=str)
    spelled = {name.lower(): name for name in frame.columns}
    chain, order = ([spelled[n] for n in names if n in spelled] for names in (_CHAIN, _ITERATION))
    if not chain:
        raise TypeError(
            f"A DataFrame needs a column {listed(_CHAIN)} to tell its chains apart, but has "
            f"{listed(frame.columns, 8)}. Pass a Dataset, or add that column."
        )
    keys = [chain[0], *order[:1]]
    if frame.empty or frame[keys].isna().any(axis=None):
        raise ValueError(f"The DataFrame needs rows, each with a value for {listed(keys)}.")
    if order and frame.duplicated(keys).any():
        raise ValueError(
            f"Several rows share their {listed(keys)}. A DataFrame needs one row a draw and one "
            "column a quantity: pivot a long table first."
        )
    if order and not pd.api.types.is_numeric_dtype(frame[order[0]]):
        raise ValueError(f"The column {order[0]!r} must hold numbers, to put the draws in order.")
    frame = frame.sort_values(keys, kind="stable")
    chains, chain_labels = pd.factorize(frame[chain[0]])
    draws = frame.groupby(chains).cumcount().to_numpy()
    bookkeeping = [*chain, *order, *(spelled[name] for name in _ROW_NUMBERS if name in spelled)]
    frame = frame.drop(columns=bookkeeping).infer_objects()
    numbers = frame.select_dtypes(["number", "bool"], exclude=["complex", "timedelta"])

    table = np.full((len(chain_labels), draws.max() + 1, numbers.shape[1]), np.nan)
    table[chains, draws] = numbers.to_numpy(np.float64, na_value=np.nan)
    is_stan = "lp__" in frame
    statistics = STAN_STATISTICS | _DENSITIES | (_TURING if "numerical_error" in frame else {})
    names = list(numbers.columns)
    index = DOTS if is_stan and not any("[" in name for name in names) else BRACKETS
    coords = {"chain": np.asarray(chain_labels), "draw": np.arange(table.shape[1])}
    try:
        groups = Columns(names, index, statistics).groups(partial(take_from, table), coords)
    except ValueError as error:
        raise ValueError(f"Cannot read the DataFrame: {error}.") from None
    for name in frame.columns.difference(names):  # kept, so that they are named as not judged
        text = np.full(table.shape[:2], "", object)
        text[chains, draws] = frame[name].astype(str)
        groups[POSTERIOR][name] = ("chain", "draw"), text
    if is_stan:
        groups[POSTERIOR].attrs["inference_library"] = "stan"
    return Source(groups, "The DataFrame", on_disk=False)
