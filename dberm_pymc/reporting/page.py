"""The self-contained HTML report."""

from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from dberm_pymc.arguments import as_path
from dberm_pymc.checks.checking import LEVEL, Checks, check
from dberm_pymc.design.margins import nuisances
from dberm_pymc.errors import listing
from dberm_pymc.files import PathLike, atomic
from dberm_pymc.reporting import prose, tables
from dberm_pymc.reporting.command import command
from dberm_pymc.reporting.figures import Shown, draw_all
from dberm_pymc.reporting.methods import methods
from dberm_pymc.results.fit import Fit, as_fit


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
    """
    fit, path = as_fit(fit), as_path(path)
    drawn = draw_all(fit, None if figures is None else as_path(figures))
    page = render(fit, checks or check(fit, seed=fit.record.seed), drawn, sensitivity)
    with atomic(path) as temporary:
        temporary.write_text(page, encoding="utf-8")
    return path


def render(fit: Fit, checks: Checks, figures: dict[str, Shown], sensitivity: pd.DataFrame | None = None) -> str:
    """Fill in the template. Everything is escaped."""
    groups, effects = fit.groups(), fit.effects()
    context: dict[str, Any] = {
        "fit": fit,
        "checks": checks,
        "figures": figures,
        "findings": prose.findings(effects),
        "fragile": [] if sensitivity is None else prose.fragile(sensitivity),
        "sampled": prose.sampled_variant(fit),
        "course": prose.course(fit, groups),
        "comparisons": prose.comparisons(fit, effects),
        "fixed": prose.fixed_parameters(fit),
        "strays": prose.strays(fit),
        "convergence": prose.convergence(fit),
        "methods": methods(fit),
        "command": command(fit),
        "totals": tables.totals(fit.data),
        "account": tables.account(fit.data),
        "selection": tables.selection(fit.selection) if fit.selection else None,
        "medians": tables.medians(fit, groups),
        "averaged": listing(nuisances(fit.problem.design)),
        "spreads": tables.spreads(fit, groups),
        "ratios": tables.ratios(effects, fit.standard.level),
        "two_stage": tables.ratios(fit.two_stage(), fit.standard.level),
        "sensitivity": None if sensitivity is None else tables.sensitivity(sensitivity),
        **_check_tables(checks),
        "slowest": _slowest(fit),
    }
    loader = jinja2.PackageLoader(__package__, ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.get_template("report.html.jinja").render(context)


def _check_tables(checks: Checks) -> dict[str, pd.DataFrame]:
    overall = checks.overall.drop(columns="misfit").assign(p_adjusted=checks.overall["p_adjusted"].map("{:.2f}".format))
    flagged = checks.table[checks.table["p_value"] <= LEVEL].drop(columns="group")
    numbers = {name: flagged[name].map(tables.rounded) for name in ("statistic", "expected", "p_value")}
    names = ["Subject", "Session", "Check", "Statistic", "Expected", "p", "What it suggests"]
    return {
        "overall": overall.set_axis(["Check", "Sessions flagged", "Adjusted p", "What it suggests"], axis=1),
        "flagged": flagged.assign(**numbers).set_axis(names, axis=1),
    }


def _slowest(fit: Fit) -> pd.DataFrame:
    table = fit.diagnostics.loc[fit.diagnostics[["ess_bulk", "ess_tail"]].min(axis=1).nsmallest(8).index]
    table = table.round({"r_hat": 3, "geweke_z": 1}).assign(
        **{name: table[name].map("{:.0f}".format) for name in ("ess_bulk", "ess_tail")}
    )
    return table.set_axis(["Variable", "Of", "Bulk ESS", "Tail ESS", "R-hat", "Geweke z"], axis=1)
