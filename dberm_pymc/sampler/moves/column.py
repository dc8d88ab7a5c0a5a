"""Move the cell means along one column of the design, and their sessions with them.

Proposal
    mu -> mu + t column, by slice sampling, and x as `transport` has it; or one t uniform over all that the bounds
    allow, and x all the way.
Jacobian
    1, since each x is only shifted.
Why
    It is the non-centred update of a mean. Where the data say little about each session, the centred one in
    `regress` moves by only an SD over the root of their number. A redraw crosses a plateau at once.
"""

import numpy as np

from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.parameters import Ints
from dberm_pymc.sampler.density import shift_range
from dberm_pymc.sampler.slicing import bracket
from dberm_pymc.sampler.target import Line, Move, State, Target, Trial


@inlined
def aim(
    target: Target, state: State, trial: Trial, move: Move, members: Ints, width: float, rng: np.random.Generator
) -> Line:
    """Set the directions, and describe the line."""
    column = target.means.basis[move.p, move.column]
    for s in members:
        trial.direction[s] = column[target.means.cell[s]]
    if move.redraw:
        left, right = shift_range(target.means, state, move.p, column)
    else:
        left, right = bracket(width, rng)
    return Line(left, right, 0.0, 0.0, 1.0, 0.0, not move.redraw)
