"""Tail, shape and strays."""

import mpmath as mp
import numpy as np
import pytest
from scipy import integrate, stats

import dberm_pymc as dberm
from dberm_pymc.likelihood import kernel
from dberm_pymc.likelihood.density import outputs
from dberm_pymc.likelihood.intervals import Intervals
from dberm_pymc.parameters import NAMES, as_vector
from dberm_pymc.simulation import irts_from_uniforms
from tests.likelihood.test_kernel import FULL, START, clocks
from tests.reference import wide_log_density

CASES = {
    "tail": FULL | {"tail": 0.45},
    "heaviest tail": {"b0": 2.0, "tail": 0.8},
    "slight rhythm": FULL | {"shape": 0.2},
    "pigeon": FULL | {"w0": 1.0, "L0": 20.0, "shape": 3.0},
    "strays": FULL | {"stray": 0.05},
    "all, faster than the clock": FULL | {"w0": 300.0, "b0": 30.0, "tail": 0.3, "shape": 8.0, "stray": 0.01},
    "all, nearly off": FULL | {"omega": 0.0, "tail": 1e-4, "shape": 1e-4, "stray": 1e-4},
}
cases = pytest.mark.parametrize("params", CASES.values(), ids=CASES)


@cases
@clocks
def test_density_matches_the_reference(params, tick):
    for duration in (0.04, 0.12, 0.128, 0.14, 0.19, 1.0, 2.0, 3.0, 400.0):
        for censored in (False, True):
            exact = float(wide_log_density(START, duration, params, censored, tick))
            assert dberm.log_density(START, duration, params, censored, tick) == pytest.approx(exact, abs=1e-6)


@cases
@pytest.mark.parametrize("tick", [0.01, 0.1, 1.0])
def test_recorded_irts_sum_to_one(params, tick):
    recorded = np.arange(0, 1500, tick)
    seen = tick * np.exp(dberm.log_density(START, recorded, params, resolution=tick)).sum()
    beyond = np.exp(dberm.log_density(START, recorded[-1] + tick / 2, params, censored=True))
    assert seen + beyond == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("wider", [{"tail": 0.5}, {"shape": 3.0}])
def test_the_mean_irt_is_that_of_the_papers_model(wider):
    params = {"delta": 0.1, "L0": 2.0, "w0": 3.0, "b0": 0.2}
    mean = integrate.quad(lambda x: np.exp(dberm.log_density(0, x, params | wider, censored=True)), 0.1, np.inf)[0]
    assert mean == pytest.approx((2 / 3.0 + 1 / 0.2) / 3, rel=1e-6)


@cases
@clocks
def test_gradient_matches_the_references(params, tick):
    for duration, censored in ((0.128, False), (1.0, False), (30.0, True)):
        gradient = outputs(as_vector(params), [START], [duration], censored, tick, gradient=True)[:, 0]
        here = wide_log_density(START, duration, params, censored, tick)
        for name in {"delta", "w0", "b0", "c", "L0", "tail", "shape", "stray"} & set(params):
            with mp.workdps(40):
                moved = params | {name: params[name] + mp.mpf("1e-13")}
                exact = float((wide_log_density(START, duration, moved, censored, tick) - here) * 1e13)
            assert gradient[NAMES.index(name)] == pytest.approx(exact, rel=1e-4, abs=1e-4), name


@cases
@clocks
def test_total_is_the_sum_over_intervals(params, tick):
    spans = Intervals.of(dberm.simulate(params, session_length=600, resolution=tick, seed=1).sessions[0])
    each = dberm.log_density(spans.start, spans.duration, params, spans.censored, tick)
    assert kernel.totals(as_vector(params)[None], spans.table, tick)[0] == pytest.approx(each.sum(), rel=1e-10)


@pytest.mark.parametrize("name", ["tail", "pigeon", "strays"])
def test_simulated_irts_fit_their_own_model_and_not_the_papers(name):
    uniforms = np.random.default_rng(1).random((40_000, 2))
    irts = irts_from_uniforms(np.column_stack([np.tile([*as_vector(CASES[name]), START], (40_000, 1)), uniforms]))

    def p_value(model):
        return stats.kstest(irts, lambda x: -np.expm1(dberm.log_density(START, x, model, censored=True))).pvalue

    assert p_value(CASES[name]) > 1e-3
    assert p_value(CASES[name] | {"tail": 0, "shape": 0, "stray": 0}) < 1e-6


@pytest.mark.parametrize("params", [FULL, *CASES.values()], ids=["the paper's", *CASES])
@clocks
def test_single_precision_gives_the_same_total(params, tick):
    spans = Intervals.of(dberm.simulate(params, session_length=3600, resolution=tick, seed=1).sessions[0])
    thetas = as_vector(params) * np.exp(-np.random.default_rng(1).exponential(0.3, (50, len(NAMES))))
    exact = kernel.totals(thetas, spans.table, tick)
    single = kernel.totals(thetas.astype(np.float32), spans.single_table, tick)
    assert single == pytest.approx(exact, abs=2e-5 * len(spans), rel=2e-6)
