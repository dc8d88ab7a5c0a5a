"""The self-contained HTML report."""

from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from dberm_pymc.arguments import as_path
from dberm_pymc.checks.checking import Checks, check
from dberm_pymc.design.margins import nuisances
from dberm_pymc.errors import listing
from dberm_pymc.files import PathLike, atomic
from dberm_pymc.measures import MEASURES
from dberm_pymc.reporting import misfit, prose, tables
from dberm_pymc.reporting.command import command
from dberm_pymc.reporting.figures import Shown, drawing
from dberm_pymc.reporting.headline import headline
from dberm_pymc.reporting.methods import methods
from dberm_pymc.results.fit import Fit, as_fit
from dberm_pymc.results.session_measures import stated_span


def report(
    fit: Fit,
    path: PathLike = "report.html",
    *,
    figures: PathLike | None = None,
    checks: Checks | None = None,
    sensitivity: pd.DataFrame | None = None,
) -> Path:
    """Write one HTML page that needs no network, and return its path.

    Parameters
    ----------
    figures
        A folder in which to write the figures as files too.
    checks
        The result of `check`, if you already have it.
    sensitivity
        The result of `sensitivity`, to include.

    Examples
    --------
    >>> dberm.report(fit, "report.html", figures="figures")
    """
    fit, path = as_fit(fit), as_path(path)
    with drawing(fit, None if figures is None else as_path(figures)) as finish_figures:
        checks = checks or check(fit, seed=fit.record.seed)
        write_page(path, render(fit, checks, finish_figures(), sensitivity))
    return path


def write_page(path: Path, page: str) -> None:
    """A failed write leaves an old page as it was."""
    with atomic(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def render(fit: Fit, checks: Checks, figures: dict[str, Shown], sensitivity: pd.DataFrame | None = None) -> str:
    """Fill in the template. Everything is escaped."""
    groups, effects = fit.groups(), fit.effects()
    factors = ", ".join(fit.labels.groups)
    context: dict[str, Any] = {
        "fit": fit,
        "checks": checks,
        "figures": figures,
        "headline": headline(fit),
        "misfits": misfit.misfits(checks),
        "remedies": misfit.remedies(fit, checks),
        "fragile": [] if sensitivity is None else prose.fragile(sensitivity),
        "sampled": prose.sampled_variant(fit),
        "comparisons": prose.comparisons(fit, effects),
        "fixed": prose.fixed_parameters(fit),
        "strays": prose.strays(fit),
        "convergence": prose.convergence(fit),
        "methods": methods(fit),
        "command": command(fit),
        "totals": tables.totals(fit.data, [fit.group_of(session) for session in fit.data.sessions], factors or "Group"),
        "factors": factors,
        "account": tables.account(fit.labelled(fit.data.summary())),
        "selection": tables.selection(fit.selection) if fit.selection else None,
        "medians": tables.medians(fit, groups),
        "measures": tables.medians(fit, groups, fit.measurer.shown),
        "span": [f"{seconds / 60:g}" for seconds in np.round(stated_span(fit.data))],
        "sources": tables.sources(fit),
        "bounded": groups["rests_on_prior"].any(),
        "sunk": (groups["rests_on_prior"] & groups["parameter"].isin(MEASURES)).any(),
        "averaged": listing(nuisances(fit.problem.design)),
        "spreads": tables.spreads(fit, groups),
        "ratios": tables.ratios(fit, effects),
        "two_stage": tables.ratios(fit, fit.two_stage()),
        "sensitivity": None if sensitivity is None else tables.sensitivity(sensitivity, fit.variant),
        "overall": misfit.overall_table(checks),
        "counts": misfit.counts_table(fit, checks),
        "flagged": misfit.flagged_table(fit, checks),
        "slowest": _slowest(fit),
    }
    loader = jinja2.PackageLoader(__package__, ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.get_template("report.html.jinja").render(context)


def _slowest(fit: Fit) -> pd.DataFrame:
    table = fit.diagnostics.loc[fit.diagnostics[["ess_bulk", "ess_tail"]].min(axis=1).nsmallest(8).index]
    table = table.round({"r_hat": 3, "geweke_z": 1}).assign(
        **{name: table[name].map("{:.0f}".format) for name in ("ess_bulk", "ess_tail")}
    )
    return table.set_axis(["Variable", "Of", "Bulk ESS", "Tail ESS", "R-hat", "Geweke z"], axis=1)
