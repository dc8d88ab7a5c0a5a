"""A change of several parameters at once in a move's column or random effect, which `Trial.carried` holds."""

import numpy as np

from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.sampler.density import coef_log_prior, shift_log_density, shift_range
from dberm_pymc.sampler.target import NONE, Move, State, Target, Trial


@inlined
def carrier_weight(target: Target, move: Move, s: int) -> float:
    """The weight with which the move's column or effect enters a session; 0 if it has neither."""
    if move.column != NONE:
        return target.means.basis[move.p, move.column, target.means.cell[s]]
    if move.unit != NONE:
        return target.effects.weight[target.effects.term[move.unit], s]
    return 0.0


@inlined
def carried_log_prior(target: Target, state: State, trial: Trial, move: Move) -> float:
    """The change in the priors of the coefficients or the effects; -inf outside their bounds."""
    means, change = target.means, 0.0
    for q in target.sessions.indices:
        shift = trial.carried[q]
        if shift == 0:
            continue
        if move.unit != NONE:
            change += shift_log_density(state.effect[move.unit, q], shift, state.sd[move.slot, q])
            continue
        column = means.twin[move.p, move.column, q]
        lowest, highest = shift_range(means, state, q, means.basis[q, column])
        if not lowest <= shift <= highest:
            return -np.inf
        change += coef_log_prior(means, state, q, column, shift) - coef_log_prior(means, state, q, column, 0.0)
    return change


@inlined
def carry_out(target: Target, state: State, trial: Trial, move: Move) -> None:
    """Make the change."""
    means = target.means
    for q in target.sessions.indices:
        shift = trial.carried[q]
        if move.unit != NONE:
            state.effect[move.unit, q] += shift
        elif shift != 0:
            column = means.twin[move.p, move.column, q]
            for j in range(means.rank[q]):
                state.coef[q, j] += shift * means.lift[q, column, j]
            for cell in range(len(state.mu)):
                state.mu[cell, q] += shift * means.basis[q, column, cell]
