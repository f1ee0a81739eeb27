"""Tables of draws by path, as samplers write them and as people save them again."""

import gzip
import json
import re
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

import mcmcdiag
from mcmcdiag.cli import main
from mcmcdiag.readers import table_files
from tests.readers.test_tables import EXPECTED, findings, frame
from tests.simulate import labelled, normal

FRAME = frame()
CLEAN = FRAME.to_csv(index=False)
CHAINS = [part.drop(columns=[".chain", ".iteration"]) for _, part in FRAME.groupby(".chain")]
pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(text, name="draws.csv"):
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return name


def assert_is_the_clean_one(data):
    xr.testing.assert_equal(mcmcdiag.read(data).posterior.to_dataset(), EXPECTED)
    assert mcmcdiag.check(data).ok


SAVED = {
    "clean": CLEAN,
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "spaces": FRAME.to_string(index=False, float_format="%.17g"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "comments": "# a, b, c, d, e\n" + CLEAN.replace("\n", "\n# more\n", 3),
    "title": "My draws,,,,\n,,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n", 50),
    "margins": re.sub(r"(?m)^(.+)$", r",\1,,", CLEAN),
    "write.csv": FRAME.to_csv(quoting=1),
    "write.table": FRAME.to_csv(sep=" ", index_label=False),
}


@pytest.mark.parametrize("kind", SAVED)
def test_however_it_was_saved(kind):
    assert_is_the_clean_one(written(SAVED[kind]))


def test_a_title_is_named():
    assert findings(written(SAVED["title"]))["left_out"].facts["what"] == "Line 1 of draws.csv"


def test_gzip_and_parquet(monkeypatch):
    assert_is_the_clean_one(written(gzip.compress(CLEAN.encode()), "draws.csv.gz"))
    pytest.importorskip("pyarrow")
    assert_is_the_clean_one(written(FRAME.to_parquet(), "draws.parquet"))
    monkeypatch.setattr(table_files, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r"mcmcdiag\[parquet\]"):
        mcmcdiag.read("draws.parquet")


@pytest.mark.parametrize(
    ("suffix", "top", "counter", "first"),
    [("log", "# BEAST\n", "Sample", 0), ("log", "", "state", 0), ("p", "[ID: 123]\n", "Gen", 1)],
)
def test_a_file_a_chain(suffix, top, counter, first):
    counted = [chain.assign(**{counter: [first, *range(100, 50_000, 100)]}) for chain in CHAINS]
    texts = [top + chain.to_csv(sep="\t", index=False).replace("\n", "\t\n") for chain in counted]
    names = [written(text, f"run{n}.{suffix}") for n, text in enumerate(texts)]
    assert_is_the_clean_one(names)
    others = [written(CLEAN, "a.csv"), written(CLEAN, "b.csv")]
    result = CliRunner().invoke(main, ["check", "--format", "json", *names, *others])
    assert result.exit_code == 0
    assert [entry["n_chains"] for entry in json.loads(result.stdout)] == [4, 4, 4]


def test_cobaya():
    rng, header = np.random.default_rng(0), "#  weight  minuslogpost  a  b  c\n"
    names = [f"chain.{number}.txt" for number in range(4)]
    for name, chain in zip(names, CHAINS, strict=True):
        rows = np.column_stack([rng.geometric(0.3, 500), rng.normal(size=500), chain])
        np.savetxt(name, rows, header=header.strip("#\n"))
    assert list(mcmcdiag.read(names).posterior.data_vars) == ["a", "b", "c"]
    assert mcmcdiag.check(names).verdict == "undetermined"
    assert "weights" in findings(names)


def with_cell(line, column, value):
    rows = [row.split(",") for row in CLEAN.split("\n")]
    rows[line - 1][column] = value
    return "\n".join(map(",".join, rows))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (with_cell(7, 0, "#NUM!"), "'mu' must hold numbers, but row 7 has the text '#NUM!'"),
        (with_cell(9, 1, "#DIV/0!"), r"'theta\[1\]' must hold numbers, but row 9"),
        (with_cell(9, 1, "\N{MINUS SIGN}1.5"), "must hold numbers, but row 9"),
        (with_cell(9, 1, "1,5"), "line 9"),
        (with_cell(9, 1, "1\0"), "zero bytes"),
        (with_cell(1, 1, "mu"), "appear twice: 'mu'"),
        (with_cell(1, 1, "m[1,2]"), "line 1 has 6 names for 5 columns"),
        (FRAME.to_csv(index=False, decimal=","), "must hold numbers, but row 2"),
        (CLEAN.partition("\n")[2], "column names are needed"),
        (CLEAN.partition("\n")[0], "no rows"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
    ids=range(11),
)
def test_what_is_unclear_is_named(text, cause):
    with pytest.raises(ValueError, match=rf"draws\.csv.*{cause}"):
        mcmcdiag.check(written(text))


def test_files_that_are_not_one_fit():
    first = written(CHAINS[0].to_csv(index=False), "a.csv")
    with pytest.raises(ValueError, match=r"b\.csv and a\.csv differ: 'mu'"):
        mcmcdiag.check([first, written(CHAINS[1].iloc[:, 1:].to_csv(index=False), "b.csv")])
    with pytest.raises(ValueError, match="a fit of its own"):
        mcmcdiag.check([first, written(CLEAN)])


def test_columns_that_pandas_numbered(tmp_path):
    draws = normal(4, 100, 3)
    labelled(x=draws).x.to_series().unstack("cell").to_csv(tmp_path / "fit.csv")
    np.testing.assert_allclose(mcmcdiag.read(tmp_path / "fit.csv").posterior["2"], draws[..., 2])
