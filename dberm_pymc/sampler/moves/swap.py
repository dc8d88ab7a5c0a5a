"""Exchange the roles of the two components, for variants without decay.

Proposal
    On the log scale: invert L0, hand the main rate to the other component, and mirror the rare rate about it. It is
    made for one session, or for all those of a subject, whose effect follows by their mean change.
Jacobian
    1, and the move is its own inverse.
Why
    IRTs that are close to one exponential can be all within bouts (L0 large, w0 their rate) or all between them
    (L0 small, b0 their rate), and only a narrow bridge joins the two.
"""

import numpy as np

from dberm_pymc.likelihood.compiling import inlined, inner
from dberm_pymc.likelihood.lanes import load, store
from dberm_pymc.parameters import B0, L0, W0, Ints
from dberm_pymc.sampler.density import allowed, commit, likelihood_change, residual, residual_sd, shift_log_density
from dberm_pymc.sampler.target import NONE, PADDED, Move, State, Target, Trial

_SWAPPED = (L0, W0, B0)


@inlined
def _effect_shift(state: State, trial: Trial, move: Move, members: Ints, p: int) -> float:
    if move.unit == NONE:
        return 0.0
    total = 0.0
    for s in members:
        total += trial.values[s, p] - state.values[s, p]
    return total / len(members)


@inner
def swap(target: Target, state: State, trial: Trial, move: Move, members: Ints, rng: np.random.Generator) -> None:
    """Make the move."""
    log_length = 0.0
    for s in members:
        log_length += state.values[s, L0]
    main, rare = (W0, B0) if log_length > 0 else (B0, W0)
    for s in members:
        store(trial.values, s * PADDED, load(state.values, s * PADDED))
        trial.values[s, L0] = -state.values[s, L0]
        trial.values[s, rare] = state.values[s, main]
        trial.values[s, main] = 2 * state.values[s, main] - state.values[s, rare]
        if not allowed(target.sessions, trial.values, s):
            return

    change = 0.0
    for p in _SWAPPED:
        followed = _effect_shift(state, trial, move, members, p)
        if move.unit != NONE:
            change += shift_log_density(state.effect[move.unit, p], followed, state.sd[move.slot, p])
        for s in members:
            shift = trial.values[s, p] - state.values[s, p] - followed
            change += shift_log_density(residual(target, state, s, p), shift, residual_sd(target, state, s, p))

    # Delayed acceptance: most swaps fail on the group densities, which cost nothing beside the likelihood.
    if change > np.log1p(-rng.random()) and likelihood_change(target, state, trial, members) > np.log1p(-rng.random()):
        if move.unit != NONE:
            for p in _SWAPPED:
                state.effect[move.unit, p] += _effect_shift(state, trial, move, members, p)
        commit(state, trial, members)
