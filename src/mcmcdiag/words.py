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


def rhat_text(value: float, limit: float) -> str:
    """Three decimals, rounded up where rounding down would hide that it is above the limit."""
    if not value < 1000:
        return "NaN" if math.isnan(value) else f"{value:.3g}"
    return f"{math.ceil(value * 1000) / 1000 if value > limit >= round(value, 3) else value:.3f}"


def ess_text(value: float) -> str:
    """Rounded down, so that 399.6 does not seem to meet a target of 400."""
    return str(int(value)) if math.isfinite(value) else "NaN"


def rounded_up(count: float) -> int:
    """To two significant digits."""
    step: int = 10 ** max(int(math.log10(count)) - 1, 0)
    return math.ceil(count / step) * step
