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
from dberm_pymc.likelihood.lanes import Lanes, load, splat, store, sum_of, where
from dberm_pymc.parameters import STRAY, Floats, Ints
from dberm_pymc.sampler.carrying import carried_log_prior, carry_out
from dberm_pymc.sampler.density import allowed, commit, residual, residual_sd, sd_log_prior, session_log_likelihood
from dberm_pymc.sampler.proposals import Mixtures, ProposalWork, log_proposal, propose, scores, set_heights
from dberm_pymc.sampler.target import NONE, PADDED, Move, State, Target, Trial

LEAPS = 4
# The place of the log SD among the means. The share of strays has no mean to put there.
LOG_SD = STRAY


class LeapWork(NamedTuple):
    """Scratch space. `Trial.carried` holds the proposed change in the means."""

    picked: Trial  # each session's pick among its candidates so far
    moving: Floats  # 1 for each parameter that leaps
    stretch: Floats  # for each parameter, what its SD is multiplied by
    point: Floats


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
    block: Ints  # the parameters that leap


@inlined
def _has_own_sd(move: Move) -> bool:
    return move.unit == NONE and move.slot != NONE


@inlined
def _standardise(leap: Leap, s: int) -> float:
    """Set a session's distribution under the proposed means. Returns its log height."""
    target, state, proposal = leap.target, leap.state, leap.proposal
    store(proposal.means, 0, splat(0.0))
    height = 1.0
    for p in leap.block:
        proposal.means[p] = state.values[s, p] - residual(target, state, s, p) + leap.trial.carried[p]
        proposal.inverse_sds[p] = 1 / (residual_sd(target, state, s, p) * leap.work.stretch[p])
        height *= proposal.inverse_sds[p]
    set_heights(leap.mixtures, proposal, leap.move.sessions_mixture + s)
    return np.log(height)


@inlined
def _log_density_ratio(leap: Leap, s: int, point: Lanes) -> float:
    """log (the session's distribution / that of its candidates), but for the former's height."""
    standardised = scores(leap.proposal, point)
    of_candidates = log_proposal(leap.mixtures, leap.proposal, leap.move.sessions_mixture + s, point)
    return -0.5 * sum_of(standardised * standardised) - of_candidates


@inlined
def _pick(leap: Leap, s: int, with_present: bool, rng: np.random.Generator) -> float:
    """Pick one of a session's candidates. Returns the log of the sum of their weights."""
    sessions, trial, picked = leap.target.sessions, leap.trial, leap.work.picked
    log_height = _standardise(leap, s)
    present, moving = load(leap.state.values, s * PADDED), load(leap.work.moving, 0) > 0.0
    largest, total, fresh = -np.inf, 0.0, leap.move.candidates
    if with_present:
        store(picked.values, s * PADDED, present)
        picked.log_likelihood[s] = leap.state.log_likelihood[s]
        largest = picked.log_likelihood[s] + _log_density_ratio(leap, s, where(moving, present, 0.0))
        total, fresh = 1.0, fresh - 1

    for _ in range(fresh):
        point = propose(leap.mixtures, leap.proposal, leap.move.sessions_mixture + s, rng)
        store(trial.values, s * PADDED, where(moving, point, present))
        if not allowed(sessions, trial.values, s):
            continue
        log_likelihood = session_log_likelihood(sessions, trial.values, s, trial)
        log_weight = log_likelihood + _log_density_ratio(leap, s, point)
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
def _present_point(leap: Leap) -> Lanes:
    """The sessions' means, averaged by how well each is known. The data fix that better than an effect alone."""
    target, state, point, move = leap.target, leap.state, leap.work.point, leap.move
    store(point, 0, splat(0.0))
    for p in leap.block:
        weights = 0.0
        for s in leap.members:
            weight = leap.mixtures.precision[move.sessions_mixture + s, p]
            point[p] += weight * (state.values[s, p] - residual(target, state, s, p))
            weights += weight
        point[p] /= weights
    if _has_own_sd(move):
        point[LOG_SD] = np.log(leap.state.sd[move.slot, move.p])
    return load(point, 0)


@inlined
def _aim(leap: Leap, change: Lanes) -> float:
    """Write what a change of the point does to the means and the SD, and return the change in their log prior."""
    target, state, trial, move = leap.target, leap.state, leap.trial, leap.move
    store(trial.carried, 0, change)
    stretch = leap.work.stretch[move.p] = np.exp(trial.carried[LOG_SD])
    trial.carried[LOG_SD] = 0.0
    log_prior = carried_log_prior(target, state, trial, move)
    if _has_own_sd(move):
        sd = state.sd[move.slot, move.p]
        log_prior += sd_log_prior(target.spreads, move.p, sd * stretch) - sd_log_prior(target.spreads, move.p, sd)
    return log_prior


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
    example = move.sessions_mixture + members[0]
    block = mixtures.places[example, : mixtures.size[example]]
    store(work.stretch, 0, splat(1.0))
    store(work.moving, 0, splat(0.0))
    for p in block:
        work.moving[p] = 1.0
    update = Leap(target, state, trial, mixtures, proposal, work, move, members, block)
    store(trial.carried, 0, splat(0.0))
    present = _pick_all(update, np.bool_(True), rng)
    commit(state, work.picked, members)

    evaluations, accepted = move.candidates, 0
    for _ in range(LEAPS):
        set_heights(mixtures, proposal, move.mixture)
        old, new = _present_point(update), propose(mixtures, proposal, move.mixture, rng)
        log_ratio = _aim(update, new - old)
        if log_ratio == -np.inf:
            continue
        log_ratio += log_proposal(mixtures, proposal, move.mixture, old)
        log_ratio -= log_proposal(mixtures, proposal, move.mixture, new)
        proposed = _pick_all(update, np.bool_(False), rng)
        evaluations += move.candidates
        if log_ratio + proposed - present > np.log1p(-rng.random()):
            commit(state, work.picked, members)
            carry_out(target, state, trial, move)
            if _has_own_sd(move):
                state.sd[move.slot, move.p] *= work.stretch[move.p]
            present = proposed
            accepted += 1
    return evaluations, accepted
