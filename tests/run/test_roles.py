"""Parameters and derived quantities: how they are told apart, and what follows from that."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import mcmcdiag
from tests import kinds
from tests.simulate import ar1, labelled, normal
from tests.verdict import models
from tests.verdict.models import FAULTS, SHAPE, changed, sampled_with
from tests.verdict.runs import STEPS, shifted, topics


def roles(data, **keywords):
    return mcmcdiag.check(data, **keywords).variables["role"].to_dict()


# Derived quantities move no blame

FITS = {name: make for name, (make, *_) in FAULTS.items()} | {
    "healthy": lambda: models.centred(phi=0.3, spread=0.4, diverges=False),
    "no cause": models.one_chain_off,
    "barely slow": lambda: models.fit({"x": kinds.with_ess(np.random.default_rng(2), 300, *SHAPE)}),
    "unequal sum": lambda: models.fit(models.ridge(0.01, slope=-3)),
}
DERIVATIONS = {
    "copy": lambda x, noise: x + 0 * noise,
    "fitted": lambda x, noise: x * np.linspace(1, 2, noise.shape[-1]),
    "predicted": lambda x, noise: x + noise,
    "scaled": lambda x, noise: x * noise,
    "noise": lambda x, noise: noise,
    "slow": lambda x, noise: noise.cumsum(1),
    "modes": lambda x, noise: shifted(30, noise),
    "far start": lambda x, noise: noise + 50 * (STEPS < 20)[:, None],
    "huge": lambda x, noise: 1e12 * noise.cumsum(1),
    "indicator": lambda x, noise: noise > 2,
    "constant": lambda x, noise: 0 * noise,
    "undefined": lambda x, noise: np.where(noise > 2, np.nan, noise),
    "log of zero": lambda x, noise: np.where(noise > 0, -np.inf, noise),
}
derivations = st.lists(
    st.tuples(st.sampled_from(list(DERIVATIONS)), st.sampled_from([1, 12, 100])),
    min_size=1,
    max_size=3,
)


def with_derived(draws, wanted, comes_first):
    source = next(iter(draws.values())).values.reshape(*SHAPE, -1)[..., :1]
    derived = {
        f"derived_{n}": (
            ("chain", "draw", f"dim_{n}"),
            DERIVATIONS[kind](source, normal(*SHAPE, size, seed=50 + n)),
        )
        for n, (kind, size) in enumerate(wanted)
    }
    return draws.assign(derived)[[*derived, *draws] if comes_first else [*draws, *derived]]


def on_parameters(report):
    """The remarks on a pass are left out, as any failure silences them. So is the advised length,
    which must serve the derived quantities too."""
    return [
        (
            found.severity,
            found.topic,
            found.variables,
            found.chains,
            {
                name: fact
                for name, fact in found.facts.items()
                if name not in ("draws_needed", "new_draws")
            },
        )
        for found in report.findings
        if "role" not in found.facts
        and found.topic not in ("rhat_by_chance", "ess_by_chance", "heavy_tails")
    ]


def blamed(report):
    return sorted(report.remedy.variables) if report.remedy else []


@pytest.mark.parametrize("name", FITS)
@settings(max_examples=5)
@given(wanted=derivations, comes_first=st.booleans())
def test_derived_quantities_change_no_finding_on_parameters_and_no_blame(name, wanted, comes_first):
    data = FITS[name]()
    parameters = list(data["posterior"].data_vars)
    alone = mcmcdiag.check(data, parameters=parameters)
    more = changed(data, lambda draws: with_derived(draws, wanted, comes_first))
    beside = mcmcdiag.check(more, parameters=parameters)
    assert on_parameters(beside) == on_parameters(alone)
    assert blamed(beside) == blamed(alone)


def test_a_derived_vector_is_not_told_to_non_centre():
    data = models.fit(models.centred()["posterior"].to_dataset())
    assert mcmcdiag.check(data).remedy.action == "non_centre"
    assert "theta" not in blamed(mcmcdiag.check(data, parameters=["mu", "tau"]))


@pytest.mark.parametrize(("moves", "action"), [(1, "decorrelate"), (0, "identify")])
def test_fitted_values_tell_what_kind_of_ridge_it_is(moves, action):
    draws = models.ridge(0.01, slope=-3)
    draws["fitted"] = 3 * draws.a + draws.b + moves * draws.b * xr.DataArray(np.linspace(-1, 1, 30))
    assert mcmcdiag.check(draws, parameters=["a", "b"]).remedy.action == action


# They are judged too


@pytest.mark.parametrize(
    ("derived", "topic"),
    [(ar1(0.95, *SHAPE), "low_ess"), (shifted(1, normal(*SHAPE)), "rhat_location")],
)
def test_parameters_pass_but_derived_quantities_do_not(derived, topic, posterior):
    posterior["y"] = ("chain", "draw"), derived
    report = mcmcdiag.check(posterior, parameters=["mu", "theta"])
    first = report.findings[0]
    assert (first.topic, first.variables, first.facts["role"]) == (topic, ["y"], "derived")
    assert str(report).startswith("FAIL: the parameters pass, but some derived quantities do not")
    assert blamed(report) == []


def test_that_is_not_said_if_a_parameter_fails_too():
    data = labelled(x=ar1(0.95, *SHAPE), y=ar1(0.99, *SHAPE, seed=1))
    report = mcmcdiag.check(data, parameters="x")
    assert "parameters pass" not in str(report)
    assert report.findings[0].variables == ["x"]
    assert report.variables.index[0] == "x"


@pytest.mark.parametrize("share", [0.3, 1], ids=["at times", "always"])
def test_only_a_derived_quantity_may_be_minus_infinity(share, posterior):
    is_impossible = np.random.default_rng(0).random(SHAPE) < share
    posterior["log_p"] = ("chain", "draw"), np.where(is_impossible, -np.inf, -abs(normal(*SHAPE)))
    assert mcmcdiag.check(posterior, parameters=["mu", "theta"]).ok
    assert topics(posterior, parameters=["mu", "theta", "log_p"])["nonfinite"].variables == [
        "log_p"
    ]


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_other_undefined_values_leave_it_undetermined(value, posterior):
    posterior["y"] = posterior.mu.where(posterior.draw != 500, value)
    report = mcmcdiag.check(posterior, parameters=["mu", "theta"])
    assert (report.verdict, report.findings[0].topic) == ("undetermined", "nonfinite")


# From the user


@pytest.mark.parametrize("parameters", ["mu", ["mu"], ("mu",), {"mu"}])
def test_what_is_not_named_is_derived(parameters, posterior):
    assert roles(posterior, parameters=parameters) == {"mu": "parameter", "theta": "derived"}


def test_a_parameter_may_be_outside_the_selection(posterior):
    assert roles(posterior, parameters="mu", var_names="theta") == {"theta": "derived"}


@pytest.mark.parametrize("parameters", ["sigma", ["mu", "sigma"]])
def test_an_unknown_parameter_is_an_error(parameters, posterior):
    with pytest.raises(ValueError, match=r"Unknown parameter 'sigma'.*'mu', 'theta'"):
        mcmcdiag.check(posterior, parameters=parameters)


def test_what_is_no_model_is_an_error(posterior):
    with pytest.raises(TypeError, match=r"PyMC model.*not this str.*parameters="):
        mcmcdiag.check(posterior, model="model.stan")
    with pytest.raises(ValueError, match="not both"):
        mcmcdiag.check(posterior, model=object(), parameters="mu")


def test_the_report_asks_for_roles_where_they_bear_on_its_advice():
    note = topics(models.centred())["unknown_roles"]
    assert (note.severity, note.facts["names"]) == ("note", ["theta", "tau"])
    assert "parameters=" in str(mcmcdiag.check(models.centred()))


@pytest.mark.parametrize(
    ("fit", "parameters"),
    [
        ("funnel", ["mu", "tau", "theta"]),
        ("healthy", None),
        ("no cause", None),
        ("large steps", None),
    ],
)
def test_and_nowhere_else(fit, parameters):
    assert "unknown_roles" not in topics(FITS[fit](), parameters=parameters)


# From the run


def hmc(library, n_dimensions, energy_offset=0, **draws):
    density = -np.random.default_rng(1).chisquare(n_dimensions, SHAPE) / 2
    kinetic = np.random.default_rng(2).chisquare(n_dimensions, SHAPE) / 2
    data = models.fit(draws, lp=density, energy=kinetic - density + energy_offset)
    return sampled_with(data, library)


@pytest.fixture
def non_centred():
    tau, z = np.exp(0.3 * normal(*SHAPE)), normal(*SHAPE, 8, seed=1)
    return {"z": z, "tau": tau, "theta": tau[..., None] * z}


@pytest.mark.parametrize(
    ("library", "offset"), [("pymc", 0), ("cmdstanpy", 0), ("nutpie", np.c_[[3, -7, 0, 11]])]
)
def test_the_kinetic_energy_counts_the_parameters(library, offset, non_centred):
    found = roles(hmc(library, 9, offset, **non_centred))
    assert found == {"z": "parameter", "tau": "parameter", "theta": "derived"}


def test_a_zarr_stores_alphabetical_order_says_nothing(non_centred, tmp_path):
    hmc("pymc", 9, **non_centred).to_zarr(tmp_path / "fit.zarr", consolidated=False)
    assert set(roles(tmp_path / "fit.zarr").values()) == {"unknown"}


def test_a_stuck_chain_does_not_lower_the_count():
    data = hmc("nutpie", 4, **{name: normal(*SHAPE, seed=n) for n, name in enumerate("dcba")})
    for name in ("lp", "energy"):
        data["sample_stats"][name][1] = 0
    assert "derived" not in roles(data).values()


def test_a_simplex_takes_one_dimension_less_than_its_cells():
    shares = np.random.default_rng(0).dirichlet([3, 3, 3], SHAPE)
    found = roles(hmc("cmdstanpy", 2, shares=shares, odds=shares[..., 0] / shares[..., 1]))
    assert found == {"shares": "parameter", "odds": "derived"}


@pytest.mark.parametrize(
    ("library", "n_dimensions"),
    [("numpyro", 9), ("pymc", 4)],
    ids=["no fixed order", "no split fits"],
)
def test_no_role_is_guessed(library, n_dimensions, non_centred):
    assert set(roles(hmc(library, n_dimensions, **non_centred)).values()) == {"unknown"}


def test_fitted_values_are_known_from_the_draws_alone():
    a, b = normal(*SHAPE), normal(*SHAPE, seed=1)
    fitted = a[..., None] + b[..., None] * np.linspace(-1, 1, 30)
    found = roles(labelled(a=a, b=b, effects=normal(*SHAPE, 30, seed=2), fitted=fitted))
    assert found == {"a": "unknown", "b": "unknown", "effects": "unknown", "fitted": "derived"}
