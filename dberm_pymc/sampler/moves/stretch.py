"""Stretch an independent group, with its mean and SD, about its highest member.

Proposal
    As in `scale`, but every value's distance from the highest is multiplied, and so is the mean's.
Jacobian
    As in `scale`: the mean is stretched in place of the highest member, so again n values are.
Why
    Where only one or two animals show a decay, the data pin those and leave the rest on a plateau. The mean can then
    fall only as the SD grows.
"""

import numpy as np

from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.parameters import Ints
from dberm_pymc.sampler.slicing import bracket
from dberm_pymc.sampler.target import Line, Move, State, Trial


@inlined
def aim(
    state: State, trial: Trial, move: Move, members: Ints, width: float, knee: float, rng: np.random.Generator
) -> Line:
    """Set the directions, and describe the line."""
    highest = -np.inf
    for s in members:
        highest = max(highest, state.values[s, move.p])
    lead = state.coef[move.p, move.column] - highest
    for s in members:
        trial.direction[s] = lead
    left, right = bracket(width, rng)
    return Line(left, right, 0.0, 0.0, lead, knee, False)
