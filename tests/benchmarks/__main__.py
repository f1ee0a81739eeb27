"""Print every table, or those named, as Markdown."""

import os
import platform
import sys
import warnings
from importlib.metadata import version

from tests.benchmarks import (
    baseline,
    calibration,
    features,
    in_memory,
    processes,
    real_samplers,
    remedies,
)

SECTIONS = {
    "functions": [in_memory.functions, in_memory.nearest_peer],
    "inputs": [in_memory.inputs],
    "interfaces": [in_memory.interfaces],
    "features": [features.verdicts, features.tenfold, features.saving],
    "baseline": [baseline.against_release],
    "startup": [processes.startup],
    "files": [processes.files, processes.checks],
    "stan": [processes.stan],
    "verdict": [calibration.false_alarms, calibration.power, calibration.shifts],
    "unseen": [calibration.unseen_false_alarms, calibration.unseen_power],
    "samplers": [real_samplers.false_alarms],
    "peers": [calibration.at_equal_false_alarms],
    "compare": [calibration.comparisons],
    "causes": [remedies.cures, remedies.roles],
    "planning": [
        calibration.planning,
        calibration.advised_lengths,
        calibration.stopping,
        calibration.rank_bands,
    ],
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"Unknown {unknown}. Choose from {list(SECTIONS)}.")
    warnings.simplefilter("ignore")
    libraries = ", ".join(
        f"{name} {version(name)}" for name in ("arviz", "numpy", "numba", "xarray")
    )
    print(f"{os.cpu_count()} CPUs, Python {platform.python_version()}, {libraries}")
    for name in sys.argv[1:] or SECTIONS:
        print(f"\n## {name}")
        for table in SECTIONS[name]:
            print()
            for index, row in enumerate(table()):
                print(f"| {' | '.join(row)} |", flush=True)
                if index == 0:
                    print("|---" * len(row) + "|")
