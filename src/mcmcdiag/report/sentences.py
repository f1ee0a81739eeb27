"""Fill the report's templates with a finding's facts.

A template is a sequence of clauses, and a clause is left out unless all its fields have a value.
Beside Python's own formats, ``{count:cell}`` gives ``3 cells``, and ``{value:rhat}`` and
``{value:ess}`` round as tables do. These print nothing: ``{fact:?}`` keeps a clause only if the
fact is true, ``{fact:!}`` only if it is not, and ``{fact:=word}`` only if it is that word.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from string import Formatter
from typing import Any

from mcmcdiag.verdict.calibration.standard import RHAT_LIMIT
from mcmcdiag.words import counted, ess_text, rhat_text, shortened, some_of

type Template = str | Sequence[str]

N_NAMED = 3


def filled(template: Template, facts: Mapping[str, Any]) -> str:
    """The clauses that apply, joined."""
    clauses = [template] if isinstance(template, str) else template
    return "".join(_clause(clause, facts) for clause in clauses).strip()


@cache
def _parsed(clause: str) -> list[tuple[str, str | None, str | None, str | None]]:
    return list(Formatter().parse(clause))


def _clause(clause: str, facts: Mapping[str, Any]) -> str:
    words = ""
    for literal, name, form, _ in _parsed(clause):
        if (text := _formatted(facts.get(name), form or "") if name else "") is None:
            return ""
        words += literal + text
    return words


def _formatted(value: Any, form: str) -> str | None:
    if form.startswith(("?", "!", "=")):
        applies = value == form[1:] if form[0] == "=" else bool(value) == (form == "?")
        return "" if applies else None
    if value is None:
        return None
    if isinstance(value, list):
        return first_few(value) or None
    if form in ("rhat", "ess"):
        return rhat_text(value, RHAT_LIMIT) if form == "rhat" else ess_text(value)
    return counted(value, form) if form.isalpha() else format(value, form)


def first_few(names: Sequence[Any], most: int = N_NAMED) -> str:
    """Such as ``a, b, c, ...``."""
    return some_of([shortened(str(name)) for name in names[:most]], len(names))


def named_chains(labels: Sequence[Any]) -> str | None:
    """Such as ``chains 0, 2``."""
    return f"chain{'s' * (len(labels) > 1)} {first_few(labels, 2 * N_NAMED)}" if labels else None
