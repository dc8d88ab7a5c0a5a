"""Tables as text, in the paper's units and to its two significant figures. The terminal and the page share them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dberm_pymc.data import Data
from dberm_pymc.design.effects import AMONG_RESPONDERS
from dberm_pymc.measures import MEASURES, SOURCES
from dberm_pymc.parameters import HALF_LIVES, NAMES, PAPERS
from dberm_pymc.results.names import name_of, paper_unit, with_unit
from dberm_pymc.variants import FOLLOWERS, Variant

if TYPE_CHECKING:
    from dberm_pymc.ml.selection import Selection
    from dberm_pymc.results.fit import Fit

NOT_ESTIMATED = "not estimated"
# Columns to a table. One that divides the cells evenly tends to keep a group's days together.
_SIDE_BY_SIDE = (4, 5, 3)


def rounded(value: float, figures: int = 2) -> str:
    """A number to so many significant figures, without an exponent where that is readable."""
    if not np.isfinite(value) or value == 0:
        return "" if np.isnan(value) else f"{value:g}"
    short = float(f"{value:.{figures}g}")
    power = int(np.floor(np.log10(abs(short))))
    if not -5 <= power < 6:
        return f"{short:.{figures - 1}e}"
    decimals = max(figures - 1 - power, 0)
    return f"{short:.{decimals}f}"


def interval(middle: float, lower: float, upper: float, ratio: bool = False) -> str:
    """An estimate with its interval. A ratio gets more figures where two would round a limit to 1."""
    figures = 2
    while ratio and figures < 4 and any(float(rounded(limit, figures) or 0) == 1 for limit in (lower, upper)):
        figures += 1
    return f"{rounded(middle, figures)} ({rounded(lower, figures)}\N{EN DASH}{rounded(upper, figures)})"


def _fixed(fit: "Fit", parameter: str) -> str:
    if parameter in MEASURES:
        return ""
    tied = fit.variant.tied and HALF_LIVES.get(parameter, parameter) in FOLLOWERS
    return f"{NOT_ESTIMATED} (as β)" if tied else NOT_ESTIMATED


def _side_by_side(rows: Sequence[tuple[str, str, str]], heading: str) -> list[pd.DataFrame]:
    table = pd.DataFrame(rows, columns=[heading, "cell", "text"])
    wide = table.pivot_table("text", heading, "cell", aggfunc="first", sort=False).rename_axis(columns=None)
    count = wide.shape[1]
    size = next((size for size in _SIDE_BY_SIDE if count % size == 0), _SIDE_BY_SIDE[0])
    parts = (wide.iloc[:, first : first + size] for first in range(0, count, size))
    return [part.reset_index(allow_duplicates=True) for part in parts]


def medians(fit: "Fit", groups: pd.DataFrame, names: Sequence[str] = ()) -> list[pd.DataFrame]:
    """Tables 4 and 5, or the rows in `names`, a few cells to a table. A dagger marks what describes the prior."""
    found, rows = groups.set_index(["parameter", "group"]).to_dict("index"), []
    parameters = (*PAPERS, *HALF_LIVES, *fit.variant.extensions) if fit.variant.decays else fit.variant.pooled
    for parameter in names or parameters:
        scale = paper_unit(parameter)[0]
        for cell in groups["group"].unique():
            text = _fixed(fit, parameter)
            if row := found.get((parameter, cell)):
                text = _median(row, scale, parameter in HALF_LIVES)
            rows.append((with_unit(parameter, fit.variant), cell, text))
    return _side_by_side(rows, f"Median ({percent(fit.standard.level)} interval)")


def _median(row: dict[str, Any], scale: float, half_life: bool) -> str:
    """An interval; or just its limit from the data, for a parameter that they do not need."""
    median, lower, upper = (scale * row[end] for end in ("median", "lower", "upper"))
    if row["negligible"]:
        return f"over {rounded(lower)}" if half_life else f"under {rounded(upper)}"
    return interval(median, lower, upper) + (" †" if row["rests_on_prior"] else "")


def percent(level: float) -> str:
    """A probability such as 0.95 as ``95%``."""
    return f"{100 * level:g}%"


def spreads(fit: "Fit", groups: pd.DataFrame) -> list[pd.DataFrame]:
    """The multiplicative SDs between subjects."""
    rows = [
        (
            name_of(r.parameter, fit.variant),
            r.group if fit.problem.design.independent_groups else "pooled",
            interval(r.multiplicative_sd, r.multiplicative_sd_lower, r.multiplicative_sd_upper, ratio=True),
        )
        for r in groups.itertuples()
        if r.parameter in NAMES
    ]
    return _side_by_side(rows, "Multiplicative SD")


def verdict(outcome: object, yes: str = "credible", no: str = "includes 1") -> str:
    """A verdict in words."""
    if pd.isna(outcome):
        return "no verdict"
    return yes if outcome else no


def ratios(fit: "Fit", effects: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each term, its ratios with verdicts and notes: the measures, and then the parameters."""
    level, names = fit.standard.level, [*fit.measurer.shown, *NAMES]
    terms = effects["term"].unique()
    effects = effects[effects["parameter"].isin(names)].sort_values("parameter", key=lambda c: c.map(names.index))
    shown = {
        "Of": [name_of(name, fit.variant) for name in effects["parameter"]],
        f"Ratio ({percent(level)} interval)": [interval(r.ratio, r.lower, r.upper, True) for r in effects.itertuples()],
        "Verdict": [verdict(credible) for credible in effects["credible"]],
    }
    if "p_direction" in effects:
        shown["P(direction)"] = effects["p_direction"].map(_probability)
    if "equivalent" in effects:
        shown["Equivalent"] = [verdict(one, "yes", "not shown") for one in effects["equivalent"]]
    notes = effects["note"].str.removesuffix(AMONG_RESPONDERS).str.removesuffix("; ")
    table = pd.DataFrame(shown | {"Note": notes})
    return {term: _without_empty_columns(table[effects["term"] == term]) for term in terms}


