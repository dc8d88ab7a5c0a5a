from decimal import Decimal
from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, stats

import dberm_pymc as dberm
from dberm_pymc.likelihood import kernel
from dberm_pymc.likelihood.density import outputs
from dberm_pymc.likelihood.intervals import Intervals
from dberm_pymc.parameters import NAMES, PAPERS, as_vector
from dberm_pymc.simulation import irts_from_uniforms
from tests.reference import exact_log_density

FULL = dict(zip(PAPERS, [0.123, 2.5, 3.0, 0.2, 6e-4, 4e-4, 2e-3, 300.0, 0.02], strict=True))
CASES = {
    "full": FULL,
    "no asymptote": FULL | {"omega": 0.0},
    "berm": {"delta": 0.123, "L0": 2.5, "w0": 3.0, "b0": 0.2},
    "poisson": {"b0": 0.25},
    "faster than the clock": FULL | {"w0": 400.0},
    "refractory period under a tick": FULL | {"delta": 0.004},
}
cases = pytest.mark.parametrize("params", CASES.values(), ids=CASES)
clocks = pytest.mark.parametrize("tick", [0.0, 0.01, 1.0])
START = 900.0


def assert_matches(start, duration, params, censored, tick):
    exact = float(exact_log_density(start, duration, params, censored, tick))
    assert dberm.log_density(start, duration, params, censored, tick) == pytest.approx(exact, rel=1e-9, abs=1e-11)


@cases
@clocks
@pytest.mark.parametrize("censored", [False, True])
def test_density_matches_the_reference(params, tick, censored):
    for start in (0.0, START):
        for duration in (0.0, 0.05, 0.12, 0.123, 0.13, 0.5, 1.0, 2.0, 40.0, 3000.0):
            assert_matches(start, duration, params, censored, tick)


@clocks
def test_density_matches_the_reference_anywhere_within_the_bounds(tick):
    rng = np.random.default_rng(1)
    for _ in range(500):
        omega, b0, w0 = np.sort(np.exp(rng.uniform(-15, 15, 3)))
        alpha, beta = np.sort(np.exp(rng.uniform(-15, 0, 2)))
        delta, gamma = np.exp(rng.uniform(-15, 0, 2))
        values = [
            delta,
            np.exp(rng.uniform(-15, 15)),
            w0,
            b0,
            gamma,
            alpha,
            beta,
            rng.uniform(0, 900),
            omega * rng.integers(2),
        ]
        lag = rng.uniform(-tick, tick) if rng.random() < 0.3 else np.exp(rng.uniform(-8, 8))
        assert_matches(
            rng.uniform(0, 3600), delta + lag, dict(zip(PAPERS, values, strict=True)), rng.random() < 0.2, tick
        )


@clocks
def test_a_rate_that_underflows_keeps_its_logarithm(tick):
    params = FULL | {"beta": 1.0, "c": 0.0, "omega": 0.0}
    assert dberm.log_density(START, 2000.0, params, resolution=tick) < -890
    assert_matches(START, 2000.0, params, False, tick)


@cases
def test_density_integrates_to_the_censored_term(params):
    delta = params.get("delta", 0.0)

    def mass(start):
        edges = start + np.append(0, np.geomspace(1e-3, 1e4, 15))
        density = lambda irt: np.exp(dberm.log_density(START, irt, params))  # noqa: E731
        return sum(integrate.quad(density, *pair)[0] for pair in pairwise(edges))

    assert mass(delta) == pytest.approx(1, abs=1e-8)
    assert mass(5.0) == pytest.approx(np.exp(dberm.log_density(START, 5.0, params, censored=True)), abs=1e-8)


@cases
@pytest.mark.parametrize("tick", [0.01, 1.0])
def test_recorded_irts_sum_to_one(params, tick):
    recorded = np.arange(0, 1500, tick)
    assert tick * np.exp(dberm.log_density(START, recorded, params, resolution=tick)).sum() == pytest.approx(
        1, abs=1e-9
    )


@cases
@clocks
@pytest.mark.parametrize("censored", [False, True])
def test_gradient_matches_finite_differences(params, tick, censored):
    for duration in (0.128, 0.6, 1.0, 30.0):
        gradient = outputs(as_vector(params), [START], [duration], censored, tick, gradient=True)[:, 0]
        for name, value in params.items():
            step = Decimal("1e-18")
            here, there = (
                exact_log_density(START, duration, params | {name: Decimal(value) + shift}, censored, tick)
                for shift in (0, step)
            )
            assert gradient[NAMES.index(name)] == pytest.approx(float((there - here) / step), rel=1e-6, abs=1e-8), name


@cases
@clocks
def test_total_is_the_sum_over_intervals(params, tick):
    session = dberm.simulate(params, resolution=tick, seed=1).sessions[0]
    spans = Intervals.of(session)
    each = dberm.log_density(spans.start, spans.duration, params, spans.censored, tick)
    assert kernel.totals(as_vector(params)[None], spans.table, tick)[0] == pytest.approx(each.sum(), rel=1e-12)


@cases
def test_simulated_irts_fit_their_own_model_and_not_another(params):
    rng = np.random.default_rng(1)
    rows = np.column_stack([np.tile([*as_vector(params), START], (20_000, 1)), rng.random((20_000, 2))])
    irts = irts_from_uniforms(rows)

    def p_value(model):
        return stats.kstest(irts, lambda x: -np.expm1(dberm.log_density(START, x, model, censored=True))).pvalue

    assert p_value(params) > 1e-3
    assert p_value(params | {"b0": 1.4 * params["b0"]}) < 1e-6


@pytest.mark.parametrize("tick", [0.25, 1.0])
def test_rounded_irts_fit_the_clock_density_and_not_the_plain_one(tick):
    params = CASES["berm"]
    irts = np.diff(dberm.simulate(params, session_length=1e5, resolution=tick, seed=1).sessions[0].times)
    observed = np.bincount(np.rint(irts / tick).astype(int).clip(max=10))

    def chi_squared(resolution):
        shares = tick * np.exp(dberm.log_density(0.0, tick * np.arange(10), params, resolution=resolution))
        expected = len(irts) * np.append(shares, 1 - shares.sum()).clip(1e-9)
        return ((observed - expected) ** 2 / expected).sum()

    assert chi_squared(tick) < stats.chi2.ppf(0.999, 10) < chi_squared(0.0) / 100


@pytest.mark.parametrize("params", [{"b0": -1.0}, {"b0": 1.0, "lambda": 2.0}, {"L0": 1.0, "b0": 1.0}, {}])
def test_impossible_parameters_are_refused(params):
    with pytest.raises(dberm.InputError):
        dberm.log_density(0.0, 1.0, params)
