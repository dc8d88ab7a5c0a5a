"""Move several means of a cell, or effects of a subject, at once, and draw each of its sessions afresh to suit them.

Proposal
    The new means come from a mixture that was fitted to their past draws. Given those, each session gets several
    candidates from a mixture of its own, and one is picked by its importance weight. The weights' means estimate the
    likelihood with the sessions integrated out, and their product decides. The present state is judged likewise, with
    each session's own value among its candidates. So the move is exact for any number of candidates: it is the
    pseudo-marginal method of Andrieu and Roberts (2009).
Jacobian
    1. Where the cell has its own SD of the move's parameter, that moves too, and `sd_log_prior` has that of its log.
Why
    A sparse session can show a slow decline to nothing, a quick one to an asymptote, or a delay and a cliff. A cell
    changes between those only when nearly all its sessions do, which moves of one at a time take thousands of sweeps
    to bring about.
"""

from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood.compiling import inlined, inner
from dberm_pymc.likelihood.lanes import load, splat, store
from dberm_pymc.parameters import STRAY, Floats, Ints
from dberm_pymc.sampler.carrying import carried_log_prior, carry_out
from dberm_pymc.sampler.density import allowed, commit, expected, inverse_sds, sd_log_prior, session_log_likelihood
from dberm_pymc.sampler.proposals import Mixtures, ProposalWork, log_densities, open_gate, propose, standardise
from dberm_pymc.sampler.target import PADDED, Move, State, Target, Trial

LEAPS = 4
# The place of the log SD among the means. The share of strays has no mean to put there.
LOG_SD = STRAY


class LeapWork(NamedTuple):
    """Scratch space. `Trial.carried` holds the proposed change in the means."""

    picked: Trial  # each session's pick among its candidates so far
    shrinkage: Floats  # for each parameter, what its SD is divided by
    old: Floats  # the point that leaps
    new: Floats


class Leap(NamedTuple):
    """One move in progress."""

    target: Target
    state: State
    trial: Trial
    mixtures: Mixtures
    proposal: ProposalWork
    work: LeapWork
    move: Move
    members: Ints


@inlined
def _standardise(leap: Leap, s: int) -> float:
    """Set a session's distribution under the proposed means. Returns the log of its height, up to a constant."""
    means = expected(leap.target, leap.state, s) + load(leap.trial.carried, 0)
    standardise(leap.proposal, means, inverse_sds(leap.target, leap.state, s) * load(leap.work.shrinkage, 0))
    open_gate(leap.mixtures, leap.proposal, leap.move.sessions_mixture + s)
    return -leap.proposal.log_sds[leap.move.p]


@inlined
def _log_density_ratio(leap: Leap, s: int) -> float:
    """log (the session's distribution / that of its candidates) at its trial values, but for the former's height."""
    mixture = leap.move.sessions_mixture + s
    log_prior, log_proposal = log_densities(leap.mixtures, leap.proposal, mixture, leap.trial.values[s])
    return log_prior - log_proposal


@inlined
def _pick(leap: Leap, s: int, with_present: bool, rng: np.random.Generator) -> float:
    """Pick one of a session's candidates. Returns the log of the sum of their weights."""
    sessions, trial, picked = leap.target.sessions, leap.trial, leap.work.picked
    log_height = _standardise(leap, s)
    present = load(leap.state.values, s * PADDED)
    store(trial.values, s * PADDED, present)
    largest, total, fresh = -np.inf, 0.0, leap.move.candidates
    if with_present:
        store(picked.values, s * PADDED, present)
        picked.log_likelihood[s] = leap.state.log_likelihood[s]
        largest = picked.log_likelihood[s] + _log_density_ratio(leap, s)
        total, fresh = 1.0, fresh - 1

    for _ in range(fresh):
        propose(leap.mixtures, leap.proposal, leap.move.sessions_mixture + s, trial.values[s], rng)
        if not allowed(sessions, trial.values, s):
            continue
        log_weight = _log_density_ratio(leap, s)
        log_likelihood = session_log_likelihood(sessions, trial.values, s, trial)
        log_weight += log_likelihood
        if not log_weight > -np.inf:
            continue
        if log_weight > largest:
            total *= np.exp(largest - log_weight)
            largest = log_weight
        weight = np.exp(log_weight - largest)
        total += weight
        if rng.random() * total <= weight:
            store(picked.values, s * PADDED, load(trial.values, s * PADDED))
            picked.log_likelihood[s] = log_likelihood
    return largest + np.log(total) + log_height


