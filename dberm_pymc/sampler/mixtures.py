"""Fit the mixtures that `jump` and `leap` draw from, by a few rounds of expectation-maximisation.

The first components start at points far apart, and from the draws of each scout. Further ones start from the stretches
of a chain that the mixture explains worst for how little they move, since that is how a stay in a rare mode looks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood.compiling import compiled, inlined, inner
from dberm_pymc.likelihood.elementary import exp, log
from dberm_pymc.likelihood.lanes import Lanes, load, maximum, splat, store, sum_of, where
from dberm_pymc.parameters import COUNT, Floats, Ints
from dberm_pymc.sampler.layout import Draws, session_distributions
from dberm_pymc.sampler.proposals import (
    COMPONENTS,
    FALLBACK,
    Mixtures,
    ProposalWork,
    densities,
    drawn,
    proposal_work,
    row,
    set_errors,
    set_heights,
)
from dberm_pymc.sampler.target import PADDED, Target

_FIRST_COMPONENTS, _ROUNDS = 6, 5
# Stays of so many draws start the remaining components, in all rounds but the last two.
_STAY_DRAWS = 14
_SCOUTED_WIDENING, _LEAST_SCOUTED_SCALE = 1.5, 0.25
# A far point is the farthest of this many, so that it is no lone outlier.
_FAR_AMONG = 30


class Sample(NamedTuple):
    """Draws, chain after chain, of some points and of their distribution; each of the shape (draw, padded)."""

    points: Floats
    means: Floats
    inverse_sds: Floats
    log_sds: Floats
    precision: Floats  # of the points, for each parameter

    @classmethod
    def of(cls, points: Floats, means: Floats, sds: Floats) -> "Sample":
        """From arrays with a column for each parameter."""
        padded = np.zeros((4, len(points), PADDED))
        sds = np.where(sds > 0, sds, 1.0)
        padded[..., :COUNT] = points, means, 1 / sds, np.log(sds)
        return cls._make([*padded, 1 / (padded[0].var(axis=0) + 1e-12)])


class _Fitting(NamedTuple):
    """One fit in progress."""

    mixtures: Mixtures
    mixture: int
    places: Ints  # of the coordinates that are drawn
    evenness: float
    apart: Ints  # where the stretches that start their own components begin, and then the rest
    sample: Sample
    work: ProposalWork
    shares: Floats  # (draw, component)
    distances: Floats  # of each draw from the nearest far point
    surprise: Floats  # of each stretch of draws
    covariance: Floats  # (coordinate, coordinate, component)


def session_sample(target: Target, draws: Draws, s: int) -> Sample:
    """A session's draws."""
    means, sds = session_distributions(target, draws, slice(s, s + 1))
    return Sample.of(draws.values[..., s], means[..., 0], sds[..., 0])


def drawn_places(mixtures: Mixtures, index: int) -> Ints:
    """The parameters that a mixture draws."""
    return mixtures.places[index, mixtures.given[index] : mixtures.size[index]]


