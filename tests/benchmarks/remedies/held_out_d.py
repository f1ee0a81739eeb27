"""Models from engineering, physics and finance, written blind to the rules.

All data are simulated.
"""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pymc as pm
from numpy.random import default_rng
from scipy.special import expit, ndtr

from tests.benchmarks.remedies.models import model
from tests.benchmarks.remedies.samplers import NumPyro, PyMC, Stan
from tests.benchmarks.remedies.tuning import effects, noise, numpyro_effects

sample, keep = numpyro.sample, numpyro.deterministic


@model(
    PyMC(),
    parameters="fleet_midpoint turbine_sd midpoint steepness sigma",
    right="non_centre",
    edits={"non_centre": "midpoint turbine_sd"},
)
def wind_farm_power_curves(edit):
    """Turbines of one make reach half of their rated power at almost the same wind speed."""
    wind = default_rng(4001).uniform(4, 14, (8, 20))
    y = expit(0.7 * (wind - 9 - 0.04 * noise(20, seed=4002))) + 0.06 * noise(8, 20, seed=4003)
    fleet, turbine_sd = pm.Normal("fleet_midpoint", 9, 2), pm.HalfNormal("turbine_sd", 0.5)
    midpoint = effects("midpoint", fleet, turbine_sd, 20, centred=not edit)
    power = pm.math.sigmoid(pm.LogNormal("steepness", 0, 0.5) * (wind - midpoint))
    pm.Deterministic("capacity_factor", power.mean(axis=0))
    pm.Normal("power", power, pm.HalfNormal("sigma", 0.2), observed=y)


@model(
    NumPyro(),
    parameters="mean_alpha skill_sd alpha beta tracking_error",
    right="non_centre",
    edits={"non_centre": "alpha skill_sd"},
)
def fund_manager_alphas(edit):
    """Three years of monthly returns, in per cent, of funds whose managers hardly differ."""
    market = 0.6 + 4 * noise(36, 1, seed=4004)
    y = -0.08 + (1 + 0.2 * noise(24, seed=4005)) * market + 1.5 * noise(36, 24, seed=4006)
    mean, skill_sd = (
        sample("mean_alpha", dist.Normal(0, 0.5)),
        sample("skill_sd", dist.HalfNormal(0.5)),
    )
    alpha = numpyro_effects("alpha", mean, skill_sd, 24, centred=not edit)
    beta = sample("beta", dist.Normal(1, 0.5).expand([24]))
    error = sample("tracking_error", dist.LogNormal(0.4, 0.5).expand([24]))
    keep("information_ratio", 12**0.5 * alpha / error)
    sample("returns", dist.Normal(alpha + beta * market, error), obs=y)


@model(
    Stan(),
    parameters="threshold cycle_sd cycle",
    right="non_centre",
    edits={"non_centre": "cycle cycle_sd"},
)
def vasicek_default_years(edit):
    """A small loan book has too few defaults to tell good years from bad ones."""
    obligors = np.array([120, 80, 40])
    chance = ndtr(np.array([-2.4, -1.9, -1.4]) + 0.06 * noise(18, 1, seed=4007))
    defaults = default_rng(4008).binomial(obligors, chance)
    return {
        "T": 18,
        "G": 3,
        "obligors": obligors,
        "defaults": defaults,
        "non_centre": int(bool(edit)),
    }


@model(
    PyMC(),
    parameters="cauchy_a cauchy_b cauchy_c sigma",
    right="decorrelate",
    edits={"decorrelate": "cauchy_a cauchy_b cauchy_c"},
)
def cauchy_dispersion_of_glass(edit):
    """Over a narrow band, the inverse square and fourth power of wavelength move together."""
    wavelength = np.linspace(0.57, 0.61, 30)
    y = 1.67 + 0.0074 / wavelength**2 + 0.0003 / wavelength**4 + 1e-4 * noise(30, seed=4009)
    x = wavelength**-2 - (np.mean(wavelength**-2) if edit else 0)
    index = pm.Normal("cauchy_a", 1.5, 1) + pm.Normal("cauchy_b", 0, 0.1) * x
    index = pm.Deterministic("index", index + pm.Normal("cauchy_c", 0, 0.1) * x**2)
    pm.Deterministic("reflectance", ((index - 1) / (index + 1)) ** 2)
    pm.Normal("measured", index, pm.HalfNormal("sigma", 0.001), observed=y)


@model(
    NumPyro(statistics=True),
    parameters="mass stiffness damping release sigma",
    right="identify",
    edits={"identify": "mass stiffness damping"},
)
def ring_down_of_an_engine_mount(edit):
    """Free decay shows stiffness and damping only as ratios to mass. The edit weighs the mass."""
    time = np.linspace(0, 2, 60)
    y = 2 * np.exp(-0.8 * time) * np.cos(3 * time) + 0.02 * noise(60, seed=4010)
    mass = 1.0 if edit else sample("mass", dist.LogNormal(0, 3))
    stiffness, damping = (
        sample("stiffness", dist.LogNormal(2, 3)),
        sample("damping", dist.LogNormal(0, 3)),
    )
    frequency = keep("natural_frequency", jnp.sqrt(stiffness / mass))
    ratio = keep("damping_ratio", damping / (2 * mass * frequency))
    envelope = sample("release", dist.LogNormal(0.7, 0.3)) * jnp.exp(-ratio * frequency * time)
    sigma = sample("sigma", dist.HalfNormal(0.1))
    sample("travel", dist.Normal(envelope * jnp.cos(frequency * time), sigma), obs=y)


