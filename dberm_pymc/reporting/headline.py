"""What a study found, in a few sentences: how much each group responded, how that declined, and what differed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from dberm_pymc.measures import MEASURES, SOURCES
from dberm_pymc.parameters import HALF_LIVES
from dberm_pymc.reporting.tables import interval, rounded
from dberm_pymc.results.fit import Fit, as_fit
from dberm_pymc.results.names import name_of
from dberm_pymc.results.session_measures import stated_span
from dberm_pymc.results.sources import DECLINE, DIFFERENCE

_MOST_LISTED, _MOST_TERMS = 4, 3
# A source leads if it has at least this share of the whole.
_MOSTLY = 2 / 3
# The parameters of a decline trade off, so each is a finding only if one of these measures of its curve differs too.
_CURVE_OF = {
    "gamma": ("persistence_L",),
    "alpha": ("persistence_w",),
    "beta": ("persistence_b", "persistence"),
    "c": ("persistence_b", "persistence"),
    "omega": ("persistence_b", "persistence"),
}
_PARTNERS = {"beta": "c", "c": "beta"}


def headline(fit: Fit) -> list[str]:
    """The report's opening paragraphs. Nothing is said of the model's estimates unless they can be trusted.

    Parameters
    ----------
    fit
        The result of `fit`, or a saved one.

    Examples
    --------
    >>> print(*dberm.headline(fit))
    """
    fit = as_fit(fit)
    sentences = [_counts(fit), _decline(fit)]
    effects = fit.effects()
    effects = effects[~effects["parameter"].isin(HALF_LIVES)]
    if effects.loc[effects["parameter"] == "mean_rate", "p_direction"].isna().all():
        effects = effects[effects["credible"].fillna(False)]
    families = effects["factors"].where(effects["factors"] != "", effects["term"])
    for _, rows in effects.groupby(families, sort=False):
        sentences.append(" ".join(_differences(fit, rows)))
    return [sentence for sentence in sentences if sentence]


def _counts(fit: Fit) -> str:
    data = fit.data
    medians = {
        group: float(np.median([len(data.responding[index].times) for index in members]))
        for group, members in fit.members.items()
    }
    first, last = stated_span(data)
    texts = {group: f"{median:,.10g}" for group, median in medians.items()}
    sentence = f"in sessions of {(last - first) / 60:.0f} min, the median count of responses "
    sentence += _by_group(fit, medians, texts) + "."
    silent = len(data.sessions) - len(data.responding)
    if not silent:
        return _capital(sentence)
    return f"{silent} of {len(data.sessions)} sessions had no response. Among the others, {sentence}"


def _by_group(fit: Fit, values: dict[str, float], texts: dict[str, str]) -> str:
    """Each of a few groups' values; or else the highest and the lowest."""
    if len(values) == 1:
        return f"was {next(iter(texts.values()))}"
    phrases = {group: f"{text} for {fit.labels.in_words(group)}" for group, text in texts.items()}
    if len(values) <= _MOST_LISTED:
        return f"was {_joined(list(phrases.values()))}"
    order = sorted(values, key=values.__getitem__)
    lowest, highest = (f"{texts[group]} ({fit.labels.in_words(group)})" for group in (order[0], order[-1]))
    return f"ranged from {lowest} to {highest}"


def _joined(phrases: list[str]) -> str:
    """A list in a sentence, with semicolons if its items hold commas."""
    if len(phrases) == 1:
        return phrases[0]
    if any(", " in phrase for phrase in phrases):
        return f"{'; '.join(phrases[:-1])}; and {phrases[-1]}"
    return f"{', '.join(phrases[:-1])} and {phrases[-1]}"


def _decline(fit: Fit) -> str:
    if not fit.variant.decays:
        return "The model has no decline within the session."
    declines = _sources(fit, DECLINE)
    if (declines["note"] != "").any():
        return ""
    persistence = fit.groups().query("parameter == 'persistence'").set_index("group")["median"].to_dict()
    texts = {group: f"{rounded(100 * value)}%" for group, value in persistence.items()}
    sentence = f"As a share of its starting value, the session's mean rate {_by_group(fit, persistence, texts)}."
    return f"{sentence} {_through(fit, declines)}"


def _sources(fit: Fit, kind: str) -> pd.DataFrame:
    table = fit.sources()
    return table[table["kind"] == kind]


def _through(fit: Fit, declines: pd.DataFrame) -> str:
    shares = declines.pivot(index="term", columns="source", values="share")
    if shares.shape[1] == 1:
        return "In this variant only bout initiation can decline."
    phrases = []
    for source in shares.mean().sort_values(ascending=False).index:
        lowest, highest = (f"{100 * share:.0f}" for share in (shares[source].min(), shares[source].max()))
        span = lowest if lowest == highest else f"{lowest}\N{EN DASH}{highest}"
        phrases.append(f"{span}% from the {SOURCES[source]}")
    tied = ", which were held to decay at one rate" if fit.variant.tied else ""
    return f"That decline came {_joined(phrases)}{tied}."


