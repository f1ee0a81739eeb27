"""A report's figure: all cells at a glance, then the draws that show the cause."""

import io
from typing import Any

import numpy as np

try:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
except ImportError as error:
    raise ImportError("The figure needs matplotlib: pip install matplotlib.") from error

from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.engine.draws import MIN_DRAWS
from mcmcdiag.report import frames
from mcmcdiag.verdict.chance import rhat_by_chance
from mcmcdiag.verdict.judgement import Evidence, Judgement, Trace
from mcmcdiag.verdict.measures import r_hat
from mcmcdiag.verdict.rank_bands import FALSE_ALARMS, RankBand, rank_band
from mcmcdiag.words import counted, printable, shortened

# Okabe and Ito's palette, which stays distinct in every kind of colour blindness.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#8C6D31")
_VERMILION, _GREY = "#D55E00", "0.55"
_MAX_POINTS = 4000
_RHAT_TICKS = (0.5, 0.9, 0.99, 1, 1.01, 1.03, 1.1, 1.3, 2, 5, 10, 100)
_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


class _ReportFigure(Figure):
    """Shows in a notebook without pyplot, which would show it twice and keep it alive."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()


def draw(judgement: Judgement) -> Figure:
    """The whole figure."""
    evidence, culprit = judgement.evidence, judgement.evidence.culprit
    has_trace = culprit is not None and judgement.n_draws >= MIN_DRAWS
    figure = _ReportFigure(figsize=(9, 8.6 if has_trace else 3.6), layout="constrained")
    grid = figure.add_gridspec(
        3 if has_trace else 1, 2, height_ratios=[3, 2, 2.6][: 1 + 2 * has_trace]
    )
    _overview(figure.add_subplot(grid[0, :]), judgement)
    if culprit is not None and has_trace:
        band = rank_band(culprit.draws)
        furthest = np.argsort(-abs(band.differences).max(-1, initial=0), kind="stable")
        chains = np.sort(furthest[: len(_COLOURS)])
        _trace(figure.add_subplot(grid[1, :]), evidence, culprit, chains)
        _ranks(figure.add_subplot(grid[2, 0] if evidence.partner else grid[2, :]), band, chains)
        if evidence.partner:
            _pair(figure.add_subplot(grid[2, 1]), evidence, culprit, evidence.partner, chains)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _name(evidence: Evidence, trace: Trace, width: int = 30) -> str:
    return shortened(printable(evidence.cells.labels(np.array([trace.cell]))[0]), width)


def _legend(axes: Axes) -> None:
    """Outside the axes, where it covers nothing."""
    handles = [line for line in axes.lines if line.get_gid() == "legend"]
    labels = [str(line.get_label()) for line in handles]
    blanks = [""] * len(labels)  # at first, as a label that starts with "_" would be dropped
    legend = axes.legend(
        handles, blanks, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **_LITERAL)


def _key(axes: Axes, label: str, style: str, colour: str, alpha: float = 1) -> None:
    axes.plot([], [], style, color=colour, alpha=alpha, label=label, gid="legend")


def _overview(axes: Axes, judgement: Judgement) -> None:
    evidence, standard = judgement.evidence, judgement.evidence.standard
    values, ess = evidence.measures[r_hat], evidence.measures.ess
    placed, failing = np.isfinite(values) & np.isfinite(ess), evidence.causes >= 0
    owners = evidence.cells.owners(np.arange(len(values)))
    named = evidence.cells.owners(frames.worst_cells(evidence)[: len(_COLOURS)]).tolist()
    kinds = [
        (~np.isin(owners, named), _GREY),
        *zip((owners == n for n in named), _COLOURS, strict=False),
    ]
    for members, colour in sorted(kinds, key=lambda kind: -np.count_nonzero(kind[0])):
        for cells, marker, gid in ((~failing, "o", "passing"), (failing, "X", "failing")):
            count = np.count_nonzero(cells := cells & members & placed)
            size, alpha = (6, 0.85) if count < 300 else (3, 0.5) if count < 10_000 else (1.5, 0.3)
            axes.plot(
                *(ess[cells], values[cells], marker),
                color=colour, markersize=size + 2 * (gid == "failing"), markeredgewidth=0,
                alpha=alpha, rasterized=count > 2000, gid=gid,
            )  # fmt: skip
    for owner, colour in zip(named, _COLOURS, strict=False):
        _key(axes, shortened(printable(str(evidence.cells.names[owner])), 20), "o", colour)
    if kinds[0][0].any():
        _key(axes, "other variables", "o", _GREY)
    _key(axes, f"failing: {np.count_nonzero(failing & placed):,}", "X", "black")
    _key(axes, f"not estimable: {np.count_nonzero(~placed):,}", " ", "black")
    _key(axes, f"R-hat {judgement.max_rhat:g}, ESS {judgement.min_ess:.12g}", "--", "0.35")
    axes.axhline(judgement.max_rhat, color="0.35", linestyle="--", linewidth=1)
    axes.axvline(judgement.min_ess, color="0.35", linestyle="--", linewidth=1)
    high = float(values[placed].max(initial=judgement.max_rhat))
    if placed.any() and standard.superchains is None:
        level = standard.level(FALSE_ALARMS, n_tests=2)
        by_chance = rhat_by_chance(standard, standard.slowest_healthy, level)
        axes.axhspan(0, by_chance, color=_COLOURS[0], alpha=0.08, linewidth=0)
        _key(axes, "within chance if healthy", "s", _COLOURS[0], alpha=0.15)
        high = max(high, by_chance)
    _scales(
        axes, values[placed].min(initial=1), high, np.append(ess[placed], max(judgement.min_ess, 1))
    )
    axes.set_title(
        f"{judgement.verdict.upper()} ({counted(judgement.n_cells, 'cell')} checked)", loc="left"
    )
    _legend(axes)


def _scales(axes: Axes, low: float, high: float, ess: Floats) -> None:
    # Linear near 1, where the limit is, and logarithmic far above it.
    scale = (lambda r: np.arcsinh((r - 1) / 0.01), lambda y: 1 + np.sinh(y) * 0.01)
    axes.set_yscale("function", functions=scale)
    bottom, top = low - 0.003 - (1 - low) / 4, high + (high - 1) / 2
    ticks, room = [1.0], (scale[0](top) - scale[0](bottom)) / 12
    for tick in sorted(_RHAT_TICKS, key=lambda tick: abs(tick - 1.001)):
        if all(abs(scale[0](tick) - scale[0](other)) > room for other in ticks):
            ticks.append(tick)
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_ylim(bottom, top)
    axes.set_xscale("log")
    left, right = ess.min() / 1.5, ess.max() * 1.5
    axes.set_xlim(left, right)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if right < 2000 * left else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.12g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set(xlabel="ESS (the lower of bulk and tail)", ylabel="R-hat")


def _trace(axes: Axes, evidence: Evidence, culprit: Trace, chains: Integers) -> None:
    n_chains, n_draws = culprit.draws.shape
    steps = np.arange(0, n_draws, -(-n_draws // _MAX_POINTS))
    for chain, colour in zip(chains, _COLOURS, strict=False):
        axes.plot(steps, culprit.draws[chain, steps], color=colour, linewidth=0.6, alpha=0.8)
        label = shortened(printable(str(evidence.chain_labels[chain])), 18)
        _key(axes, f"chain {label}", "-", colour)
    if evidence.diverging is not None and evidence.diverging[chains].any():
        flags = evidence.diverging[chains]
        _mark_divergences(axes, flags.nonzero()[1], culprit.draws[chains][flags])
        _key(axes, "divergence", "x", _VERMILION)
    for outcome in evidence.outcomes:
        if outcome.topic == "burn_in":
            axes.axvline(outcome.facts["draws"], color="0.35", linestyle=":")
            _key(axes, "end of burn-in", ":", "0.35")
    which = f": the {len(chains)} most unusual of {n_chains:,} chains" * (len(chains) < n_chains)
    axes.set_title(_name(evidence, culprit, 44) + which, loc="left", fontsize=10, **_LITERAL)
    axes.set(xlabel="draw", yscale=_scale_for(culprit.draws))
    axes.margins(x=0)
    _legend(axes)


def _scale_for(draws: Floats) -> str:
    """A scale's neck shows only on a log axis."""
    low, high = np.quantile(draws, [0.01, 0.99])
    return "log" if draws.min() > 0 and high > 20 * low else "linear"


