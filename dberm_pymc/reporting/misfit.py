"""How large a misfit is, and what was or can be done about it, and the tables of the checks."""

import pandas as pd

from dberm_pymc.checks.checking import COUNTS, LEVEL, Checks
from dberm_pymc.parameters import EXTENSIONS
from dberm_pymc.reporting.tables import rounded
from dberm_pymc.results.fit import Fit


def misfits(checks: Checks) -> list[str]:
    """For each check that found misfit: what that suggests, and its size."""
    sentences = []
    for row in checks.overall[checks.overall["misfit"]].itertuples():
        size = _of_groups(checks.groups) if row.check == COUNTS else _of_sessions(checks.table, row.check)
        sentences.append(f"{row.note} {size}")
    return sentences


def _of_groups(groups: pd.DataFrame) -> str:
    worst = groups.loc[groups["p_value"].idxmin()]
    predicted = f"{worst.lower:,.0f} to {worst.upper:,.0f}"
    return f"At worst, the median count in {worst.group} was {worst.observed:,.0f}, where the fit predicts {predicted}."


def _of_sessions(table: pd.DataFrame, check: str) -> str:
    rows = table[table["check"] == check].dropna(subset="p_value")
    flagged = rows[rows["p_value"] <= max(LEVEL, rows["p_value"].min())]
    seen, expected = flagged["statistic"].median(), flagged["expected"].median()
    if check == "distribution":
        size = f"the fitted distribution is typically off by up to {100 * seen:.0f} percentage points"
        size += f", where chance gives {100 * expected:.0f}"
    elif check == "autocorrelation":
        size = f"successive IRTs typically correlate by {seen:z.2f}, where chance gives {expected:z.2f}"
    else:
        factor = (flagged["statistic"] / flagged["expected"]).median()
        size = f"counts typically scatter about the fit {rounded(factor)} times as much as expected, in variance"
    chance = rounded(LEVEL * len(rows), 1)
    return f"It shows in {len(flagged)} of {len(rows)} sessions (chance gives {chance}), and in those {size}."


def remedies(fit: Fit, checks: Checks) -> str:
    """What was done, what the misfit leaves standing, and what is left to try."""
    failed = set(checks.overall.loc[checks.overall["misfit"], "check"])
    sentences = []
    if added := fit.variant.extensions:
        sentences.append(f"The model was already widened with {' and '.join(added)}, and this is what remains.")
    elif "distribution" in failed and fit.variant.allows_strays and fit.selection:
        sentences.append("Selection tried a heavier tail and a rhythm within bouts, and neither helped enough.")
    elif "distribution" in failed:
        wider = fit.variant.widened([name for name in EXTENSIONS if fit.variant.can_free(name)])
        sentences.append(f"A wider model may help: --variant {wider} is one to try.")

    if COUNTS in failed:
        sentences.append("Compare the groups by the plain count of responses, which needs no model.")
    else:
        sentences.append("The fit does predict each group's count.")
    sentences.append("Single sessions' intervals may be too narrow, and the parameters are an approximate summary.")
    if "rate" in failed:
        sentences.append("If animals warm up, or resume late, --window leaves that part out.")
    sentences.append("--sensitivity shows whether a finding rests on the variant or on one animal.")
    return " ".join(sentences)


def overall_table(checks: Checks) -> pd.DataFrame:
    """A row a check."""
    overall = checks.overall
    flagged = overall["sessions_flagged"].astype(str)
    columns = {
        "Check": overall["check"],
        "Sessions flagged": flagged.mask(overall["check"] == COUNTS, ""),
        "Adjusted p": overall["p_adjusted"].map("{:.2f}".format),
        "Misfit": overall["misfit"].map({True: "yes", False: "no"}),
    }
    return pd.DataFrame(columns)


def counts_table(fit: Fit, checks: Checks) -> pd.DataFrame:
    """Each group's count beside its prediction."""
    groups = checks.groups
    predicted = [f"{row.predicted:.0f} ({row.lower:.0f}\N{EN DASH}{row.upper:.0f})" for row in groups.itertuples()]
    columns = {
        "Group": groups["group"].map(fit.labels.in_words),
        "Median count of responders": groups["observed"].map("{:g}".format),
        "Predicted (95% interval)": predicted,
    }
    return pd.DataFrame(columns)


def flagged_table(fit: Fit, checks: Checks) -> pd.DataFrame:
    """The single sessions with a small p."""
    flagged = checks.table[checks.table["p_value"] <= LEVEL].rename(columns={"p_value": "p"})
    keys = ["subject", "session"] if fit.data.repeated else ["subject"]
    labels = list(dict.fromkeys([*keys, *fit.labels.factors, "check"]))
    numbers = {name: flagged[name].map(rounded) for name in ("statistic", "expected", "p")}
    return flagged[labels].assign(**numbers).rename(columns=str.capitalize)
