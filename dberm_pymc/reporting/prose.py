"""What a fit found, in sentences."""

import pandas as pd

from dberm_pymc.errors import listing, tally
from dberm_pymc.fitted import Fitted
from dberm_pymc.parameters import HALF_LIVES, NAMES, PAPERS, PARAMETERS
from dberm_pymc.reporting.tables import NOT_ESTIMATED, rounded
from dberm_pymc.results.fit import Fit
from dberm_pymc.sampler.convergence import MAX_R_HAT, MIN_ESS
from dberm_pymc.variants import FOLLOWERS


def counted(number: int, noun: str) -> str:
    """A number with its noun, in the plural if need be."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def comparisons(fit: Fit, effects: pd.DataFrame) -> str:
    """How many comparisons were made, and what the rest of them mean."""
    verdicts = effects["credible"][effects["parameter"].isin([*NAMES, *fit.measurer.shown])]
    made, credible, withheld = len(verdicts), int(verdicts.sum()), int(verdicts.isna().sum())
    if not made:
        return "No comparisons were made: the design has nothing to compare."
    if not fit.converged and withheld == made:
        return f"{counted(made, 'comparison')} would have been made; none has a verdict."
    sentences = [
        f"Of {counted(made, 'comparison')}, {credible or 'none'} {'were' if credible > 1 else 'was'} credible. "
        "They are not adjusted for their number: were the groups alike, "
        f"about {rounded((1 - fit.standard.level) * made, 1)} would be credible by chance."
    ]
    if open_ := made - credible - withheld:
        sentences.append(f"In {open_} the interval includes 1, which leaves open a difference as large as its limits.")
    if margin := fit.standard.margin:
        alike = int(effects["equivalent"][verdicts.index].sum())
        sentences.append(f"In {alike or 'none'} it lies within the margin of equivalence, a factor of {margin:g}.")
    if withheld:
        sentences.append(f"For {withheld} no verdict can be given; the table of ratios says why.")
    return " ".join(sentences)


def fragile(sensitivity: pd.DataFrame) -> list[str]:
    """A sentence for each finding that some change of prior, variant or animals undoes."""
    rows = sensitivity[(sensitivity["rests_on"] != "") & ~sensitivity["parameter"].isin(HALF_LIVES)]
    return [
        f"The finding on {row.parameter} for {row.term} does not survive {row.rests_on.replace('; ', ', or ')}."
        for row in rows.itertuples()
    ]


def sampled_variant(fit: Fit) -> str:
    """Why the variant that was sampled is not AICc's choice, if it is not."""
    if not fit.selection or fit.selection.best == fit.variant.name:
        return ""
    return f"The wider variant {fit.variant} was sampled, so that a difference in any parameter has its own place."


def fixed_parameters(fit: Fit) -> str:
    """Which parameters the variant does not estimate."""
    estimated = (*fit.variant.free, *(FOLLOWERS if fit.variant.tied else ()))
    zero = [f"{PARAMETERS[name].meaning} ({PARAMETERS[name].symbol})" for name in PAPERS if name not in estimated]
    sentences = []
    if zero:
        sentences.append(f"Fixed at 0, and so {NOT_ESTIMATED}: {listing(zero)}.")
    if fit.variant.tied:
        sentences.append("Bout length and both rates were held to decay at one rate.")
    return " ".join(sentences)


def strays(fit: Fitted) -> str:
    """How many IRTs the fit takes for strays, if it allows for any."""
    if "stray" not in fit.variant.free:
        return ""
    found = fit.strays()
    if found.empty:
        return "No IRT looks like a stray, such as a switch's bounce or a repeated row."
    where = tally(found.groupby("subject", sort=False).size().to_dict())
    return f"The fit takes {counted(len(found), 'short IRT')} for strays, which do not set delta: {where}."


def convergence(fit: Fit) -> str:
    """The diagnostics in a sentence or two."""
    table, record = fit.diagnostics, fit.record
    ess = table[["ess_bulk", "ess_tail"]].min(axis=None)
    text = (
        f"Over {len(table)} quantities the largest R-hat was {table['r_hat'].max():.3f} (at most {MAX_R_HAT} is "
        f"required), and the smallest effective sample size {ess:.0f} (at least {MIN_ESS})."
    )
    if record.sampler == "nutpie":
        text += f" NUTS diverged in {counted(record.divergences, 'draw')}."
    return text
