"""Multiply an SD, and with it the residuals or the random effects that it governs.

Proposal
    A slice update of log(SD + knee). The steps do not shrink with the SD, as those of log SD would.
Jacobian
    Multiplying n values by f gives f^n, which cancels their n densities' 1 / SD. What remains is that of the
    coordinate and of the `transport`, in `line`.
Why
    It is the non-centred update of an SD, as far as each session's data allow, and the way out of the funnel in which
    the SD and all its residuals are near 0.
"""

import numpy as np

from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.parameters import Ints
from dberm_pymc.sampler.slicing import bracket
from dberm_pymc.sampler.target import Line, Move, State, Target, Trial


@inlined
def aim(
    target: Target,
    state: State,
    trial: Trial,
    move: Move,
    members: Ints,
    width: float,
    knee: float,
    rng: np.random.Generator,
) -> Line:
    """Set the directions, and describe the line."""
    term = move.slot - target.spreads.strata
    for s in members:
        if term < 0:
            trial.direction[s] = 0.0
        else:
            trial.direction[s] = target.effects.weight[term, s] * state.effect[target.effects.unit[term, s], move.p]
    left, right = bracket(width, rng)
    return Line(left, right, 0.0, 0.0, 0.0, knee, True)


@inlined
def follow(target: Target, state: State, move: Move, step: float) -> None:
    """Multiply the random effects under the SD, once their sessions have moved."""
    term = move.slot - target.spreads.strata
    for unit in range(len(target.effects.term)):
        if target.effects.term[unit] == term:
            state.effect[unit, move.p] *= 1 + step
