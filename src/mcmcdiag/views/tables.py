"""Tables of cells as text, CSV and JSON."""

import math
from typing import Any

import numpy as np
import pandas as pd

from mcmcdiag.engine.arrays import Codes
from mcmcdiag.engine.reasons import Reason
from mcmcdiag.words import printable, rounded

_FORMULA_STARTS = ("=", "+", "-", "@")


def with_reasons_as_text(frame: pd.DataFrame, reasons: Codes) -> pd.DataFrame:
    """Add the column `not_estimable`, such as ``ties: ess_tail, mcse_q95``."""
    texts = np.full(len(frame), "", dtype=object)
    rows = reasons.any(-1).nonzero()[0]
    patterns = reasons[rows] @ len(Reason) ** np.arange(reasons.shape[1])
    _, examples, kinds = np.unique(patterns, return_index=True, return_inverse=True)
    worded = [
        "; ".join(
            f"{Reason(code).name}: {', '.join(frame.columns[codes == code])}"
            for code in sorted(set(codes) - {0})
        )
        for codes in reasons[rows[examples]]
    ]
    texts[rows] = np.array(worded, dtype=object)[kinds]
    return frame.assign(not_estimable=texts)


def summary_as_text(frame: pd.DataFrame, reasons: Codes) -> pd.DataFrame:
    """Rounded for reading, with the reason beside each NaN."""
    with np.errstate(all="ignore"):  # a year such as 2003.71 needs more digits than its sd
        offset = np.log10(abs(frame["mean"] / frame["sd"]).to_numpy())
    digits = (np.nan_to_num(offset, posinf=3).clip(1, 12).astype(int) + 3).tolist()
    columns = {"cell": frame.index.tolist()}
    nan_texts = [f"NaN {reason.name}" for reason in Reason]
    for name, codes in zip(frame.columns, reasons.T.tolist(), strict=True):
        rows = zip(frame[name].tolist(), codes, digits, strict=True)
        columns[name] = [
            nan_texts[code] if code else rounded(name, value, 4 if name == "sd" else n_digits)
            for value, code, n_digits in rows
        ]
    return pd.DataFrame(columns, dtype=object)


def aligned(texts: pd.DataFrame, width: int | None = None) -> str:
    """Columns of text beside the column `cell`. Those past `width` follow in a block below."""
    labels = pd.Index([printable(label) for label in texts["cell"]], dtype=object)
    table = texts.drop(columns="cell").set_axis(labels).rename_axis(columns="cell")
    with pd.option_context("display.unicode.east_asian_width", not "".join(labels).isascii()):
        lines = table.to_string(line_width=width).splitlines()
    return "\n".join(line.removesuffix("\\").rstrip() for line in map(str.rstrip, lines))


def as_csv(frame: pd.DataFrame) -> str:
    """Unrounded. A label that a spreadsheet would run as a formula starts with an apostrophe."""
    labels = [
        f"'{label}" if label.lstrip().startswith(_FORMULA_STARTS) else label
        for label in map(printable, frame.index)
    ]
    return frame.set_axis(pd.Index(labels, name=frame.index.name)).to_csv(lineterminator="\n")


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """A dict a row, unrounded, with None for the numbers that JSON lacks."""
    frame = frame.reset_index()
    columns = [
        [value if math.isfinite(value) else None for value in column.tolist()]
        if column.dtype.kind == "f"
        else column.tolist()
        for _, column in frame.items()
    ]
    return [dict(zip(frame.columns, row, strict=True)) for row in zip(*columns, strict=True)]
