"""A report's figure: the diagnosis, the draws that show it, and all cells at a glance."""

import io
import textwrap

import numpy as np

try:
    from matplotlib.figure import Figure
except ImportError as error:
    raise ImportError("The figure needs matplotlib: pip install matplotlib.") from error

from mcmcdiag.engine.draws import MIN_DRAWS
from mcmcdiag.report.exhibit import Exhibit
from mcmcdiag.report.outline import Outline
from mcmcdiag.report.overview import LITERAL, draw_overview
from mcmcdiag.report.panels import Panels
from mcmcdiag.words import printable


class _ReportFigure(Figure):
    """Shows in a notebook without pyplot, which would show it twice and keep it alive."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()


def draw(exhibit: Exhibit, verdict: str, outline: Outline) -> Figure:
    """The first panel is the largest, and holds the evidence."""
    figure = _ReportFigure(figsize=(9.5, 3.6), layout="constrained")
    title = [f"{verdict.upper()}: {outline.headline}.", *(words for _, words in outline.lead[:1])]
    lines = (textwrap.fill(printable(line), 100, max_lines=3) for line in title)
    figure.suptitle("\n".join(lines), x=0.01, ha="left", fontsize=11, **LITERAL)
    has_draws = exhibit.shown and all(np.isfinite(draws).all() for _, draws in exhibit.shown)
    if has_draws and exhibit.standard.n_draws >= MIN_DRAWS:
        panels = Panels(exhibit)
        rows = [*panels.of_the_cause(), panels.trace]
        figure.set_figheight(5.5 + 1.7 * len(rows))
        grid = figure.add_gridspec(len(rows) + 1, 3, height_ratios=[4, *[1.5] * len(rows[1:]), 2.4])
        for row, panel in enumerate(rows):
            panel(figure.add_subplot(grid[row, :]))
        panels.ranks(figure.add_subplot(grid[-1, 0]))
        draw_overview(figure.add_subplot(grid[-1, 1:]), exhibit)
    else:
        draw_overview(figure.add_subplot(), exhibit)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure
