"""Small runs with one known feature, and short ways to judge them."""

import numpy as np

import mcmcdiag
from tests.helpers import tree
from tests.simulate import ar1, labelled, normal

STEPS = np.arange(1000)


def topics(data, **keywords):
    """The findings by topic. A run with the coordinate ``superchain`` is judged by it."""
    data = labelled(x=data) if isinstance(data, np.ndarray) else data
    if "superchain" in getattr(data, "coords", ()):
        keywords["superchain_ids"] = "superchain"
    return {finding.topic: finding for finding in mcmcdiag.check(data, **keywords).findings}


def with_statistics(draws=None, **statistics):
    draws = labelled(x=normal(4, 1000, seed=9)) if draws is None else draws
    return tree(posterior=draws, sample_stats=labelled(**statistics))


def in_chain(chain, change, draws):
    draws[chain] = change(draws[chain])
    return draws


def shifted(size, draws, chain=0):
    return in_chain(chain, lambda values: values + size, draws)


def at_random(share, seed=0):
    return np.random.default_rng(seed).random((4, 1000)) < share


def ridge(width, slope=-1.0, phi=0.97):
    along, across = ar1(phi, 4, 1000), normal(4, 1000, seed=1)
    return labelled(a=along, b=slope * (along - width * across))


def funnel(strength):
    log_scale = ar1(0.97, 4, 1000)
    return labelled(
        log_scale=log_scale, x=np.exp(strength * log_scale)[..., None] * normal(4, 1000, 5, seed=1)
    )
