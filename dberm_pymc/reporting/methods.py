"""How a fit was made, as a paragraph for a paper's methods."""

from dberm_pymc.design import Design
from dberm_pymc.design.margins import nuisances
from dberm_pymc.errors import listing
from dberm_pymc.likelihood.components import strays
from dberm_pymc.ml.selection import MAINTAINED
from dberm_pymc.parameters import PAPERS
from dberm_pymc.reporting.prose import counted, fixed_parameters
from dberm_pymc.reporting.tables import percent
from dberm_pymc.results.fit import Fit
from dberm_pymc.results.session_measures import stated_span
from dberm_pymc.sampler.convergence import MAX_R_HAT, MIN_ESS
from dberm_pymc.sampler.sampling import CHAINS

_ADDITIONS = {
    "tail": "pauses between bouts were Lomax rather than exponential, with a tail index h (tail)",
    "shape": "IRTs within bouts were Weibull rather than exponential, with the shape 1 + s (shape)",
    "stray": f"a share of each session's IRTs, all under {strays.REACH:g} s, could be strays that ignore delta",
}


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
    return " ".join(filter(None, [*sentences, *_sampling(fit), *_reporting(fit)]))


def _reporting(fit: Fit) -> list[str]:
    design, standard = fit.problem.design, fit.standard
    sentences = [
        f"We report posterior medians with central {percent(standard.level)} intervals. An effect is a ratio of "
        "medians, and was called credible if its interval excluded 1 by more than its Monte Carlo error, unless that "
        "rested on the prior."
    ]
    if fit.groups()["rests_on_prior"].any():
        sentences.append(
            "Where a group's value could not be told from zero, its limit was taken under a prior that is flat in the "
            "value itself."
        )
    if standard.margin:
        sentences.append(f"It was called equivalent if its interval lay within a factor of {standard.margin:g} of 1.")
    if averaged := nuisances(design):
        sentences.append(f"Group medians are marginal, averaged over {listing(averaged)}.")
    first, last = stated_span(fit.data)
    sentences.append(
        f"Mean rates and persistence were taken from each session's fitted curves, from {first:g} to {last:g} s, "
        "and split among the components by Shapley values. For each posterior draw, the groups' log measures were "
        "drawn from their regression on the design, allowing for any correlation within subjects."
    )
    if not all(design.responded):
        sentences.append(
            "Parameters describe the responders. Over all sessions, we compared the shares that had a response under "
            "Jeffreys priors, and the log rates of responding, with half a response added."
        )
    return sentences


def _preparation(fit: Fit) -> list[str]:
    reading, silent = fit.data.reading, len(fit.data.sessions) - len(fit.data.responding)
    sentences = []
    if "simulated" in reading:
        sentences.append("The data were simulated.")
    if "exclude" in reading:
        sentences.append(f"We excluded {listing(reading['exclude'], 100)}.")
    if "debounce" in reading:
        sentences.append(f"Responses within {reading['debounce']:g} s of the one before were removed.")
    if "window" in reading:
        sentences.append("Only the part of each session from {:g} s to {:g} s was used.".format(*reading["window"]))
    if any(len(session.reinforcers) for session in fit.data.sessions):
        sentences.append("Intervals in which a reinforcer was delivered were left out.")
    if silent:
        sentences.append(f"{counted(silent, 'further session')} without responses could not be modelled.")
    return sentences


def _likelihood(fit: Fit) -> list[str]:
    clock = f"as recorded on a clock of {fit.resolution:.4g} s" if fit.resolution else "as exact"
    ended = "The interval from the last response to the end was treated as censored."
    if fit.data.sessions[0].open_ended:
        ended = "Each session was ended at its last response."
    chosen = "specified by the analyst"
    if fit.selection:
        chosen = "selected by AICc from maximum-likelihood fits of each session"
    if fit.selection and fit.selection.best != fit.variant.name:
        chosen = f"sampled: it contains {fit.selection.best}, which was {chosen}"
    return [
        f"Time stamps were treated {clock}.",
        ended,
        f"The variant {fit.variant} was {chosen}.",
        MAINTAINED if fit.selection and fit.selection.maintained else "",
        fixed_parameters(fit),
        _additions(fit),
    ]


def _additions(fit: Fit) -> str:
    added = [words for name, words in _ADDITIONS.items() if name in fit.variant.free]
    if not added:
        return "No component was added to that paper's model."
    means = " Each component kept its mean." if fit.variant.extensions else ""
    return f"We widened that paper's model: {'; '.join(added)}.{means}"


def _hierarchy(design: Design) -> str:
    shared = [name for name in design.formulas if name not in PAPERS and not design.terms[name]]
    sharing = f" All sessions shared one distribution of {' and one of '.join(shared)}." if shared else ""
    if design.independent_groups:
        return f"Log parameters were normal within groups, each with its own mean and SD.{sharing}"
    formulas = {name: formula for name, formula in design.formulas.items() if name not in shared}
    models = listing(f"{name} ~ {formula}" for name, formula in formulas.items())
    if len(distinct := set(formulas.values())) == 1:
        models = f"the linear model {distinct.pop()}"
    effects = " and of ".join(term.description for term in design.random_effects.values())
    random = f"random effects of {effects}, and " if effects else ""
    return f"Log parameters followed {models}, with {random}a pooled residual SD.{sharing}"


def _priors(fit: Fit) -> list[str]:
    priors, earlier, extended = fit.problem.priors, len(fit.problem.earlier), fit.record.extended
    default = fit.record.options.get("priors") == "flat" or earlier
    if default and not extended and all(prior.flat for prior in fit.problem.papers_priors):
        sentences = ["Priors were flat within the bounds of that paper's Table A.1."]
        sentences += [f"For {name}: {prior.description}." for name, prior in priors.items() if name not in PAPERS]
    else:
        sentences = ["Priors were:", *(f"{name}: {prior.description}." for name, prior in priors.items())]
    if earlier:
        kept = f"its {earlier} sessions were kept in the model"
        sentences.append(f"The posterior of an earlier fit served as the prior: {kept}.")
    if extended:
        sentences.append("The model was extended by the analyst with further terms.")
    return sentences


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
