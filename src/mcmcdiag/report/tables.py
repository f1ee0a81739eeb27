"""A summary with a row a cell: as a DataFrame, text, Markdown, LaTeX, CSV and JSON."""

import math
import re
import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from mcmcdiag.arguments import listed
from mcmcdiag.engine.arrays import AnyArray, Codes, Floats
from mcmcdiag.engine.reasons import Reason
from mcmcdiag.labelled.labels import CellIndex
from mcmcdiag.verdict.calibration.standard import RHAT_LIMIT
from mcmcdiag.words import ess_text, printable, rhat_text

_FORMULA_STARTS = ("=", "+", "-", "@")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~$&!#]")
_LATEX = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


@dataclass(frozen=True)
class Table:
    """Values and reasons, as (cell, column)."""

    cells: CellIndex
    columns: list[str]
    values: Floats
    reasons: Codes
    attrs: dict[Hashable, str]
    shown: list[str] | None = None
    verdicts: list[str] | None = None

    @classmethod
    def of(
        cls,
        cells: CellIndex,
        columns: Sequence[str],
        parts: Iterable[tuple[Floats, Codes]],
        attrs: dict[Hashable, str],
    ) -> Self:
        """From each variable's values and reasons."""
        values, reasons = (
            np.concatenate([part.reshape(-1, len(columns)) for part in kind])
            for kind in zip(*parts, strict=True)
        )
        return cls(cells, list(columns), values, reasons, attrs)

    @classmethod
    def of_saved(cls, values: xr.Dataset, reasons: xr.Dataset) -> Self:
        """From the two groups of a save."""
        variables = {name: values.variables[name] for name in values.data_vars}
        sizes = {
            name: dict(list(variable.sizes.items())[:-1]) for name, variable in variables.items()
        }
        parts = [
            (variable.values, reasons.variables[name].values)
            for name, variable in variables.items()
        ]
        attrs = {name: text for name, text in values.attrs.items() if name == "skipped_variables"}
        return cls.of(
            CellIndex(sizes, dict(values.indexes)), values["summary"].values.tolist(), parts, attrs
        )

    def showing(self, shown: list[str] | None, verdicts: list[str] | None) -> Self:
        """Only these columns, in this order."""
        known = [*self.columns, "not_estimable", "variable", "verdict"]
        if unknown := [name for name in shown or () if name not in known]:
            hint = " Saved diagnostics have only the probs that they were saved with."
            raise ValueError(
                f"Unknown column {listed(unknown)}. Choose from {listed(known, 40)}."
                + hint * any(re.match(r"(mcse_)?q\d", str(name)) for name in unknown)
            )
        return replace(self, shown=shown and list(dict.fromkeys(shown)), verdicts=verdicts)

    def to_frame(self, *, rounded: bool = False) -> pd.DataFrame:
        """By default, with the columns `not_estimable` and `variable`."""
        index = pd.Index(self.cells.labels(), name="cell")
        content = np.array(self._rounded(), object).T if rounded else self.values
        frame = pd.DataFrame(content.reshape(self.values.shape), index, self.columns, copy=False)
        sizes = np.diff(self.cells.starts).tolist()
        names = pd.Series(list(map(str, self.cells.names))).repeat(sizes)
        frame["not_estimable"], frame["variable"] = self._explanations(), names.array
        frame.attrs = self.attrs
        return frame if self.shown is None else frame.assign(verdict=self.verdicts)[self.shown]

    def to_rows(self) -> list[list[str]]:
        """A header and the rounded rows, with the reason beside each NaN."""
        frame = replace(self, shown=self.shown or self.columns).to_frame(rounded=True)
        columns = {name: column.tolist() for name, column in frame.reset_index().items()}
        for row, column in zip(*self.reasons.nonzero(), strict=True):
            if (name := self.columns[column]) in columns:
                columns[name][row] = f"NaN {Reason(self.reasons[row, column]).name}"
        return as_rows(columns)

    def _explanations(self) -> AnyArray:
        """Such as ``ties: ess_tail, mcse_q95``."""
        texts = np.full(len(self.values), "", dtype=object)
        rows, names = self.reasons.any(-1).nonzero()[0], np.array(self.columns)
        patterns = np.ascontiguousarray(self.reasons[rows]).view(f"S{len(names)}")[:, 0]
        _, examples, kinds = np.unique(patterns, return_index=True, return_inverse=True)
        worded = [
            "; ".join(
                f"{Reason(code).name}: {', '.join(names[codes == code])}"
                for code in sorted(set(codes) - {0})
            )
            for codes in self.reasons[rows[examples]]
        ]
        texts[rows] = np.array(worded, dtype=object)[kinds]
        return texts

    def _rounded(self) -> list[list[str]]:
        values, texts = dict(zip(self.columns, self.values.T, strict=True)), []
        for name, column in values.items():
            if name == "r_hat":
                texts.append([rhat_text(value, RHAT_LIMIT) for value in column.tolist()])
            elif name.startswith("ess"):
                texts.append(list(map(ess_text, column.tolist())))
            else:
                error = column / 10 if name.startswith("mcse") else values[f"mcse_{name}"]
                # With no MCSE to go by, a tenth of the sd is what an ESS of 100 would give.
                error = np.where(np.isnan(error), values["sd"] / 10, error)
                texts.append(_to_the_digit_of(column, error))
        return texts