@inner
def _pick_all(leap: Leap, with_present: np.bool_, rng: np.random.Generator) -> float:
    """The log of the estimated likelihood, up to a constant."""
    estimate = 0.0
    for s in leap.members:
        estimate += _pick(leap, s, bool(with_present), rng)
        if estimate == -np.inf:
            break
    return estimate


@inlined
def _propose_means(leap: Leap, rng: np.random.Generator) -> float:
    """Write the change in the means and the SD. Returns that in their log prior over the density of proposing them.

    What leaps is the sessions' means, averaged by how well each is known. The data fix that better than an effect.
    """
    target, state, trial, work, move = leap.target, leap.state, leap.trial, leap.work, leap.move
    weighted, weights = splat(0.0), splat(0.0)
    for s in leap.members:
        weight = load(leap.mixtures.precision, (move.sessions_mixture + s) * PADDED)
        weighted = weighted + weight * expected(target, state, s)
        weights = weights + weight
    store(work.old, 0, weighted / weights)
    if move.sd_leaps:
        work.old[LOG_SD] = np.log(state.sd[move.slot, move.p])
    store(work.new, 0, load(work.old, 0))

    standardise(leap.proposal, splat(0.0), splat(1.0))
    open_gate(leap.mixtures, leap.proposal, move.mixture)
    propose(leap.mixtures, leap.proposal, move.mixture, work.new, rng)
    log_ratio = log_densities(leap.mixtures, leap.proposal, move.mixture, work.old)[1]
    log_ratio -= log_densities(leap.mixtures, leap.proposal, move.mixture, work.new)[1]

    store(trial.carried, 0, load(work.new, 0) - load(work.old, 0))
    if move.sd_leaps:
        sd, stretch = state.sd[move.slot, move.p], np.exp(trial.carried[LOG_SD])
        work.shrinkage[move.p], trial.carried[LOG_SD] = 1 / stretch, 0.0
        log_ratio += sd_log_prior(target.spreads, move.p, sd * stretch) - sd_log_prior(target.spreads, move.p, sd)
    return log_ratio + carried_log_prior(target, state, trial, move)


@inner
def leap(
    target: Target,
    state: State,
    trial: Trial,
    move: Move,
    members: Ints,
    mixtures: Mixtures,
    proposal: ProposalWork,
    work: LeapWork,
    rng: np.random.Generator,
) -> tuple[int, int]:
    """Try `LEAPS` leaps. Returns the evaluations of each session's likelihood, and how many leaps were accepted."""
    update = Leap(target, state, trial, mixtures, proposal, work, move, members)
    store(work.shrinkage, 0, splat(1.0))
    store(trial.carried, 0, splat(0.0))
    present = _pick_all(update, np.bool_(True), rng)
    commit(state, work.picked, members)

    evaluations, accepted = move.candidates, 0
    for _ in range(LEAPS):
        log_ratio = _propose_means(update, rng)
        if log_ratio == -np.inf:
            continue
        proposed = _pick_all(update, np.bool_(False), rng)
        evaluations += move.candidates
        if log_ratio + proposed - present > np.log1p(-rng.random()):
            commit(state, work.picked, members)
            carry_out(target, state, trial, move)
            if move.sd_leaps:
                state.sd[move.slot, move.p] /= work.shrinkage[move.p]
            present = proposed
            accepted += 1
    return evaluations, accepted
