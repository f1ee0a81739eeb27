"""Names for cells, such as ``theta[Choate]``."""

import itertools
import unicodedata
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from mcmcdiag.core.arrays import Integers
from mcmcdiag.labelled.selection import Posterior, indexed


def cell_labels(posterior: Posterior, name: Hashable, cells: Integers | None = None) -> list[str]:
    """The labels of a variable's cells at the given flat positions, or of them all."""
    sizes = posterior.cell_sizes(name)
    if not sizes:
        return [str(name)] * (1 if cells is None else len(cells))
    if cells is None:
        keys: Any = itertools.product(*(dim_labels(posterior, dim) for dim in sizes))
    else:
        positions = zip(sizes, np.unravel_index(cells, tuple(sizes.values())), strict=True)
        keys = zip(*(dim_labels(posterior, dim, along) for dim, along in positions), strict=True)
    return [f"{name}[{key}]" for key in map(", ".join, keys)]


def dim_labels(posterior: Posterior, dim: Hashable, positions: Integers | None = None) -> list[str]:
    """A dim's labels as text; positions where it has none."""
    index = indexed(posterior.dataset, [dim]).get_index(dim)
    if positions is not None:
        index = index[positions]
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
        return index.astype(str).tolist()  # dates without their midnight
    if index.dtype.kind == "f":
        return list(map(str, index.to_numpy()))  # float32 without float64's digits
    return list(map(_as_text if index.dtype == object else str, index.tolist()))


def _as_text(label: object) -> str:
    if isinstance(label, tuple):
        return f"({', '.join(map(_as_text, label))})"
    return label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)


def printable(text: str) -> str:
    """With line breaks and the characters that steer a terminal written as escapes."""
    if text.isprintable():
        return text
    return "".join(repr(char)[1:-1] if _steers(char) else char for char in text)


def _steers(char: str) -> bool:
    reorders = unicodedata.bidirectional(char) in ("LRO", "RLO", "LRE", "RLE", "LRI", "RLI", "FSI")
    return reorders or unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp")


def shortened(label: str, width: int = 44) -> str:
    """A label that leaves room for a sentence around it."""
    return label if len(label) <= width else f"{label[: width - 15]}...{label[-12:]}"


def counted(count: int, noun: str) -> str:
    """Such as ``1 cell`` or ``1,200 cells``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(labels: list[str], count: int) -> str:
    """The first few labels of `count`, showing that there are more."""
    return ", ".join([*labels, "..."] if count > len(labels) else labels)
