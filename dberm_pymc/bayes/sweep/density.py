"""The pieces of Eq. A.8 that the moves evaluate."""

import numpy as np

from dberm_pymc.bayes.sweep.target import CONDITION, CURVE, LOWER, POWER, SUBJECT, UPPER, State, Target
from dberm_pymc.likelihood import kernel
from dberm_pymc.likelihood.compiling import compiled, inlined
from dberm_pymc.likelihood.lanes import WIDTH, exp, load, store
from dberm_pymc.parameters import ALPHA, BETA, COUNT, GAMMA, ORDERED, Floats


@inlined
def session_log_likelihood(target: Target, theta: Floats, x: Floats, s: int) -> float:
    """The log-likelihood of session `s` at the log values `x[s]`. `theta` is scratch space."""
    store(theta, 0, exp(load(x, s * WIDTH)) * load(target.free, 0))
    if target.tied:
        theta[GAMMA] = theta[ALPHA] = theta[BETA]
    return kernel.total(theta, target.table, target.offset[s], target.offset[s + 1], target.resolution)


@inlined
def allowed(target: Target, x: Floats, s: int) -> bool:
    """Whether a session's log values keep to their bounds and their order."""
    inside = True
    for p in range(COUNT):
        inside &= target.bounds[LOWER, s, p] <= x[s, p] <= target.bounds[UPPER, s, p]
    for smaller, larger in ORDERED:
        inside &= target.free[smaller] * target.free[larger] == 0 or x[s, smaller] <= x[s, larger]
    return inside


@inlined
def residual(target: Target, state: State, s: int, p: int) -> float:
    """A session's log value less its cell mean and random effects."""
    effects = state.effect[p, target.unit[SUBJECT, s]] + state.effect[p, target.unit[CONDITION, s]]
    return state.x[s, p] - state.mu[p, target.cell[s]] - effects


@inlined
def sd_log_prior(target: Target, p: int, sd: float) -> float:
    """The prior density of one SD, per unit of its logarithm."""
    if not target.sd_bounds[LOWER, p] <= sd <= target.sd_bounds[UPPER, p]:
        return -np.inf
    return (target.sd_shape[p, POWER] + 1) * np.log(sd) - target.sd_shape[p, CURVE] * sd * sd


@inlined
def coef_log_prior(target: Target, state: State, p: int, column: int, shift: float) -> float:
    """The prior density of a parameter's coefficients, moved by `shift` along a column."""
    total = 0.0
    for i in range(target.rank[p] if target.prior_precision[p, 0, 0] > 0 else 0):
        left = state.coef[p, i] + shift * target.lift[p, column, i] - target.prior_centre[p, i]
        for j in range(target.rank[p]):
            right = state.coef[p, j] + shift * target.lift[p, column, j] - target.prior_centre[p, j]
            total -= 0.5 * left * target.prior_precision[p, i, j] * right
    return total


@inlined
def shift_range(target: Target, mu: Floats, p: int, change: Floats) -> tuple[float, float]:
    """The multiples of `change` that can be added to the cell means without leaving their bounds."""
    lowest, highest = -np.inf, np.inf
    for cell in range(mu.shape[1]):
        if change[cell] != 0:
            one = (target.mu_bounds[LOWER, p] - mu[p, cell]) / change[cell]
            other = (target.mu_bounds[UPPER, p] - mu[p, cell]) / change[cell]
            lowest, highest = max(lowest, min(one, other)), min(highest, max(one, other))
    return lowest, highest


@compiled
def refresh(target: Target, state: State) -> None:
    """Recompute each session's log-likelihood after the state was set from outside; -inf where it is impossible."""
    for s in range(len(state.x)):
        possible = allowed(target, state.x, s)
        state.log_likelihood[s] = session_log_likelihood(target, state.theta, state.x, s) if possible else -np.inf


@compiled
def log_posterior(target: Target, state: State) -> float:
    """Eq. A.8 at the state, up to a constant, from the pieces that the moves use."""
    total, subjects = state.log_likelihood.sum(), len(target.first_condition) - 1
    for p in range(COUNT):
        for s in range(len(state.x) if target.free[p] else 0):
            sd = state.sd[p, target.stratum[s]]
            total -= np.log(sd) + 0.5 * (residual(target, state, s, p) / sd) ** 2
        for unit in range(state.effect.shape[1]):
            sd = state.sd[p, SUBJECT if unit < subjects else CONDITION]
            total -= np.log(sd) + 0.5 * (state.effect[p, unit] / sd) ** 2 if sd > 0 else 0.0
        for k in range(state.sd.shape[1]):
            total += sd_log_prior(target, p, state.sd[p, k]) - np.log(state.sd[p, k]) if state.sd[p, k] > 0 else 0.0
        total += coef_log_prior(target, state, p, 0, 0.0)
    return total
