"""ArviZ's trace and rank plots of the group means."""

import warnings
from typing import Any

from matplotlib.figure import Figure

from dberm_pymc.plots.style import BLUE, GREEN, ORANGE, PAGE_WIDTH, RED, literal, styled
from dberm_pymc.results.fit import Fit

_MOST_PANELS, _COLUMNS = 18, 3


def traces(fit: Fit) -> Figure:
    """Each chain's path. The chains should overlap, without drifting. Of many cells, the first are drawn."""
    return _draw("plot_trace", fit, visuals={"trace": {"width": 0.3}})


def ranks(fit: Fit) -> Figure:
    """How far each chain's ranks depart from uniform. A small p says that the chains differ."""
    return _draw("plot_rank", fit, thin=True)


@styled
def _draw(plot: str, fit: Fit, **options: Any) -> Figure:
    import arviz_plots
    import matplotlib.pyplot as plt

    names = [f"mu_{name}" for name in fit.variant.pooled]
    means = fit.idata.posterior.to_dataset()[names].isel(group=slice(_MOST_PANELS // len(names)))
    labels = [f"{number}. {literal(str(label), 18)}" for number, label in enumerate(means["group"].values, 1)]
    means = means.assign_coords(group=labels)
    rows = -(-len(names) * means.sizes["group"] // _COLUMNS)
    height, colours = 0.4 + 1.2 * rows, [BLUE, RED, GREEN, ORANGE]
    options |= {"col_wrap": _COLUMNS, "figure_kwargs": {"figsize": (PAGE_WIDTH, height), "layout": "none"}}
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # ArviZ's own calls to xarray
        collection = getattr(arviz_plots, plot)(means, backend="matplotlib", color=colours, **options)
    figure: Figure = collection.viz["figure"].item()
    figure.subplots_adjust(0.09, 0.45 / height, 0.98, 1 - 0.35 / height, wspace=0.3, hspace=0.85)
    for ax in figure.axes[: max(len(names) * means.sizes["group"] - _COLUMNS, 0)]:
        ax.set_xlabel("")
    plt.close(figure)
    return figure
