"""Label a diagnostic's numbers: as a Dataset with attributes, or as a table."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcmcdiag import options
from mcmcdiag.arguments import choose, probabilities
from mcmcdiag.engine.reasons import Estimate, Reason
from mcmcdiag.labelled.apply import Cells, apply
from mcmcdiag.labelled.explanations import Affected, tally, warn, warn_if_alarming
from mcmcdiag.labelled.selection import Posterior
from mcmcdiag.options import ConventionName
from mcmcdiag.run.source import Variable, indexed

type Output = Literal["values", "reasons"]
type Result = xr.DataArray | xr.Dataset
"""A DataArray for a DataArray, and a Dataset for everything else."""


@dataclass(frozen=True)
class Diagnostic:
    """An estimator, and how to label what it returns."""

    long_name: str
    method: str
    estimator: Callable[..., Estimate]
    new_dims: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    attrs: Mapping[str, str | float] = field(default_factory=dict)
    has_units: bool = False
    per_draw: bool = False
    """The result is shaped like the input."""
    last_reason: Reason = Reason.ties
    """The highest code that it gives."""

    def at(self, prob: ArrayLike | None) -> Diagnostic:
        """This diagnostic at one probability, or at a list of them along a new dim."""
        probs = probabilities(prob)
        bound = replace(self, estimator=partial(self.estimator, prob=probs))
        if np.asarray(prob).ndim == 0:
            return replace(bound, attrs={"prob": probs[0]})
        return replace(bound, new_dims={"prob": probs, **self.new_dims})

    def of(
        self, posterior: Posterior, convention: ConventionName | None, output: Output, compute: bool
    ) -> Result:
        """Estimate, warn of what is alarming, and label."""
        choose("output", output, dict.fromkeys(("values", "reasons")))
        self.refuse_clashes(posterior)
        diagnosis = Diagnosis(self, posterior, convention, compute=compute)
        diagnosis.warn()
        return posterior.run.like_input(diagnosis.to_dataset(output))

    def refuse_clashes(self, posterior: Posterior) -> None:
        """A new dim cannot share a name with anything that the result keeps."""
        for dim in self.new_dims.keys() - posterior.sample_dims:
            if dim in posterior.dataset.variables or dim in posterior.dataset.sizes:
                raise ValueError(
                    f"The result has a new dim {dim!r}, which clashes with the variable or dim of "
                    f"that name. Rename yours first: data.rename({{{dim!r}: '{dim}_'}})."
                )


def refuse_misreading(posterior: Posterior) -> None:
    """Estimates take the draws in order, and give each the same weight."""
    if disorder := posterior.run.disorder:
        raise ValueError(
            f"The draws' labels {disorder}, so their order is not the sampler's (draw_order). "
            "Pass each draw once, as it was sampled."
        )
    if posterior.run.is_weighted:
        raise ValueError(
            "The draws have weights, which mcmcdiag does not use. Drop the weights to "
            "diagnose the chains as they were sampled."
        )
    for what, why, matters in posterior.run.left_out:
        if matters:
            warn(f"{what} was left out, as {why}.")


class Diagnosis:
    """One pass of a diagnostic over a posterior."""

    def __init__(
        self,
        diagnostic: Diagnostic,
        posterior: Posterior,
        convention: ConventionName | None,
        *,
        compute: bool = True,
        cells: dict[Hashable, Cells] | None = None,
    ) -> None:
        """`cells` are the results of a pass that was already made."""
        self.diagnostic, self.posterior, self.computed = diagnostic, posterior, compute
        self.convention = options.convention(convention)
        shape = tuple(map(len, diagnostic.new_dims.values()))
        if diagnostic.per_draw:
            shape = (posterior.n_chains, posterior.n_draws)
        if cells is None:
            if not diagnostic.per_draw:
                refuse_misreading(posterior)
            cells = apply(posterior, diagnostic.estimator, self.convention, shape, compute=compute)
        self.cells = cells
        if compute:
            self._mask_padding()

    def _mask_padding(self) -> None:
        """An interrupted run's integers end in zeros, where its floats end in NaN."""
        nonfinite = (np.any(reasons == Reason.nonfinite) for _, reasons in self.cells.values())
        for name in self.posterior.padded(lambda: any(nonfinite)):
            refused = Estimate.refused(Reason.nonfinite, self.cells[name].values.shape)
            self.cells[name] = Cells(refused.value, refused.reason)

    @cached_property
    def _tallies(self) -> dict[Hashable, tuple[int, dict[Reason, Affected]]]:
        return {
            name: tally(self.posterior, name, reasons)
            for name, (_, reasons) in self.cells.items()
            if isinstance(reasons, np.ndarray)
        }

    def warn(self) -> None:
        """Issue the call's one warning, if it needs one."""
        warn_if_alarming(self.diagnostic.long_name, (found for _, found in self._tallies.values()))

    def to_dataset(self, output: Output) -> xr.Dataset:
        """The values or the reasons, with the input's labels."""
        posterior = self.posterior
        if self.diagnostic.per_draw:
            coords = indexed(posterior.dataset.coords.to_dataset(), posterior.sample_dims)
        else:  # every variable goes with these dims
            coords = posterior.dataset.drop_dims(posterior.sample_dims)
        has_unread = coords.variables.keys() - coords.xindexes.keys()
        if has_unread and (self.computed or posterior.run.files):
            coords = coords.compute()
        variables = {name: self._variable(name, output) for name in self.cells}
        for dim, labels in self.diagnostic.new_dims.items():  # named as a dim, it labels that dim
            variables[dim] = xr.Variable([dim], np.asarray(labels))
        return xr.Dataset(variables, coords.coords, self.attrs())

    def attrs(self) -> dict[Hashable, str]:
        """Those of the whole result."""
        skipped = self.posterior.skipped
        return {"skipped_variables": ", ".join(map(str, skipped))} if skipped else {}

    def _variable(self, name: Hashable, output: Output) -> Variable:
        diagnostic, posterior = self.diagnostic, self.posterior
        draws, cells = posterior.variables[name], self.cells[name]
        attrs: dict[str, Any] = {
            "long_name": diagnostic.long_name,
            "method": diagnostic.method,
            "convention": self.convention.name,
            "n_chains": posterior.n_chains,
            "n_draws": posterior.n_draws,
            **diagnostic.attrs,
        }
        if name in self._tallies:
            attrs["not_estimable_count"], affected = self._tallies[name]
            if affected:
                parts = (f"{reason.name}: {cells}" for reason, cells in affected.items())
                attrs["not_estimable"] = "; ".join(parts)
        if output == "reasons":
            attrs["long_name"] = f"why {diagnostic.long_name} is not estimable"
            attrs["flag_values"] = np.arange(diagnostic.last_reason + 1, dtype=np.int8)
            attrs["flag_meanings"] = " ".join(Reason(code).name for code in attrs["flag_values"])
        elif diagnostic.has_units and draws.attrs.get("units") is not None:
            attrs["units"] = str(draws.attrs["units"])
        data = cells.reasons if output == "reasons" else cells.values
        new_dims = posterior.sample_dims if diagnostic.per_draw else diagnostic.new_dims
        variable = xr.Variable((*posterior.cell_sizes(name), *new_dims), data, attrs, fastpath=True)
        return variable.transpose(*draws.dims) if diagnostic.per_draw else variable
