"""What the public functions share: their keywords' descriptions, and their result's type."""

import inspect
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast, overload

import xarray as xr

from mcmcdiag.labelled.results import Result
from mcmcdiag.runs.inputs import Data

P = ParamSpec("P")
Function = TypeVar("Function", bound=Callable[..., Any])

_DATA = """\
data : Dataset, DataArray, DataTree, InferenceData, path, arrays or sampler result
    The draws. Unlabelled arrays are ``(chain, draw, ...)``."""

_KEYWORDS = {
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


def documented(function: Function) -> Function:
    """Replace ``{data}`` and ``{shared}`` in the docstring by those parameters' descriptions."""
    parameters = inspect.signature(function).parameters
    shared = "\n".join(f"{name} : {text}" for name, text in _KEYWORDS.items() if name in parameters)
    text = inspect.cleandoc(function.__doc__ or "")
    function.__doc__ = text.replace("{data}", _DATA).replace("{shared}", shared)
    return function


class PerCell(Protocol[P]):
    """A diagnostic, which gives a DataArray for a DataArray and a Dataset for all else."""

    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, data: xr.DataArray, *args: P.args, **kwargs: P.kwargs
    ) -> xr.DataArray: ...
    @overload
    def __call__(self, data: Data, *args: P.args, **kwargs: P.kwargs) -> xr.Dataset: ...


def per_cell(function: Callable[Concatenate[Data, P], Result]) -> PerCell[P]:
    """Document a diagnostic, and tell type checkers what it returns."""
    return cast("PerCell[P]", documented(function))