def as_rows(columns: Mapping[Any, Iterable[str]]) -> list[list[str]]:
    """A header, and then rows that are safe to print."""
    texts = (map(printable, [name, *column]) for name, column in columns.items())
    return list(map(list, zip(*texts, strict=True)))


def comparison_rows(frame: pd.DataFrame) -> list[list[str]]:
    """What `compare` gave, rounded."""
    forms = {"mean_before": "z.4g", "mean_after": "z.4g", "differs": ""}
    columns = {
        name: [format(value, forms.get(str(name), "z.2f")) for value in column.tolist()]
        for name, column in frame.items()
    }
    return as_rows({"cell": frame.index, **columns})


def _to_the_digit_of(values: Floats, errors: Floats) -> list[str]:
    """Each value as far as its error's first digit. With no error, as in a tie, it stands whole."""
    with np.errstate(all="ignore"):
        places = np.floor(np.log10(errors))
    return list(map(_to_the_place, values.tolist(), places.tolist(), strict=False))


def _to_the_place(value: float, place: float) -> str:
    if not math.isfinite(place + value):
        return "NaN" if math.isnan(value) else f"{value:z.12g}"
    if -7 <= place <= 0:
        return f"{value:z.{-int(place)}f}"
    if abs(value) < 10.0**place / 2:
        return "0"
    if 0 < place <= 6:
        return f"{round(value, -int(place)):z.0f}"
    return f"{value:.{max(math.floor(math.log10(abs(value))) - int(place), 0)}e}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )


def aligned(
    rows: Sequence[Sequence[str]], width: float = math.inf, *, last_left: bool = False
) -> str:
    """Columns beside the first. Those past `width` follow in a block below."""
    labels, *columns = zip(*rows, strict=True)
    label_width = max(map(_width, labels))
    first = [label + " " * (label_width - _width(label)) for label in labels]
    blocks: list[list[list[str]]] = []
    used = math.inf
    for column in columns:
        size = max(map(len, column)) + 2
        if not blocks or used + size > width:
            blocks.append([first])
            used = label_width
        used += size
        is_left = last_left and column is columns[-1]
        blocks[-1].append([f"  {text}" if is_left else text.rjust(size) for text in column])
    return "\n\n".join("\n".join(map("".join, zip(*block, strict=True))) for block in blocks)


def as_markdown(rows: Sequence[Sequence[str]]) -> str:
    """With every character that Markdown could act on escaped."""
    header, *body = rows
    escaped = [[_MARKDOWN.sub(r"\\\g<0>", text) for text in row] for row in body]
    lines = [header, [":--", *["--:"] * (len(header) - 1)], *escaped]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def as_latex(rows: Sequence[Sequence[str]]) -> str:
    """A tabular that needs no package."""
    escapes = str.maketrans(_LATEX)
    header, *body = (" & ".join(text.translate(escapes) for text in row) + r" \\" for row in rows)
    opening = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    return "\n".join([opening, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"])


def as_csv(frame: pd.DataFrame) -> str:
    """Unrounded. Text that a spreadsheet would run as a formula starts with an apostrophe."""

    def as_text(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text

    frame = frame.reset_index()
    texts = {
        name: column.map(as_text) for name, column in frame.items() if column.dtype.kind == "O"
    }
    return frame.assign(**texts).to_csv(index=False, lineterminator="\n")  # type: ignore[arg-type]


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """A dict a row, unrounded, with None for the numbers that JSON lacks."""
    frame = frame.reset_index()
    columns = [
        [value if math.isfinite(value) else None for value in column.tolist()]
        if column.dtype.kind == "f"
        else column.tolist()
        for _, column in frame.items()
    ]
    names = list(frame.columns)
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
