"""The pieces of Eq. A.8 that the moves evaluate."""

import numpy as np

from dberm_pymc.likelihood import kernel
from dberm_pymc.likelihood.compiling import compiled, inlined
from dberm_pymc.likelihood.elementary import exp
from dberm_pymc.likelihood.lanes import Lanes, load, some, store, where
from dberm_pymc.parameters import ORDERED, TIES, Floats, Ints
from dberm_pymc.sampler.target import LOWER, PADDED, UPPER, Means, Sessions, Spreads, State, Target, Trial


@inlined
def session_log_likelihood(sessions: Sessions, values: Floats, s: int, trial: Trial) -> float:
    """The log-likelihood of session `s` at the log values `values[s]`.

    It is found in single precision, and so to about 1e-6 of its size. That is far beneath what a draw can show.
    """
    store(trial.theta, 0, exp(load(values, s * PADDED)) * load(sessions.free, 0))
    theta = trial.single
    for p in range(PADDED):
        theta[p] = trial.theta[p]
    if sessions.tied:
        for follower, leader in TIES:
            theta[follower] = theta[leader]
    return kernel.total(theta, sessions.table, sessions.offset[s], sessions.offset[s + 1], sessions.resolution)


@inlined
def allowed(sessions: Sessions, values: Floats, s: int) -> bool:
    """Whether a session's log values keep to their bounds and their order."""
    own = load(values, s * PADDED)
    lower, upper = load(sessions.bounds[LOWER], s * PADDED), load(sessions.bounds[UPPER], s * PADDED)
    inside = not some((own < lower) | (own > upper))
    for smaller, larger in ORDERED:
        if sessions.free[smaller] and sessions.free[larger]:
            inside &= values[s, smaller] <= values[s, larger]
    return inside


@inlined
def expected(target: Target, state: State, s: int) -> Lanes:
    """A session's cell means plus its random effects."""
    means = load(state.mu, target.means.cell[s] * PADDED)
    for term in range(len(target.effects.unit)):
        means = means + load(state.effect, target.effects.unit[term, s] * PADDED) * target.effects.weight[term, s]
    return means


@inlined
def inverse_sds(target: Target, state: State, s: int) -> Lanes:
    """One over the SD of each of a session's residuals; 1 for a parameter that is not free."""
    stratum = min(target.means.cell[s], target.spreads.strata - 1)
    sds = where(load(target.spreads.by_cell, 0) > 0.0, load(state.sd, stratum * PADDED), load(state.sd, 0))
    return 1.0 / where(sds > 0.0, sds, 1.0)


@inlined
def residual(target: Target, state: State, s: int, p: int) -> float:
    """A session's log value less its cell mean and random effects."""
    effects = 0.0
    for term in range(len(target.effects.unit)):
        effects += target.effects.weight[term, s] * state.effect[target.effects.unit[term, s], p]
    return state.values[s, p] - state.mu[target.means.cell[s], p] - effects


@inlined
def residual_sd(target: Target, state: State, s: int, p: int) -> float:
    """The SD of a session's residual."""
    return state.sd[target.spreads.stratum[p, s], p]


@inlined
def shift_log_density(offset: float, shift: float, sd: float) -> float:
    """The change in a normal log-density when a value that lies `offset` from the mean moves by `shift`."""
    return -shift * (offset + shift / 2) / sd**2


@inlined
def sd_log_prior(spreads: Spreads, p: int, sd: float) -> float:
    """The prior density of one SD, per unit of its logarithm."""
    if not spreads.bounds[LOWER, p] <= sd <= spreads.bounds[UPPER, p]:
        return -np.inf
    return (spreads.power[p] + 1) * np.log(sd) - spreads.curve[p] * sd * sd


@inlined
def coef_log_prior(means: Means, state: State, p: int, column: int, shift: float) -> float:
    """The prior density of a parameter's coefficients, moved by `shift` along a column."""
    total = 0.0
    if means.prior_precision[p, 0, 0] == 0:  # A flat prior
        return total
    for i in range(means.rank[p]):
        left = state.coef[p, i] + shift * means.lift[p, column, i] - means.prior_centre[p, i]
        for j in range(means.rank[p]):
            right = state.coef[p, j] + shift * means.lift[p, column, j] - means.prior_centre[p, j]
            total -= 0.5 * left * means.prior_precision[p, i, j] * right
    return total


@inlined
def shift_range(means: Means, state: State, p: int, change: Floats) -> tuple[float, float]:
    """The multiples of `change` that can be added to the cell means without leaving their bounds."""
    lowest, highest = -np.inf, np.inf
    for cell in range(len(change)):
        if change[cell] != 0:
            one = (means.bounds[LOWER, p] - state.mu[cell, p]) / change[cell]
            other = (means.bounds[UPPER, p] - state.mu[cell, p]) / change[cell]
            lowest = max(lowest, min(one, other))
            highest = min(highest, max(one, other))
    return lowest, highest


@inlined
def likelihood_change(target: Target, state: State, trial: Trial, members: Ints) -> float:
    """The change in log-likelihood if these sessions took their trial values."""
    change = 0.0
    for s in members:
        trial.log_likelihood[s] = session_log_likelihood(target.sessions, trial.values, s, trial)
        change += trial.log_likelihood[s] - state.log_likelihood[s]
    return change


@inlined
def commit(state: State, trial: Trial, members: Ints) -> None:
    """Give these sessions their trial values."""
    for s in members:
        store(state.values, s * PADDED, load(trial.values, s * PADDED))
        state.log_likelihood[s] = trial.log_likelihood[s]


@compiled
def refresh(target: Target, state: State, trial: Trial) -> None:
    """Recompute each session's log-likelihood after the state was set from outside; -inf where it is impossible."""
    for s in range(len(state.values)):
        state.log_likelihood[s] = -np.inf
        if allowed(target.sessions, state.values, s):
            state.log_likelihood[s] = session_log_likelihood(target.sessions, state.values, s, trial)


@compiled
def log_posterior(target: Target, state: State) -> float:
    """Eq. A.8 at the state, up to a constant, from the pieces that the moves use."""
    total = state.log_likelihood.sum()
    for p in target.sessions.indices:
        for s in range(len(state.values)):
            sd = residual_sd(target, state, s, p)
            total -= np.log(sd) + 0.5 * (residual(target, state, s, p) / sd) ** 2
        if target.means.rank[p] == 0:
            continue
        for unit in range(len(target.effects.term)):
            sd = state.sd[target.spreads.strata + target.effects.term[unit], p]
            if sd > 0:
                total -= np.log(sd) + 0.5 * (state.effect[unit, p] / sd) ** 2
        for sd in state.sd[:, p]:
            if sd > 0:
                total += sd_log_prior(target.spreads, p, sd) - np.log(sd)
        total += coef_log_prior(target.means, state, p, 0, 0.0)
    return total
