"""How often each check may fail a healthy run, and how that is shared among the cells.

A budget is reached only if every cell is as slow as a healthy one can be.
``python -m tests.benchmarks verdict`` measures the rates that result.
"""

import numpy as np

from mcmcdiag.engine.arrays import Floats, Integers

LOW_ESS = 0.018
DISAGREEMENT = 0.012
FAR_START = 0.003
FAR_END = 0.001
FAR_VISIT = 0.002
JOINT = 0.002
ENERGY = 0.002
BACKSTOP = 0.01
STUCK_CELL = 1e-8
"""For each cell, so 0.1% for 100,000 cells."""
DIFFERENCE = 0.01
"""For `compare`, on two runs of one posterior."""

LOG_DENSITY_SHARE = 0.1
"""The log density is tested like a cell, with this share of a budget."""


def shares(counts: Floats | Integers) -> Floats:
    """The share of a budget for one cell of each variable, given how many cells each has at risk.

    Half of the budget is divided equally among the cells, and half among the variables (weighted
    Bonferroni). So thousands of group effects do not excuse the scale above them.
    """
    by_cell = 1 / max(counts.sum(), 1)
    by_variable = 1 / (max(np.count_nonzero(counts), 1) * np.maximum(counts, 1))
    return np.asarray((by_cell + by_variable) / 2)
