"""Figures. A function of one session returns Axes; one of a whole fit returns a Figure."""

from dberm_pymc.plots.chains import ranks, traces
from dberm_pymc.plots.course import response_rate, trajectories
from dberm_pymc.plots.estimates import estimates, shrinkage
from dberm_pymc.plots.pages import pages
from dberm_pymc.plots.planning import power, prior_predictive
from dberm_pymc.plots.ratios import forest, sources
from dberm_pymc.plots.sessions import cumulative, irts, qq, rate, survivor

__all__ = [
    "cumulative",
    "estimates",
    "forest",
    "irts",
    "pages",
    "power",
    "prior_predictive",
    "qq",
    "ranks",
    "rate",
    "response_rate",
    "shrinkage",
    "sources",
    "survivor",
    "traces",
    "trajectories",
]
