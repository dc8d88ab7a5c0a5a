"""Jump all or several of a session's values to a fresh draw from a mixture that was fitted to its past draws.

Proposal
    Independence Metropolis, from a mixture of multivariate t distributions. A component describes a parameter by its
    log value where the data fix that, and by its standardised residual where the group does, so that it follows the
    group's mean and SD. Those also set the components' weights, and the move leaves them alone.
Jacobian
    1 / SD for each standardised coordinate, which enters the proposal density.
Why
    An animal whose bouts are faint has an L-shaped posterior, or several modes, which no move of one parameter
    crosses.
"""

import numpy as np

from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.likelihood.lanes import load, store
from dberm_pymc.sampler.density import allowed, expected, inverse_sds, session_log_likelihood
from dberm_pymc.sampler.proposals import Mixtures, ProposalWork, log_densities, open_gate, propose, standardise
from dberm_pymc.sampler.target import PADDED, State, Target, Trial

JUMPS = 8


@inlined
def jump(
    target: Target,
    state: State,
    trial: Trial,
    mixtures: Mixtures,
    work: ProposalWork,
    mixture: int,
    s: int,
    rng: np.random.Generator,
) -> tuple[int, int]:
    """Try `JUMPS` jumps for a session. Returns how many needed its likelihood, and how many were accepted."""
    standardise(work, expected(target, state, s), inverse_sds(target, state, s))
    open_gate(mixtures, work, mixture)
    store(trial.values, s * PADDED, load(state.values, s * PADDED))
    log_prior, log_proposal = log_densities(mixtures, work, mixture, state.values[s])
    present = state.log_likelihood[s] + log_prior - log_proposal

    evaluations = accepted = 0
    for _ in range(JUMPS):
        propose(mixtures, work, mixture, trial.values[s], rng)
        if not allowed(target.sessions, trial.values, s):
            continue
        log_prior, log_proposal = log_densities(mixtures, work, mixture, trial.values[s])
        log_likelihood = session_log_likelihood(target.sessions, trial.values, s, trial)
        proposed = log_likelihood + log_prior - log_proposal
        evaluations += 1
        if proposed - present > np.log1p(-rng.random()):
            store(state.values, s * PADDED, load(trial.values, s * PADDED))
            state.log_likelihood[s] = log_likelihood
            present = proposed
            accepted += 1
    return evaluations, accepted
