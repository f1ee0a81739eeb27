"""Which variables were sampled, and which were derived. A wrong role is worse than none."""

import json
import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal

import numpy as np

from mcmcdiag.arguments import listed
from mcmcdiag.engine.arrays import Floats
from mcmcdiag.estimators.regression import residuals
from mcmcdiag.run.dimensions import count_dimensions, sampled_dimensions
from mcmcdiag.run.dims import SampleDims
from mcmcdiag.run.run import Run
from mcmcdiag.run.source import DIMENSIONS, PARAMETERS, Variable

type Role = Literal["parameter", "derived", "unknown"]
type Variables = Mapping[Hashable, Variable]
"""Each as (chain, draw, ...)."""

_LIST_PARAMETERS_FIRST = ("pymc", "nutpie", "stan")
_SORTED_BY_CHANCE = 3
"""More variables than this in alphabetical order were sorted since they were sampled."""
_CELLS_READ, _DRAWS_READ, _VARIABLES_READ = 100, 1000, 16
_ROUNDING = 1e-8
"""The share of variance that rounding to float32, or to Stan's digits, leaves in an exact sum."""
_LEFT_BY_ALL, _LEFT_BY_SCALARS = 0.01, 0.2
"""The shares of its variance that a parameter keeps, given all other cells and given the scalars,
unless it is on a ridge. A smooth function of them keeps less."""


def roles_of(
    run: Run, parameters: str | Iterable[Hashable] | None, model: Any, by: Hashable = None
) -> dict[Hashable, Role]:
    """Of every variable, from the user, the sampler, or else the draws. `by` parts many fits."""
    dims, whole = run.sample_dims, run.whole
    first_fit = dict.fromkeys([by, *run.statistics.parts], 0)
    variables = {
        name: _first_fit(variable, first_fit, dims)
        for name in whole.data_vars
        if set(dims) <= set((variable := whole.variables[name]).dims)
        and variable.dtype.kind in "biuf"
        and name not in run.statistic_columns
    }
    if parameters is not None:
        named = [parameters] if isinstance(parameters, str) else list(parameters)
        if unknown := [name for name in named if name not in variables]:
            raise ValueError(
                f"Unknown parameter {listed(unknown)}. Choose from {listed(variables)}."
            )
        return _given(variables, named)
    with np.errstate(all="ignore"):
        found = _recorded(run, variables) or _by_position(run, variables)
        if model is not None:
            return _given(variables, _free_variables(model, variables, found))
        return found or _by_rank(variables)


def _first_fit(variable: Variable, place: dict[Hashable, int], dims: SampleDims) -> Variable:
    if own := {dim: index for dim, index in place.items() if dim in variable.dims}:
        variable = variable.isel(own)
    return variable if variable.dims[:2] == dims else variable.transpose(*dims, ...)


def _given(variables: Variables, parameters: Iterable[Hashable]) -> dict[Hashable, Role]:
    sampled = set(parameters)
    return {name: "parameter" if name in sampled else "derived" for name in variables}


def _free_variables(model: Any, variables: Variables, found: Mapping[Hashable, Role]) -> list[str]:
    """Of a PyMC model, or of the one that Bambi built."""
    built = getattr(getattr(model, "backend", None), "model", model)
    if not hasattr(built, "free_RVs"):
        raise TypeError(
            f"model must be a PyMC model, or a Bambi model that was fitted, not this "
            f"{type(model).__name__}. Otherwise, pass the sampled variables as parameters=."
        )
    shapes = {variable.name: variable.type.shape for variable in built.free_RVs}

    def is_sampled(name: str) -> bool:
        if name not in variables:
            return built is not model and name.endswith("_offset")  # Bambi drops these
        is_other_size = None not in shapes[name] and math.prod(shapes[name]) != _size(
            variables[name]
        )
        return not is_other_size and found.get(name) != "derived"

    if strangers := [name for name in shapes if not is_sampled(name)]:
        raise ValueError(
            f"That model is not this fit's: it samples {listed(strangers, 5)}, which the fit did "
            "not. If they were only left out of the draws, pass the others as parameters=."
        )
    return list(shapes)


def _recorded(run: Run, variables: Variables) -> dict[Hashable, Role]:
    """Where the source says so itself."""
    if (names := run.whole.attrs.get(PARAMETERS)) is not None:
        return _given(variables, json.loads(names))
    kinds = {name: variable.attrs.get("kind") for name, variable in variables.items()}
    if "freeRV" in kinds.values():  # PyMC's ZarrTrace
        return _given(variables, (name for name, kind in kinds.items() if kind == "freeRV"))
    if run.sampler.library != "bambi":
        return {}
    # Group effects are sampled only if the model is centred, and their offsets are dropped if not.
    return {
        name: "derived"
        if "__obs__" in variable.dims or f"{name}_offset" in variables
        else "unknown"
        if f"{name}_sigma" in variables
        else "parameter"
        for name, variable in variables.items()
    }


