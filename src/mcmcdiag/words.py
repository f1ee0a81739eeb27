"""Small pieces of sentences, and users' text made safe to print."""

import math
import unicodedata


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


def rounded(column: str, value: float, digits: int = 4) -> str:
    """A value as people read it. `digits` is for estimates, not for their diagnostics."""
    if math.isnan(value):
        return "NaN"
    if column == "r_hat" and value < 1000:
        return f"{value:.3f}"
    if column.startswith("ess"):
        return str(int(value))  # down, so that 399.6 does not seem to meet a target of 400
    return f"{value:.2g}" if column.startswith("mcse") else f"{value:z.{digits}g}"
