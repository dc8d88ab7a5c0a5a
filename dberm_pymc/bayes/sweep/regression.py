"""The centred updates: SDs, coefficients and random effects, given the sessions' values.

They need no likelihood. SDs and coefficients are drawn with the random effects integrated out, which nesting
makes cheap, and the effects are then drawn afresh.
"""

import numpy as np

from dberm_pymc.bayes.sweep.density import sd_log_prior, shift_range
from dberm_pymc.bayes.sweep.target import CONDITION, SUBJECT, State, Target
from dberm_pymc.likelihood.compiling import inlined, inner

# A row of `State.sums` holds a condition's sums of the design's columns, then these.
_ERROR, _SIZE = -2, -1
_SD_WIDTH = 4.0
_MAX_SHRINKS = 60


@inlined
def _sum_conditions(target: Target, state: State, p: int) -> None:
    subjects = len(target.first_condition) - 1
    state.sums[:] = 0.0
    for s in range(len(state.x)):
        c, cell = target.unit[CONDITION, s] - subjects, target.cell[s]
        for j in range(target.rank[p] if target.has_level[SUBJECT] else 0):
            state.sums[c, j] += target.basis[p, j, cell]
        state.sums[c, _ERROR] += state.x[s, p] - state.mu[p, cell]
        state.sums[c, _SIZE] += 1


@inlined
def _weight(state: State, p: int, stratum: int, c: int) -> float:
    """The precision of a condition's mean error about its subject's effect."""
    return 1 / (state.sd[p, stratum] ** 2 / state.sums[c, _SIZE] + state.sd[p, CONDITION] ** 2)


@inlined
def _subject_totals(target: Target, state: State, p: int, stratum: int, subject: int) -> tuple[float, float]:
    """The precision of a subject's mean error, and that error times it."""
    precision = pooled = 0.0
    for c in range(target.first_condition[subject], target.first_condition[subject + 1]):
        weight = _weight(state, p, stratum, c)
        precision, pooled = precision + weight, pooled + weight * state.sums[c, _ERROR] / state.sums[c, _SIZE]
    return precision, pooled


@inlined
def _marginal(target: Target, state: State, p: int, stratum: int, within: float) -> float:
    """The log density of a stratum's errors. `within` is their sum of squares about the conditions' means."""
    sd, between = state.sd[p, stratum], state.sd[p, SUBJECT] ** 2
    total, sessions, determinant = -0.5 * within / sd**2, 0.0, 1.0
    for subject in range(target.first_subject[stratum], target.first_subject[stratum + 1]):
        for c in range(target.first_condition[subject], target.first_condition[subject + 1]):
            weight, size = _weight(state, p, stratum, c), state.sums[c, _SIZE]
            total -= 0.5 * weight * (state.sums[c, _ERROR] / size) ** 2
            sessions, determinant = sessions + size, determinant / (weight * sd**2)
            if not 1e-100 < determinant < 1e100:
                total, determinant = total - 0.5 * np.log(determinant), 1.0
        if between > 0:
            precision, pooled = _subject_totals(target, state, p, stratum, subject)
            total += 0.5 * between * pooled**2 / (1 + between * precision)
            determinant *= 1 + between * precision
    return total - sessions * np.log(sd) - 0.5 * np.log(determinant)


@inlined
def _within(target: Target, state: State, p: int) -> float:
    total, subjects = 0.0, len(target.first_condition) - 1
    for s in range(len(state.x) if target.has_level[SUBJECT] else 0):
        c = target.unit[CONDITION, s] - subjects
        total += (state.x[s, p] - state.mu[p, target.cell[s]] - state.sums[c, _ERROR] / state.sums[c, _SIZE]) ** 2
    return total


@inlined
def _draw_sd(target: Target, state: State, p: int, k: int, within: float, rng: np.random.Generator) -> None:
    """A slice update of log SD. Its first pass measures the present state."""
    old, stratum = state.sd[p, k], k if k < len(target.first_subject) - 1 else 0
    left = -_SD_WIDTH * rng.random()
    right, t, level = left + _SD_WIDTH, 0.0, 0.0
    for attempt in range(_MAX_SHRINKS):
        state.sd[p, k] = old * np.exp(t)
        density = sd_log_prior(target, p, state.sd[p, k]) + _marginal(target, state, p, stratum, within)
        if attempt == 0:
            level = density + np.log1p(-rng.random())
        elif density > level:
            return
        else:
            left, right = (t, right) if t < 0 else (left, t)
        t = left + (right - left) * rng.random()
    state.sd[p, k] = old


@inner
def _add_outer(normal: np.ndarray, row: int, rank: int, weight: float) -> None:
    """Add `weight` times the outer product of one scratch row to the normal equations above it."""
    for i in range(rank):
        if normal[row, i] != 0:
            for j in range(rank + 1):
                normal[i, j] += weight * normal[row, i] * normal[row, j]


