"""The panel of R-hat against ESS, and the style that all panels share."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.lines import Line2D

from mcmcdiag.engine.arrays import Floats
from mcmcdiag.report.exhibit import Exhibit
from mcmcdiag.verdict.measures import r_hat
from mcmcdiag.words import counted, printable, shortened

# Okabe and Ito's palette, which stays distinct in every kind of colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#8C6D31")
VERMILION, GREY = "#D55E00", "0.45"
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_CROWD = 500
"""More points than this would hide each other, so their density is drawn."""
_RHAT_TICKS = (0.9, 0.99, 1, 1.01, 1.03, 1.1, 1.3, 2, 5, 100)


def name(label: object, width: int = 30) -> str:
    """Users' text, short enough for a figure."""
    return shortened(printable(str(label)), width)


def key(marker: str, colour: str) -> Artist:
    """A legend's sample of a marker, or of a line."""
    is_line = marker in ("-", "--")
    return Line2D([], [], color=colour, ls=marker if is_line else "", marker=marker * (not is_line))


def legend(axes: Axes, keys: list[tuple[str, Artist]]) -> None:
    """Outside the axes, where it covers nothing."""
    blanks = [""] * len(keys)  # at first, as a label that starts with "_" would be dropped
    where: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    drawn = axes.legend([sample for _, sample in keys], blanks, fontsize=8, **where)
    for text, (label, _) in zip(drawn.get_texts(), keys, strict=True):
        text.set(text=label, **LITERAL)


def _height(rhat: Floats | float) -> Floats:
    """Linear near 1, where the limit is, and logarithmic far above it."""
    return np.asarray(np.arcsinh((rhat - 1) / 0.01))


def draw_overview(axes: Axes, exhibit: Exhibit) -> None:
    """Every cell, and by name the worst of the first variables."""
    standard, target = exhibit.standard, max(exhibit.standard.ess_target, 1)
    x, y = np.log10(exhibit.measures.ess), _height(exhibit.measures[r_hat])
    placed, failing = np.isfinite(x + y), exhibit.causes >= 0
    across = np.r_[x[placed], np.log10(target)]
    up = np.r_[y[placed], 0, _height(standard.rhat_limit)]
    box = across.min() - 0.15, across.max() + 0.15, up.min() - 0.2, up.max() + 0.2
    keys = []
    for kind, cells, marker, colour in (
        ("passing", placed & ~failing, "o", GREY),
        ("failing", placed & failing, "X", VERMILION),
    ):
        if (count := np.count_nonzero(cells)) > _CROWD:
            shades = LinearSegmentedColormap.from_list(kind, ["white", colour])
            look: dict[str, Any] = {"cmap": shades, "norm": LogNorm(0.1), "linewidths": 0}
            axes.hexbin(x[cells], y[cells], gridsize=(60, 20), extent=box, mincnt=1, **look)
        else:
            axes.plot(x[cells], y[cells], marker, color=colour, ms=5, mew=0, alpha=0.8, gid=kind)
        keys.append((f"{kind}{' or blamed' * (kind == 'failing')}: {count:,}", key(marker, colour)))
    if n_unplaced := np.count_nonzero(~placed):
        keys.append((f"not estimable: {n_unplaced:,}", key("", GREY)))
    worst = exhibit.worst_cells[placed[exhibit.worst_cells]][:4]
    for cell, label, colour in zip(worst, exhibit.cells.labels(worst), COLOURS, strict=False):
        (ring,) = axes.plot(x[cell], y[cell], "o", ms=10, mfc="none", mec=colour, mew=1.5)
        keys.append((name(label, 22), ring))
    axes.axhline(float(up[-1]), color=GREY, linestyle="--", linewidth=1)
    axes.axvline(across[-1], color=GREY, linestyle="--", linewidth=1)
    keys.append((f"R-hat {standard.rhat_limit:g}, ESS {standard.ess_target:g}", key("--", GREY)))
    steps = (1, 2, 5) if box[1] - box[0] < 2.2 else (1,)
    sizes = [step * 10**power for power in range(13) for step in steps]
    axes.set_xticks(np.log10(sizes), [f"{size:,}" for size in sizes])
    axes.set_yticks(_height(np.array(_RHAT_TICKS)), [f"{tick:g}" for tick in _RHAT_TICKS])
    axes.set(xlim=box[:2], ylim=box[2:], xlabel="ESS (the lower of bulk and tail)")
    axes.set_ylabel(standard.rhat_name)
    axes.set_title(
        f"All {counted(len(x), 'cell')}. Some cross a line by chance", loc="left", fontsize=10
    )
    legend(axes, keys)
