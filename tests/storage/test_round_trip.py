"""What is saved, where, and when it is stale."""

import json
import shutil

import arviz as az
import h5py
import numpy as np
import pytest
import xarray as xr
import zarr
from click.testing import CliRunner

import mcmcdiag
from mcmcdiag.cli import main
from tests.helpers import EXAMPLES, ROOT, python, tree
from tests.labelled.test_results import COORDS, with_labels
from tests.simulate import SCHOOLS
from tests.storage.helpers import (
    assert_describes,
    assert_stale,
    either_engine,
    either_way,
    rewrite,
    stan_files,
    write,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*(Zarr|zarr)")


def test_saved_beside_the_posterior_which_is_only_read(fit, posterior):
    before = fit.read_bytes(), fit.stat().st_mtime_ns
    path = mcmcdiag.save(fit)
    assert sorted(fit.parent.iterdir()) == [path, fit] == [fit.with_name("fit.diagnostics.nc"), fit]
    assert (fit.read_bytes(), fit.stat().st_mtime_ns) == before
    for saved in (mcmcdiag.load(fit), mcmcdiag.load(path)):
        assert_describes(saved, posterior)
        expected = {"mcmcdiag_format": 1, "source_file": "fit.nc", "source_group": "posterior"}
        expected |= {"convention": "paper", "mcmcdiag_version": mcmcdiag.__version__}
        assert expected.items() <= saved["diagnostics"].attrs.items()


@either_way
def test_each_group_opens_alone_anywhere(fit, embed):
    path = mcmcdiag.save(fit, embed=embed)
    for group in ("diagnostics", "diagnostics_reasons"):
        opened = [xr.load_dataset(path, group=group, engine=e) for e in ("netcdf4", "h5netcdf")]
        for dataset in (*opened, az.from_netcdf(path)[group]):
            assert dataset["theta"].school.values.tolist() == SCHOOLS
            assert "r_hat" in dataset["theta"].summary


@either_way
@pytest.mark.parametrize(
    "open_it",
    [xr.open_datatree, az.from_netcdf, lambda path: xr.open_dataset(path, group="posterior")],
)
def test_saving_and_loading_with_the_posterior_still_open(fit, posterior, open_it, embed):
    data = open_it(fit)
    path = mcmcdiag.save(data, embed=embed, convention="arviz")
    with xr.open_datatree(path):
        assert mcmcdiag.save(data, embed=embed) == path
        assert_describes(mcmcdiag.load(fit), posterior)
    xr.testing.assert_identical(mcmcdiag.rhat(data), mcmcdiag.rhat(posterior))


def test_load_leaves_no_handle_open(fit, posterior):
    path = mcmcdiag.save(fit)
    saved = mcmcdiag.load(fit)
    for file in (fit, path):
        h5py.File(file, "w").close()  # HDF5 refuses this while it has the file open
    assert_describes(saved, posterior)


def test_data_with_no_file_needs_a_path(posterior, fit):
    with pytest.raises(ValueError, match="needs a path"):
        posterior.mcmcdiag.save()
    assert_describes(mcmcdiag.load(posterior.mcmcdiag.save(fit.with_name("out.nc"))), posterior)
    assert posterior.mcmcdiag.save(fit, embed=True) == fit
    assert_describes(mcmcdiag.load(fit), posterior)


@pytest.mark.parametrize(
    "change",
    [lambda d: d + 1e-9, lambda d: d.isel(draw=slice(999)), lambda d: d.rename(mu="nu")],
)
def test_changed_draws_make_diagnostics_stale(fit, posterior, change):
    paths = [fit, mcmcdiag.save(fit), mcmcdiag.save(fit, var_names="mu")]
    rewrite(fit, change(posterior))
    assert_stale(*paths)
    mcmcdiag.save(fit)
    assert_describes(mcmcdiag.load(fit), change(posterior))


def test_embedded_diagnostics_go_stale_too(fit):
    mcmcdiag.save(fit, embed=True)
    with h5py.File(fit, "r+") as file:
        file["posterior/mu"][2, -1] = 7
    with pytest.raises(ValueError, match="Save again"):
        mcmcdiag.load(fit)


def test_the_same_draws_rewritten_moved_or_gone_are_not_stale(fit, posterior, tmp_path):
    path = mcmcdiag.save(fit)
    rewrite(fit, posterior[["theta", "mu"]].transpose("school", "draw", "chain"))
    (moved := tmp_path / "elsewhere").mkdir()
    for file in (fit, path):
        shutil.move(file, moved)
    assert_describes(mcmcdiag.load(moved / fit.name), posterior)
    (moved / fit.name).unlink()
    assert_describes(mcmcdiag.load(moved / path.name), posterior)


def test_draws_that_are_no_longer_the_files_need_a_path(fit, posterior):
    edited, lazy = xr.load_dataset(fit, group="posterior"), xr.open_datatree(fit)
    edited.mu[0, 5] = 50

    def assert_refused(data):
        for embed in (False, True):
            with pytest.raises(ValueError, match="not those now in"):
                mcmcdiag.save(data, embed=embed)
        saved = mcmcdiag.load(mcmcdiag.save(data, fit.with_name("fit.diagnostics.nc")))
        assert saved["diagnostics"].attrs["scope"] == "other"
        with pytest.raises(FileNotFoundError):
            mcmcdiag.load(fit)

    assert_refused(edited)
    rewrite(fit, posterior * 2)
    assert_refused(lazy)


SUBSETS = {
    "var_names": lambda fit: (fit, {"var_names": "mu"}),
    "coords": lambda fit: (fit, {"coords": {"draw": slice(100, None)}}),
    "sliced": lambda fit: (xr.open_dataset(fit, group="posterior").isel(school=[0, 1]), {}),
    "sliced tree": lambda fit: (xr.open_datatree(fit).isel(chain=[0, 1, 2]), {}),
    "one array": lambda fit: (xr.open_dataset(fit, group="posterior").theta, {}),
}


@pytest.mark.parametrize("kind", SUBSETS)
def test_a_subset_never_stands_for_the_whole(kind, fit, posterior):
    data, keywords = SUBSETS[kind](fit)
    path = mcmcdiag.save(data, **keywords)
    assert path.name == "fit.subset.diagnostics.nc"
    assert mcmcdiag.load(path)["diagnostics"].attrs["scope"] == "subset"
    with pytest.raises(ValueError, match="subset"):
        mcmcdiag.save(data, embed=True, **keywords)
    for _ in range(2):
        with pytest.raises(FileNotFoundError, match="covers a subset"):
            mcmcdiag.load(fit)
        mcmcdiag.save(data, fit.with_name("fit.diagnostics.nc"), **keywords)


def test_another_group_has_a_file_of_its_own(posterior, tmp_path):
    tree(posterior=posterior, prior=posterior * 2).to_netcdf(fit := tmp_path / "fit.v2.nc")
    path = mcmcdiag.save(fit, group="prior")
    assert path.name == "fit.v2.prior.diagnostics.nc"
    assert_describes(mcmcdiag.load(path), posterior * 2)
    with pytest.raises(ValueError, match="Only the posterior's"):
        mcmcdiag.save(fit, group="prior", embed=True)
    mcmcdiag.save(fit, fit.with_name("fit.v2.diagnostics.nc"), group="prior")
    with pytest.raises(FileNotFoundError):
        mcmcdiag.load(fit)


def test_namesakes_do_not_share_a_file(fit, posterior):
    tree(posterior=posterior * 2).to_zarr(store := fit.with_suffix(".zarr"))
    names = [mcmcdiag.save(path).name for path in (fit, store, fit, store)]
    assert names == ["fit.diagnostics.nc", "fit.zarr.diagnostics.nc"] * 2
    assert_describes(mcmcdiag.load(fit), posterior)
    assert_describes(mcmcdiag.load(store), posterior * 2)


def test_an_archived_pair_is_not_judged_by_the_next_run(fit, posterior):
    archived = mcmcdiag.save(fit).rename(fit.with_name("old.diagnostics.nc"))
    fit.rename(fit.with_name("old.nc"))
    rewrite(fit, posterior * 2)
    for path in (archived, fit.with_name("old.nc")):
        assert_describes(mcmcdiag.load(path), posterior)


def test_other_formats_are_refused(fit):
    with pytest.raises(ValueError, match="saved as netCDF"):
        mcmcdiag.save(fit, fit.with_suffix(".csv"))


def test_a_name_with_a_slash_is_refused(posterior, tmp_path):
    with pytest.raises(ValueError, match="without the slash"):
        mcmcdiag.save(posterior.rename(mu="a/b"), tmp_path / "out.nc")


@either_way
@pytest.mark.parametrize("name", ["(Intercept)", "=1+1", "a ", "a\n\x1b", "e\u0301", "1|g"])
def test_names_that_the_netcdf_library_refuses_or_changes(name, embed, posterior, tmp_path):
    data = posterior.rename(mu=name, school=f"{name}{name}")
    data.to_netcdf(fit := tmp_path / "fit.nc", engine="h5netcdf")
    for _ in range(2):
        assert_describes(mcmcdiag.load(mcmcdiag.save(fit, embed=embed)), data)


def test_the_latest_of_embedded_and_beside_is_loaded(fit):
    for embed, convention in ((True, "paper"), (False, "arviz"), (True, "paper")):
        mcmcdiag.save(fit, embed=embed, convention=convention)
        assert mcmcdiag.load(fit)["diagnostics"].attrs["convention"] == convention


@pytest.mark.parametrize("flat", [False, True])
@either_engine
def test_embedding_replaces_earlier_groups_and_nothing_else(flat, engine, posterior, tmp_path):
    original = xr.DataTree(posterior) if flat else tree(posterior=posterior, prior=posterior)
    original.attrs["note"] = "mine"
    original.to_netcdf(fit := tmp_path / "fit.nc", engine=engine)
    fit.chmod(0o640)
    size = fit.stat().st_size
    (link := tmp_path / "link.nc").symlink_to(fit)
    mcmcdiag.save(link, embed=True, probs=[0.1, 0.2, 0.3, 0.4], convention="arviz")
    mcmcdiag.save(link, embed=True)
    assert link.is_symlink()
    assert fit.stat().st_size < size + 100_000
    assert fit.stat().st_mode & 0o777 == 0o640
    assert_describes(mcmcdiag.load(link), posterior)
    for reader in ("netcdf4", "h5netcdf"):
        with xr.open_datatree(fit, engine=reader) as after:
            rest = after.drop_nodes(["diagnostics", "diagnostics_reasons"])
            xr.testing.assert_identical(rest, original)
        alone = xr.load_dataset(fit, group="diagnostics", engine=reader)
        assert alone.school.values.tolist() == SCHOOLS


@pytest.mark.parametrize("consolidated", [False, True])
@pytest.mark.parametrize("zarr_format", [2, 3])
def test_embedding_in_zarr(zarr_format, consolidated, posterior, tmp_path):
    path = tmp_path / "fit.zarr"
    tree(posterior=posterior).to_zarr(path, zarr_format=zarr_format, consolidated=consolidated)
    mcmcdiag.save(path, embed=True, convention="arviz")
    mcmcdiag.save(xr.open_datatree(path, engine="zarr", consolidated=consolidated), embed=True)
    assert_describes(mcmcdiag.load(path), posterior)
    seen = xr.open_datatree(path, engine="zarr", consolidated=consolidated)
    assert seen["diagnostics"].attrs["convention"] == "paper"
    xr.testing.assert_identical(seen["posterior"].to_dataset(), posterior)
    assert (zarr.open_group(path).metadata.consolidated_metadata is not None) == consolidated
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("kind", COORDS)
def test_any_labels_and_attributes_can_be_saved(kind, tmp_path):
    attrs = {"flag": True, "nothing": None, "more": {"a": 1}, "name": np.str_("é"), "range": [1, 2]}
    data = with_labels(kind).assign_coords(area=("cell", np.float16([1, 2, 3]), attrs))
    path = mcmcdiag.save(data, tmp_path / "out.nc")
    saved = mcmcdiag.load(path)["diagnostics"]
    np.testing.assert_array_equal(saved.x, mcmcdiag.summary(data).x)
    assert (saved.area.attrs["more"], list(saved.area.attrs["range"])) == ("{'a': 1}", [1, 2])
    assert_opens_alike(path)


def assert_opens_alike(path):
    saved = mcmcdiag.load(path)
    for group in saved.children:
        for engine in ("netcdf4", "h5netcdf"):
            theirs = xr.load_dataset(path, group=group, engine=engine)
            xr.testing.assert_identical(theirs, saved[group].to_dataset())


SHAPES = {
    "no labels": lambda d: d.drop_vars(["chain", "draw", "school"]),
    "a matrix": lambda d: d.assign(m=d.theta * d.theta.rename(school="other")),
    "an empty variable": lambda d: d.assign(e=d.theta.isel(school=[]).rename(school="none")),
    "a scalar coordinate": lambda d: d.assign_coords(site="north", year=2020),
    "names beyond ASCII": lambda d: d.rename(mu="μ", school="école"),
    "many variables": lambda d: d.assign({f"v{i}": d.theta for i in range(40)}),
}


@either_way
@pytest.mark.parametrize("kind", SHAPES)
def test_both_engines_read_what_load_reads(kind, embed, posterior, tmp_path):
    fit = write(tmp_path / "fit.nc", data := SHAPES[kind](posterior))
    assert_opens_alike(mcmcdiag.save(fit, embed=embed))
    assert_describes(mcmcdiag.load(fit), data)


@pytest.mark.filterwarnings("ignore::mcmcdiag.NotEstimableWarning")
@pytest.mark.parametrize("kind", COORDS)
def test_labels_of_any_kind_match_their_file(kind, tmp_path):
    try:
        fit = write(tmp_path / "fit.nc", data := with_labels(kind))
    except TypeError, ValueError, NotImplementedError:
        pytest.skip("xarray cannot write these labels")
    mcmcdiag.save(data, fit.with_name("fit.diagnostics.nc"))
    assert mcmcdiag.load(fit)["diagnostics"].attrs["scope"] == "whole"


@either_way
@pytest.mark.parametrize("bare", [False, True])
def test_the_verdict_is_saved_for_any_reader(bare, embed, posterior, tmp_path):
    statistics = xr.Dataset({"diverging": posterior.mu > 2})
    fit = write(tmp_path / "fit.nc", posterior, sample_stats=statistics)
    path = mcmcdiag.save(xr.load_dataset(fit, group="posterior") if bare else fit, embed=embed)
    attrs, expected = xr.load_dataset(path, group="diagnostics").attrs, mcmcdiag.check(fit)
    report = json.loads(attrs["report"], parse_constant=pytest.fail)
    assert attrs["verdict"] == report["verdict"] == expected.verdict == "fail"
    assert report["findings"] == json.loads(json.dumps(expected.to_dict()["findings"]))
    assert report["text"] == str(expected)
    assert "diverge" in report["text"]


def test_the_verdict_follows_the_limits_and_not_the_convention(fit):
    for limits in ({}, {"min_ess": 1e5}):
        saved = mcmcdiag.load(mcmcdiag.save(fit, convention="arviz", **limits))["diagnostics"]
        assert json.loads(saved.attrs["report"])["text"] == str(mcmcdiag.check(fit, **limits))


def test_the_root_says_how_to_open_the_groups(fit):
    assert 'group="diagnostics"' in xr.load_dataset(mcmcdiag.save(fit)).attrs["comment"]


@pytest.mark.parametrize("as_folder", [False, True])
def test_stans_files_share_one_diagnostics_file(as_folder, tmp_path):
    files = stan_files(tmp_path)
    fit = tmp_path if as_folder else files
    path = mcmcdiag.save(fit)
    assert path == tmp_path / "model.diagnostics.nc"
    for given in (path, files, tmp_path):
        assert_describes(mcmcdiag.load(given), files)
    with pytest.raises(ValueError, match="no room for groups"):
        mcmcdiag.save(fit, embed=True)
    files[2].write_text(files[2].read_text().replace(",0,", ",1,", 1))  # one divergence
    assert_stale(path, fit)
    mcmcdiag.save(fit)
    stan_files(tmp_path, seed=1)
    assert_stale(path, fit)


def test_two_stan_models_whose_files_share_a_stem(tmp_path):
    files = stan_files(tmp_path, "fit")
    for path in files[2:]:
        path.write_text(path.read_text().replace("model = fit", "model = other"))
    for _ in range(2):
        result = CliRunner().invoke(main, ["save", *map(str, files)], catch_exceptions=False)
        paths = result.stdout.splitlines()
        assert len(set(paths)) == len(list(tmp_path.glob("*.nc"))) == 2
        for path, fit in zip(paths, (files[:2], files[2:]), strict=True):
            assert_describes(mcmcdiag.load(path), fit)
            assert_describes(mcmcdiag.load(fit), fit)


@either_engine
def test_embedding_in_a_tree_whose_root_has_the_text_labels(engine, posterior, tmp_path):
    labels = xr.Dataset(coords={"school": SCHOOLS})
    original = xr.DataTree.from_dict({"/": labels, "posterior": posterior})
    original.to_netcdf(fit := tmp_path / "fit.nc", engine=engine)
    finished = python("from mcmcdiag.cli import main; main()", "save", "--embed", fit, fit)
    assert finished.returncode == 0, finished.stderr
    assert_describes(mcmcdiag.load(fit), posterior)
    assert_opens_alike(fit)
    after = xr.load_datatree(fit, engine=engine)
    xr.testing.assert_identical(after["posterior"], original["posterior"])


def test_some_of_stans_files_do_not_stand_for_all(tmp_path):
    files = stan_files(tmp_path)
    mcmcdiag.save(files[:3])
    with pytest.raises((mcmcdiag.StaleDiagnosticsError, FileNotFoundError)):
        mcmcdiag.load(files)


def test_format_1_opens():
    saved = mcmcdiag.load(ROOT / "tests" / "data" / "format1.nc")
    values, reasons = saved["diagnostics"], saved["diagnostics_reasons"]
    assert values.attrs["mcmcdiag_format"] == 1
    assert values.x.sel(cell="wave", summary="r_hat") == pytest.approx(np.sqrt(7 / 4))
    assert reasons.x.sel(cell="flat", summary="r_hat") == mcmcdiag.Reason.constant


def test_the_example_is_current():
    fit = EXAMPLES / "eight_schools_noncentered.nc"
    xr.testing.assert_allclose(
        mcmcdiag.load(fit)["diagnostics"].to_dataset(), mcmcdiag.summary(fit)
    )


def test_a_newer_format_is_refused(fit):
    with h5py.File(mcmcdiag.save(fit), "r+") as file:
        file["diagnostics"].attrs["mcmcdiag_format"] = 2
    with pytest.raises(ValueError, match=r"format 2\. Upgrade"):
        mcmcdiag.load(fit)
