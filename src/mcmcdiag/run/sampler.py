"""What the attributes say of the sampler."""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, Self

_LIBRARIES = {"cmdstanpy": "stan", "cmdstan": "stan", "pystan": "stan", "nuts-rs": "nutpie"}


@dataclass(frozen=True)
class Sampler:
    """Each part is None where the source does not record it."""

    library: str | None = None
    """Whose words to use for a setting."""
    kind: Literal["chains", "walkers", "particles"] = "chains"
    max_tree_depth: float | None = None
    seconds: float | None = None
    planned_draws: float | None = None
    thin: float = 1
    data_files: tuple[str, ...] = ()
    """Those that the chains were given, if they differ."""

    @classmethod
    def of(cls, attrs: Mapping[Any, Any], statistics: set[str]) -> Self:
        """From the attributes of the draws, their statistics and their parent, and those names."""
        known = {**_nutpie_settings(attrs), **attrs}

        def number(*names: str) -> float | None:
            values = (known.get(name) for name in names)
            return next((float(value) for value in values if isinstance(value, Real)), None)

        library = str(known.get("inference_library") or known.get("sampler") or "")
        if any(name.startswith("sampler_0__") for name in statistics):
            library = "pymc"
        elif "divergent__" in statistics:
            library = "stan"
        elif known.get("modeling_interface") == "pymc":  # NumPyro or nutpie, run by pm.sample
            library = "pymc"
        is_ensemble = library == "emcee" or known.get("sampler_kind") == "ensemble"
        is_smc = {"beta", "log_marginal_likelihood"} <= statistics
        return cls(
            _LIBRARIES.get(library, library) or None,
            "walkers" if is_ensemble else "particles" if is_smc else "chains",
            number("max_tree_depth", "max_treedepth", "max_depth", "maxdepth"),
            number("sampling_time"),
            number("planned_draws", "num_draws"),
            number("thin") or 1,
            tuple(str(known.get("data_files", "")).splitlines()),
        )


def _nutpie_settings(attrs: Mapping[Any, Any]) -> Mapping[str, Any]:
    settings = attrs.get("sampler_settings")
    with contextlib.suppress(LookupError, TypeError, ValueError):
        settings = json.loads(attrs["inference_library_settings"])["settings"]
    return settings if isinstance(settings, Mapping) else {}
