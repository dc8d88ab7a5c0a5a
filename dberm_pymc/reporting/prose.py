"""What a fit found and how it was made, in sentences."""

import shlex
from typing import Any

import pandas as pd

from dberm_pymc.bayes.result import Fit
from dberm_pymc.bayes.sampling import CHAINS, MAX_SWEEPS
from dberm_pymc.errors import listing
from dberm_pymc.parameters import NAMES, PARAMETERS
from dberm_pymc.reporting.tables import NOT_ESTIMATED, interval, name_of, rounded

_MOST_DESCRIBED = 4


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def findings(effects: pd.DataFrame) -> list[str]:
    """A sentence for each credible effect."""
    credible = effects[effects["credible"].fillna(False) & effects["parameter"].isin(NAMES)]
    return [_finding(row) for row in credible.itertuples()]


def _finding(row: Any) -> str:
    name, ratio, higher = name_of(row.parameter), interval(row.ratio, row.lower, row.upper, True), row.ratio > 1
    if row.term.count(" / ") == 1 and ") x (" not in row.term:
        above, below = row.term.split(" / ")
        words = ("faster", "slower") if PARAMETERS[row.parameter].unit == "1/s" else ("longer", "shorter")
        sentence = f"The {name}, was {words[not higher]} in {above} than in {below}: a ratio of {ratio}."
    elif ") x (" in row.term:
        sentence = f"The {name}, showed the interaction {row.term}: a ratio of ratios of {ratio}."
    else:
        sentence = f"The {name}, {'rose' if higher else 'fell'} by a factor of {ratio} for each step of {row.term}."
    return sentence + " The direction is clear, but its size depends on the prior's bound." * ("bound" in row.note)


def course(fit: Fit, groups: pd.DataFrame) -> list[str]:
    """What the median animal of each of a few cells did, from the rows that describe the data."""
    if not fit.converged or len(fit.problem.design.cells) > _MOST_DESCRIBED:
        return []
    sentences = []
    for cell, rows in groups[~groups["note"].str.contains("bound")].groupby("group", sort=False):
        median = rows.set_index("parameter")["median"]
        if "b0" in median and ("L0" in median or "L0" not in fit.variant.free):
            act = f"began a bout of about {rounded(1 + median['L0'])} responses" if "L0" in median else "responded"
            text = f"In {cell}, the median animal {act} after a mean pause of {rounded(1 / median['b0'])} s"
            if "half_life_b0" in median:
                minutes = rounded(median["half_life_b0"] / 60)
                text += f" at first; once the decline set in, that rate had a half-life of {minutes} min"
            sentences.append(text + ".")
    return sentences


def comparisons(fit: Fit, effects: pd.DataFrame) -> str:
    """How many comparisons were made, and what the rest of them mean."""
    verdicts = effects["credible"][effects["parameter"].isin(NAMES)]
    made, credible, withheld = len(verdicts), int(verdicts.sum()), int(verdicts.isna().sum())
    if not made:
        return "No comparisons were made: the design has nothing to compare."
    if not fit.converged:
        return f"{_count(made, 'comparison')} would have been made; none has a verdict."
    sentences = [
        f"Of {_count(made, 'comparison')}, {credible or 'none'} {'were' if credible > 1 else 'was'} credible. "
        "They are not adjusted "
        f"for their number: were the groups alike, about {rounded(0.05 * made, 1)} would be credible by chance."
    ]
    if open_ := made - credible - withheld:
        sentences.append(f"In {open_} the interval includes 1, which leaves open a difference as large as its limits.")
    if withheld:
        sentences.append(f"For {withheld} no verdict can be given; the table of ratios says why.")
    return " ".join(sentences)


def fixed_parameters(fit: Fit) -> str:
    """Which parameters the variant does not estimate."""
    tied = ("gamma", "alpha") * fit.variant.tied
    zero = [
        f"{PARAMETERS[name].meaning} ({PARAMETERS[name].symbol})"
        for name in NAMES
        if name not in (*fit.variant.free, *tied)
    ]
    sentences = [f"Fixed at 0, and so {NOT_ESTIMATED}: {listing(zero)}."] * bool(zero)
    return " ".join(sentences + ["Bout length and both rates were held to decay at one rate."] * bool(tied))


def convergence(fit: Fit) -> str:
    """The diagnostics in a sentence or two."""
    table, record = fit.diagnostics, fit.record
    text = (
        f"Over {len(table)} quantities the largest R-hat was {table['r_hat'].max():.3f} (at most 1.01 is "
        "required), and "
        f"the smallest effective sample size {table[['ess_bulk', 'ess_tail']].min(axis=None):.0f} (at least 400). "
        "Geweke's test "
        f"flagged {int((table['geweke_z'].abs() > 1.96).sum())}; about {0.05 * len(table):.0f} are expected by chance."
    )
    return text + f" NUTS diverged in {_count(record.divergences, 'draw')}." * (record.sampler == "nutpie")


