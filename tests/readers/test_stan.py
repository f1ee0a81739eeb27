"""CmdStan's own files: as written, as passed around, and broken."""

import gzip
import json
import re
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

import mcmcdiag
from mcmcdiag.cli import main
from mcmcdiag.readers import stan, stan_csv
from tests.helpers import ROOT, every_diagnostic

STAN = ROOT / "tests" / "data" / "stan"
WARMUP = STAN / "warmup"
FILES = sorted(WARMUP.glob("*.csv"))
MEANS = {
    "mu": 0,
    "sigma": 1.05,
    "theta[1]": 10,
    "theta[2]": 20,
    **{f"m[{i}, {j}]": 10 * i + j for i in (1, 2) for j in (1, 2, 3)},
    "pair:1": 1,
    "pair:2[1]": 2,
    "pair:2[2]": 3,
    "z.real": 4,
    "z.imag": 5,
}


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Copies in the working folder."""
    monkeypatch.chdir(tmp_path)
    return [Path(shutil.copy(path, path.name)) for path in FILES]


@pytest.fixture(params=["in memory", "spooled"])
def either_way(request, monkeypatch):
    if request.param == "spooled":
        monkeypatch.setattr(stan, "MAX_BYTES_IN_MEMORY", 0)
        monkeypatch.setattr(stan_csv, "_BLOCK_BYTES", 5000)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def edit(path, change):
    path.write_bytes(change(path.read_bytes()))


def rows_of(path):
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return np.array([line.split(",") for line in lines[1:]], float)


def line_of(text, row):
    return [i for i, line in enumerate(text.split(b"\n")) if not line.startswith(b"#")][row + 1]


def with_value(row, column, value):
    def change(text):
        lines = [line.split(b",") for line in text.split(b"\n")]
        lines[line_of(text, row)][column : column + 1] = [value] * (value is not None)
        return b"\n".join(map(b",".join, lines))

    return change


def stopped_at(row, half_line=b""):
    return lambda text: b"\n".join([*text.split(b"\n")[: line_of(text, row)], half_line])


def findings(data):
    return {finding.topic: finding for finding in mcmcdiag.check(data).findings}


@pytest.mark.usefixtures("either_way")
def test_every_number_is_in_its_place():
    rows, fit = np.array([rows_of(path) for path in FILES]), mcmcdiag.read(WARMUP)
    for prefix, part in (("", rows[:, 100:]), ("warmup_", rows[:, :100])):
        draws, statistics = fit[f"{prefix}posterior"], fit[f"{prefix}sample_stats"]
        np.testing.assert_array_equal(draws.mu, part[..., 7])
        np.testing.assert_array_equal(draws.m.sel(m_dim_0=2, m_dim_1=1), part[..., 12])
        np.testing.assert_array_equal(draws.m[1:3, 7::9, 0, ::2], part[1:3, 7::9, [11, 15]])
        names = ("lp", "acceptance_rate", "step_size", "tree_depth", "n_steps", "diverging")
        for column, name in enumerate((*names, "energy")):
            np.testing.assert_array_equal(statistics[name], part[..., column])


@pytest.mark.usefixtures("either_way")
def test_cells_have_stans_names_and_numbers():
    means = mcmcdiag.table(WARMUP)["mean"].to_dict()
    assert means == pytest.approx(MEANS, abs=0.15)
    assert mcmcdiag.read(WARMUP).posterior.chain.values.tolist() == [1, 2, 3, 4]


@every_diagnostic
@pytest.mark.usefixtures("either_way")
def test_a_folder_or_a_list(diagnostic):
    expected = diagnostic(mcmcdiag.read(WARMUP).load())
    for form in (WARMUP, FILES, tuple(map(str, FILES))):
        xr.testing.assert_identical(diagnostic(form), expected)


def test_one_file_is_one_chain():
    report = mcmcdiag.check(FILES[0])
    assert (report.verdict, report.n_chains, report.n_draws) == ("undetermined", 1, 250)
    assert "too_few_chains" in findings(FILES[0])


@pytest.mark.usefixtures("either_way")
def test_only_kept_draws_count_as_divergent(files):
    assert rows_of(files[1])[99, 5] == 1
    assert mcmcdiag.check(files).ok
    for row in (100, 349):
        edit(files[2], with_value(row, 5, b"1"))
    found = findings(files)["divergences"]
    assert (found.facts["count"], found.facts["draws"], found.chains) == (2, 1000, [3])
    assert "iter_warmup=1000" in mcmcdiag.check(files).remedy.code  # these had only 100


def test_thinning_and_the_depth_limit():
    fit = mcmcdiag.read(STAN / "thinned")
    np.testing.assert_array_equal(
        fit.posterior.mu[0], rows_of(STAN / "thinned/output_1.csv")[34:, 7]
    )
    found = findings(STAN / "thinned")
    assert found["tree_depth"].facts == {"count": 68, "draws": 68}
    assert not {"interrupted", "divergences"} & found.keys()
    assert "thinning by 3" in found["left_out"].message


def test_seconds_are_those_of_sampling(files):
    for path in files:
        edit(path, lambda text: re.sub(rb"\S+(?= seconds \(Sampling)", b"1.5", text))
    assert mcmcdiag.read(files).posterior.attrs["sampling_time"] == 6


def test_chains_have_the_numbers_of_their_files(files):
    """With num_chains, every file's header has the first chain's id."""
    files[1].rename("output_10.csv")
    for form, labels in ((sorted(Path().iterdir()), [1, 10, 3, 4]), (".", [1, 3, 4, 10])):
        draws = mcmcdiag.read(form).posterior
        assert draws.chain.values.tolist() == labels
        np.testing.assert_array_equal(draws.mu.sel(chain=10), rows_of(FILES[1])[100:, 7])


def left_out(data):
    return [f for f in mcmcdiag.check(data).findings if f.topic == "left_out"]


def test_other_files_are_named_and_are_not_chains(files):
    settings = files[0].read_text().partition("lp__")[0]
    others = {
        "momenta_1.csv": settings + "lp__,energy__,mu,nu,p_mu,p_nu,g_mu,g_nu\n1,2,3,4,5,6,7,8\n",
        "profile.csv": "name,thread_id,total_time\nmodel,1,0.5\n",
        "summary.csv": "name,Mean\nlp__,-3\n",
    }
    for name, text in others.items():
        Path(name).write_text(text)
    assert mcmcdiag.check(".").ok
    assert [finding.facts["what"] for finding in left_out(".")] == list(others)
    xr.testing.assert_equal(mcmcdiag.read("."), mcmcdiag.read(WARMUP))
    result = run("check", *files, "momenta_1.csv", "profile.csv")
    assert result.exit_code == 0
    assert "momenta_1.csv, profile.csv" in result.stderr
    mcmcdiag.save(".")
    xr.testing.assert_equal(mcmcdiag.load(".")["diagnostics"].to_dataset(), mcmcdiag.summary("."))


def test_a_quantity_called_draw(files):
    edit(files[0], lambda text: text.replace(b",mu,", b",draw,"))
    xr.testing.assert_equal(
        mcmcdiag.read(files[0]).posterior.draw_, mcmcdiag.read(FILES[0]).posterior.mu
    )


HARMLESS = {
    "CRLF": lambda text: text.replace(b"\n", b"\r\n"),
    "BOM": lambda text: b"\xef\xbb\xbf" + text,
    "blank lines": lambda text: b"\n" + text.replace(b"\n", b"\n\n"),
    "blank lines with CRLF": lambda text: text.replace(b"\n", b"\r\n\r\n"),
    "spaces": lambda text: text.replace(b",", b", "),
    "no timing": lambda text: text.partition(b"# \n#  Elapsed")[0],
    "half a line more": lambda text: text.partition(b"# \n#  Elapsed")[0] + b"-3.1,0.9",
    "older flags": lambda text: text.replace(b"= true", b"= 1").replace(b"= false", b"= 0"),
}


@pytest.mark.parametrize("kind", HARMLESS)
def test_harmless_changes(kind, files):
    edit(files[1], HARMLESS[kind])
    xr.testing.assert_equal(mcmcdiag.read("."), mcmcdiag.read(WARMUP))


def test_gzip(files):
    for path in files:
        Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    xr.testing.assert_equal(mcmcdiag.read("."), mcmcdiag.read(WARMUP))


@pytest.mark.parametrize("text", ["nan", "-nan", "NaN", "inf", "+inf", "-inf", "1e-320", "1e+308"])
def test_special_values(text, files):
    edit(files[0], with_value(105, 7, text.encode()))
    np.testing.assert_allclose(mcmcdiag.read(files).posterior.mu[0, 5], float(text), rtol=1e-15)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("half_line", [b"", b"-3.1,0.", b"1," * 21 + b"4.9"])
@pytest.mark.parametrize(
    ("rows", "finished"),
    [
        ({1: 300}, [250, 200, 250, 250]),
        ({3: 40}, [250, 250, 250, 0]),
        (dict.fromkeys(range(4), 330), [230] * 4),
    ],
)
def test_chains_that_stop_early(rows, finished, half_line, files):
    for chain, row in rows.items():
        edit(files[chain], stopped_at(row, half_line))
    assert mcmcdiag.check(files).verdict == "undetermined"
    assert (
        findings(files)["interrupted"].facts.items()
        >= {"finished": finished, "planned": 250}.items()
    )
    started = np.flatnonzero(finished)
    expected = mcmcdiag.read(WARMUP).posterior.m[started, : min(filter(None, finished))]
    xr.testing.assert_equal((trimmed := mcmcdiag.trim(files)).posterior.m, expected)
    assert "interrupted" not in findings(trimmed)


BROKEN = {
    "other columns": (lambda text: text.replace(b",mu,", b",nu,"), "columns.*differ.*'mu', 'nu'"),
    "other model": (lambda text: text.replace(b"model_model", b"other"), "different models"),
    "short row": (with_value(5, 9, None), "line 54 has 21 values, but there are 22 columns"),
    "long row": (with_value(5, 9, b"1,5"), "line 54 has 23 values"),
    "text": (with_value(5, 9, b"abc"), "line 54 has a value that is not a number"),
    "error cell": (with_value(5, 0, b"#N/A"), "line 54 has a value that is not a number"),
    "gap": (with_value(5, 9, b""), "line 54 has a value that is not a number"),
    "zero bytes": (with_value(5, 9, b"1\0\0"), "line 54 has a value that is not a number"),
    "spreadsheet": (lambda text: re.sub(rb"(?m)^#.*", rb"\g<0>" + b"," * 21, text), "spreadsheet"),
    "quoted": (lambda text: re.sub(rb"(?m)^#.*", rb'"\g<0>"', text), "spreadsheet"),
    "a line above": (lambda text: b"sep=,\n" + text, "header is not as Stan writes it"),
    "bare CR": (lambda text: text.replace(b"\n", b"\r"), "lines end in a bare CR"),
    "all zeros": (lambda text: bytes(len(text)), "damaged"),
    "no comments": (lambda text: re.sub(rb"(?m)^#.*\n", b"", text), "not CmdStan's CSV"),
    "other data": (lambda text: text.replace(b" file = ", b" file = b", 1), "different data"),
    "bad setting": (lambda text: text.replace(b"thin = 1", b"thin = -1"), "thin is '-1'"),
    "not Stan's": (lambda text: b"a,b\n1,2\n", "not CmdStan's CSV"),
}


def test_two_runs_are_not_pooled(files):
    for path in files:
        shutil.copy(path, f"again_{path}")
    with pytest.raises(ValueError, match=r"chain ids repeat.*one run"):
        mcmcdiag.check(".")
    assert run("check", "*.csv").exit_code == 2


def test_chains_that_were_given_no_id_are_one_run(files):
    for path in files:
        edit(path, lambda text: text.replace(b"num_chains = 4", b"num_chains = 1"))
    assert mcmcdiag.check(".").to_dict() == mcmcdiag.check(WARMUP).to_dict()


@pytest.mark.parametrize("chain", [0, 2])
@pytest.mark.parametrize("n_bytes", [0, 5, 500])
def test_a_chain_that_died_at_its_start(n_bytes, chain, files):
    edit(files[chain], lambda text: text[:n_bytes])
    for form in (".", files):
        assert findings(form)["interrupted"].chains == [chain + 1]
        expected = mcmcdiag.read(WARMUP).posterior.m.drop_sel(chain=chain + 1)
        xr.testing.assert_equal(mcmcdiag.trim(form).posterior.m, expected)
    assert [run("check", *files, *option).exit_code for option in ([], ["--trim"])] == [1, 0]


def test_names_in_capitals(files):
    files[3].rename("output_4.CSV")
    xr.testing.assert_equal(mcmcdiag.read("."), mcmcdiag.read(WARMUP))


def test_rstan(files):
    for number, path in enumerate(files, start=1):
        settings = (
            f"Samples Generated by Stan;stan_version_major=2;chain_id={number};iter=350;warmup=100;"
            "save_warmup=1;thin=1;adapt_delta=0.9;max_treedepth=10;sampler_t=NUTS(diag_e)"
        )
        header = "".join(f"# {line}\n" for line in settings.split(";"))
        path.write_text(header + "lp__" + path.read_text().partition("lp__")[2])
    xr.testing.assert_equal(fit := mcmcdiag.read("."), mcmcdiag.read(WARMUP))
    assert fit.posterior.attrs["target_accept"] == 0.9


@pytest.mark.parametrize(
    ("column", "mean", "sd", "is_lost"),
    [
        (7, 100000.3, 0.2, True),
        (7, 100000.3, 0.01, True),
        (7, 3.14159, 1e-8, True),
        (20, 100000.3, 0.01, True),
        (20, 3.14159, 1e-5, True),
        (20, 3.14159, 0, False),
        (20, 0.999999, 1e-6, False),
        (7, 100000.3, 20, False),
    ],
)
def test_too_few_digits(column, mean, sd, is_lost, files):
    rng = np.random.default_rng(0)
    for path in files:
        rows = [line.split(",") for line in path.read_text().splitlines()]
        for row in (row for row in rows if not row[0].startswith(("#", "lp__"))):
            row[column] = f"{rng.normal(mean, sd):.6g}"
        text = "".join(",".join(row) + "\n" for row in rows)
        path.write_text(text.replace("sig_figs = 4", "sig_figs = -1"))
    assert ["sig_figs" in finding.message for finding in left_out(files)] == [True] * is_lost
    if is_lost:
        assert not mcmcdiag.check(mcmcdiag.trim(files)).ok
        with pytest.warns(mcmcdiag.NotEstimableWarning) as caught:
            mcmcdiag.summary(files)
        assert "rounding to 6 digits" in str(caught[0].message)


@pytest.mark.parametrize("kind", BROKEN)
def test_a_broken_chain_is_named_with_its_cause(kind, files):
    change, cause = BROKEN[kind]
    edit(files[2], change)
    for form in (".", files):
        with pytest.raises(ValueError, match=cause) as error:
            mcmcdiag.check(form)
        assert "output_3.csv" in str(error.value)
    result = run("summary", *files)
    assert (result.exit_code, result.stderr) == (2, f"Error: {error.value}\n")


@pytest.mark.parametrize("row", [0, 60, 100])
def test_no_draws(row, files):
    edit(files[0], stopped_at(row))
    with pytest.raises(ValueError, match=r"output_1\.csv.*no draws"):
        mcmcdiag.check(files[0])


@pytest.mark.parametrize(
    ("name", "method", "what"),
    [
        ("variational", "variational", "variational approximation"),
        ("optimize", "optimize", "optimiser"),
        ("variational", "pathfinder", "Pathfinder"),
        ("variational", "laplace", "Laplace"),
        ("variational", "generate_quantities", "generated quantities"),
    ],
)
def test_other_methods(name, method, what, tmp_path):
    text = (STAN / "other" / f"{name}.csv").read_text()
    (path := tmp_path / "fit.csv").write_text(
        text.replace(f"method = {name}", f"method = {method}")
    )
    with pytest.raises(ValueError, match=rf"fit\.csv holds .*{what}.*method=sample"):
        mcmcdiag.summary(path)


def test_the_command_line_takes_the_files_as_one_fit(files):
    for arguments in (files, ["output_*.csv"]):
        result = run("check", *arguments)
        assert result.exit_code == 0
        assert result.stdout == f"{', '.join(map(str, files))}\n{mcmcdiag.check(WARMUP)}\n"
    assert run("check", ".").exit_code == 0
    assert run("summary", *files).stdout == run("summary", ".").stdout
    assert "theta[2]" in run("summary", ".").stdout


def test_the_command_line_keeps_models_apart(files, fit):
    for path in files[1::2]:
        edit(path, lambda text: text.replace(b"model_model", b"other"))
    entries = json.loads(run("check", "--format", "json", *files, fit).stdout)
    assert [(entry.get("files"), entry["n_chains"]) for entry in entries] == [
        (["output_1.csv", "output_3.csv"], 2),
        (["output_2.csv", "output_4.csv"], 2),
        (None, 4),
    ]


def test_saved_diagnostics_go_stale_with_any_chain(files):
    saved = run("save", *files).stdout.strip()
    xr.testing.assert_equal(mcmcdiag.load(saved)["diagnostics"].to_dataset(), mcmcdiag.summary("."))
    edit(files[3], with_value(200, 7, b"0.123456"))
    with pytest.raises(mcmcdiag.StaleDiagnosticsError):
        mcmcdiag.load(saved)


ODDITIES = [b"", b"0", b"-1", b"1e999", b"999999999999", b"9" * 5000, b"nan", b"\xff", b"\xc2\xb2"]
ODDITIES += [b'"', b"\r", b"#", b",", b".", b"chain", b"draw", b"lp__", b"a/b", b"m.99999999999.1"]
ODDITIES += [b"theta_dim_0", b"m." + b"9" * 30, b"x" + b".1" * 70, b"True"]


def mutated(text, rng):
    lines, odd = text.split(b"\n"), ODDITIES[rng.integers(len(ODDITIES))]
    at, line = rng.integers(len(text)), rng.integers(len(lines))
    match rng.integers(6):
        case 0:
            return text[:at] + rng.bytes(rng.integers(4)) + text[at + rng.integers(4) :]
        case 1:
            return text[:at] + odd
        case 2:
            lines[line : line + rng.integers(3)] = [lines[rng.integers(len(lines))]]
        case 3:
            name = rng.choice(["num_samples", "num_warmup", "thin", "max_depth", "id", "method"])
            return re.sub(rb"(?<= %b = ).*" % name.encode(), lambda match: odd, text)
        case kind:
            line = line_of(text, -1) if kind == 4 else line
            values = lines[line].split(b",")
            values[rng.integers(len(values))] = odd
            lines[line] = b",".join(values)
    return b"\n".join(lines)


@pytest.mark.parametrize("seed", range(4))
def test_mutated_files_give_a_result_or_a_named_cause(seed, tmp_path):
    rng, path = np.random.default_rng(seed), tmp_path / "fit.csv"
    text = (STAN / "thinned" / "output_1.csv").read_bytes()
    mcmcdiag.check(FILES[0])  # compiling is not under the cap
    for number in range(60):
        path.write_bytes(mutated(text, rng))
        message = f"{path}."
        tracemalloc.start()
        try:
            (mcmcdiag.read if number % 4 else mcmcdiag.check)(path)
        except (ValueError, OSError) as error:
            message = str(error)
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        assert str(path) in message
        assert len(message) < 500
        assert peak < 100 * 2**20


def test_a_wildcard_and_several_fits_are_explained(fit):
    with pytest.raises(FileNotFoundError, match="list of files or their folder"):
        mcmcdiag.check(WARMUP / "*.csv")
    assert "takes one fit" in CliRunner().invoke(main, ["summary", str(fit), str(fit)]).stderr


@pytest.mark.parametrize(
    "metric", [b"Diagonal elements of inverse mass matrix:", b"Elements of inverse mass matrix:"]
)
def test_the_samplers_settings_are_recorded(metric, files):
    rows = b"\n# 1, 0, 0, 0" * (1 if metric.startswith(b"Diagonal") else 4)
    for path in files:
        edit(path, lambda text: re.sub(rb"Diagonal elements.*\n.*", metric + rows, text))
    draws = mcmcdiag.read(files).posterior
    settings = {"target_accept": 0.8, "max_tree_depth": 10, "tuning_steps": 100, "thin": 1}
    assert draws.attrs.items() >= (settings | {"n_unconstrained": 4}).items()
    assert list(draws.data_vars)[:4] == ["mu", "sigma", "theta", "m"]