@inlined
def _normal_equations(target: Target, state: State, p: int) -> None:
    """Put the precision of a change in the coefficients in normal[:rank, :rank], and its score in column `rank`."""
    normal, rank, one, pooled = state.normal, target.rank[p], len(state.normal) - 1, len(state.normal) - 2
    normal[:] = 0.0
    for i in range(rank):
        for j in range(rank):
            normal[i, j] = target.prior_precision[p, i, j]
            normal[i, rank] += normal[i, j] * (target.prior_centre[p, j] - state.coef[p, j])
    subjects, nested = len(target.first_condition) - 1, target.has_level[SUBJECT]
    for s in range(len(state.x)):
        c = target.unit[CONDITION, s] - subjects
        share = nested / state.sums[c, _SIZE]
        for j in range(rank):
            normal[one, j] = target.basis[p, j, target.cell[s]] - share * state.sums[c, j]
        normal[one, rank] = state.x[s, p] - state.mu[p, target.cell[s]] - share * state.sums[c, _ERROR]
        _add_outer(normal, one, rank, 1 / state.sd[p, target.stratum[s]] ** 2)
    # Sums of squares within conditions, between them and between subjects: all positive, so nothing cancels.
    for subject in range(subjects if nested else 0):
        precision = _subject_totals(target, state, p, 0, subject)[0]
        normal[pooled] = 0.0
        for centring in (True, False):
            for c in range(target.first_condition[subject], target.first_condition[subject + 1]):
                for j in range(rank + 1):
                    mean = state.sums[c, j if j < rank else _ERROR] / state.sums[c, _SIZE]
                    normal[pooled, j] += centring * mean * _weight(state, p, 0, c) / precision
                    normal[one, j] = mean - normal[pooled, j]
                _add_outer(normal, one, rank, 0.0 if centring else _weight(state, p, 0, c))
        _add_outer(normal, pooled, rank, 1 / (1 / precision + state.sd[p, SUBJECT] ** 2))


@inner
def _truncated_normal(lowest: float, highest: float, now: float, rng: np.random.Generator) -> float:
    """A standard normal draw within bounds, or, when those hold little mass, a slice step from `now`."""
    for _ in range(4):
        draw = rng.standard_normal()
        if lowest <= draw <= highest:
            return draw
    reach = np.sqrt(now**2 - 2 * np.log1p(-rng.random()))
    lowest, highest = max(lowest, -reach), min(highest, reach)
    return lowest + (highest - lowest) * rng.random()


@inlined
def _draw_coefficients(target: Target, state: State, p: int, rng: np.random.Generator) -> None:
    """Draw along directions that the precision makes independent: an exact draw unless a bound interferes."""
    _normal_equations(target, state, p)
    normal, rank, change = state.normal, target.rank[p], state.cells
    for i in range(rank):
        # Elimination leaves the pivots on the diagonal, and the directions in the rows below the equations.
        along = rank + i
        normal[along, i] = 1.0
        for later in range(i + 1, rank):
            factor = normal[later, i] / normal[i, i]
            for j in range(rank + 1 if factor != 0 else 0):
                normal[later, j] -= factor * normal[i, j]
                normal[rank + later, j] -= factor * normal[along, j]
        change[:] = 0.0
        for j in range(i + 1):
            for cell in range(len(change) if normal[along, j] != 0 else 0):
                change[cell] += normal[along, j] * target.basis[p, j, cell]
        lowest, highest = shift_range(target, state.mu, p, change)
        mean, root = normal[i, rank] / normal[i, i], np.sqrt(normal[i, i])
        t = mean + _truncated_normal((lowest - mean) * root, (highest - mean) * root, -mean * root, rng) / root
        for j in range(i + 1):
            state.coef[p, j] += t * normal[along, j]
        for cell in range(len(change)):
            state.mu[p, cell] += t * change[cell]


@inlined
def _draw_effects(target: Target, state: State, p: int, rng: np.random.Generator) -> None:
    subjects = len(target.first_condition) - 1
    for subject in range(subjects):
        precision, pooled = _subject_totals(target, state, p, 0, subject)
        precision += 1 / state.sd[p, SUBJECT] ** 2
        state.effect[p, subject] = pooled / precision + rng.standard_normal() / np.sqrt(precision)
        for c in range(target.first_condition[subject], target.first_condition[subject + 1]):
            if target.has_level[CONDITION]:
                error = state.sums[c, _ERROR] - state.sums[c, _SIZE] * state.effect[p, subject]
                own = state.sums[c, _SIZE] / state.sd[p, 0] ** 2 + 1 / state.sd[p, CONDITION] ** 2
                state.effect[p, subjects + c] = error / state.sd[p, 0] ** 2 / own + rng.standard_normal() / np.sqrt(own)


@inner
def regress(target: Target, state: State, p: int, rng: np.random.Generator) -> None:
    """Update everything above the sessions for one parameter."""
    _sum_conditions(target, state, p)
    within = _within(target, state, p)
    for k in range(state.sd.shape[1]):
        if state.sd[p, k] > 0:
            _draw_sd(target, state, p, k, within, rng)
    _draw_coefficients(target, state, p, rng)
    if target.has_level[SUBJECT]:
        _sum_conditions(target, state, p)
        _draw_effects(target, state, p, rng)
