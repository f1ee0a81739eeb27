"""A seeded fit for each thing that a report can say."""

import numpy as np
import xarray as xr

from tests.helpers import tree
from tests.simulate import ar1, labelled, normal

HOSTILE = ["<script>alert(1)</script>", "$x_{", "$a_{$", "\x1b[31m[red]\n"]
MARKUP = "<img>$_{$\x1b\n'"
"""Short enough to be shown whole, and with no slash, which a tree refuses in a name."""
ONE_CHAIN = np.c_[[1, 0, 0, 0]]


def sampled(posterior, **statistics):
    return tree(posterior=posterior, sample_stats=labelled(**statistics))


def diverging(count):
    flags = np.zeros((4, 1000), bool)
    flags.flat[np.random.default_rng(0).choice(flags.size, count, replace=False)] = True
    return sampled(labelled(x=normal(4, 1000, 3)), diverging=flags)


def short():
    return labelled(x=ar1(0.9, 4, 1000))


def funnel():
    log_tau, offsets = ar1(0.97, 4, 1000), normal(4, 1000, 8, seed=1)
    tau = np.exp(log_tau)
    density = -(log_tau**2) / 2 - 8 * log_tau - (offsets**2).sum(-1) / 2
    posterior = labelled(tau=tau, theta=tau[..., None] * offsets)
    return sampled(posterior, lp=density, diverging=log_tau < -1.8)


def pinned_offsets():
    tau = np.exp(0.3 * ar1(0.97, 4, 1000))
    effects = np.linspace(-1.6, 1.6, 8) + 0.02 * normal(4, 1000, 8, seed=1)
    return labelled(tau=tau, z=effects / tau[..., None])


def ridge():
    a = ar1(0.98, 4, 1000)
    return labelled(a=a, b=3 - 2 * a + 0.02 * normal(4, 1000, seed=1))


def modes(n_chains=4):
    noise, is_apart = normal(n_chains, 500), np.arange(n_chains)[:, None] % 4 == 3
    return sampled(labelled(x=noise + 20 * is_apart), lp=-(noise**2) / 2 - 7 * is_apart)


def wall():
    flags = np.random.default_rng(1).random((4, 1000)) < 0.3
    return sampled(labelled(x=2.5 + abs(normal(4, 1000))), diverging=flags)


def improper():
    return labelled(x=np.sinh(normal(4, 1000).cumsum(1)), y=normal(4, 1000, seed=1))


def burn_in():
    return labelled(x=normal(4, 1000) + 30 * np.exp(-np.arange(1000) / 15))


def shifted():
    return labelled(x=normal(4, 1000) + ONE_CHAIN)


def slow_in_y():
    return labelled(x=normal(4, 1000), y=ar1(0.95, 4, 1000, seed=1))


def with_hostile_names(fit):
    """Every variable, and every chain."""

    def renamed(group):
        names = {name: name + MARKUP for name in group if name not in ("lp", "diverging")}
        return group.rename(names).assign_coords(chain=HOSTILE) if group else group

    return fit.map_over_datasets(renamed) if isinstance(fit, xr.DataTree) else renamed(fit)


CAUSES = {
    fit.__name__: fit for fit in (funnel, pinned_offsets, ridge, modes, wall, improper, burn_in)
}