def _without_empty_columns(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, (table != "").any()]


def sources(fit: "Fit") -> list[pd.DataFrame]:
    """Each source's ratio, for the groups and then the contrasts."""
    parts = []
    for kind, rows in fit.sources().groupby("kind", sort=False):
        cells = [(SOURCES[r.source], r.term, interval(r.ratio, r.lower, r.upper)) for r in rows.itertuples()]
        parts += _side_by_side(cells, f"Source of the {kind}")
    return parts


def overview(fit: "Fit") -> pd.DataFrame:
    """A row a group: how much it responded, and how that declined."""
    groups = fit.groups()
    sizes = groups.drop_duplicates("group").set_index("group")["sessions"].dropna().astype(int)
    columns = {"n": sizes.astype(str)}
    headings = {"mean_rate": "Responses/min", "persistence": "Persistence", "b0": "b₀ (1/s)", "L0": "L₀"}
    for name, heading in headings.items():
        rows = groups[groups["parameter"] == name].set_index("group").to_dict("index")
        if rows and len(columns) < 4:
            columns[heading] = pd.Series(
                {group: _median(row, paper_unit(name)[0], False) for group, row in rows.items()}
            )
    table = pd.DataFrame(columns).loc[sizes.index].fillna("")
    return table.rename_axis(", ".join(fit.labels.groups) or "group").reset_index(allow_duplicates=True)


def _probability(value: float) -> str:
    if np.isnan(value):
        return ""
    return "> 0.99" if value > 0.99 else f"{value:.2f}"


def selection(chosen: "Selection") -> pd.DataFrame:
    """Tables 2 and 3."""
    formats = {"log_likelihood": "{:.1f}", "aicc": "{:.1f}", "delta": "{:.1f}", "weight": "{:.2f}"}
    table = chosen.table.assign(**{name: chosen.table[name].map(form.format) for name, form in formats.items()})
    winner = (table["variant"] == chosen.best) & ~table.duplicated("variant", keep="last")
    table.loc[winner, "variant"] += "  (selected)"
    names = ["Phase", "Variant", "k", "n", "log ML", "AICc", "Δ", "Weight"]
    return table.astype(str).replace("inf", "undefined").set_axis(names, axis=1)


def account(summary: pd.DataFrame) -> pd.DataFrame:
    """What was read, a session a row."""
    table = summary.dropna(how="all", axis=1)
    if table["subject"].is_unique:
        table = table.drop(columns="session")
    numbers = table.select_dtypes("float").map(lambda value: "" if np.isnan(value) else f"{float(f'{value:.7g}'):.10g}")
    return table.assign(**numbers).astype(str).rename(columns=_heading)


def _heading(column: str) -> str:
    words = column.removesuffix("_s").replace("_", " ").capitalize().replace("irt", "IRT")
    return f"{words} (s)" if column.endswith("_s") else words


def totals(data: Data, groups: Sequence[str], heading: str = "Group") -> pd.DataFrame:
    """Sessions, non-responders, responses and latencies by group, given that of each session."""
    by_group = data.summary().assign(group=groups).groupby("group", sort=False)
    columns = {
        "Sessions": by_group.size(),
        "Without responses": by_group["responses"].agg(lambda counts: (counts == 0).sum()),
        "Responses": by_group["responses"].sum(),
        "Median responses": by_group["responses"].median().map("{:g}".format),
        "Median first response (s)": by_group["first_response_s"].median().map(rounded),
    }
    if any(len(session.reinforcers) for session in data.sessions):
        columns["Median post-reinforcement latency (s)"] = (
            by_group["post_reinforcement_latency_s"].median().map(rounded)
        )
    return pd.DataFrame(columns).rename_axis(heading).reset_index().astype(str)


def sensitivity(table: pd.DataFrame, variant: Variant) -> pd.DataFrame:
    """Each effect under flat and weak priors, and what undoes it."""

    def cell(row: dict[str, Any], kind: str) -> str:
        shown = interval(row[f"ratio_{kind}"], row[f"lower_{kind}"], row[f"upper_{kind}"], ratio=True)
        return f"{shown}, {verdict(row[f'credible_{kind}'])}"

    records = table[~table["parameter"].isin(HALF_LIVES)].to_dict("records")
    rows = [
        (
            row["term"],
            name_of(row["parameter"], variant),
            cell(row, "flat"),
            cell(row, "weak"),
            row["rests_on"],
            row["not_judged"],
        )
        for row in records
    ]
    return pd.DataFrame(
        rows, columns=["Term", "Parameter", "Flat priors", "Weak priors", "Undone by", "No verdict under"]
    )
