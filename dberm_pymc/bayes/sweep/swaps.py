"""A Metropolis move that exchanges the roles of the two exponentials, for variants without decay.

IRTs that are close to one exponential can be all within bouts (L0 large, w0 their rate) or all between them
(L0 small, b0 their rate), and only a narrow bridge joins the two. On the log scale, the move inverts L0, hands
the main rate to the other component, and mirrors the rare rate about it. It is its own inverse, with Jacobian 1.
"""

import numpy as np

from dberm_pymc.bayes.sweep.density import allowed, residual
from dberm_pymc.bayes.sweep.moves import NONE, Move, Schedule, commit, likelihood_change
from dberm_pymc.bayes.sweep.target import State, Target
from dberm_pymc.likelihood.compiling import inner
from dberm_pymc.likelihood.lanes import WIDTH, load, splat, store
from dberm_pymc.parameters import B0, L0, W0


@inner
def swap(target: Target, state: State, schedule: Schedule, move: Move, rng: np.random.Generator) -> None:
    """Swap one session, or all those of a random effect, which follows by their mean change."""
    members, total, moved = schedule.members[move.first : move.last], 0.0, splat(0.0)
    for s in members:
        total += state.x[s, L0]
    main, rare = (W0, B0) if total > 0 else (B0, W0)
    for s in members:
        store(state.trial, s * WIDTH, load(state.x, s * WIDTH))
        state.trial[s, L0], state.trial[s, rare] = -state.x[s, L0], state.x[s, main]
        state.trial[s, main] = 2 * state.x[s, main] - state.x[s, rare]
        if not allowed(target, state.trial, s):
            return
        moved = moved + load(state.trial, s * WIDTH) - load(state.x, s * WIDTH)
    store(state.carry, 0, moved * ((move.unit != NONE) / len(members)))
    change = 0.0
    for p in (L0, W0, B0):
        if move.unit != NONE:
            change -= state.carry[p] * (state.effect[p, move.unit] + state.carry[p] / 2) / state.sd[p, move.slot] ** 2
        for s in members:
            step = state.trial[s, p] - state.x[s, p] - state.carry[p]
            change -= step * (residual(target, state, s, p) + step / 2) / state.sd[p, target.stratum[s]] ** 2
    # Delayed acceptance: most swaps fail on the group densities, which cost nothing beside the likelihood.
    if change > np.log1p(-rng.random()) and likelihood_change(target, state, schedule, move) > np.log1p(-rng.random()):
        commit(state, schedule, move)
        for p in (L0, W0, B0):
            state.effect[p, move.unit] += state.carry[p]
