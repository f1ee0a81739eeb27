"""Each library's sampler, at its defaults but for settings under library-neutral keys."""

import shutil
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

DEFAULTS = {"chains": 4, "draws": 1000}


def renamed(settings, **names):
    """Those of the settings that are in `names`, under the library's own keywords."""
    return {names[key]: value for key, value in (DEFAULTS | settings).items() if key in names}


def pymc_keywords(settings, seed):
    return {
        **renamed(settings, chains="chains", draws="draws", warmup="tune"),
        "nuts": renamed(settings, target_accept="target_accept", max_depth="max_treedepth"),
        "random_seed": seed,
        "cores": 1,
        "quiet": True,
        "progressbar": False,
        "compute_convergence_checks": False,
    }


@dataclass(frozen=True)
class PyMC:
    """The program declares its variables inside a model's context."""

    nuts_sampler: str = "nutpie"

    def __call__(self, program, edit, settings, seed, path):
        import pymc as pm

        with pm.Model():
            program(edit)
            return pm.sample(nuts_sampler=self.nuts_sampler, **pymc_keywords(settings, seed))


@dataclass(frozen=True)
class Bambi:
    """The program returns a `bambi.Model`."""

    method: str = "pymc"

    def __call__(self, program, edit, settings, seed, path):
        return program(edit).fit(inference_method=self.method, **pymc_keywords(settings, seed))


@dataclass(frozen=True)
class NumPyro:
    """The program is the model. The setting `seeds` gives each chain's offset from the seed."""

    statistics: bool = False
    """Whether to ask for energies and steps, which NumPyro does not keep by default."""
    kernel: dict = field(default_factory=dict)

    def __call__(self, program, edit, settings, seed, path):
        import jax
        from numpyro import infer

        tuning = renamed(settings, target_accept="target_accept_prob", max_depth="max_tree_depth")
        mcmc = infer.MCMC(
            infer.NUTS(partial(program, edit), **self.kernel, **tuning),
            num_warmup=settings.get("warmup", 1000),
            **renamed(settings, chains="num_chains", draws="num_samples"),
            chain_method="vectorized",
            progress_bar=False,
        )
        key = jax.random.key(seed)
        if "seeds" in settings:
            key = jax.numpy.stack([jax.random.key(seed + int(one)) for one in settings["seeds"]])
        fields = ["energy", "potential_energy", "num_steps", "accept_prob"]
        mcmc.run(key, extra_fields=fields if self.statistics else [])
        return mcmc


class Stan:
    """The program returns the data for the file of its name in `stan/`."""

    def __call__(self, program, edit, settings, seed, path):
        import cmdstanpy

        # The executable is built beside a copy, so that it is kept with the fits.
        source = Path(__file__).parent / "stan" / f"{program.__name__}.stan"
        copy = path.with_name(source.name)
        if not copy.exists() or copy.read_bytes() != source.read_bytes():
            shutil.copy(source, copy)
        shutil.rmtree(path, ignore_errors=True)
        keywords = renamed(
            settings,
            chains="chains",
            draws="iter_sampling",
            warmup="iter_warmup",
            target_accept="adapt_delta",
            max_depth="max_treedepth",
        )
        return cmdstanpy.CmdStanModel(stan_file=copy, cpp_options={"O": 1}).sample(
            program(edit),
            seed=seed,
            output_dir=path,
            parallel_chains=1,
            show_progress=False,
            **keywords,
        )
