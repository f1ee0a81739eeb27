"""What the attributes say of the sampler."""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, Self

_LIBRARIES = {"cmdstanpy": "stan", "cmdstan": "stan", "pystan": "stan", "nuts-rs": "nutpie"}
_OTHER_STEPS = {"accepted", "scaling", "p_jump", "nstep_in"}
"""What PyMC's Metropolis, Gibbs and slice steps record."""


@dataclass(frozen=True)
class Sampler:
    """Each part is None where the source does not record it."""

    library: str | None = None
    """The one that the user called, such as ``pymc`` even if nutpie drew for it."""
    description: str | None = None
    """The library that drew, with its version."""
    kind: Literal["chains", "walkers", "particles"] = "chains"
    has_other_steps: bool = False
    """Whether some variables may have been updated outside HMC."""
    target_accept: float | None = None
    max_tree_depth: float | None = None
    warmup: float | None = None
    seconds: float | None = None
    planned_draws: float | None = None
    thin: float = 1

    @classmethod
    def of(cls, attrs: Mapping[Any, Any], statistics: set[str]) -> Self:
        """From the attributes of the draws, their statistics and their parent, and those names."""
        known = {**_nutpie_settings(attrs), **attrs}

        def number(*names: str) -> float | None:
            values = (known.get(name) for name in names)
            return next((float(value) for value in values if isinstance(value, Real)), None)

        drew = str(known.get("inference_library") or known.get("sampler") or "")
        version = str(known.get("inference_library_version", ""))
        library = _LIBRARIES.get(drew, drew)
        if known.get("modeling_interface") in ("pymc", "bambi"):
            library = known["modeling_interface"]
        elif any(name.startswith("sampler_0__") for name in statistics):
            library = "pymc"
        elif "divergent__" in statistics:
            library = "stan"
        elif library == "nutpie" and "tuning_steps" in known:  # which only pm.sample adds
            library = "pymc"
        is_ensemble = library == "emcee" or known.get("sampler_kind") == "ensemble"
        is_smc = {"beta", "log_marginal_likelihood"} <= statistics
        return cls(
            library or None,
            f"{drew or library} {version}".strip() or None,
            "walkers" if is_ensemble else "particles" if is_smc else "chains",
            any(name in _OTHER_STEPS or name.startswith("sampler_1__") for name in statistics),
            number("target_accept"),
            number("max_tree_depth", "max_treedepth", "max_depth", "maxdepth"),
            number("tuning_steps", "num_tune"),
            number("sampling_time"),
            number("planned_draws", "num_draws"),
            number("thin") or 1,
        )


def _nutpie_settings(attrs: Mapping[Any, Any]) -> Mapping[str, Any]:
    settings = attrs.get("sampler_settings")
    with contextlib.suppress(LookupError, TypeError, ValueError):
        settings = json.loads(attrs["inference_library_settings"])["settings"]
    if not isinstance(settings, Mapping):
        return {}
    with contextlib.suppress(LookupError, TypeError):
        return {**settings, **settings["adapt_options"]["step_size_settings"]}
    return settings
