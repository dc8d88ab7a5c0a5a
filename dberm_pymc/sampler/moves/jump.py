"""Jump a whole session to a fresh draw from a mixture that was fitted to its past draws.

Proposal
    Independence Metropolis, from a mixture of multivariate t distributions. A component describes a parameter by its
    log value where the data fix that, and by its standardised residual where the group does, so that it follows the
    group's mean and SD.
Jacobian
    1 / SD for each standardised coordinate, which enters the proposal density.
Why
    An animal whose bouts are faint has an L-shaped posterior, or several modes, which no move of one parameter
    crosses.
"""

import numpy as np

from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.likelihood.lanes import Lanes, load, store, sum_of
from dberm_pymc.sampler.density import allowed, expected, inverse_sds, session_log_likelihood
from dberm_pymc.sampler.proposals import Mixtures, ProposalWork, log_proposal, propose, scores, set_heights
from dberm_pymc.sampler.target import PADDED, State, Target, Trial

JUMPS = 8


@inlined
def _log_weight(mixtures: Mixtures, work: ProposalWork, s: int, point: Lanes) -> float:
    """log (group density / proposal density)."""
    standardised = scores(work, point)
    return -0.5 * sum_of(standardised * standardised) - log_proposal(mixtures, work, s, point)


@inlined
def jump(
    target: Target, state: State, trial: Trial, mixtures: Mixtures, work: ProposalWork, s: int, rng: np.random.Generator
) -> tuple[int, int]:
    """Try `JUMPS` jumps for a session. Returns how many needed its likelihood, and how many were accepted."""
    store(work.means, 0, expected(target, state, s))
    store(work.inverse_sds, 0, inverse_sds(target, state, s))
    set_heights(mixtures, work, s)
    present = _log_weight(mixtures, work, s, load(state.values, s * PADDED))

    evaluations = accepted = 0
    for _ in range(JUMPS):
        point = propose(mixtures, work, s, rng)
        store(trial.values, s * PADDED, point)
        if not allowed(target.sessions, trial.values, s):
            continue
        proposed = _log_weight(mixtures, work, s, point)
        log_likelihood = session_log_likelihood(target.sessions, trial.values, s, trial)
        evaluations += 1
        if proposed + log_likelihood - present - state.log_likelihood[s] > np.log1p(-rng.random()):
            store(state.values, s * PADDED, point)
            state.log_likelihood[s] = log_likelihood
            present = proposed
            accepted += 1
    return evaluations, accepted
