"""The command line. Bad files are with the other tests of files."""

import csv
import io
import json
import os
import re
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner

import mcmcdiag
from mcmcdiag.cli import main
from mcmcdiag.labelled.selection import Selection
from mcmcdiag.report import tables
from tests.helpers import EXAMPLES, ROOT, python, tree
from tests.storage.helpers import rewrite, stan_files, write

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
        ([HEALTHY, "--min-ess", 1e308], 2),
        ([HEALTHY, "--min-ess", "nan"], 2),
        ([HEALTHY, "--max-divergences", -1], 2),
        ([HEALTHY, "--burn-in", -1], 2),
        ([HEALTHY, "--burn-in", ""], 2),
        ([HEALTHY, "--burn-in", 10**30], 2),
        ([HEALTHY, "--var", "missing"], 2),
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


@pytest.mark.parametrize("command", ["check", "summary", "save"])
@pytest.mark.parametrize(
    ("error", "status"), [(KeyError, 2), (MemoryError, 2), (EOFError, 2), (KeyboardInterrupt, 130)]
)
def test_status_1_is_only_for_a_fit(error, status, command, fit, monkeypatch):
    def fail(*arguments, **keywords):
        raise error

    monkeypatch.setattr(Selection, "open", fail)
    result = run(command, fit)
    assert result.exit_code == status
    assert (f"unexpected {error.__name__}" in result.stderr) == (status == 2)


def test_an_error_while_printing_gives_status_2(fit, monkeypatch):
    monkeypatch.setattr(tables, "as_csv", None)
    assert [run(c, fit, "--format", "csv").exit_code for c in ("check", "summary")] == [2, 2]


def test_prob(fit):
    (row, *_) = json.loads(
        run("summary", fit, "--prob", 0.025, "--prob", 0.5, "--format", "json").stdout
    )
    assert list(row)[1:] == list(mcmcdiag.table(fit, probs=[0.025, 0.5]).columns)
    assert run("save", fit, "--prob", 0.25).exit_code == 0
    assert "mcse_q25" in mcmcdiag.load(fit)["diagnostics"].summary
    assert [run("summary", fit, "--prob", p).exit_code for p in (1.5, "nan", "x")] == [2, 2, 2]


@pytest.fixture
def hostile(posterior, tmp_path):
    labels = ["a|b\n<img>", r"\input{x}%", "$_^&#~", "[c](d)*`"]
    return write(tmp_path / "fit.nc", posterior.assign_coords(school=labels))


def test_markdown_keeps_labels_as_text(hostile):
    lines = run("summary", hostile, "--format", "markdown").stdout.splitlines()
    unescaped = [re.sub(r"\\.", "", line) for line in lines]
    assert len(lines) == 2 + 5
    assert len({line.count("|") for line in unescaped}) == 1
    assert not set("".join(unescaped[2:])) & set("<>[]*`$_&~")


def test_latex_keeps_labels_as_text(hostile):
    rows = run("summary", hostile, "--format", "latex").stdout.splitlines()[4:-2]
    unescaped = [re.sub(r"\\(text[a-z]+\{\}|[^a-z])", "", row) for row in rows]
    assert len(rows) == 5
    assert len({row.count("&") for row in unescaped}) == 1
    assert not set("".join(unescaped)) & set("\\%$#_^~<>|")


