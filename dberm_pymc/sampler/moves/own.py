"""Move one parameter of one session.

Proposal
    x -> x + t, by slice sampling; or, as a redraw, one fresh value from the session's group distribution.
Jacobian
    1. A redraw's proposal density is the group density, so the two cancel and the likelihood alone decides.
Why
    It is the plain Gibbs step. Where the likelihood is flat, as for a decay too slow to see, a redraw crosses the
    whole plateau for one evaluation.
"""

import numpy as np

from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.sampler.density import residual
from dberm_pymc.sampler.slicing import bracket
from dberm_pymc.sampler.target import Line, Move, State, Target, Trial

# A slice is never much wider than this many SDs of the prior.
_WIDEST = 8


@inlined
def under_normal(
    offset: float, sd: float, redraw: int, width: float, transported: bool, rng: np.random.Generator
) -> Line:
    """The line for a value that lies `offset` from the mean of its normal prior."""
    if redraw:
        t = sd * rng.standard_normal() - offset
        return Line(t, t, 0.0, 0.0, 0.0, 0.0, False)
    left, right = bracket(1 / np.sqrt(1 / width**2 + 1 / (_WIDEST * sd) ** 2), rng)
    return Line(left, right, offset, 1 / sd**2, 0.0, 0.0, transported)


@inlined
def aim(target: Target, state: State, trial: Trial, move: Move, s: int, width: float, rng: np.random.Generator) -> Line:
    """Set the direction, and describe the line."""
    trial.direction[s] = 1.0
    return under_normal(residual(target, state, s, move.p), state.sd[move.slot, move.p], move.redraw, width, False, rng)
