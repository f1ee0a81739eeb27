"""The command line. Bad files are with the other tests of files."""

import csv
import io
import json
import os

import pandas as pd
import pytest
from click.testing import CliRunner

import mcmcdiag
from mcmcdiag.cli import main
from tests.helpers import EXAMPLES, python, tree

HEALTHY, TROUBLED = (EXAMPLES / f"eight_schools_{kind}.nc" for kind in ("noncentered", "centered"))
COUNTS = EXAMPLES / "numpyro_counts.nc"


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_table_fits_80_columns_and_cuts_nothing(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text, table = run("summary", COUNTS).stdout, mcmcdiag.table(COUNTS)
    assert max(map(len, text.splitlines())) <= 80
    assert all(column in text.split() for column in table.columns[:-2])
    rows = {
        label: " ".join(line for line in text.splitlines() if line.startswith(label))
        for label in table.index
    }
    assert f"{table.r_hat['intercept']:.3f}" in rows["intercept"].split()
    assert rows["effect[control]"].count("NaN constant") == 8
    assert "NaN ties" in rows["n_above_baseline"]


def test_long_labels_and_large_offsets_are_shown_whole(posterior, tmp_path):
    label = "a very long label " * 6
    data = (posterior.isel(school=[0]) + 1e6).assign_coords(school=[label])
    data.to_netcdf(tmp_path / "fit.nc")
    text = run("summary", tmp_path / "fit.nc").stdout
    assert f"theta[{label}]" in text
    shown = [float(line.split()[1]) for line in text.splitlines() if line.startswith("mu")]
    assert shown[4] == pytest.approx(mcmcdiag.table(data).q95["mu"], abs=0.05)


@pytest.mark.parametrize("convention", ["paper", "arviz"])
def test_csv_and_json_are_unrounded(convention):
    expected = mcmcdiag.table(COUNTS, convention=convention).iloc[:, :-2]
    options = ["summary", COUNTS, "--convention", convention, "--format"]
    text = io.StringIO(run(*options, "csv").stdout)
    records = json.loads(run(*options, "json").stdout, parse_constant=pytest.fail)
    exactly = dict.fromkeys(expected.columns, lambda field: float(field or "nan"))
    for frame in (pd.read_csv(text, converters=exactly), pd.DataFrame(records)):
        pd.testing.assert_frame_equal(
            frame.set_index("cell").iloc[:, :-2], expected, check_exact=True
        )


def test_var_group_and_sample_dims(posterior, tmp_path):
    tree(prior=posterior.rename(draw="step")).to_netcdf(path := tmp_path / "fit.nc")
    options = ["--group", "prior", "--var", "mu", "--sample-dims", "chain", "step"]
    rows = json.loads(run("summary", path, *options, "--format", "json").stdout)
    assert [row["cell"] for row in rows] == ["mu"]


def test_labels_stay_text(posterior, tmp_path):
    data = posterior.rename(mu="=1+1", theta="@t").assign_coords(
        school=["[red]", "\x1b[2J", 'a,"b', "\r=2"]
    )
    data.to_netcdf(path := tmp_path / "fit.nc", engine="h5netcdf")
    text = run("summary", path).stdout
    assert "@t[[red]]" in text
    assert r"@t[\x1b[2J]" in text
    _, *rows = csv.reader(io.StringIO(run("summary", path, "--format", "csv").stdout))
    assert [row[0] for row in rows][::3] == ["'=1+1", "'@t[a,\"b]"]
    assert len(rows) == 5


def test_warnings_go_to_stderr():
    result = run("summary", TROUBLED, "--format", "json")
    assert len(json.loads(result.stdout)) == 10
    assert "unvisited_region: 1 cell (tau)" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ([HEALTHY], 0),
        ([HEALTHY, "--min-ess", 1e5], 1),
        ([HEALTHY, "--max-rhat", 1.00001], 1),
        ([HEALTHY, TROUBLED], 1),
        ([HEALTHY, "--max-rhat", 0], 2),
        (["missing.nc", TROUBLED], 2),
    ],
)
def test_check_gates_a_pipeline(arguments, status):
    assert run("check", *arguments).exit_code == status


def test_check_json():
    assert json.loads(run("check", HEALTHY, "--format", "json").stdout)["verdict"] == "pass"
    bad, troubled = json.loads(run("check", "missing.nc", TROUBLED, "--format", "json").stdout)
    assert "no such file" in bad["error"]
    assert troubled == {"file": str(TROUBLED), **mcmcdiag.check(TROUBLED).to_dict()}


def test_trim(posterior, tmp_path):
    posterior.where(posterior.draw < 800).to_netcdf(path := tmp_path / "fit.nc")
    assert [run("check", path, *flag).exit_code for flag in ([], ["--trim"])] == [1, 0]
    assert "NaN" not in run("summary", path, "--trim").stdout
    assert run("save", path, "--trim").stdout.endswith("fit.subset.diagnostics.nc\n")


def test_a_glob_may_take_in_saved_diagnostics(fit):
    files = [mcmcdiag.save(fit), fit]
    assert [run(command, *files).exit_code for command in ("check", "save")] == [0, 0]


def test_html_is_one_self_contained_page(tmp_path):
    run("check", HEALTHY, TROUBLED, "--html", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("src=") == page.count('src="data:image/png') == 2
    assert "href=" not in page


def test_html_never_overwrites_a_posterior(fit):
    before = fit.read_bytes()
    assert run("check", "--html", fit, HEALTHY).exit_code == 2
    assert fit.read_bytes() == before


def test_save(fit):
    assert run("save", fit).stdout == f"{fit.with_name('fit.diagnostics.nc')}\n"
    assert run("save", fit, "-o", fit.with_name("out.nc")).exit_code == 0
    assert "mu" in mcmcdiag.load(fit.with_name("out.nc"))["diagnostics"]
    assert run("save", fit, "--embed").stdout == f"{fit}\n"
    assert run("save", fit, fit, "-o", fit.with_name("two.nc")).exit_code == 2


def test_as_a_module_on_an_ascii_terminal(posterior, tmp_path):
    posterior.rename(mu="μ").to_netcdf(path := tmp_path / "fit.nc")
    code = "import runpy; runpy.run_module('mcmcdiag', run_name='__main__')"
    finished = python(code, "summary", path, env=os.environ | {"PYTHONIOENCODING": "latin-1"})
    assert (finished.returncode, finished.stderr) == (0, "")
    assert "\\u03bc" in finished.stdout