def test_check_csv_has_a_row_for_each_fit(fit):
    files = [fit, TROUBLED, "missing.nc", *stan_files(fit.parent)]
    result = run("check", *files, "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [row["fit"] for row in rows] == [*map(str, files[:3]), ", ".join(map(str, files[3:]))]
    assert [row["verdict"] for row in rows] == ["pass", "fail", "error", "pass"]
    assert result.exit_code == 2


def test_burn_in(posterior, tmp_path):
    path = write(tmp_path / "fit.nc", data := posterior + 30 * np.exp(-posterior.draw / 20))
    options = [[], ["--burn-in", 0], ["--burn-in", 200], ["--burn-in", "auto"]]
    assert [run("check", path, *option).exit_code for option in options] == [1, 1, 0, 0]
    (row, *_) = json.loads(run("summary", path, "--burn-in", 200, "--format", "json").stdout)
    assert row["mean"] == pytest.approx(data.mu[:, 200:].mean())
    assert run("save", path, "--burn-in", "auto").stdout.endswith("fit.subset.diagnostics.nc\n")


def test_max_divergences(posterior, tmp_path):
    statistics = xr.Dataset({"diverging": (posterior.draw == 7) & (posterior.chain < 3)})
    path = write(tmp_path / "fit.nc", posterior, sample_stats=statistics)
    for most, status in ((0, 1), (2, 1), (3, 0)):
        assert run("check", path, "--max-divergences", most).exit_code == status
        assert run("save", path, "--max-divergences", most).exit_code == 0
        assert run("check", path.with_name("fit.diagnostics.nc")).exit_code == status


@pytest.mark.filterwarnings("ignore::mcmcdiag.NotEstimableWarning")
@pytest.mark.parametrize("source", [HEALTHY, TROUBLED, COUNTS], ids=lambda path: path.stem)
def test_a_diagnostics_file_shows_what_its_posterior_would(source, tmp_path):
    saved = mcmcdiag.save(source, tmp_path / "out.nc")
    for command, *options in (["check"], ["summary"], ["summary", "--format", "csv"]):
        ours, theirs = (run(command, path, *options) for path in (saved, source))
        assert (ours.exit_code, ours.stdout) == (theirs.exit_code, theirs.stdout)
    rows = csv.DictReader(io.StringIO(run("check", saved, source, "--format", "csv").stdout))
    assert len({row["verdict"] for row in rows}) == 1
    report = json.loads(run("check", saved, "--format", "json").stdout)
    assert report["verdict"] == mcmcdiag.check(source).verdict


def test_a_diagnostics_file_refuses_other_options_and_stale_draws(fit, posterior):
    saved = mcmcdiag.save(fit)
    assert "theta" not in run("summary", saved, "--var", "mu").stdout
    assert run("check", saved, "--min-ess", 1e5).exit_code == 2
    assert run("summary", saved, "--prob", 0.3).exit_code == 2
    rewrite(fit, posterior * 2)
    for result in (run("check", saved), run("summary", saved)):
        assert (result.exit_code, result.stdout) == (2, "")
        assert "Save again" in result.stderr


def test_format_1_has_a_summary_but_no_verdict():
    saved = ROOT / "tests" / "data" / "format1.diagnostics.nc"
    rows = {
        row["cell"]: row for row in json.loads(run("summary", saved, "--format", "json").stdout)
    }
    assert rows["x[wave]"]["r_hat"] == pytest.approx(np.sqrt(7 / 4))
    assert "NaN constant" in run("summary", saved).stdout
    result = run("check", saved)
    assert result.exit_code == 2
    assert "no verdict" in result.stderr


def test_stans_files_are_grouped_by_model_and_wildcards_expanded(tmp_path):
    for seed, stem in enumerate("ab"):
        stan_files(tmp_path, stem, seed)
    saved = run("save", tmp_path / "*.csv").stdout.splitlines()
    assert saved == [str(tmp_path / f"{stem}.diagnostics.nc") for stem in "ab"]
    assert run("check", *saved).exit_code == 0


def test_windows_does_not_take_an_exclusion_for_a_home_folder(fit, monkeypatch, capsys):
    class Windows:
        name = "nt"

        def __getattr__(self, name):
            return getattr(os, name)

    monkeypatch.setattr("click.core.os", Windows())
    monkeypatch.setattr(os.path, "expanduser", lambda path: str(path).replace("~", "C:/Users/"))
    monkeypatch.setattr(sys, "argv", ["mcmcdiag", "summary", str(fit), "--var", "~theta"])
    main(standalone_mode=False)
    assert "theta" not in capsys.readouterr().out


@pytest.mark.parametrize("form", ["csv", "markdown", "latex"])
def test_files_are_utf8_under_cp1252(form, posterior, tmp_path):
    path = write(tmp_path / "fit.nc", posterior.rename(mu="μé"))
    result = CliRunner(charset="cp1252").invoke(main, ["summary", str(path), "--format", form])
    assert "μé" in result.stdout_bytes.decode()