@model(
    PyMC(),
    parameters="ohmic resistance log_tau sigma",
    right="break_symmetry",
    edits={"break_symmetry": "resistance log_tau"},
)
def battery_impedance_arcs(edit):
    """Two resistor and capacitor pairs in series give the same spectrum in either order."""
    omega = np.logspace(-2, 2, 30)[:, None]
    arcs = np.array([1.2, 2.0]) / (1 + 1j * omega * np.exp([-2, 1.5]))
    y = 0.8 + arcs.sum(axis=1) + 0.04 * (noise(30, seed=4011) + 1j * noise(30, seed=4012))
    order = {"transform": pm.distributions.transforms.ordered, "initval": [-1, 1]} if edit else {}
    log_tau = pm.Normal("log_tau", 0, 2, shape=2, **order)
    resistance, tau = pm.LogNormal("resistance", 0, 1, shape=2), pm.math.exp(log_tau)
    ohmic, sigma = pm.LogNormal("ohmic", 0, 1), pm.HalfNormal("sigma", 0.2)
    pm.Deterministic("capacitance", tau / resistance)
    pm.Deterministic("dc_resistance", ohmic + resistance.sum())
    real = resistance / (1 + (omega * tau) ** 2)
    pm.Normal("real", ohmic + real.sum(axis=1), sigma, observed=y.real)
    pm.Normal("imaginary", -(real * omega * tau).sum(axis=1), sigma, observed=y.imag)


@model(
    NumPyro(),
    parameters="bearing amplitude sigma",
    right="inspect_modes",
    edits={"inspect_modes": "bearing amplitude sigma"},
)
def sidelobes_of_a_sparse_array(edit):
    """A source in a sidelobe also fits, but worse. The edit keeps the main lobe."""
    position = np.tile([-2.6, -1.3, 0, 1.1, 2.4], 8)
    phase = 2 * np.pi * position * np.sin(0.3)
    y = np.stack([np.cos(phase), np.sin(phase)]) + 0.4 * noise(2, 40, seed=4013)
    bearing = sample("bearing", dist.Uniform(0.2, 0.4) if edit else dist.Uniform(-1, 1))
    amplitude, sigma = (
        sample("amplitude", dist.LogNormal(0, 0.5)),
        sample("sigma", dist.HalfNormal(1)),
    )
    keep("snr_db", 10 * jnp.log10(amplitude**2 / (2 * sigma**2)))
    phase = 2 * jnp.pi * position * jnp.sin(bearing)
    sample("iq", dist.Normal(amplitude * jnp.stack([jnp.cos(phase), jnp.sin(phase)]), sigma), obs=y)


@model(Stan(), parameters="white flicker rate_walk", right="bound", edits={"bound": "rate_walk"})
def gyroscope_allan_variance(edit):
    """The record is too short to show a rate random walk, whose size is not declared positive."""
    tau = 2.0 ** np.arange(-3, 7)
    dof = 1024 / tau
    allan = (0.8**2 / tau + 0.3**2) * default_rng(4014).chisquare(dof) / dof
    return {"N": 10, "tau": tau, "dof": dof, "allan": allan, "bound": int(bool(edit))}


@model(
    NumPyro(statistics=True),
    parameters="log_hazard",
    right="max_depth",
    settings={"max_depth": 3},
)
def hazard_curve_from_cds_spreads(edit):
    """Quarterly hazards follow a random walk, and quotes give only their running averages."""
    quarter, tenor = np.arange(1, 41), np.array([2, 4, 8, 12, 20, 28, 40])
    average = (quarter <= tenor[:, None]) / tenor[:, None]
    y = 6000 * average @ (0.012 + 0.0004 * quarter) * np.exp(0.01 * noise(7, seed=4015))
    covariance = 1 + 0.1**2 * np.minimum.outer(quarter, quarter)
    hazard = jnp.exp(sample("log_hazard", dist.MultivariateNormal(np.full(40, -4.0), covariance)))
    keep("survival", jnp.exp(-jnp.cumsum(hazard) / 4))
    sample("spread", dist.LogNormal(jnp.log(6000 * average @ hazard), 0.01), obs=y)


@model(
    PyMC("pymc"),
    parameters="modulus yield_stress hardening sigma",
    right="more_warmup drop_burn_in",
    settings={"warmup": 15},
)
def tensile_test_in_a_hurry(edit):
    """A Ramberg-Osgood curve for steel, with the tuning left as it was for a quick trial."""
    stress = np.linspace(40, 420, 40)
    y = stress / 205 + 2 * (stress / 355) ** 9 + 0.05 * noise(40, seed=4016)
    modulus, proof = pm.Normal("modulus", 200, 20), pm.LogNormal("yield_stress", 6, 0.3)
    strain = stress / modulus + 2 * (stress / proof) ** pm.LogNormal("hardening", 2, 0.5)
    pm.Deterministic("resilience", proof**2 / (2 * modulus))
    pm.Normal("millistrain", strain, pm.HalfNormal("sigma", 0.2), observed=y)
