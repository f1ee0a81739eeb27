"""Damaged copies of our own files give a result or a clear error, in bounded time and memory."""

import h5py
import pytest

import mcmcdiag
from tests.helpers import python
from tests.simulate import schools
from tests.storage.helpers import either_way, posix, write

FUZZ = """
import random, re, resource, signal, sys
from pathlib import Path
import mcmcdiag, psutil

path, n_trials = Path(sys.argv[1]), int(sys.argv[2])
mcmcdiag.load(path)
limit = psutil.Process().memory_info().vms + 2**31
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
files = sorted(file for file in path.glob("diagnostics*/**/*") if file.is_file()) or [path]
for seed in range(n_trials):
    print(seed, flush=True)
    signal.alarm(20)
    rng = random.Random(seed)
    file = rng.choice(files)
    original = file.read_bytes()
    content, at = bytearray(original), rng.randrange(len(original))
    if seed % 10 == 0:
        del content[at:]
    elif seed % 10 < 4:
        content[at : at + 64] = bytes(len(content[at : at + 64]))
    else:
        for _ in range(rng.choice([1, 8])):
            content[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
    heaps = [slice(found.start(), found.start() + 4096) for found in re.finditer(b"GCOL", original)]
    for heap in heaps:  # HDF5 itself can hang on a damaged one
        content[heap] = original[heap][: len(content[heap])]
    file.write_bytes(content)
    try:
        mcmcdiag.load(path)
    except (ValueError, OSError) as error:
        assert path.name in str(error), error
    file.write_bytes(original)
"""


@pytest.mark.filterwarnings("ignore:.*(Zarr|zarr)", "ignore::mcmcdiag.NotEstimableWarning")
@posix
@pytest.mark.parametrize(
    ("name", "embed", "n_trials"), [("a.nc", False, 100), ("a.nc", True, 100), ("a.zarr", True, 40)]
)
def test_fuzzing(name, embed, n_trials, tmp_path):
    path = mcmcdiag.save(write(tmp_path / name, schools(20)), embed=embed)
    finished = python(FUZZ, path, n_trials)
    assert finished.returncode == 0, (finished.stdout.split()[-1:], finished.stderr[-2000:])


@either_way
@pytest.mark.parametrize("name", ["created_at", "scope", "source_group", "fingerprint"])
def test_a_missing_attribute(name, embed, fit):
    with h5py.File(path := mcmcdiag.save(fit, embed=embed), "r+") as file:
        del file["diagnostics"].attrs[name]
    with pytest.raises(ValueError, match="damaged"):
        mcmcdiag.load(path)


def test_a_file_that_declares_more_than_it_holds(fit):
    with h5py.File(path := mcmcdiag.save(fit), "r+") as file:
        file["diagnostics"].create_dataset("huge", (10**6, 10**6), "f8", chunks=(10, 10))
    with pytest.raises(ValueError, match="declares more"):
        mcmcdiag.load(path)
