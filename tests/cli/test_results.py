"""The command line's forms of what goes into a paper: tables, comparisons and methods."""

import csv
import io
import json
import re

import pandas as pd
import pytest
import xarray as xr

import mcmcdiag
from tests.cli.test_commands import HEALTHY, TROUBLED, run
from tests.report import fits
from tests.simulate import labelled, normal
from tests.storage.helpers import stan_files, write

FORMS = ("table", "csv", "json", "markdown", "latex")
every_form = pytest.mark.parametrize("form", FORMS)


def rows_in(text, form):
    """The header and the rows, as texts that are still escaped."""
    lines = text.splitlines()
    match form:
        case "table":
            return [re.split(" {2,}", line) for line in lines]
        case "csv":
            return list(csv.reader(io.StringIO(text)))
        case "json":
            records = json.loads(text, parse_constant=pytest.fail)
            return [list(records[0]), *([*map(str, record.values())] for record in records)]
        case "markdown":
            return [re.split(r" (?<!\\)\| ", line[2:-2]) for line in (lines[0], *lines[2:])]
    rows = (line.removesuffix(r" \\") for line in lines if line.endswith(r" \\"))
    return [row.replace(r"\_", "_").split(" & ") for row in rows]


@pytest.fixture(autouse=True)
def wide_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")


@pytest.fixture
def pair(tmp_path):
    before, after = (
        labelled(**dict(zip("abc", normal(3, 4, 1000, seed=n), strict=True))) for n in (0, 1)
    )
    after = after.assign(b=after.b + 1, c=after.c * 2)
    return write(tmp_path / "before.nc", before), write(tmp_path / "after.nc", after)


@every_form
def test_columns(form, posterior, tmp_path):
    posterior.mu[0] += 1
    path = write(tmp_path / "fit.nc", posterior)
    options = ["--column", "verdict", "--column", "q2.5", "--format", form]
    header, mu, *others = rows_in(run("summary", path, *options).stdout, form)
    assert header == ["cell", "verdict", "q2.5"]
    assert mu[:2] == ["mu", "chains differ in location"]
    assert float(mu[2]) == pytest.approx(posterior.mu.quantile(0.025).item(), abs=0.06)
    assert [row[1] for row in others] == ["ok"] * 4


def test_an_unknown_column(fit):
    result = run("summary", fit, "--column", "rhat")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "Unknown column 'rhat'" in result.stderr


@every_form
def test_compare_finds_a_shift_and_a_change_of_sd(form, pair):
    result, expected = run("compare", *pair, "--format", form), mcmcdiag.compare(*pair)
    assert (result.exit_code, result.stderr) == (0, "")
    header, *rows = rows_in(result.stdout, form)
    assert header == ["cell", *expected]
    assert [(row[0], row[-1]) for row in rows] == [("a", "False"), ("b", "True"), ("c", "True")]
    numbers = [float(text) for row in rows for text in row[1:-1]]
    rounding = 0 if form in ("csv", "json") else 0.005
    assert numbers == pytest.approx(expected.iloc[:, :-1].values.ravel(), rel=0, abs=rounding)


@every_form
def test_compare_warns_on_stderr_if_a_fit_fails(form):
    result = run("compare", TROUBLED, HEALTHY, "--var", "mu", "--format", form)
    assert result.exit_code == 0
    assert "Warning: The fit before does not pass its check" in result.stderr
    assert [row[0] for row in rows_in(result.stdout, form)] == ["cell", "mu"]


@every_form
def test_compare_with_a_constant(form, posterior, tmp_path):
    path = write(tmp_path / "fit.nc", posterior.assign(one=xr.ones_like(posterior.mu)))
    *_, last = rows_in(run("compare", path, path, "--format", form).stdout, form)
    assert (last[0], float(last[1]), last[-1]) == ("one", 1, "False")


def test_compare_takes_stans_folder_and_saved_diagnostics(tmp_path):
    saved = mcmcdiag.save(stan_files(tmp_path))
    rows = json.loads(run("compare", tmp_path, saved, "--format", "json").stdout)
    assert [(row["cell"], row["sd_ratio"]) for row in rows] == [("x[1]", 1), ("x[2]", 1)]


