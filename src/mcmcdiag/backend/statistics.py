"""ArviZ's array interface, answered by the core wherever it has a finite number."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import numpy as np
from arviz_stats.base.array import BaseArray
from arviz_stats.base.dataarray import BaseDataArray

from mcmcdiag import options
from mcmcdiag.api.methods import ess_diagnostic, mcse_diagnostic
from mcmcdiag.engine.arrays import AnyArray
from mcmcdiag.engine.blocks import Estimator, estimate_cells
from mcmcdiag.engine.conventions import ARVIZ
from mcmcdiag.engine.draws import MIN_DRAWS
from mcmcdiag.engine.reasons import Reason
from mcmcdiag.estimators import nested, pareto, rhat, summary
from mcmcdiag.labelled.results import Diagnostic

Sizes = tuple[int, int]
Plan = Callable[..., Estimator | None]
"""From (chains, draws) and ArviZ's arguments to our estimator; None if we have none."""


def _accelerated(plan: Plan, shape: tuple[int, ...] = ()) -> Callable[..., Any]:
    """Override the method of `BaseArray` that has the plan's name."""
    inherited = getattr(BaseArray, plan.__name__.lstrip("_"))
    signature = inspect.signature(inherited)

    @wraps(inherited)
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        call = signature.bind(self, *args, **kwargs)
        call.apply_defaults()
        _, array, *_ = call.arguments.values()
        settings = dict(list(call.arguments.items())[2:])
        try:
            draws, last_axes = _samples_last(array, settings)
            estimator = plan(draws.shape[-2:], **settings)
        except KeyError, TypeError, ValueError:
            estimator = None  # ArviZ knows these arguments, or has its own error for them
        if estimator is None:
            return inherited(self, *args, **kwargs)
        values, reasons = estimate_cells(
            draws, estimator, convention=ARVIZ, shape=shape, workers=options.workers()
        )
        # ArviZ's number for these cells, so that our NaN never hides one that would warn.
        extra_axes = tuple(range(-len(shape), 0))
        if (left := ~np.isfinite(values).all(extra_axes)).any():
            constant = (reasons == Reason.constant).all(extra_axes)[left]
            values[left] = _once_per_constant(
                partial(inherited, self, **settings, **last_axes), draws[left], constant
            )
        return values

    return method


def _samples_last(array: Any, settings: dict[str, Any]) -> tuple[AnyArray, dict[str, Any]]:
    """The draws as (..., chain, draw), and ArviZ's way to say so. Pops the axes' settings."""
    if type(array) is not np.ndarray or array.dtype.kind not in "biuf" or not array.size:
        raise TypeError
    if "axis" in settings:
        axes = np.atleast_1d(settings.pop("axis")).tolist()
        last_axes: dict[str, Any] = {"axis": [-2, -1]}
    else:
        axes = [settings.pop("chain_axis"), settings.pop("draw_axis")]
        last_axes = {"chain_axis": -2, "draw_axis": -1}
    if axes[0] is None or len(axes) == 1:
        return np.moveaxis(array, axes[-1], -1)[..., None, :], last_axes
    return np.moveaxis(array, axes, (-2, -1)), last_axes


def _once_per_constant(
    inherited: Callable[[AnyArray], AnyArray], cells: AnyArray, constant: AnyArray
) -> AnyArray:
    """A Cholesky factor has thousands of zeros, and ArviZ need only see one."""
    stand_ins = np.arange(len(cells))
    _, first, kind = np.unique(cells[constant, 0, 0], return_index=True, return_inverse=True)
    stand_ins[constant] = stand_ins[constant][first][kind]
    distinct, copies = np.unique_inverse(stand_ins)
    return inherited(cells[distinct])[copies]


def _rhat(sizes: Sizes, method: str, circular: bool) -> Estimator | None:
    return None if circular else rhat.METHODS[method]


def _rhat_nested(sizes: Sizes, superchain_ids: Any, method: str) -> Estimator | None:
    n_chains, n_draws = sizes
    if n_draws < MIN_DRAWS:
        return None  # we have a number here, but ArviZ does not
    members = nested.superchains(superchain_ids, n_chains)
    return partial(rhat.METHODS[method], rhat=partial(nested.of_series, members=members))


def _ess(sizes: Sizes, method: str, relative: bool, prob: Any, circular: bool) -> Estimator | None:
    if circular or method == "chains" or (method == "tail" and prob is None):
        return None  # we have no angles; ArviZ has no such method, and tails of its own
    return _of_one_value(ess_diagnostic(method, prob, relative, "arviz"))


def _mcse(sizes: Sizes, method: str, prob: Any, circular: bool) -> Estimator | None:
    return None if circular or method == "chains" else _of_one_value(mcse_diagnostic(method, prob))


def _of_one_value(diagnostic: Diagnostic) -> Estimator | None:
    return None if diagnostic.new_dims else diagnostic.estimator


def _pareto_khat(
    sizes: Sizes, r_eff: Any, tail: str, log_weights: bool, prob: Any
) -> Estimator | None:
    if r_eff is not None or tail != "both" or log_weights:
        return None
    tails = sorted((prob, 1 - prob)) if np.ndim(prob) == 0 else prob
    return partial(pareto.heavier_tail, tails=tails)


def _mean(sizes: Sizes, round_to: Any, skipna: bool) -> Estimator | None:
    return summary.mean if round_to in (None, "none", "None") else None


def _std(sizes: Sizes, round_to: Any, skipna: bool) -> Estimator | None:
    return summary.sd if round_to in (None, "none", "None") else None


def _eti(sizes: Sizes, prob: float, method: str, skipna: bool, weights: Any) -> Estimator | None:
    if method != "linear" or weights is not None or not 0 < prob < 1:
        return None
    outside = (1 - prob) / 2
    return partial(summary.quantiles, prob=[outside, 1 - outside])


class Arrays(BaseArray):  # type: ignore[misc]
    """The diagnostics, and the statistics that would otherwise hold ``az.summary`` back."""

    rhat = _accelerated(_rhat)
    rhat_nested = _accelerated(_rhat_nested)
    ess = _accelerated(_ess)
    mcse = _accelerated(_mcse)
    pareto_khat = _accelerated(_pareto_khat)
    mean = _accelerated(_mean)
    std = _accelerated(_std)
    eti = _accelerated(_eti, shape=(2,))


class Backend:
    """What ArviZ expects in ``rcParams["stats.module"]``."""

    array_stats = Arrays()
    dataarray_stats = BaseDataArray(array_class=array_stats)
    eti = dataarray_stats.eti
    rhat = dataarray_stats.rhat
