"""Whatever was done to a folder or a table, it passes only if it was read whole."""

import gzip
import re
import shutil

import numpy as np
import pandas as pd
import pytest

import mcmcdiag
from tests.readers.test_stan import WARMUP
from tests.readers.test_tables import frame


def somewhere(text, rng):
    return rng.integers(len(text) // 10, len(text) * 9 // 10)


def without_a_row(text, rng):
    lines = text.splitlines(keepends=True)
    return b"".join(np.delete(np.array(lines, object), somewhere(lines, rng)))


def with_a_bad_cell(text, rng):
    at = text.index(b",", somewhere(text, rng))
    return text[:at] + rng.choice([b",#NUM!", b",x", b",,", b",?", b"\n"]) + text[at + 1 :]


DAMAGE = [
    lambda text, rng: text,
    lambda text, rng: b"",
    lambda text, rng: bytes(len(text)),
    lambda text, rng: rng.bytes(300),
    lambda text, rng: text[: rng.integers(60)],
    lambda text, rng: text[: somewhere(text, rng)],
    lambda text, rng: text[somewhere(text, rng) :],
    lambda text, rng: text[: (at := somewhere(text, rng))] + bytes(512) + text[at + 512 :],
    lambda text, rng: re.sub(rb"(?m)^#.*\n", b"", text),
    lambda text, rng: text.replace(b",", b";"),
    lambda text, rng: text.decode().encode("utf-16"),
    without_a_row,
    with_a_bad_cell,
]


def stan_folder(folder):
    return sorted(shutil.copytree(WARMUP, folder).glob("*.csv"))


def tables(folder, parts):
    folder.mkdir()
    for number, part in enumerate(parts):
        part.to_csv(folder / f"draws_{number}.csv", index=False)
    return sorted(folder.iterdir())


SOURCES = {
    "Stan": stan_folder,
    "one table": lambda folder: tables(folder, [frame().sort_values(".iteration")]),
    "a table a chain": lambda folder: tables(
        folder, [part.drop(columns=".chain") for _, part in frame().groupby(".chain")]
    ),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", SOURCES)
def test_damaged_files(kind, seed, tmp_path):
    rng, n_passes = np.random.default_rng(seed), 0
    whole = mcmcdiag.read(SOURCES[kind](tmp_path / "whole")).posterior.to_dataset()
    for number, damage in enumerate(DAMAGE):
        files = SOURCES[kind](folder := tmp_path / str(number))
        path = files.pop(rng.integers(len(files)))
        text = damage(path.read_bytes(), rng)
        path.unlink()
        path = path.with_suffix(rng.choice([".csv", ".CSV", ".csv.gz"]))
        if path.suffix == ".gz":
            text = gzip.compress(text)[: rng.choice([10**9, 30, 3000]) if number else None]
        path.write_bytes(text)
        data = folder if kind == "Stan" else sorted([*files, path])
        try:
            report, message = mcmcdiag.check(data), ""
        except ValueError as error:
            report, message = None, str(error)
        assert report is not None or str(folder) in message
        if report is not None and report.ok:
            n_passes += 1
            draws = mcmcdiag.read(data).posterior.to_dataset()
            # One table that is cut between rounds of all chains is a shorter, whole run.
            n_draws = report.n_draws if kind == "one table" else None
            assert draws.equals(whole.isel(draw=slice(n_draws))), number
    assert n_passes


@pytest.mark.parametrize("seed", range(12))
def test_every_column_and_row_of_a_frame_is_used_or_named(seed):
    rng = np.random.default_rng(seed)
    names = ["draw", "iter", "Chain", "chain", "state", "Sample", "Gen", "step", "warmup", "x y"]
    extra = {
        name: rng.normal(size=2000) if rng.random() < 0.5 else rng.poisson(3, 2000)
        for name in map(str, rng.choice(names, 4, replace=False))
    }
    data = frame().assign(**extra, label="text")
    table = mcmcdiag.table(data)["mean"].rename(lambda name: name.rstrip("_"))
    pd.testing.assert_series_equal(table[list(extra)], data[list(extra)].mean(), check_names=False)
    assert "label" in str(mcmcdiag.check(data))
    sampled = data.groupby(".chain").sample(rng.integers(300, 499), random_state=seed)
    for form in (sampled, mcmcdiag.trim(data[data.mu > -2])):
        report = mcmcdiag.check(form)
        assert not report.ok
        assert "'.iteration' has gaps" in " ".join(finding.message for finding in report.findings)
