"""How a model with one known fault is declared."""

import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass, field

SETS = ["tuning", *(f"trial_{n}" for n in range(1, 9)), *(f"held_out_{part}" for part in "abcd")]
"""The modules of models. Each is reported apart. Only the held-out ones were written after the last
change to the rules."""

SETTINGS_ACTIONS = {
    "target_accept",
    "max_depth",
    "more_draws",
    "drop_burn_in",
    "more_warmup",
    "new_seeds",
}
DECLARED = []


@dataclass(frozen=True)
class Model:
    """A program with one fault, and what is true of it. Lists of names are split at spaces."""

    program: Callable
    """Takes the action of the edit to make, or None for the model as it was first written."""
    sampler: Callable
    parameters: str
    """The variables that are sampled before any edit. All others are derived."""
    right: str
    """The actions that address the fault. The first makes the healthy twin."""
    edits: dict = field(default_factory=dict)
    """Each action that `program` can make, with the variables that a remedy may name for it."""
    settings: dict = field(default_factory=dict)
    """How the sick fit departs from the library's defaults."""
    twin_settings: dict = field(default_factory=dict)
    """The same for the twin, where the defaults are themselves the fault."""

    @property
    def name(self):
        return self.program.__name__

    @property
    def twin_edit(self):
        action = self.right.split()[0]
        return None if action in SETTINGS_ACTIONS else action

    def allows(self, action, variables):
        """Whether this edit has a variant, and names guilty variables only."""
        names = {name.partition("[")[0] for name in variables}
        return bool(names) and names <= set(self.edits.get(action, "").split())


def model(sampler, **truth):
    """Declare the decorated program as a `Model`."""

    def declare(program):
        DECLARED.append(Model(program, sampler, **truth))
        return program

    return declare


def chosen(part):
    """The models of a set, or those of them that MCMCDIAG_MODELS lists, with commas between."""
    module = importlib.import_module(f"{__package__}.{part}")
    models = [one for one in DECLARED if one.program.__module__ == module.__name__]
    names = os.environ.get("MCMCDIAG_MODELS")
    return [one for one in models if not names or one.name in names.split(",")]