def _by_position(run: Run, variables: Variables) -> dict[Hashable, Role]:
    """Parameters come first, and as many of them as add up to the dimensions that were sampled."""
    if (bounds := sampled_dimensions(run)) is None:
        return {}
    names, totals = list(variables), [0]
    for name in names:
        if totals[-1] > bounds[1]:
            break
        totals.append(totals[-1] + count_dimensions(variables[name]))
    if not (splits := [n for n, total in enumerate(totals) if bounds[0] <= total <= bounds[1]]):
        return {}
    is_sorted = len(names) > _SORTED_BY_CHANCE and names == sorted(names, key=str)
    is_zarr = any("compressors" in variable.encoding for variable in variables.values())
    is_zarr |= any(file.is_dir() or file.suffix == ".zip" for file in run.files)
    is_in_order = run.sampler.library in _LIST_PARAMETERS_FIRST and not (is_sorted or is_zarr)
    if not (is_in_order or DIMENSIONS in run.whole.attrs):
        return _given(variables, names) if splits == [len(names)] else {}
    roles = _given(variables, names[: splits[0]])
    role: Role = "parameter"
    for place in range(splits[0], splits[-1]):  # which the count cannot place
        if role != "derived":
            own = _role_among(variables[names[place]], [variables[name] for name in names[:place]])
            role = "unknown" if (role, own) == ("unknown", "parameter") else own
        roles[names[place]] = role
    return roles


def _role_among(variable: Variable, earlier: list[Variable]) -> Role:
    """By how well the earlier variables predict it."""
    own = _some_cells(variable)
    own = own[:, np.ptp(own, axis=0) > 0]
    if not own.size:
        return "derived"
    cells = [_some_cells(one) for one in sorted(earlier, key=_size)[:_VARIABLES_READ]]
    others = np.hstack([own[:, :0], *cells])[:, :_CELLS_READ]
    if (
        not np.isfinite(others).all()
        or not np.isfinite(own).all()
        or len(own) < 8 * others.shape[1]
    ):
        return "unknown"
    if ((left := _left_by(others, own)) < _ROUNDING).all():
        return "derived"
    scalars = others[:, : sum(one.shape[1] == 1 for one in cells)]
    is_free = (
        np.median(left) > _LEFT_BY_ALL and np.median(_left_by(scalars, own)) > _LEFT_BY_SCALARS
    )
    # PyMC lists its positive parameters last. Others may be sums of cells that were not read.
    is_sure = (own > 0).all() or others.shape[1] == sum(map(_size, earlier))
    return "parameter" if is_free and is_sure else "unknown"


def _left_by(others: Floats, own: Floats) -> Floats:
    """The share of each cell's variance that a regression leaves, with or without logarithms."""
    others = np.hstack([others, np.log(others[:, (others > 0).all(0)])])
    forms = np.hstack([own, np.log(own) if (own > 0).all() else own])
    return np.asarray((residuals(forms.T, others.T).var(-1) / forms.var(0)).reshape(2, -1).min(0))


def _by_rank(variables: Variables) -> dict[Hashable, Role]:
    """Cells that span far fewer dimensions than their number are derived, as fitted values are.

    No constraint on a parameter takes more than half of its cells, and a quarter leaves room.
    """
    roles: dict[Hashable, Role] = dict.fromkeys(variables, "unknown")
    largest = sorted(variables, key=lambda name: -_size(variables[name]))[:_VARIABLES_READ]
    for name in largest if len(variables) > 1 else ():
        if _size(variables[name]) < 8 or variables[name].chunks:
            continue
        steps = np.diff(_some_cells(variables[name], 32, 100), axis=0)
        steps = steps[steps.any(1)][:, steps.any(0)]
        if steps.shape[1] >= 8 and len(steps) > steps.shape[1] and np.isfinite(steps).all():
            variances = np.linalg.svd(steps / abs(steps).max(0), compute_uv=False) ** 2
            if 4 * np.count_nonzero(variances > _ROUNDING * variances[0]) <= steps.shape[1]:
                roles[name] = "derived"
    return roles


def _size(variable: Variable) -> int:
    return math.prod(variable.shape[2:])


def _some_cells(
    variable: Variable, n_cells: int = _CELLS_READ, n_draws: int = _DRAWS_READ
) -> Floats:
    """The first cells of the first chain, as (draw, cell)."""
    if not variable.size:
        return np.empty((min(variable.shape[1], n_draws), 0))
    room, box = n_cells, list[slice]()
    for size in variable.shape[:1:-1]:
        box.insert(0, slice(room))
        room = -(-room // size)
    values = np.asarray(variable[0, :n_draws, *box].values, np.float64)
    return values.reshape(len(values), -1)[:, :n_cells]
