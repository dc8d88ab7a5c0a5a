"""Move all the parameters of a cell, or of a subject, at once, and its sessions with them.

Proposal
    Independence Metropolis for the mean of the sessions' log values, from a mixture that was fitted to its past
    draws. The cell's means, or the subject's effects, take up the whole change.
Jacobian
    1. The residuals stay as they are.
Why
    Sparse sessions can show a slow decline to nothing, or a quick one to an asymptote. Under small residual SDs they
    can change between the two only together, and in several parameters at once.
"""

import numpy as np

from dberm_pymc.likelihood.compiling import inlined, inner
from dberm_pymc.likelihood.lanes import Lanes, load, splat, store, where
from dberm_pymc.parameters import Ints
from dberm_pymc.sampler.carrying import carried_log_prior, carry_out
from dberm_pymc.sampler.density import allowed, commit, likelihood_change
from dberm_pymc.sampler.proposals import Mixtures, ProposalWork, log_proposal, propose, set_heights
from dberm_pymc.sampler.target import PADDED, Move, State, Target, Trial

LEAPS = 4


@inlined
def _shift(target: Target, state: State, trial: Trial, members: Ints, change: Lanes) -> bool:
    """Write the trial; false if any session is impossible."""
    store(trial.carried, 0, change)
    for s in members:
        store(trial.values, s * PADDED, load(state.values, s * PADDED) + change)
        if not allowed(target.sessions, trial.values, s):
            return False
    return True


@inner
def leap(
    target: Target,
    state: State,
    trial: Trial,
    move: Move,
    members: Ints,
    mixtures: Mixtures,
    work: ProposalWork,
    rng: np.random.Generator,
) -> tuple[int, int]:
    """Try `LEAPS` leaps. Returns how many needed the likelihood, and how many were accepted."""
    free, mixture = target.sessions.indices, move.mixture
    for p in free:  # The mixture leaves out the parameters that the column or effect does not have.
        trial.carry[p] = mixtures.colour[mixture, 0, p, p]
    moving = load(trial.carry, 0) > 0.0
    mean = splat(0.0)
    for s in members:
        mean = mean + load(state.values, s * PADDED) * (1 / len(members))
    set_heights(mixtures, work, mixture, free)
    present = log_proposal(mixtures, work, mixture, mean, free)

    evaluations = accepted = 0
    for _ in range(LEAPS):
        change = where(moving, propose(mixtures, work, mixture, free, rng) - mean, 0.0)
        if not _shift(target, state, trial, members, change):
            continue
        proposed = log_proposal(mixtures, work, mixture, mean + change, free)
        log_ratio = carried_log_prior(target, state, trial, move) + present - proposed
        if log_ratio == -np.inf:
            continue
        evaluations += 1
        if log_ratio + likelihood_change(target, state, trial, members) > np.log1p(-rng.random()):
            commit(state, trial, members)
            carry_out(target, state, trial, move)
            mean, present = mean + change, proposed
            accepted += 1
    return evaluations, accepted
