"""Which variables were sampled, as found in real fits and their files."""

from pathlib import Path

import pytest

import mcmcdiag

ROLES = {"mu": "parameter", "tau": "parameter", "z": "parameter", "theta": "derived"}
BAMBI_ROLES = dict.fromkeys(["sigma", "Intercept", "x", "1|g_sigma"], "parameter") | {
    "mu": "derived"
}


def roles(data, **keywords):
    return mcmcdiag.check(data, **keywords).variables["role"].to_dict()


@pytest.mark.parametrize("library", ["by_pymc", "by_pymc_with_nutpie", "by_nutpie"])
def test_pymc_and_nutpie(library, request, tmp_path):
    fit = request.getfixturevalue(library).fit
    assert roles(fit).items() >= ROLES.items()
    mcmcdiag.read(fit).to_netcdf(tmp_path / "fit.nc")
    assert roles(tmp_path / "fit.nc") == roles(fit)


def test_zarr_loses_the_order_but_gives_no_wrong_role(by_pymc, tmp_path):
    pytest.importorskip("zarr")
    by_pymc.fit.to_zarr(tmp_path / "fit.zarr", consolidated=False)
    found = roles(tmp_path / "fit.zarr")
    assert [name for name, role in ROLES.items() if found[name] not in (role, "unknown")] == []


def test_numpyro(by_numpyro, tmp_path):
    mcmcdiag.read(by_numpyro.fit).to_netcdf(tmp_path / "fit.nc")
    assert roles(by_numpyro.fit) == roles(tmp_path / "fit.nc") == ROLES


def test_numpyro_saved_by_arviz_gives_no_wrong_role(by_numpyro, tmp_path):
    pytest.importorskip("arviz_base").from_numpyro(by_numpyro.fit).to_netcdf(tmp_path / "fit.nc")
    found = roles(tmp_path / "fit.nc")
    assert [name for name, role in ROLES.items() if found[name] not in (role, "unknown")] == []


def test_bambi(by_bambi, tmp_path):
    by_bambi.fit.to_netcdf(tmp_path / "fit.nc")
    for form in (by_bambi.fit, tmp_path / "fit.nc"):
        found = roles(form)
        assert found.items() >= BAMBI_ROLES.items()
        assert found["1|g"] != "parameter"  # its offsets were sampled, and then dropped


def test_stan(by_stan):
    folder = Path(by_stan.model.stan_file).with_name("fit")
    assert roles(by_stan.fit) == roles(folder) == ROLES


def test_a_pymc_model_gives_the_roles_that_the_draws_cannot(by_pymc):
    draws = by_pymc.fit.posterior.to_dataset()[sorted(ROLES)]
    assert set(roles(draws).values()) == {"unknown"}
    assert roles(draws, model=by_pymc.model) == ROLES


def test_so_does_a_bambi_model(by_bambi):
    assert roles(by_bambi.fit, model=by_bambi.model) == BAMBI_ROLES | {"1|g": "derived"}


@pytest.mark.parametrize(
    ("shapes", "stranger"),
    [({"mu": (), "nu": ()}, "nu"), ({"mu": (), "z": 5}, "z"), ({"mu": (), "theta": 8}, "theta")],
    ids=["another name", "another size", "the centred form"],
)
def test_a_model_that_is_not_the_fits(shapes, stranger, by_pymc):
    import pymc as pm

    with pm.Model() as model:
        for name, shape in shapes.items():
            pm.Normal(name, shape=shape)
    with pytest.raises(ValueError, match=f"not this fit's: it samples '{stranger}'"):
        mcmcdiag.check(by_pymc.fit, model=model)


def test_a_bambi_model_that_is_not_the_fits(by_pymc, by_bambi):
    with pytest.raises(ValueError, match="not this fit's"):
        mcmcdiag.check(by_pymc.fit, model=by_bambi.model)
