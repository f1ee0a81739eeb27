"""The panels that show draws."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.report.exhibit import Exhibit
from mcmcdiag.report.overview import COLOURS, GREY, LITERAL, VERMILION, key, legend, name
from mcmcdiag.report.sentences import named_chains
from mcmcdiag.verdict.calibration.rank_bands import FALSE_ALARMS, rank_band
from mcmcdiag.verdict.causes.cause import Trace

_MAX_POINTS, _MAX_DIVERGENCES = 4000, 300
_HUGE = 1e100
_FUNNELS = ("funnel", "pinned_offsets")


def _plottable(trace: Trace) -> Trace:
    """Matplotlib overflows near the largest floats."""
    if (size := abs(trace.draws).max()) < _HUGE:
        return trace
    power = int(np.log10(size)) - 50
    return Trace(f"{name(trace.label)} / 1e{power}", trace.draws / 10.0**power)


def _some[T: np.generic](values: np.typing.NDArray[T], most: int) -> np.typing.NDArray[T]:
    return values.ravel()[:: -(-values.size // most) or 1]


class Panels:
    """Each method draws one panel. Chains have the same colours in all."""

    def __init__(self, exhibit: Exhibit) -> None:
        first = exhibit.findings[0] if exhibit.findings else None
        self._topic, self._facts = (first.topic, first.facts) if first else ("", {})
        self._shown, self._diverging = list(map(_plottable, exhibit.shown)), exhibit.diverging
        self._is_rescaled = any(abs(draws).max() >= _HUGE for _, draws in exhibit.shown)
        self._band = rank_band(self._shown[0].draws)
        labels, oddness = exhibit.chain_labels, abs(self._band.differences).max(-1, initial=0)
        oddest = np.sort(np.argsort(-oddness, kind="stable")[: len(COLOURS)])
        groups = self._facts.get("groups") or [[labels[chain]] for chain in oddest]
        self._kinds = [
            (name(named_chains(group)), np.isin(labels, group).nonzero()[0], colour)
            for group, colour in zip(groups, COLOURS, strict=False)
        ]

    def of_the_cause(self) -> list[Callable[[Axes], None]]:
        """Nothing, if the trace shows it."""
        if self._topic == "wall" and not self._is_rescaled:
            return [self._edge]
        return [self._pair] if len(self._shown) > 1 else []

    def _keys(self, marker: str) -> list[tuple[str, Artist]]:
        return [(label, key(marker, colour)) for label, _, colour in self._kinds]

    def _divergences(self, axes: Axes, x: Floats | Integers, y: Floats) -> list[tuple[str, Artist]]:
        if (flags := self._diverging) is None or not flags.any():
            return []
        points = (_some(values[flags], _MAX_DIVERGENCES) for values in (x, y))
        (marks,) = axes.plot(*points, "x", color=VERMILION, ms=4, zorder=3, gid="divergences")
        return [("divergence", marks)]

    def _pair(self, axes: Axes) -> None:
        """A funnel's effects against their scale, a ridge, or modes against their log density."""
        (x_label, x), (y_label, y), facts = *self._shown[:2], self._facts
        for _, chains, colour in self._kinds:
            points = (_some(values[chains], _MAX_POINTS // 4) for values in (x, y))
            axes.plot(*points, "o", color=colour, ms=2.5, mew=0, alpha=0.6)
        keys = self._keys("o") + self._divergences(axes, x, y)
        if self._topic == "ridge" and not self._is_rescaled:
            along, is_log = np.linspace(x.min(), x.max()), facts["is_log"]
            fitted = facts["offset"] + facts["slope"] * (np.log(abs(along)) if is_log else along)
            fitted = np.sign(y[0, 0]) * np.exp(fitted) if is_log else fitted
            keys.append(("fitted combination", axes.plot(along, fitted, "k--", linewidth=1)[0]))
        if (self._topic in _FUNNELS and x.min() > 0) or _scale_for(x) == "log":
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
        if self._topic in _FUNNELS:  # a few far draws would flatten the neck
            axes.set_ylim(*np.quantile(y, (0.002, 0.998)))
        else:
            axes.set_yscale(_scale_for(y))
        axes.set_xlabel(name(x_label, 60), **LITERAL)
        axes.set_ylabel(name(y_label, 44), **LITERAL)
        legend(axes, keys)

    def _edge(self, axes: Axes) -> None:
        label, draws = self._shown[0]
        axes.hist(draws.ravel(), 60, color=COLOURS[0])
        keys = [("all draws", key("s", COLOURS[0]))]
        if self._diverging is not None:
            bins = np.histogram_bin_edges(draws, 60).tolist()
            axes.hist(draws[self._diverging], bins, color=VERMILION, histtype="step", linewidth=1.5)
            keys.append(("divergent draws", key("-", VERMILION)))
        edge = self._facts["edge"]
        keys.append((f"wall at {edge:.4g}", axes.axvline(edge, color="black", linestyle="--")))
        axes.margins(x=0.15)
        axes.set_xlabel(name(label, 60), **LITERAL)
        axes.set_ylabel("draws")
        legend(axes, keys)

    def trace(self, axes: Axes) -> None:
        """Of the first cell shown. A far start is magnified."""
        (label, draws), keys = self._shown[0], self._keys("-")
        steps, n_drawn = np.arange(draws.shape[1]), 0
        if self._topic == "burn_in":
            cut = self._facts["draws"]
            steps = steps[: 4 * cut]
            keys.append((f"cut at {cut:,}", axes.axvline(cut, color="black", linestyle="--")))
        look: dict[str, Any] = {"linewidth": 0.6, "alpha": 0.8}
        for _, chains, colour in self._kinds:
            some, chains = _some(steps, _MAX_POINTS), chains[:4]
            axes.plot(some, draws[chains][:, some].T, color=colour, **look)
            n_drawn += len(chains)
        keys += self._divergences(axes, np.indices(draws.shape)[1], draws)
        which = f": {n_drawn} of {len(draws):,} chains" * (n_drawn < len(draws))
        axes.set_title(name(label, 60) + which, loc="left", fontsize=10, **LITERAL)
        axes.set(xlabel="draw", xlim=(0, steps[-1]), yscale=_scale_for(draws))
        if self._topic == "improper" and draws.min() < 0:
            axes.set_yscale("symlog", linthresh=max(np.quantile(abs(draws), 0.05), 1))
            axes.set_ylim(draws.min(), draws.max())
        legend(axes, keys)

    def ranks(self, axes: Axes) -> None:
        """Each chain's share of draws below the pooled quantiles."""
        share, width = np.r_[0, self._band.share, 1], np.pad(self._band.band, 1).clip(max=1)
        axes.fill_between(share, -width, width, color=GREY, alpha=0.2, linewidth=0)
        for _, chains, colour in self._kinds:
            lines = np.pad(self._band.differences[chains[:4]], ((0, 0), (1, 1)))
            axes.plot(share, lines.T, color=colour, linewidth=1.2)
        axes.set_title(f"Its ranks, with a {1 - FALSE_ALARMS:.0%} band", loc="left", fontsize=10)
        axes.set(xlabel="share of all draws", ylabel="chain's ECDF minus pooled", xlim=(0, 1))


def _scale_for(draws: Floats) -> str:
    """A scale's neck shows only on a log axis."""
    low, high = np.quantile(draws, [0.01, 0.99])
    return "log" if draws.min() > 0 and high > 20 * low else "linear"
