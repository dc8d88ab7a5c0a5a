"""Every session of a fit, up to fifteen to the page."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from dberm_pymc.fitted import Fitted
from dberm_pymc.plots.rulers import use_rulers
from dberm_pymc.plots.sessions import SessionPlot
from dberm_pymc.plots.style import PAGE_WIDTH, Sheet, styled

_COLUMNS, _MOST_ROWS = 3, 5
# Inches. They are fixed because fitting a layout to its labels takes longer than all the drawing.
_PANEL_HEIGHT, _LEFT, _BOTTOM, _TOP = 1.6, 0.7, 0.5, 0.55


def pages(plot: SessionPlot, fit: Fitted) -> Iterator[Figure]:
    """Pages of equal size that apply one of the session plots to each responding session.

    Parameters
    ----------
    plot
        `irts`, `rate`, `survivor`, `cumulative` or `qq`. On its own, each draws one session: ``plot(fit, "R1", ax)``.

    Examples
    --------
    >>> next(dberm.plots.pages(dberm.plots.irts, fit)).savefig("irts.pdf")
    """
    count = len(fit.data.responding)
    rows = -(-count // _COLUMNS)
    each = _COLUMNS * -(-rows // -(-rows // _MOST_ROWS))
    for first in range(0, count, each):
        yield _page(plot, fit, range(first, min(first + each, count)))


@styled
def _page(plot: SessionPlot, fit: Fitted, indices: range) -> Figure:
    columns, rows = min(_COLUMNS, len(indices)), -(-len(indices) // _COLUMNS)
    width, height = PAGE_WIDTH * (columns + 1) / (_COLUMNS + 1), rows * _PANEL_HEIGHT + _BOTTOM + _TOP - 0.3
    figure = Sheet((width, height))
    figure.subplots_adjust(_LEFT / width, _BOTTOM / height, 0.98, 1 - _TOP / height, wspace=0.32, hspace=0.45)
    entries: dict[str, object] = {}
    for place, index in enumerate(indices):
        ax = plot(fit, index, figure.add_subplot(rows, columns, place + 1))
        ax.locator_params(axis="x", nbins=4)
        if place < len(indices) - columns:
            ax.set_xlabel("")
        if place % columns:
            ax.set_ylabel("")
        use_rulers(ax)
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    figure.legend(
        list(entries.values()), list(entries), loc="upper center", ncols=2 * columns + 1, markerscale=1.6, fontsize=7
    )
    return figure
