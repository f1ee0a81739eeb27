"""Do what a report's remedy says, as a user would, and see whether the fit is cured."""

from typing import NamedTuple

import mcmcdiag
from tests.benchmarks.remedies import fits
from tests.benchmarks.remedies.models import SETTINGS_ACTIONS

CURED, NOT_CURED, NONE, WRONG, PASSED = OUTCOMES = (
    "cured",
    "right but not cured",
    "no remedy",
    "wrong remedy",
    "passed unchanged",
)


class Trial(NamedTuple):
    steps: str
    outcome: str


def described(remedy):
    changes = [f"{key}={value}" for key, value in remedy.settings.items()]
    return " ".join([remedy.action, *remedy.variables[:3], *changes])


def changed(settings, remedy):
    """The settings after a remedy. A burn-in counts from the draws that the report saw."""
    after = settings | dict(remedy.settings)
    if "burn_in" in remedy.settings:
        after["burn_in"] += settings.get("burn_in", 0)
    if remedy.action == "new_seeds":
        after.pop("seeds", None)
    return after


def follow(model, form):
    """Follow the remedy for the sick fit, judging each fit as its "result" or as its "file"."""

    def check(edit, settings):
        return mcmcdiag.check(getattr(fits.fit(model, edit, settings), form))

    report = check(None, model.settings)
    if (remedy := report.remedy) is None:
        return Trial("", PASSED if report.ok else NONE)
    steps = described(remedy)
    edit = None if remedy.action in SETTINGS_ACTIONS else remedy.action
    if edit and not model.allows(edit, remedy.variables):
        return Trial(steps, WRONG)

    settings = changed(model.settings, remedy)
    report = check(edit, settings)
    if not report.ok and report.remedy and report.remedy.action in SETTINGS_ACTIONS:
        steps += f", then {described(report.remedy)}"
        report = check(edit, changed(settings, report.remedy))
    if report.ok:
        return Trial(steps, CURED)
    return Trial(steps, NOT_CURED if remedy.action in model.right.split() else WRONG)


def needless_edits(model):
    """The changes of model that the healthy twin is told to make, as a result or as a file."""
    remedies = (mcmcdiag.check(form).remedy for form in fits.twin(model))
    return sorted(
        {described(one) for one in remedies if one and one.action not in SETTINGS_ACTIONS}
    )
