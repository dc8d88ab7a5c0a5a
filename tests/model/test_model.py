from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor
import pytest
import xarray as xr
from scipy import stats

import dberm_pymc as dberm
from dberm_pymc.hierarchy.problem import pose
from dberm_pymc.hierarchy.variables import individual_draws
from dberm_pymc.inference.nuts import _interrupted
from dberm_pymc.model.bounded import Quantile, SoftBounds
from dberm_pymc.model.building import model_of
from dberm_pymc.model.distribution import KEYWORDS
from dberm_pymc.parameters import NAMES
from dberm_pymc.results.comparison import pointwise_loo
from dberm_pymc.sampler.chain import start_chains
from dberm_pymc.sampler.density import log_posterior
from dberm_pymc.sampler.layout import state_values
from tests.conftest import ANIMAL, cohort
from tests.sampler.test_moves import additive, draw_problem, slopes

SMALL = cohort(seed=1, subjects=3, length=400.0)
PROBLEMS = {
    "full": lambda: pose(SMALL, "full"),
    "widest": lambda: pose(SMALL, "full,+tail,+shape", priors="weak"),
    "slopes and batches": lambda: draw_problem(slopes(), np.random.default_rng(1))[1],
    "tied": lambda: pose(SMALL, "c=0,gamma=alpha=beta,omega=0", resolution=0),
    "repeated and weak": lambda: draw_problem(additive(), np.random.default_rng(1))[1],
}


@pytest.fixture(autouse=True)
def uncompiled_graphs():
    """Compiling each graph takes longer than these tests do; `test_nutpie...` covers the compiled Ops."""
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_sweep_and_the_model_have_one_density(name):
    problem = PROBLEMS[name]()
    model = pm.model.transform.conditioning.remove_value_transforms(model_of(problem))
    # Without compiling, PyTensor cannot add more than 32 terms at once.
    terms, chain = model.compile_logp(sum=False), start_chains(problem, [np.random.default_rng(1)])[0]

    def log_density(point):
        return sum(map(np.sum, terms(point)))

    pairs = []
    for _ in range(8):
        chain.advance(2)
        values = state_values(problem, chain.target, chain.state)
        pairs.append(
            (log_density({rv.name: values[rv.name] for rv in model.free_RVs}), log_posterior(chain.target, chain.state))
        )
    from_model, from_sweep = np.array(pairs).T
    assert np.ptp(from_model) > 1
    assert np.ptp(from_model - from_sweep) < 1e-3  # The sweep's likelihood has single precision.
    assert log_density({rv.name: values[rv.name] + 40 * (rv.name == "log_b0") for rv in model.free_RVs}) == -np.inf


def test_the_distribution_has_the_kernels_density_and_gradient():
    start, duration, censored = np.array([0.0, 500, 900]), np.array([0.3, 4.0, 20.0]), np.array([False, False, True])
    params = ANIMAL | {"gamma": 1e-3, "alpha": 1e-4, "c": 200.0, "omega": 0.01}
    params |= {"tail": 0.3, "shape": 0.5, "stray": 0.01}

    def log_density(vector, at, length):
        named = {KEYWORDS[name]: vector[i] for i, name in enumerate(NAMES)}
        return pm.logp(dberm.DBERM.dist(start=at, censored=censored, resolution=0.01, **named), length)

    vector = np.array([params[name] for name in NAMES])
    assert log_density(vector, start, duration).eval() == pytest.approx(
        dberm.log_density(start, duration, params, censored, 0.01)
    )
    pytensor.gradient.verify_grad(log_density, [vector, start, duration], rng=np.random.default_rng(1), eps=1e-8)


def test_the_distribution_draws_its_own_irts():
    draws = pm.draw(dberm.DBERM.dist(start=900.0, **ANIMAL, shape=5000), random_seed=1)

    def p_value(start):
        return stats.kstest(draws, lambda x: -np.expm1(dberm.log_density(start, x, ANIMAL, censored=True))).pvalue

    assert p_value(900.0) > 1e-3 > 1e-9 > p_value(0.0)
    assert not (pm.draw(dberm.DBERM.dist(resolution=0.5, **ANIMAL, shape=50), random_seed=1) % 0.5).any()


def test_pymcs_own_functions_work_on_a_fit(data, fit):
    model, idata = dberm.build_model(data, fit.variant), fit.idata.isel(draw=slice(6))
    pm.compute_log_likelihood(idata, model=model, progressbar=False)
    spans, theta = fit.problem.intervals[0], individual_draws(fit.problem, fit.posterior)[0, 0, 0]
    expected = dberm.log_density(
        spans.start, spans.duration, dict(zip(NAMES, theta, strict=True)), spans.censored, 0.01
    )
    assert idata.log_likelihood["irt"].values[0, 0, : len(spans)] == pytest.approx(expected)
    predicted = pm.sample_posterior_predictive(idata, model=model, random_seed=1, progressbar=False)
    assert float(predicted.posterior_predictive["irt"].median()) == pytest.approx(
        float(idata.observed_data["irt"].median()), rel=0.1
    )


def assert_agree(one, other):
    """Means within four Monte Carlo standard errors of their difference."""
    from arviz_stats.base import array_stats

    errors = [array_stats.mcse(draws, chain_axis=0, draw_axis=1) for draws in (one, other)]
    assert (np.abs(one.mean(axis=(0, 1)) - other.mean(axis=(0, 1))) < 4 * np.hypot(*errors)).all()


