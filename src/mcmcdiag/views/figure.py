"""A report's figure: all cells at a glance, then the worst few chain by chain."""

import io
from typing import TYPE_CHECKING

import numpy as np

try:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
except ImportError as error:
    raise ImportError("The figure needs matplotlib: pip install matplotlib.") from error

from scipy.special import ndtr

from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.engine.blocks import estimate_cells
from mcmcdiag.engine.conventions import PAPER
from mcmcdiag.estimators import summary
from mcmcdiag.words import counted, printable, rounded, shortened

if TYPE_CHECKING:
    from mcmcdiag.views.report import Report

# Okabe and Ito's palette, which stays distinct in every kind of colour blindness.
_BLUE, _VERMILION = "#0072B2", "#D55E00"
_CHAIN_COLOURS = (_BLUE, "#E69F00", "#009E73", "#CC79A7", "#56B4E9", _VERMILION, "#000000")
_MAX_TRACE_POINTS, _N_BINS = 2000, 20
_RHAT_TICKS = (0.5, 0.9, 0.99, 1, 1.01, 1.03, 1.1, 1.3, 2, 5, 10, 100)


class _ReportFigure(Figure):
    """Shows in a notebook without pyplot, which would show it twice and keep it alive."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()


def draw(report: "Report") -> Figure:
    """The whole figure."""
    traces = report.evidence.traces
    figure = _ReportFigure(figsize=(9, 3.6 + 1.7 * len(traces)), layout="constrained")
    grid = figure.add_gridspec(
        1 + len(traces), 2, height_ratios=[2.1, *[1] * len(traces)], width_ratios=[3, 2]
    )
    _overview(figure.add_subplot(grid[0, :]), report)
    for row, (cell, label, draws) in enumerate(traces, start=1):
        trace, ranks = figure.add_subplot(grid[row, 0]), figure.add_subplot(grid[row, 1])
        _chains(trace, ranks, draws, report.evidence.chain_labels)
        r_hat, ess = report.evidence.r_hat[cell], report.evidence.ess[cell]
        numbers = f"R-hat {rounded('r_hat', r_hat)}, ESS {rounded('ess', ess)}"
        title = f"{row}. {printable(shortened(label))}: {numbers}"
        trace.set_title(title, loc="left", fontsize=10, parse_math=False, usetex=False)
        if row == 1:
            ranks.set_title("Ranks by chain (flat if mixed)", loc="left", fontsize=10)
        if row == len(traces):
            trace.set_xlabel("draw")
            ranks.set_xlabel("rank, as a share of all draws")
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _overview(axes: Axes, report: "Report") -> None:
    r_hat, ess = report.evidence.r_hat, report.evidence.ess
    placed = np.isfinite(r_hat) & np.isfinite(ess)
    failing = placed & ((r_hat > report.max_rhat) | (ess < report.min_ess))
    for cells, colour, marker, name in (
        (placed & ~failing, _BLUE, "o", "within both limits"),
        (failing, _VERMILION, "X", "outside a limit"),
    ):
        count = np.count_nonzero(cells)
        size, alpha = (6, 0.85) if count < 300 else (3, 0.5) if count < 10_000 else (1.5, 0.3)
        axes.plot(
            *(ess[cells], r_hat[cells], marker),
            color=colour, markersize=size, markeredgewidth=0, alpha=alpha, rasterized=count > 2000,
        )  # fmt: skip
        axes.plot([], [], marker, color=colour, label=f"{name}: {count:,}")
    # The worst at full size, or a lone one would be lost among faint dots.
    (outside,) = failing.nonzero()
    worst = outside[np.r_[ess[outside].argsort()[:10], r_hat[outside].argsort()[-10:]]]
    axes.plot(ess[worst], r_hat[worst], "X", color=_VERMILION, markeredgewidth=0, markersize=7)
    axes.plot([], [], " ", label=f"not estimable: {np.count_nonzero(~placed):,}")
    if not placed.any():
        axes.text(0.25, 0.3, "No cell has both numbers.", ha="center", transform=axes.transAxes)
    limits = f"R-hat {report.max_rhat:g}, ESS {report.min_ess:.12g}"
    axes.axhline(report.max_rhat, color="0.35", linestyle="--", linewidth=1, label=limits)
    axes.axvline(report.min_ess, color="0.35", linestyle="--", linewidth=1)
    for number, (cell, _, _) in enumerate(report.evidence.traces, start=1):
        if placed[cell]:
            point = (ess[cell], r_hat[cell])
            axes.annotate(str(number), point, xytext=(4, 4), textcoords="offset points")

    # Linear near 1, where the limit is, and logarithmic far above it.
    scale = (lambda r: np.arcsinh((r - 1) / 0.01), lambda y: 1 + np.sinh(y) * 0.01)
    axes.set_yscale("function", functions=scale)
    low, high = r_hat[placed].min(initial=1), r_hat[placed].max(initial=report.max_rhat)
    axes.set_yticks(_RHAT_TICKS, [f"{tick:g}" for tick in _RHAT_TICKS])
    axes.set_ylim(low - 0.003 - (1 - low) / 4, high + (high - 1) / 2)
    axes.set_xscale("log")
    target = max(report.min_ess, 1)
    left, right = ess[placed].min(initial=target) / 1.5, ess[placed].max(initial=target) * 1.5
    axes.set_xlim(left, right)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if right < 2000 * left else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.12g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set(xlabel="ESS (the lower of bulk and tail)", ylabel="R-hat")
    axes.set_title(
        f"{report.verdict.upper()} ({counted(report.n_cells, 'cell')} checked)", loc="left"
    )
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize=9)


def _chains(trace: Axes, ranks: Axes, draws: Floats, labels: list[str]) -> None:
    """With more chains than colours, those whose ranks are least even."""
    n_chains, n_draws = draws.shape
    scores, _ = estimate_cells(
        draws, lambda cell: summary.normal_scores(cell, False), convention=PAPER, shape=draws.shape
    )
    edges = np.linspace(0, 1, _N_BINS + 1)
    counts: Integers = np.array([np.histogram(ndtr(chain), edges)[0] for chain in scores])
    unevenness = np.square(counts - counts.mean(0)).sum(-1)
    shown = np.sort(np.argsort(-unevenness, kind="stable")[: len(_CHAIN_COLOURS)])
    steps = np.arange(0, n_draws, -(-n_draws // _MAX_TRACE_POINTS))
    heights = 0.9 * counts / counts[shown].max()
    for level, (chain, colour) in enumerate(zip(shown, _CHAIN_COLOURS, strict=False)):
        trace.plot(steps, draws[chain, steps], color=colour, linewidth=0.6, alpha=0.8)
        ranks.stairs(level + heights[chain], edges, baseline=level, fill=True, color=colour)
        ranks.stairs(level + heights.mean(0), edges, baseline=None, color="0.3", linewidth=0.6)
    names = [printable(shortened(labels[chain])) for chain in shown]
    ranks.set_yticks(np.arange(len(shown)) + 0.4, names, fontsize=8, parse_math=False, usetex=False)
    ranks.set_ylabel("chain" if len(shown) == n_chains else f"{len(shown)} of {n_chains} chains")
    trace.margins(x=0)
    ranks.margins(x=0)