def fit_mixture(mixtures: Mixtures, index: int, sample: Sample, evenness: float, apart: Sequence[int] = ()) -> None:
    """Fit one mixture. Its fallback is the sample's distribution itself.

    At an `evenness` of 0 the components' weights follow their shares of the draws, and at 1 they are equal.
    `apart` gives the lengths of the first stretches of draws, which each start a component.
    """
    draws, places = len(sample.points), drawn_places(mixtures, index)
    mixtures.precision[index] = sample.precision
    scratch = {
        "shares": np.zeros((draws, COMPONENTS)),
        "distances": np.full(draws, np.inf),
        "surprise": np.zeros(max(draws // _STAY_DRAWS, 1)),
        "covariance": np.zeros((COUNT, COUNT, COMPONENTS)),
    }
    _fit(_Fitting(mixtures, index, places, evenness, np.cumsum([0, *apart]), sample, proposal_work(), **scratch))
    _widen(mixtures, index, slice(_FIRST_COMPONENTS, _FIRST_COMPONENTS + len(apart)), sample)

    mixtures.weight[index, FALLBACK] = 0.0
    mixtures.centre[index, :, FALLBACK] = mixtures.slopes[index, :, :, FALLBACK] = 0.0
    mixtures.standardised[index, :, FALLBACK] = 1.0
    mixtures.scale[index, :, FALLBACK] = mixtures.inverse_scale[index, :, FALLBACK] = 1.0


def _widen(mixtures: Mixtures, index: int, components: slice, sample: Sample) -> None:
    """A scout's few draws, under its own priors, show only a part of their mode."""
    size = mixtures.size[index]
    least = np.minimum(sample.precision[mixtures.places[index, :size]] ** -0.5, _LEAST_SCOUTED_SCALE)
    scales = np.hypot(_SCOUTED_WIDENING * mixtures.scale[index, :size, components], least[:, None])
    mixtures.scale[index, :size, components], mixtures.inverse_scale[index, :size, components] = scales, 1 / scales


@compiled
def _fit(fitting: _Fitting) -> None:
    _start_far_apart(fitting)
    component = _FIRST_COMPONENTS
    for stretch in range(len(fitting.apart) - 1):
        for draw in range(fitting.apart[stretch], fitting.apart[stretch + 1]):
            _assign(fitting, draw, component)
        component += 1
    stays_a_round = (FALLBACK - component) // (_ROUNDS - 2)
    for left in range(_ROUNDS - 1, -1, -1):
        counts = _counts(fitting)
        _set_centres(fitting, counts)
        _set_shapes(fitting, counts)
        if left == 0:
            _set_gates(fitting, counts)
            return
        _share_out(fitting, counts)
        if left > 1:
            for _ in range(stays_a_round):
                _start_from_stay(fitting, component)
                component += 1


@inlined
def _assign(fitting: _Fitting, draw: int, component: int) -> None:
    store(fitting.shares, draw * COMPONENTS, splat(0.0))
    fitting.shares[draw, component] = 1.0


@inlined
def _start_far_apart(fitting: _Fitting) -> None:
    points, distances, precision = fitting.sample.points, fitting.distances, fitting.work.means
    for p in fitting.places:
        precision[p] = fitting.mixtures.precision[fitting.mixture, p]
    far = len(points) - 1
    for component in range(_FIRST_COMPONENTS):
        for draw in range(len(points)):
            gap = row(points, draw) - row(points, far)
            distance = sum_of(gap * gap * load(precision, 0))
            if distance < distances[draw]:
                distances[draw] = distance
                _assign(fitting, draw, component)
        for draw in range(fitting.apart[-1] + component, len(points), len(points) // _FAR_AMONG + 1):
            if distances[draw] > distances[far]:
                far = draw


@inlined
def _start_from_stay(fitting: _Fitting, component: int) -> None:
    worst = 0
    for stretch in range(len(fitting.surprise)):
        if fitting.surprise[stretch] > fitting.surprise[worst]:
            worst = stretch
    fitting.surprise[worst] = -np.inf
    for draw in range(worst * _STAY_DRAWS, min((worst + 1) * _STAY_DRAWS, len(fitting.shares))):
        _assign(fitting, draw, component)


@inlined
def _counts(fitting: _Fitting) -> Lanes:
    counts = splat(1e-9)
    for draw in range(len(fitting.shares)):
        counts = counts + row(fitting.shares, draw)
    return counts


@inlined
def _moments(fitting: _Fitting, counts: Lanes, values: Floats, p: int, standardised: bool) -> tuple[Lanes, Lanes]:
    """Each component's mean and variance of a column. One with few draws is widened."""
    sample = fitting.sample
    first, second = splat(0.0), splat(0.0)
    for draw in range(len(values)):
        value = values[draw, p]
        if standardised:
            value = (value - sample.means[draw, p]) * sample.inverse_sds[draw, p]
        first = first + row(fitting.shares, draw) * value
        second = second + row(fitting.shares, draw) * value**2
    overall = max(sum_of(second) / len(values) - (sum_of(first) / len(values)) ** 2, 0.0) + 1e-10
    mean, size = first / counts, 1.0 + counts
    return mean, maximum(second / counts - mean * mean, 0.0) + overall / (size * size * size)


@inlined
def _set_centres(fitting: _Fitting, counts: Lanes) -> None:
    """Describe each coordinate in the way that makes it narrower, and begin the covariance with a margin."""
    mixtures, sample, index = fitting.mixtures, fitting.sample, fitting.mixture
    fitting.covariance[:] = 0.0
    for i, p in enumerate(mixtures.places[index, : mixtures.size[index]]):
        plain, plain_variance = _moments(fitting, counts, sample.points, p, False)
        score, score_variance = _moments(fitting, counts, sample.points, p, True)
        log_sd, _ = _moments(fitting, counts, sample.log_sds, p, False)
        needed_gain = np.inf if i < mixtures.given[index] else 1e-6
        standardised = log(plain_variance / score_variance) - 2.0 * log_sd > needed_gain
        store(mixtures.standardised[index], i * COMPONENTS, where(standardised, 1.0, 0.0))
        store(mixtures.centre[index], i * COMPONENTS, where(standardised, score, plain))
        variance = where(standardised, score_variance, plain_variance)
        store(fitting.covariance[i], i * COMPONENTS, variance * (mixtures.size[index] + 1.0))


@inlined
def _look_at(fitting: _Fitting, draw: int) -> None:
    store(fitting.work.means, 0, row(fitting.sample.means, draw))
    store(fitting.work.inverse_sds, 0, row(fitting.sample.inverse_sds, draw))
    set_errors(fitting.mixtures, fitting.work, fitting.mixture, fitting.sample.points[draw])


@inlined
def _set_shapes(fitting: _Fitting, counts: Lanes) -> None:
    """Find the covariances, and from them by Gauss-Jordan elimination each coordinate's regression on the earlier."""
    mixtures, index, covariance, errors = fitting.mixtures, fitting.mixture, fitting.covariance, fitting.work.errors
    size = mixtures.size[index]
    for draw in range(len(fitting.shares)):
        _look_at(fitting, draw)
        for i in range(size):
            weighted = row(errors, i) * row(fitting.shares, draw)
            for j in range(i + 1):
                store(covariance[i], j * COMPONENTS, row(covariance[i], j) + weighted * row(errors, j))
    for i in range(size):
        for j in range(i):
            store(covariance[j], i * COMPONENTS, row(covariance[i], j))

    for i in range(size):
        pivot = row(covariance[i], i)
        scale = exp(0.5 * log(pivot / (1.0 + counts)))
        store(mixtures.scale[index], i * COMPONENTS, scale)
        store(mixtures.inverse_scale[index], i * COMPONENTS, 1.0 / scale)
        for j in range(i):
            store(mixtures.slopes[index, i], j * COMPONENTS, row(covariance[i], j))
        for later in range(i + 1, size):
            slope = row(covariance[later], i) / pivot
            for j in range(size):
                store(covariance[later], j * COMPONENTS, row(covariance[later], j) - slope * row(covariance[i], j))
            store(covariance[later], i * COMPONENTS, slope)


@inlined
def _share_out(fitting: _Fitting, counts: Lanes) -> None:
    """Find each component's share of each draw, and each stretch's log density on its own over that in the mixture."""
    points, work = fitting.sample.points, fitting.work
    first, second, log_density = splat(0.0), splat(0.0), 0.0
    for draw in range(len(points)):
        _look_at(fitting, draw)
        set_heights(fitting.mixtures, work, fitting.mixture, where(counts > 0.5, counts, 0.0))
        each = densities(fitting.mixtures, work, fitting.mixture)
        total = sum_of(each)
        store(fitting.shares, draw * COMPONENTS, each * (1 / total))

        point = row(points, draw)
        first, second, log_density = first + point, second + point * point, log_density + np.log(total)
        if (draw + 1) % _STAY_DRAWS == 0:
            store(work.log_sds, 0, 0.5 * log(maximum(second - first * first * (1 / _STAY_DRAWS), 1e-10)))
            log_volume = 0.0
            for p in fitting.places:
                log_volume += work.log_sds[p]
            fitting.surprise[draw // _STAY_DRAWS] = -log_volume - log_density / _STAY_DRAWS
            first, second, log_density = splat(0.0), splat(0.0), 0.0


@inner
def _set_gates(fitting: _Fitting, counts: Lanes) -> None:
    mixtures, index = fitting.mixtures, fitting.mixture
    log_weight = (1 - fitting.evenness) * log(counts)
    for i in drawn(mixtures, index):
        p = mixtures.places[index, i]
        for part, values in enumerate((fitting.sample.means, fitting.sample.log_sds)):
            centre, variance = _moments(fitting, counts, values, p, False)
            variance = variance + 0.01
            store(mixtures.gate_centre[index], (2 * i + part) * COMPONENTS, centre)
            store(mixtures.gate_precision[index], (2 * i + part) * COMPONENTS, 1.0 / variance)
            log_weight = log_weight - 0.5 * log(variance)
    store(mixtures.weight, index * COMPONENTS, where(counts > 0.5, exp(log_weight), 0.0))