def test_the_step_method_agrees_with_fit():
    model = dberm.build_model(SMALL, "berm", priors="weak").copy()
    options = {"chains": 2, "cores": 1, "random_seed": 1, "compute_convergence_checks": False}
    trace = pm.sample(400, tune=450, step=dberm.SweepStep(model=model), model=model, **options)
    assert_agree(trace.posterior["mu_b0"].values, dberm.fit(SMALL, "berm", priors="weak", seed=1).posterior["mu_b0"])


def test_the_step_method_refuses_another_model():
    with dberm.build_model(SMALL, "poisson") as model:
        pm.Potential("extra", -model["mu_b0"].sum())
        with pytest.raises(dberm.InputError, match="exactly build_model's"):
            dberm.SweepStep()
    with dberm.build_model(SMALL, "poisson") as model:
        pm.set_data({"duration": 2 * model["duration"].get_value()})
        with pytest.raises(dberm.InputError, match="no longer"):
            dberm.SweepStep()
    with pm.Model():
        pm.Normal("x")
        with pytest.raises(dberm.InputError, match="does not come from"):
            dberm.SweepStep()


@pytest.mark.parametrize("transform", [Quantile(), SoftBounds()])
def test_the_coordinates_have_the_right_inverse_and_jacobian(transform):
    inputs = [pytensor.tensor.constant(value) for value in (-1.0, 1.5, -3.0, 2.0, 0.5, 0.0)]
    z = np.array([-2.0, 0.3, 2.5])
    below, x, above = (transform.backward(z + step, *inputs).eval() for step in (-1e-5, 0, 1e-5))
    assert transform.forward(x, *inputs).eval() == pytest.approx(z)
    assert transform.log_jac_det(z, *inputs).eval() == pytest.approx(np.log((above - below) / 2e-5), abs=1e-5)


def test_proper_priors_predict():
    model = dberm.build_model(SMALL, "berm", priors={"default": "weak", "b0": dberm.Prior(median=0.2, spread=0.5)})
    mu, sigma, irt = pm.draw([model["mu_b0"], model["sigma_L0"], model["irt"]], 300, random_seed=1)
    assert stats.kstest(mu.ravel(), stats.norm(np.log(0.2), 0.5).cdf).pvalue > 1e-3
    assert stats.kstest(sigma.ravel(), stats.halfnorm.cdf).pvalue > 1e-3
    assert np.isfinite(irt).all()


def test_censoring_and_truncation_use_the_survival_function():
    irt = dberm.DBERM.dist(**ANIMAL, tail=0.3)
    survival = dberm.log_density(0.0, 20.0, ANIMAL | {"tail": 0.3}, censored=True)
    density = dberm.log_density(0.0, 5.0, ANIMAL | {"tail": 0.3})
    assert pm.logp(pm.Censored.dist(irt, upper=20.0), [5.0, 20.0]).eval() == pytest.approx(
        np.ravel([density, survival])
    )
    truncated = pm.logp(pm.Truncated.dist(irt, upper=20.0), 5.0).eval()
    assert truncated == pytest.approx(density - np.log1p(-np.exp(survival)))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({"resolution": [0.01, 1]}, "one number"), ({"L0": 2}, "so must w0"), ({"shape": 0.5}, "shape_")],
)
def test_impossible_distributions_are_refused(keywords, message):
    with pytest.raises(dberm.InputError, match=message):
        dberm.DBERM.dist(b0=0.1, **keywords)


def test_second_derivatives_are_refused_in_words():
    b0 = pytensor.tensor.dscalar()
    with pytest.raises(NotImplementedError, match="no second derivatives"):
        pytensor.grad(pytensor.grad(pm.logp(dberm.DBERM.dist(b0=b0), 1.0), b0), b0)


def test_a_trace_that_nutpie_padded_counts_as_interrupted():
    def trace(last):
        return xr.DataTree.from_dict({"posterior": xr.Dataset({"x": (("chain", "draw"), [[1.0, 2.0], [1.0, last]])})})

    assert [_interrupted(trace(last), 2, "x") for last in (3.0, np.nan)] == [False, True]


def test_nutpie_agrees_with_the_sweep_and_samples_an_extended_model(data, fit, tmp_path):
    with dberm.build_model(data, "poisson", priors="weak") as model:
        pm.Normal("extra", model["mu_b0"][0], 1.0)
    with pytensor.config.change_flags(mode="NUMBA"):
        extended = dberm.fit(data, model=model.copy(), seed=1, progress=False)
    swept = dberm.fit(data, "poisson", priors="weak", seed=1)
    assert extended.converged
    assert "extra" in extended.diagnostics["variable"].tolist()
    for name in ("mu_b0", "sigma_b0"):
        assert_agree(extended.posterior[name], swept.posterior[name])
    # The user's terms may bear on delta, so it is not integrated out under the plain prior.
    plain = replace(fit, record=extended.record)
    assert pointwise_loo(plain)[0].tolist() == pointwise_loo(fit, integrate=False)[0].tolist()
    assert pointwise_loo(plain)[0].tolist() != pointwise_loo(fit)[0].tolist()
    extended.save(tmp_path / "fit.nc")
    assert dberm.load(tmp_path / "fit.nc").idata.equals(extended.idata)
    assert not replace(extended, record=replace(extended.record, divergences=1000)).converged
