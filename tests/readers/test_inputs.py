"""Every form of input gives the same values, and bad ones a clear error."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import mcmcdiag
from tests.helpers import DIAGNOSTICS, every_diagnostic, quietly, tree
from tests.simulate import labelled, normal

FUNCTIONS = {
    **DIAGNOSTICS,
    **{name: getattr(mcmcdiag, name) for name in ("table", "check", "save")},
}
every_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


def as_arviz_gives_it(**groups):
    return tree(**groups)


@every_diagnostic
def test_containers(diagnostic, posterior, fit):
    expected = diagnostic(posterior)
    whole = tree(posterior=posterior, prior=posterior * 2)
    forms = [whole, whole["posterior"], xr.DataTree(posterior), fit, str(fit), dict(posterior)]
    for form in [*forms, as_arviz_gives_it(posterior=posterior), az.from_netcdf(fit)]:
        xr.testing.assert_identical(diagnostic(form), expected)
    xr.testing.assert_identical(diagnostic(posterior.theta), expected.theta)


def test_accessor_on_all_three_types(posterior):
    expected = mcmcdiag.ess(posterior, method="tail")
    xr.testing.assert_identical(posterior.mcmcdiag.ess(method="tail"), expected)
    xr.testing.assert_identical(tree(posterior=posterior).mcmcdiag.ess(method="tail"), expected)
    xr.testing.assert_identical(posterior.mu.mcmcdiag.ess(method="tail"), expected.mu)


def test_accessor_sees_later_changes(posterior):
    assert posterior.mcmcdiag.rhat().mu < 1.01
    posterior["mu"] = posterior.mu + posterior.chain
    assert posterior.mcmcdiag.rhat().mu > 1.1


def test_plain_arrays(posterior):
    expected, draws = mcmcdiag.rhat(posterior).theta.values, posterior.theta.values
    for form in (draws, draws.tolist(), {"x": draws}, posterior.theta.chunk().data):
        np.testing.assert_array_equal(mcmcdiag.rhat(form).x, expected)


@pytest.mark.parametrize("name", [None, "school", "draws", 3])
def test_an_array_keeps_its_name_whatever_it_is(name, posterior):
    assert mcmcdiag.rhat(posterior.theta.rename(name)).name == name


@every_diagnostic
def test_draw_labels_do_not_matter(diagnostic, posterior):
    expected = diagnostic(posterior).theta.values
    for form in (
        posterior.drop_vars(["chain", "draw", "school"]),
        posterior.assign_coords(draw=10 * posterior.draw + 500, chain=list("dcba")),
    ):
        np.testing.assert_array_equal(diagnostic(form).theta, expected)


@every_diagnostic
def test_other_sample_dims(diagnostic, posterior):
    renamed = posterior.rename(chain="walker", draw="step")
    result = diagnostic(renamed, sample_dims=["walker", "step"])
    np.testing.assert_array_equal(result.theta, diagnostic(posterior).theta)


@every_function
@pytest.mark.parametrize("rename", [{"chain": "Chain"}, {"chain": "chains"}, {"draw": "iteration"}])
def test_misnamed_dims(function, rename, posterior):
    with pytest.raises(ValueError, match=rf"found.*'{next(iter(rename.values()))}'.*sample_dims="):
        function(posterior.rename(rename))


def test_one_selected_chain(posterior):
    expected = mcmcdiag.ess(posterior.isel(chain=[1]), convention="arviz")
    for data, keywords in (
        (posterior.sel(chain=1), {}),
        (posterior, {"coords": {"chain": 1}}),
        (posterior.sel(chain=1, drop=True), {"sample_dims": "draw"}),
    ):
        xr.testing.assert_identical(mcmcdiag.ess(data, convention="arviz", **keywords), expected)


@every_diagnostic
def test_stacked_samples(diagnostic, posterior):
    stacked = az.extract(as_arviz_gives_it(posterior=posterior))
    shuffled = stacked.isel(sample=np.random.default_rng(0).permutation(4000))
    expected = diagnostic(posterior)
    for form in (stacked, shuffled, stacked.reset_index("sample")):
        xr.testing.assert_equal(diagnostic(form).transpose(*expected.theta.dims), expected)
    xr.testing.assert_equal(diagnostic(stacked, sample_dims="sample"), diagnostic(stacked))


@every_function
def test_a_subsample_is_refused(function, posterior):
    with pytest.raises(ValueError, match=r"subsample.*whole chains"):
        function(az.extract(as_arviz_gives_it(posterior=posterior), num_samples=400))


@pytest.mark.parametrize(
    "samples",
    [
        {"mu": normal(2000), "theta": normal(2000, 8)},
        {"a": normal(2000, 3), "b": normal(2000, 8)},
        {"mu": normal(2000)},
        {"theta": normal(2000, 8)},
        normal(2000, 2),
    ],
)
def test_samples_not_grouped_by_chain(samples):
    for function in (mcmcdiag.rhat, mcmcdiag.check, mcmcdiag.trim):
        with pytest.raises(ValueError, match="group_by_chain=True"):
            function(samples)


@pytest.mark.parametrize("data", [None, 3.0, object(), pd.DataFrame(normal(5, 9)), {"a": "text"}])
def test_not_draws_at_all(data):
    with pytest.raises(TypeError, match="Pass a Dataset"):
        mcmcdiag.rhat(data)


def with_oddities(posterior):
    return posterior.assign(
        text=posterior.mu.astype(str),
        when=posterior.mu.astype(int).astype("datetime64[s]"),
        wave=posterior.mu * 1j,
        fixed=posterior.theta.mean(["chain", "draw"]),
    )


@every_diagnostic
def test_other_variables_are_skipped_and_named(diagnostic, posterior):
    result = diagnostic(with_oddities(posterior))
    assert list(result) == ["mu", "theta"]
    assert result.attrs["skipped_variables"] == "text, when, wave, fixed"


@every_function
@pytest.mark.parametrize("name", ["text", "when", "wave", "fixed"])
def test_other_variables_are_refused_by_name_or_alone(function, name, posterior):
    data = with_oddities(posterior)
    with pytest.raises(ValueError, match=f"real numbers.*'{name}'"):
        function(data, var_names=["mu", name])
    with pytest.raises(ValueError, match=f"real numbers.*'{name}'"):
        function(data.drop_vars(set(data) - {name}))


@pytest.mark.parametrize(
    ("var_names", "filter_vars", "expected"),
    [
        ("mu", None, ["mu"]),
        (["theta", "mu", "mu"], None, ["theta", "mu"]),
        (["~mu"], None, ["theta"]),
        ("et", "like", ["theta"]),
        ("~et", "like", ["mu"]),
        ("^m.$", "regex", ["mu"]),
    ],
)
def test_var_names(var_names, filter_vars, expected, posterior):
    assert list(mcmcdiag.rhat(posterior, var_names=var_names, filter_vars=filter_vars)) == expected


def test_coords_and_group(posterior):
    coords = {"school": ["Choate"], "draw": slice(200, None)}
    result = mcmcdiag.ess(tree(prior=posterior), group="prior", coords=coords)
    xr.testing.assert_identical(result, mcmcdiag.ess(posterior.sel(coords)))


@every_function
@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"var_names": "nu"}, "'nu'.*'mu', 'theta'"),
        ({"var_names": "zz", "filter_vars": "like"}, "'mu', 'theta'"),
        ({"var_names": "(", "filter_vars": "regex"}, "regular expression"),
        ({"filter_vars": "glob"}, "'like', 'regex'"),
        ({"group": "prior"}, "'prior'.*'posterior'"),
        ({"coords": {"town": 1}}, "'town'.*'school'"),
        ({"coords": {"school": ["Eton"]}}, "'Eton'.*'Choate'"),
        ({"sample_dims": ("a", "b", "c")}, "chain dim and then the draw dim"),
    ],
)
def test_bad_selection(function, keywords, message, posterior):
    with pytest.raises(ValueError, match=message):
        function(tree(posterior=posterior), **keywords)


@pytest.mark.parametrize(
    ("function", "keywords", "message"),
    [
        *(
            (name, {"method": "best"}, "Choose from.*'(rank|mean)'")
            for name in ("rhat", "ess", "mcse")
        ),
        *(
            (name, {"method": "quantile", "prob": prob}, "between 0 and 1")
            for name in ("ess", "mcse")
            for prob in (None, np.nan, 0, 1, 95, [], "0.5", [0.5, 2], [[0.5]])
        ),
        ("ess", {"method": "tail", "prob": [0.1, 0.2, 0.3]}, "lower, upper"),
        ("ess", {"method": "local", "prob": 0.3}, "lower, upper"),
        ("ess", {"method": "local", "prob": (0.6, 0.3)}, "lower, upper"),
        ("ess", {"prob": 0.5}, "takes no prob.*'quantile'"),
        ("mcse", {"prob": 0.5}, "takes no prob.*'quantile'"),
        ("rhat", {"convention": "stan"}, "'paper', 'arviz'"),
        ("rhat", {"output": "both"}, "'values', 'reasons'"),
        ("autocorrelation", {"max_lag": -1}, "whole number from 0"),
        ("rhat_nested", {"superchain_ids": [0, 1]}, "each of the 4 chains"),
        ("rhat_nested", {"superchain_ids": [0, 1, 1, 1]}, "same number of chains"),
        ("rhat_nested", {"superchain_ids": "school"}, "Choose from 'chain'"),
        ("check", {"max_rhat": 1}, "above 1"),
        ("check", {"min_ess": np.nan}, "from 0"),
    ],
)
def test_bad_arguments(function, keywords, message, posterior):
    with pytest.raises(ValueError, match=message):
        getattr(mcmcdiag, function)(posterior, **keywords)


def test_superchains_from_a_coordinate(posterior):
    data = posterior.assign_coords(start=("chain", ["b", "a", "a", "b"]))
    expected = mcmcdiag.rhat_nested(posterior, superchain_ids=[1, 0, 0, 1])
    xr.testing.assert_identical(mcmcdiag.rhat_nested(data, superchain_ids="start"), expected)


def test_many_short_unlabelled_chains_can_be_nested():
    ids = np.repeat(np.arange(8), 64)
    assert mcmcdiag.rhat_nested(normal(512, 1), superchain_ids=ids, method="identity").x < 1.02


@pytest.mark.parametrize("name", [*DIAGNOSTICS, "table", "check", "trim"])
def test_input_is_left_unmodified(name, posterior):
    posterior.mu[0, 0] = np.nan
    before = posterior.copy(deep=True)
    with quietly():
        (FUNCTIONS | {"trim": mcmcdiag.trim})[name](posterior)
    xr.testing.assert_identical(posterior, before)


@every_function
def test_too_many_draws_are_refused(function):
    with pytest.raises(ValueError, match="limit of 100,000,000 draws a cell"):
        function(labelled(x=np.broadcast_to(0.0, (4, 10**10))))


@pytest.mark.parametrize("kind", ["object", "bfloat16"])
def test_numbers_of_unusual_types(kind, posterior):
    dtype = object if kind == "object" else pytest.importorskip("ml_dtypes").bfloat16
    draws = posterior.mu.astype(dtype)
    xr.testing.assert_identical(mcmcdiag.summary(draws), mcmcdiag.summary(draws.astype(float)))


def test_chains_of_unequal_length_are_an_interrupted_run():
    draws = normal(4, 1000, 2)
    chains = [draws[0], draws[1, :900], draws[2], draws[3, :950]]
    for form in (chains, {"x": [chain.tolist() for chain in chains]}):
        assert mcmcdiag.check(form).findings[0].facts["finished"] == [1000, 900, 1000, 950]
        np.testing.assert_array_equal(mcmcdiag.trim(form).x, draws[:, :900])
    with pytest.raises(ValueError, match="differ in shape"):
        mcmcdiag.check([draws[0], draws[1, :900, :1]])


@pytest.mark.parametrize("group", ["posterior", "sample_stats"])
def test_zarr_integers_that_stay_at_zero_are_stuck(group, tmp_path):
    pytest.importorskip("zarr")
    counts = np.random.default_rng(0).poisson(5, (4, 1000))
    counts[2] = 0
    groups = {"posterior": labelled(n=counts), "sample_stats": labelled(lp=normal(4, 1000))}
    groups[group]["x"] = labelled(x=normal(4, 1000, seed=1)).x
    tree(**groups).to_zarr(tmp_path / "fit.zarr", consolidated=False)
    report = mcmcdiag.check(tmp_path / "fit.zarr")
    assert report.verdict == "fail"
    assert report.to_dict() == mcmcdiag.check(tree(**groups)).to_dict()