def _differences(fit: Fit, rows: pd.DataFrame) -> Iterator[str]:
    """Of the terms of one factor or interaction, each of a few; or else the one with the most to say."""
    found = {term: _findings(own) for term, own in rows.groupby("term", sort=False)}
    with_findings = [term for term, names in found.items() if names]
    if with_findings and len(found) <= _MOST_TERMS:
        yield from (_finding(fit, rows[rows["term"] == term], found[term], 0) for term in with_findings)
    elif with_findings:
        term = max(reversed(with_findings), key=lambda term: len(found[term]))
        yield _finding(fit, rows[rows["term"] == term], found[term], len(with_findings) - 1)
    elif " x " not in rows["factors"].iloc[0]:
        yield _no_finding(rows)

    credible = rows[rows["credible"].fillna(False)]
    alone = credible[[row.parameter not in found[row.term] for row in credible.itertuples()]]
    if len(alone):
        yield _not_borne_out(fit, rows, alone.iloc[0])


def _findings(rows: pd.DataFrame) -> list[str]:
    """The credible effects of one term that may be stated, the measures first."""
    credible = list(rows.loc[rows["credible"].fillna(False), "parameter"])
    together = all(name in credible for name in _PARTNERS)
    stated = []
    for name in sorted(credible, key=lambda name: name not in MEASURES):
        borne_out = any(measure in credible for measure in _CURVE_OF.get(name, (name,)))
        if borne_out or (together and name in _PARTNERS):
            stated.append(name)
    return stated


def _subject(row: Any) -> str:
    """A term with the name of its factors, unless its levels hold that."""
    factors = [factor for factor in row.factors.split(" x ") if factor.lower() not in f"group {row.term.lower()}"]
    return f"{row.term} ({' x '.join(factors)})" if factors else row.term


def _ratio(row: Any) -> str:
    return interval(row.ratio, row.lower, row.upper, ratio=True)


def _finding(fit: Fit, rows: pd.DataFrame, names: list[str], others: int) -> str:
    by_name = rows.set_index("parameter", drop=False)
    repeats = {"responses": "mean_rate", "persistence_b": "persistence"}
    phrases = []
    for name in names:
        if repeats.get(name) in names or (name == "c" and "beta" in names):
            continue
        phrases.append(_with_partner(fit, by_name, name))

    row = by_name.iloc[0]
    kind = "ratios of ratios" if " x " in row.factors else "ratios"
    sentences = [f"For {_subject(row)}, these {kind} were credible: {_joined(phrases)}."]
    if "mean_rate" in names:
        sentences.append(_leading_source(fit, row.term))
    elif "mean_rate" in by_name.index:
        rate = by_name.loc["mean_rate"]
        outcome = "has no verdict" if pd.isna(rate.credible) else "was not shown to differ"
        sentences.append(f"The mean rate {outcome}, {_ratio(rate)}.")
    if others:
        sentences.append(f"{others} more of the comparisons of {row.factors} had credible effects.")
    return " ".join(filter(None, sentences))


def _effect(fit: Fit, row: Any) -> str:
    name = name_of(row.parameter, fit.variant)
    if row.parameter not in MEASURES:
        words, _, symbol = name.rpartition(", ")
        name = f"{words} {symbol}"
    caveat = ", whose size depends on the prior" if row.rests_on_prior else ""
    return f"{name} {_ratio(row)}{caveat}"


def _with_partner(fit: Fit, by_name: pd.DataFrame, name: str) -> str:
    """An effect; and with beta or c, the other."""
    phrase = _effect(fit, by_name.loc[name])
    if _PARTNERS.get(name) not in by_name.index:
        return phrase
    partner = by_name.loc[_PARTNERS[name]]
    if partner.rests_on_prior and not by_name["credible"].fillna(False)[partner.parameter]:
        return f"{phrase}, with the ratio of {partner.parameter} undetermined"
    return f"{phrase}, together with {_effect(fit, partner)}"


def _leading_source(fit: Fit, term: str) -> str:
    parts = _sources(fit, DIFFERENCE)
    parts = parts[parts["term"] == term].set_index("source")
    logs = np.log(parts["ratio"])
    shares = logs / logs.sum()
    first = parts.loc[shares.idxmax()]
    if len(parts) == 1:
        return ""
    extent = "mostly through" if shares.max() >= _MOSTLY else "in several ways, the largest being"
    doubt = "" if parts["credible"].fillna(False)[first.name] else ", though that part alone is uncertain"
    return f"The mean rate differed {extent} the {SOURCES[first.name]}, {_ratio(first)}{doubt}."


def _no_finding(rows: pd.DataFrame) -> str:
    summary = rows[rows["parameter"].isin(["mean_rate", "persistence"])]
    factors, terms = rows["factors"].iloc[0], rows["term"].nunique()
    subject = _subject(rows.iloc[0]) if terms == 1 else f"the {terms} comparisons of {factors}"
    what = "the rate or its decline" if "persistence" in set(rows["parameter"]) else "the rate"
    if summary["credible"].isna().all():
        return f"For {subject}, there is no verdict on {what}."
    if terms > 1:
        return f"For {subject}, no difference in {what} was credible."
    ratios = [f"{MEASURES[row.parameter].meaning} {_ratio(row)}" for row in summary.itertuples()]
    return f"For {subject}, no difference in {what} was credible: {_joined(ratios)}."


def _not_borne_out(fit: Fit, rows: pd.DataFrame, row: Any) -> str:
    by_name = rows[rows["term"] == row.term].set_index("parameter", drop=False)
    curve = MEASURES[_CURVE_OF[row.parameter][0]].meaning
    term = "" if rows["term"].nunique() == 1 else f" for {row.term}"
    return (
        f"The parameters of a decline trade off, and the {curve} was not shown to differ, so this ratio{term} is not a "
        f"finding on its own: {_with_partner(fit, by_name, row.parameter)}."
    )


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
