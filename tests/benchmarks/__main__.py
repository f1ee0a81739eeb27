"""Print every table, or those named, as Markdown."""

import os
import platform
import sys
import warnings
from importlib.metadata import version

from tests.benchmarks import in_memory, processes

SECTIONS = {
    "functions": in_memory.functions,
    "inputs": in_memory.inputs,
    "interfaces": in_memory.interfaces,
    "growth": in_memory.growth,
    "startup": processes.startup,
    "files": processes.files,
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
        print(f"\n## {name}\n")
        for index, row in enumerate(SECTIONS[name]()):
            print(f"| {' | '.join(row)} |", flush=True)
            if index == 0:
                print("|---" * len(row) + "|")
