"""How a fit was made, as a paragraph for a paper's methods."""

from dberm_pymc.bayes.convergence import MAX_R_HAT, MIN_ESS
from dberm_pymc.bayes.result import Fit
from dberm_pymc.bayes.sampling import CHAINS
from dberm_pymc.design import Design
from dberm_pymc.errors import listing
from dberm_pymc.reporting.prose import counted, fixed_parameters

_RANDOM_EFFECTS = {"subject": "subjects", "condition": "subjects within conditions"}
_REPORTING = (
    "We report posterior medians with central 95% intervals. An effect is a ratio of medians, and was called credible "
    "if its interval excluded 1, unless that rested on a bound of the prior or on leaving out non-responders."
)


def methods(fit: Fit) -> str:
    """The paragraph for this run."""
    data = fit.data
    subjects = counted(len({session.subject for session in data.responding}), "subject")
    opening = (
        f"Inter-response times from {counted(len(data.responding), 'session')} of {subjects} "
        f"({data.responses:,} responses) were analysed with the dynamic bi-exponential refractory model "
        f"(Cheung, Neisewander & Sanabria, 2012) in dberm_pymc {fit.record.versions['dberm_pymc']}."
    )
    sentences = [opening, *_preparation(fit), *_likelihood(fit), _hierarchy(fit.problem.design), *_priors(fit)]
    return " ".join(filter(None, [*sentences, *_sampling(fit), _REPORTING]))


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
    return sentences + [f"{counted(silent, 'further session')} without responses could not be modelled."] * bool(silent)


def _likelihood(fit: Fit) -> list[str]:
    clock = f"as recorded on a clock of {fit.resolution:.4g} s" if fit.resolution else "as exact"
    ended = "The interval from the last response to the end was treated as censored."
    if fit.data.sessions[0].open_ended:
        ended = "Each session was ended at its last response."
    chosen = "specified by the analyst"
    if fit.selection:
        chosen = "selected by AICc from maximum-likelihood fits of each session"
    return [
        f"Time stamps were treated {clock}.",
        ended,
        f"The variant {fit.variant} was {chosen}.",
        fixed_parameters(fit),
    ]


def _hierarchy(design: Design) -> str:
    if design.independent_groups:
        return "Log parameters were normal within groups, each with its own mean and SD."
    models = listing(f"{name} ~ {formula}" for name, formula in design.formulas.items())
    if len(formulas := set(design.formulas.values())) == 1:
        models = f"the linear model {formulas.pop()}"
    effects = " and of ".join(_RANDOM_EFFECTS[level] for level in design.random_effects)
    random = f"random effects of {effects}, and " if effects else ""
    return f"Log parameters followed {models}, with {random}a pooled residual SD."


def _priors(fit: Fit) -> list[str]:
    priors, earlier, extended = fit.problem.priors, len(fit.problem.earlier), fit.record.extended
    default = fit.record.options.get("priors") == "flat" or earlier
    if default and not extended and all(prior.flat for prior in priors.values()):
        sentences = ["Priors were flat within the bounds of that paper's Table A.1."]
    else:
        sentences = ["Priors were:", *(f"{name}: {prior.description}." for name, prior in priors.items())]
    if earlier:
        kept = f"its {earlier} sessions were kept in the model"
        sentences.append(f"The posterior of an earlier fit served as the prior: {kept}.")
    return sentences + ["The model was extended by the analyst with further terms."] * extended


def _sampling(fit: Fit) -> list[str]:
    record, sampler = fit.record, "slice sampling with interweaving and Metropolis jumps"
    if record.sampler != "sweep":
        sampler = f"NUTS (nutpie {record.versions['nutpie']})"
    spaced = f" at intervals of {record.thin}" if record.thin > 1 else ""
    run = (
        f"The posterior was sampled by {sampler}, in {CHAINS} chains of {record.sweeps:,} iterations "
        f"(seed {record.seed}), of which {fit.idata.posterior.sizes['draw']:,} a chain were kept{spaced} after warm-up."
    )
    converged = (
        f"R-hat was at most {MAX_R_HAT}, and bulk and tail effective sample sizes at least {MIN_ESS}, "
        "for every reported quantity."
    )
    return [run, converged if fit.converged else "The chains did not converge."]
