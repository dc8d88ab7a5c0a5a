"""Figures. A function of one session returns Axes; one of a whole fit returns a Figure."""

from dberm_pymc.plots.chains import ranks, traces
from dberm_pymc.plots.groups import forest, shrinkage, trajectories
from dberm_pymc.plots.pages import pages
from dberm_pymc.plots.planning import power, prior_predictive
from dberm_pymc.plots.sessions import cumulative, irts, qq, rate, survivor

__all__ = [
    "cumulative",
    "forest",
    "irts",
    "pages",
    "power",
    "prior_predictive",
    "qq",
    "ranks",
    "rate",
    "shrinkage",
    "survivor",
    "traces",
    "trajectories",
]