def methods(fit: Fit) -> str:
    """A methods paragraph for this run."""
    data, record, versions = fit.data, fit.record, fit.record.versions
    clock = f"as recorded on a clock of {fit.resolution:.4g} s" if fit.resolution else "as exact"
    ended = (
        "Each session was ended at its last response"
        if data.sessions[0].open_ended
        else "The interval from the last response to the end was treated as censored"
    )
    sampler = (
        "slice sampling with interweaving and Metropolis jumps"
        if record.sampler == "sweep"
        else f"NUTS (nutpie {versions['nutpie']})"
    )
    draws = fit.idata.posterior.sizes["draw"]
    sentences = [
        f"Inter-response times from {_count(len(data.responding), 'session')} of "
        f"{_count(len({s.subject for s in data.responding}), 'subject')} ({data.responses:,} responses) were "
        "analysed with the "
        "dynamic bi-exponential refractory model (Cheung, Neisewander & Sanabria, "
        f"2012) in dberm_pymc {versions['dberm_pymc']}.",
        *_preparation(fit),
        f"Time stamps were treated {clock}. {ended}.",
        f"The variant {fit.variant} was "
        + (
            "selected by AICc from maximum-likelihood fits of each session."
            if fit.selection
            else "specified by the analyst."
        ),
        fixed_parameters(fit),
        _hierarchy(fit),
        "The posterior of an earlier fit served as the prior: "
        f"its {len(fit.problem.earlier)} sessions were kept in the model." * bool(fit.problem.earlier),
        "The model was extended by the analyst with further terms." * record.extended,
        f"The posterior was sampled by {sampler}, "
        f"in {CHAINS} chains of {record.sweeps:,} iterations (seed {record.seed}), of which "
        f"{draws:,} a chain were kept{f' at intervals of {record.thin}' * (record.thin > 1)} after warm-up.",
        "R-hat was at most 1.01, and bulk and tail effective sample sizes at least 400, for every reported quantity."
        if fit.converged
        else "The chains did not converge.",
        "We report posterior medians with central 95% intervals. An effect is a ratio of medians, "
        "and was called credible if its "
        "interval excluded 1, unless that rested on a bound of the prior or on leaving out non-responders.",
    ]
    return " ".join(filter(None, sentences))


def _preparation(fit: Fit) -> list[str]:
    reading, silent = fit.data.reading, len(fit.data.sessions) - len(fit.data.responding)
    sentences = ["The data were simulated."] * ("simulated" in reading)
    if "exclude" in reading:
        sentences.append(f"We excluded {listing(reading['exclude'], 100)}.")
    if "debounce" in reading:
        sentences.append(f"Responses within {reading['debounce']:g} s of the one before were removed.")
    if "window" in reading:
        sentences.append("Only the part of each session from {:g} s to {:g} s was used.".format(*reading["window"]))
    if any(len(session.reinforcers) for session in fit.data.sessions):
        sentences.append("Intervals in which a reinforcer was delivered were left out.")
    return sentences + [f"{_count(silent, 'further session')} without responses could not be modelled."] * bool(silent)


def _hierarchy(fit: Fit) -> str:
    design, given = fit.problem.design, fit.record.options.get("priors")
    if design.independent_groups:
        text = "Log parameters were normal within groups, each with its own mean and SD."
    else:
        formulas = set(design.formulas.values())
        models = (
            f"the linear model {formulas.pop()}"
            if len(formulas) == 1
            else listing(f"{k} ~ {v}" for k, v in design.formulas.items())
        )
        effects = [
            {"subject": "subjects", "condition": "subjects within conditions"}[level] for level in design.random_effects
        ]
        random = f"random effects of {' and of '.join(effects)}, and " if effects else ""
        text = f"Log parameters followed {models}, with {random}a pooled residual SD."
    if (
        (given == "flat" or fit.problem.earlier)
        and all(prior.flat for prior in fit.problem.priors.values())
        and not fit.record.extended
    ):
        return text + " Priors were flat within the bounds of that paper's Table A.1."
    return (
        text
        + " Priors were: "
        + ". ".join(f"{name}: {prior.description}" for name, prior in fit.problem.priors.items())
        + "."
    )


def command(fit: Fit) -> str:
    """The command that repeats the fit; empty if it took something that only Python can give."""
    reading, options = dict(fit.data.reading), dict(fit.record.options)
    sources = reading.pop("sources", ["<DataFrame>"])
    if "<DataFrame>" in [*sources, *reading.values()] or options.get("priors") is None or fit.record.extended:
        return ""
    formula, named = options.pop("formula"), fit.selection is None or (fit.selection.table["phase"] == "named").all()
    flags: dict[str, Any] = (
        reading
        | {"variant": fit.variant.name if named else None, "seed": fit.record.seed}
        | options
        | {"sampler": fit.record.sampler}
    )
    flags["formula"] = (
        [text if name == "default" else f"{name} ~ {text}" for name, text in formula.items()]
        if isinstance(formula, dict)
        else formula
    )
    words = ["dberm", "fit", *sources, "--out", "results"]
    for name, value in flags.items():
        flag = "--" + name.replace("_", "-")
        if value is None or (name, value) in [("priors", "flat"), ("sampler", "sweep"), ("max_sweeps", MAX_SWEEPS)]:
            continue
        if name == "window":
            words += [flag, *map(_word, value)]
        else:
            words += (
                [flag]
                if value is True
                else [w for one in (value if isinstance(value, list) else [value]) for w in (flag, _word(one))]
            )
    return shlex.join(words)


def _word(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
