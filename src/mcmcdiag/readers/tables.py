"""Read tables with a row a draw, as R's posterior, JAGS, Turing, BEAST and MrBayes give them."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from mcmcdiag.arguments import listed
from mcmcdiag.readers import left_out, table_files
from mcmcdiag.readers.columns import BRACKETS, DOTS, Columns, refuse_repeats, take_from
from mcmcdiag.run.source import POSTERIOR, LeftOut, Source
from mcmcdiag.run.statistics import STAN_STATISTICS

_CHAIN = (".chain", "chain__", "chain")
_ITERATION = (".iteration", "iter__", "iteration", "iter", "draw", ".draw", "draw__")
_PERHAPS_ITERATION = ("sample", "state", "gen", "step", "unnamed: 0")
"""Counters only if no chain repeats a value."""
_NEVER_QUANTITIES = (".iteration", "iter__", ".draw", "draw__", "unnamed: 0")
_WARMUP = ("warmup", "is_warmup", "in_warmup")
_STATISTICS = {
    **STAN_STATISTICS,
    **{name: name for name in ("lp", "logjoint", "logprior", "loglikelihood", "log_weight")},
    ".log_weight": "log_weight",
    "minuslogpost": "potential_energy",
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
_WRITTEN_NUMBER = r"(?i)\W*\d[\d.,'\s]*(e.?\d+)?\W*|true|false"


def read(frame: pd.DataFrame) -> Source:
    """A DataFrame with all chains."""
    if not _named(frame := _checked(frame, "the DataFrame"), _CHAIN):
        raise TypeError(
            f"A DataFrame needs a column {listed(_CHAIN)} to tell its chains apart, but has "
            f"{listed(frame.columns, 8)}. Pass a Dataset, or add that column."
        )
    return _source(frame, "the DataFrame", [])


def read_files(paths: Sequence[Path]) -> Source:
    """A file with no chain column is one chain."""
    frames, unused = list[pd.DataFrame](), []
    for number, path in enumerate(paths, start=1):
        frame, titles = table_files.load(path)
        if not _named(frame := _checked(frame, path), _CHAIN):
            frame = frame.assign(chain=number)
        elif len(paths) > 1:
            raise ValueError(
                f"{path} has a chain column, so it is a fit of its own: pass it alone."
            )
        if frames and (odd := frame.columns.symmetric_difference(frames[0].columns)).size:
            raise ValueError(f"The columns of {path} and {paths[0]} differ: {listed(odd, 5)}.")
        frames.append(frame)
        unused += titles
    name = str(paths[0]) + " and the other files" * (len(paths) > 1)
    return replace(_source(pd.concat(frames), name, unused), name=name, files=tuple(paths))


def fit_of(path: Path) -> Hashable:
    """What the files of one fit have in common."""
    frame = _checked(table_files.load(path)[0], path)
    return path if _named(frame, _CHAIN) else frozenset(frame.columns)


def _named(frame: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """The columns with these names, in any letter case but lower case first."""
    columns = sorted(frame.columns, reverse=True)
    return [column for name in names for column in columns if column.lower() == name]


def _checked(frame: pd.DataFrame, source: str | Path) -> pd.DataFrame:
    """With plain names, and no column of numbers that a stray value has turned into text."""
    if any(str(name).lower() in (*_CHAIN, *_ITERATION) for name in frame.index.names):
        frame = frame.reset_index()
    frame = frame.rename(columns=lambda name: re.sub(r"\((\d[\d, ]*)\)$", r"[\1]", str(name)))
    if frame.empty:
        raise ValueError(f"Cannot read {source}: it needs rows of draws.")
    refuse_repeats(list(frame.columns), source)
    frame = frame.infer_objects()
    labels = _named(frame, _CHAIN)[:1] + _named(frame, ["unnamed: 0"])
    for name in frame.select_dtypes(["object", "string", "category"]).columns.difference(labels):
        text = frame[name].dropna().astype(str)
        is_needed = name in _STATISTICS or name.lower() in (*_ITERATION, *_WARMUP)
        if text.str.fullmatch(_WRITTEN_NUMBER).any() or (is_needed and len(text)):
            row = int(pd.to_numeric(text.str.replace(",", "."), errors="coerce").isna().argmax())
            raise ValueError(
                f"Cannot read {source}: the column {name!r} must hold numbers, but row "
                f"{text.index[row]} has the text {text.iloc[row][:40]!r}. Numbers need one kind "
                "of decimal mark, and no mark for thousands."
            )
    return frame


def _source(frame: pd.DataFrame, source: str, unused: list[LeftOut]) -> Source:
    """Shorter chains are padded with NaN."""
    chain, *namesakes = _named(frame, _CHAIN)
    if frame[chain].isna().any():
        raise ValueError(f"Cannot read {source}: it needs rows, each with a value for {chain!r}.")
    chains, chain_labels = pd.factorize(frame[chain], sort=True)
    copies = [name for name in namesakes if frame[name].equals(frame[chain])]
    frame = frame.drop(columns=[chain, *copies]).set_axis(chains)
    for name in _named(frame, _WARMUP):
        if frame[name].isin([0, 1]).all():
            is_early = frame.pop(name).to_numpy(bool)
            frame = frame[~is_early]
            why = f"the column {name!r} marks those {is_early.sum():,} rows"
            unused += [LeftOut("The warm-up", why, matters=False)] * bool(is_early.any())
    if frame.empty:
        raise ValueError(f"Cannot read {source}: it has no draws after warm-up.")
    frame, gaps = _in_order(frame, source)
    places = frame.index, frame.groupby(level=0).cumcount().to_numpy()
    numbers = frame.select_dtypes(["number", "bool"], exclude=["complex", "timedelta"])
    table = np.full((len(chain_labels), places[1].max() + 1, numbers.shape[1]), np.nan)
    table[places] = numbers.to_numpy(np.float64, na_value=np.nan)

    names, is_stan, is_turing = list(numbers.columns), "lp__" in frame, "numerical_error" in frame
    statistics = _STATISTICS | (_TURING if is_turing else {})
    if not (is_stan or is_turing or chain == ".chain"):  # theirs are never called so
        weights = _named(numbers, ("weight", "weights"))[:1]
        statistics |= {name: "weight" for name in weights if not (numbers[name] < 0).any()}
    index = DOTS if is_stan and not any("[" in name for name in names) else BRACKETS
    coords = {"chain": np.asarray(chain_labels), "draw": np.arange(table.shape[1])}
    groups = Columns(names, index, statistics).groups(partial(take_from, table), coords)
    for name in frame.columns.difference(names):  # kept, so that they are named as not judged
        text = np.full(table.shape[:2], "", object)
        text[places] = frame[name].astype(str)
        groups[POSTERIOR][name + "_" * (name in coords)] = ("chain", "draw"), text
    if is_stan:
        groups[POSTERIOR].attrs["inference_library"] = "stan"
    left_out.record(groups, unused + gaps)
    return Source(groups, "The DataFrame", on_disk=False)


def _in_order(frame: pd.DataFrame, source: str) -> tuple[pd.DataFrame, list[LeftOut]]:
    """Rows labelled by chain, sorted by their counter and without it, and its gaps."""
    named = _named(frame.select_dtypes("number"), (*_ITERATION, *_PERHAPS_ITERATION))
    counters = [name for name in named if not (frame[name] % 1).any()]
    gaps = []
    for name in counters:
        keys = pd.DataFrame({"chain": frame.index, "count": frame[name].to_numpy(np.float64)})
        if not (keys.duplicated().any() or keys["count"].isna().any()):
            keys = keys.sort_values(["chain", "count"])
            frame, by_chain = frame.iloc[keys.index], keys.groupby("chain")["count"]
            steps = by_chain.diff().groupby(by_chain.cumcount())
            differ = bool((steps.max() > steps.min()).any())
            if differ or steps.max().iloc[2:].nunique() > 1:  # MrBayes' first step is short
                why = f"{name!r} has gaps: pass the rows from before they were filtered or sampled"
                gaps.append(LeftOut("Part of the run", why, matters=differ))
            break
        if name.lower() in _ITERATION:
            raise ValueError(
                f"Cannot read {source}: it needs one row a draw, each with a value for {name!r} "
                "that its chain does not repeat. If it has a row for each quantity, pivot it first."
            )
    rising = [name for name in counters if not (frame[name].groupby(level=0).diff() <= 0).any()]
    return frame.drop(columns=[*rising, *_named(frame, _NEVER_QUANTITIES)]), gaps