def test_compare_with_bad_input(pair, fit):
    for after, cause in ((fit, "no cell in common"), ("missing.nc", "missing.nc")):
        result = run("compare", pair[0], after)
        assert (result.exit_code, result.stdout) == (2, "")
        assert cause in result.stderr


@every_form
@pytest.mark.parametrize("command", ["compare", "summary"])
def test_labels_stay_text(command, form, posterior, tmp_path):
    labels = ["a | b\n<img>", r"\input{x}% & y", "\x1b[2J$_^#~", '[c](d)*`,"']
    data = posterior.rename(mu="=1+1").assign_coords(school=labels)
    data.theta[0] += 1
    data.to_netcdf(path := tmp_path / "fit.nc", engine="h5netcdf")
    more = [path] if command == "compare" else ["--column", "mean", "--column", "verdict"]
    result = run(command, path, *more, "--format", form)
    assert all(line.isprintable() for line in result.output.split("\n"))
    header, *rows = rows_in(result.stdout, form)
    assert [len(row) for row in rows] == [len(header)] * 5
    cells = [row[0] for row in rows]
    if form == "json":
        assert cells == ["=1+1", *(f"theta[{label}]" for label in labels)]
    elif form in ("table", "csv"):
        assert cells[:2] == ["'" * (form == "csv") + "=1+1", r"theta[a | b\n<img>]"]
    else:
        escapes = r"\\." if form == "markdown" else r"\\(text[a-z]+\{\}|[^a-z])"
        active = "<>[]*`$&~|" if form == "markdown" else "\\%$#^~<>|&"
        assert not set(re.sub(escapes, "", "".join(cells))) & set(active)


def test_methods(fit):
    for path, status in ((fit, 0), (TROUBLED, 1), (mcmcdiag.save(fit), 0)):
        result = run("check", path, "--format", "methods")
        assert (result.exit_code, result.stdout) == (status, f"{mcmcdiag.check(path).methods()}\n")
    both = run("check", fit, TROUBLED, "--format", "methods").stdout.splitlines()
    assert both[::3] == [str(fit), str(TROUBLED)]


def test_parameter(tmp_path):
    path = write(tmp_path / "fit.nc", fits.slow_in_y())

    def roles(*arguments):
        report = json.loads(run("check", *arguments, "--format", "json").stdout)
        return {row["variable"]: row["role"] for row in report["variables"]}

    assert roles(path, "--parameter", "x") == {"x": "parameter", "y": "derived"}
    assert set(roles(path, "--parameter", "x", "--parameter", "y").values()) == {"parameter"}
    saved = run("save", path, "--parameter", "y").stdout.strip()
    assert roles(saved) == {"x": "derived", "y": "parameter"}
    refused = run("check", path, "--parameter", "z\x1b")
    assert refused.exit_code == 2
    assert r"z\x1b" in refused.stderr


@pytest.mark.parametrize(("suffix", "separator"), [("csv", ","), ("tsv", "\t")])
def test_summary_takes_a_table_file_a_chain(suffix, separator, tmp_path):
    draws, paths = normal(4, 500, 2), [tmp_path / f"chain{n}.{suffix}" for n in range(4)]
    for path, chain in zip(paths, draws, strict=True):
        pd.DataFrame(chain, columns=["a", "b"]).to_csv(path, sep=separator, index=False)
    rows = json.loads(run("summary", *paths, "--format", "json").stdout)
    expected = mcmcdiag.table(labelled(a=draws[..., 0], b=draws[..., 1]))
    pd.testing.assert_frame_equal(pd.DataFrame(rows).set_index("cell"), expected)


def test_summary_takes_only_one_fit(pair):
    result = run("summary", *pair)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "takes one fit" in result.stderr


def test_a_page_for_saved_diagnostics_says_that_the_figure_needs_the_draws(fit):
    result = run("check", mcmcdiag.save(fit), "--html", path := fit.with_name("page.html"))
    assert (result.exit_code, result.stdout) == (0, run("check", fit).stdout)
    page = path.read_text(encoding="utf-8")
    assert mcmcdiag.check(fit)._repr_html_() in page
    assert "<img" not in page
    assert "needs the draws" in page