def _mark_divergences(axes: Axes, x: Floats | Integers, y: Floats) -> None:
    axes.plot(x, y, "x", color=_VERMILION, markersize=5, zorder=3, gid="divergences")


def _ranks(axes: Axes, band: RankBand, chains: Integers) -> None:
    share, width = np.r_[0, band.share, 1], np.pad(band.band, 1)
    axes.fill_between(share, -width, width, color="0.88", linewidth=0)
    for chain, colour in zip(chains, _COLOURS, strict=False):
        axes.plot(share, np.pad(band.differences[chain], 1), color=colour, linewidth=1.2)
    axes.set_title(f"Ranks by chain, with a {1 - FALSE_ALARMS:.0%} band", loc="left", fontsize=10)
    axes.set(xlabel="share of all draws", ylabel="chain's ECDF minus pooled")
    axes.margins(x=0)


def _pair(axes: Axes, evidence: Evidence, culprit: Trace, partner: Trace, chains: Integers) -> None:
    step = -(-len(chains) * culprit.draws.shape[1] // _MAX_POINTS)
    for chain, colour in zip(chains, _COLOURS, strict=False):
        points = partner.draws[chain, ::step], culprit.draws[chain, ::step]
        axes.plot(*points, "o", color=colour, markersize=2, markeredgewidth=0, alpha=0.5)
    if (flags := evidence.diverging) is not None:
        _mark_divergences(axes, partner.draws[flags], culprit.draws[flags])
    axes.set_yscale(_scale_for(culprit.draws))
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.set_xlabel(_name(evidence, partner), **_LITERAL)
    axes.set_ylabel(_name(evidence, culprit, 24), **_LITERAL)
