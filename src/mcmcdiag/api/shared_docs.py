"""What the public functions share: their keywords' descriptions, and their result's type."""

import inspect
from collections.abc import Callable
from typing import Any, Concatenate, Protocol, cast, overload

import xarray as xr

from mcmcdiag.labelled.results import Result
from mcmcdiag.run.source import Data

_DATA = """\
data : Dataset, DataArray, DataTree, paths, arrays, DataFrame or sampler result
    The draws. Unlabelled arrays are ``(chain, draw, ...)``."""

_PER_CELL = """\
Dataset or DataArray
    A DataArray for a DataArray, and otherwise a Dataset, with the input's names and labels."""

_VEHTARI = """\
Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). Rank-normalization, folding, and
localization: an improved R-hat for assessing convergence of MCMC. Bayesian Analysis."""

_KEYWORDS = {
    "probs": """float or list of float
    The quantiles, such as ``(0.025, 0.975)``. Each comes with its MCSE.""",
    "parameters": """str or list of str, optional
    The variables that were sampled. All others are derived, and are never blamed. By default, the
    roles are found from the sampler's result as far as that is sure.""",
    "model": """PyMC or Bambi model, optional
    The model from which to take `parameters`.""",
    "max_rhat": """float, optional
    A hard limit on every cell's R-hat. By default a cell fails only if its chains disagree both
    materially and beyond chance.""",
    "min_ess": """float, optional
    A hard limit on every cell's bulk and tail ESS. By default the target is 400, or 50 a walker,
    and a cell fails only if it falls short beyond chance.""",
    "max_divergences": """int
    The most divergences that pass.""",
    "superchain_ids": """array or str
    Each chain's superchain, or the name of a coordinate on the chain dim that holds it. The chains
    of a superchain share their starting point. Superchains must be equally large.""",
    "var_names": """str or list of str, optional
    The variables to use. A leading ``~`` leaves one out.""",
    "filter_vars": """{"like", "regex"}, optional
    Read `var_names` as parts of names, or as regular expressions.""",
    "coords": """mapping, optional
    The labels to keep, as for ``Dataset.sel``.""",
    "group": """str
    The group of a tree or file. Without a ``posterior`` child, a tree means its own variables.""",
    "sample_dims": """pair of str, optional
    The chain dim and the draw dim, if they are not ``("chain", "draw")``.""",
    "convention": """{"paper", "arviz"}, optional
    Follow Vehtari et al. (2021), the default, or give ArviZ 1.x's numbers.""",
    "output": """{"values", "reasons"}
    The estimates, or an int8 code for why each is NaN (0 where it is not).""",
    "compute": """bool
    If false, chunked or unread input gives a lazy result, with no warning and no
    ``not_estimable`` attributes.""",
}


def documented[Function: Callable[..., Any]](function: Function) -> Function:
    """Replace ``{data}`` and ``{shared}`` in the docstring by those parameters' descriptions."""
    parameters = inspect.signature(function).parameters
    shared = "\n".join(f"{name} : {text}" for name, text in _KEYWORDS.items() if name in parameters)
    text = inspect.cleandoc(function.__doc__ or "")
    function.__doc__ = (
        text.replace("{data}", _DATA)
        .replace("{shared}", shared)
        .replace("{per_cell}", _PER_CELL)
        .replace("{vehtari}", _VEHTARI)
    )
    return function


class PerCell[**P](Protocol):
    """A diagnostic, which gives a DataArray for a DataArray and a Dataset for all else."""

    @overload
    def __call__(self, data: xr.DataArray, *args: P.args, **kwargs: P.kwargs) -> xr.DataArray: ...
    @overload
    def __call__(self, data: Data, *args: P.args, **kwargs: P.kwargs) -> xr.Dataset: ...


def per_cell[**P](function: Callable[Concatenate[Data, P], Result]) -> PerCell[P]:
    """Document a diagnostic, and tell type checkers what it returns."""
    return cast("PerCell[P]", documented(function))
