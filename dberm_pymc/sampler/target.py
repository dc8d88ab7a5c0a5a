"""A posterior and a chain's state as the arrays that compiled code reads.

For each parameter, a session's log value is  mu[cell] + its random effects + a residual,  with mu = basis @ coef.
Arrays by parameter have a row for each in the table, free or not.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dberm_pymc.likelihood.elimination import Envelope
from dberm_pymc.likelihood.lanes import WIDTH
from dberm_pymc.parameters import COUNT, Floats, Ints

# The moves handle all of a session's parameters as one vector of the kernel's type, padded with zeros.
PADDED = WIDTH
if COUNT > PADDED:
    raise ImportError(f"The table has {COUNT} parameters, but the sampler's vectors hold {PADDED}.")

LOWER, UPPER = range(2)
NONE = -1


class Sessions(NamedTuple):
    """What the likelihood needs."""

    table: NDArray[np.float32]
    offset: Ints  # the first column of each session in `table`, and then the end
    resolution: float
    bounds: Floats  # (2, session, padded), on the log scale
    free: Floats  # 1 or 0 for each parameter, padded
    indices: Ints  # of the free parameters
    tied: bool


class Means(NamedTuple):
    """The linear model of each parameter. One without a group distribution has rank 0."""

    cell: Ints  # of each session
    rank: Ints
    basis: Floats  # (parameter, column, cell): `rank` independent columns, then further ones to move along
    lift: Floats  # (parameter, column, coefficient): each column in terms of the independent ones
    twin: Ints  # (parameter, column, other parameter): the other's column that equals this one, or NONE
    bounds: Floats  # (2, parameter)
    prior_centre: Floats  # (parameter, coefficient)
    prior_precision: Floats  # (parameter, coefficient, coefficient)


class Spreads(NamedTuple):
    """The SDs. A column of `State.sd` has `strata` residual ones, and then one for each random term.

    The prior density of each is proportional to sd^power exp(-curve sd^2).
    """

    strata: int
    stratum: Ints  # (parameter, session): its cell, or 0
    by_cell: Floats  # 1 for each parameter whose strata are the cells, padded
    bounds: Floats  # (2, parameter)
    power: Floats
    curve: Floats


class Effects(NamedTuple):
    """The random effects. Those of one subject are numbered together, which keeps their equations sparse."""

    unit: Ints  # (term, session): the index of the session's effect
    weight: Floats  # (term, session): what it is multiplied by
    term: Ints  # of each effect
    shape: Envelope  # of the equations for the effects, the coefficients and the residuals
    gram: Floats  # the effects' rows of Z'Z, packed


class Target(NamedTuple):
    """What stays fixed."""

    sessions: Sessions
    means: Means
    spreads: Spreads
    effects: Effects


class State(NamedTuple):
    """What a chain changes."""

    values: Floats  # (session, padded): the log parameters
    log_likelihood: Floats
    coef: Floats  # (parameter, coefficient)
    mu: Floats  # (cell, padded)
    sd: Floats  # (slot, padded); 0 where the parameter has no such SD
    effect: Floats  # (effect, padded)


class Trial(NamedTuple):
    """A proposed state of some sessions."""

    values: Floats
    log_likelihood: Floats
    direction: Floats  # the change in each session's mean per unit of step along a line
    moved: Floats  # each session's new value of the parameter that the line moves
    pull: Floats  # that of its present value
    residual: Floats  # (session, padded): the present ones
    precision: Floats  # (session, padded): of their distributions
    give: Floats  # (session, padded): from 0 to 1, how freely each residual takes up a shear
    shear: Floats  # (session, padded): the shear that the likelihood alone would ask for
    carry: Floats  # for each parameter, the share of the mean shear that the move's column or effect takes up
    carried: Floats  # for each parameter, the change in that coefficient or effect
    theta: Floats  # a session's parameters in natural units
    single: NDArray[np.float32]  # the same, as the kernel takes them


class Kind(IntEnum):
    """The moves. `moves` says what each is for."""

    OWN = 0
    EFFECT = 1
    COLUMN = 2
    SCALE = 3
    STRETCH = 4
    REGRESS = 5
    JUMP = 6
    LEAP = 7
    SWAP = 8


class Move(NamedTuple):
    """One row of the schedule."""

    kind: int
    p: int
    slot: int  # the SD that it scales, or under which it moves
    unit: int  # the random effect that it shifts
    column: int
    first: int  # its sessions are members[first:last]
    last: int
    redraw: int  # 1: a single proposal from the prior, which crosses a plateau at once
    mixture: int  # the one that it proposes from
    sessions_mixture: int = NONE  # for a leap, the first of those from which it draws the sessions' candidates
    candidates: int = 0  # for a leap, how many each session gets
    sd_leaps: int = 0  # 1 if the SD in its slot leaps with the means


class Line(NamedTuple):
    """What a slice move along `Trial.direction` needs to know.

    Attributes
    ----------
    left, right
        The range of the first proposal.
    offset, precision
        How far the thing that is shifted lies from its prior mean, and that prior's precision; or both 0.
    lead
        The change in the column's coefficient per unit of step.
    knee
        If above 0, the move multiplies an SD, and its coordinate is log(SD + knee).
    transported
        Whether the sessions follow only as far as their `Sites` let them, rather than all the way.
    """

    left: float
    right: float
    offset: float
    precision: float
    lead: float
    knee: float
    transported: bool


class Sites(NamedTuple):
    """A normal approximation to each session's likelihood of each log value x; arrays by session and parameter.

    With u = x - centre, its logarithm is  slope u - precision u^2 / 2.
    """

    centre: Floats
    slope: Floats
    precision: Floats


class Shears(NamedTuple):
    """How a session's other parameters follow the one that is moved: in proportion to the change in its `pull`."""

    slopes: Floats  # (session, moved parameter, padded)
    used: Ints  # (session, moved parameter): whether any slope is not 0
    variance: Floats  # (session, padded): of the log value's draws
    knee: Floats  # for each parameter, where its pull turns from linear to logarithmic
    mirror: Floats  # (session, parameter): if above 0, the pull is that of the distance to this value
