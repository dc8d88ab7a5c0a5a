"""Move one random effect, and its sessions with it.

Proposal
    u -> u + t, by slice sampling, and x as `transport` has it; or one fresh u from its distribution, and x all the way.
Jacobian
    1, since each x is only shifted.
Why
    When the residual SD is small, neither a subject's effect nor its sessions can move far without the other.
"""

import numpy as np

from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.parameters import Ints
from dberm_pymc.sampler.moves.own import under_normal
from dberm_pymc.sampler.target import Line, Move, State, Target, Trial


@inlined
def aim(
    target: Target, state: State, trial: Trial, move: Move, members: Ints, width: float, rng: np.random.Generator
) -> Line:
    """Set the directions, and describe the line."""
    term = target.effects.term[move.unit]
    for s in members:
        trial.direction[s] = target.effects.weight[term, s]
    return under_normal(state.effect[move.unit, move.p], state.sd[move.slot, move.p], move.redraw, width, True, rng)


@inlined
def follow(state: State, move: Move, step: float) -> None:
    """Move the effect, once its sessions have moved."""
    state.effect[move.unit, move.p] += step
