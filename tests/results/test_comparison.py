from dataclasses import replace

import arviz as az
import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.special import logsumexp

import dberm_pymc as dberm
from dberm_pymc.hierarchy.variables import session_draws
from dberm_pymc.likelihood.intervals import as_table
from dberm_pymc.likelihood.kernel import log_densities
from dberm_pymc.parameters import COUNT
from dberm_pymc.results.comparison import pointwise_loo
from dberm_pymc.sampler.sampling import sample
from tests.conftest import ANIMAL, SIMPLE, cohort, with_sessions

SMALL = cohort(seed=3, subjects=3, length=700.0)
# One session's shortest IRT could be a stray, so its next shortest can have heavy weights.
HIGH_K = pytest.mark.filterwarnings("ignore:Estimated shape parameter")


@pytest.fixture(scope="module")
def fits():
    return {name: dberm.fit(SMALL, name, priors="weak", seed=1) for name in ("poisson", SIMPLE)}


@HIGH_K
def test_loo_and_aicc_prefer_the_generating_variant_and_match_arviz(fits):
    table = dberm.compare(list(fits.values()))
    assert table["variant"].tolist() == [SIMPLE, "poisson"]
    assert table["elpd_diff"][1] < -4 * table["diff_se"][1] < 0 == table["aicc_delta"][0]
    assert az.loo(fits[SIMPLE].with_log_likelihood()).elpd == pytest.approx(table["elpd"][0], abs=0.5)
    assert "log_likelihood" not in fits[SIMPLE].idata


def test_other_data_or_another_resolution_is_refused(fits, fit):
    with pytest.raises(dberm.InputError, match="different data"):
        dberm.compare([fits[SIMPLE], fit])
    with pytest.raises(dberm.InputError, match="resolutions"):
        dberm.compare([fits["poisson"], dberm.fit(SMALL, "poisson", priors="weak", resolution=0, seed=1)])


def test_the_shortest_irt_matches_an_exact_refit_where_importance_sampling_does_not():
    data = dberm.simulate(ANIMAL | {"beta": 0}, sigma=0.2, subjects=3, session_length=400, seed=1)
    # One bounce, a little shorter than the animal's refractory period.
    bounced = with_sessions(
        data,
        lambda i, s: (
            {"times": np.sort(np.append(s.times, s.times[-1] - 0.0001 + np.diff(s.times).min() - 0.025).clip(max=400))}
            if i == 0
            else {}
        ),
    )
    fit = dberm.fit(bounced, "berm", priors="weak", seed=1)
    spans = fit.problem.intervals[0]
    shortest = int(spans.irts.argmin())
    rest = replace(fit.problem, intervals=[spans.subset(np.arange(len(spans)) != shortest), *fit.problem.intervals[1:]])
    thetas = session_draws(rest, sample(rest, 1).posterior, 0).reshape(-1, COUNT)
    densities = log_densities(thetas, as_table(spans.start[[shortest]], spans.duration[[shortest]], False), 0.0)[:, 0]
    exact = logsumexp(densities) - np.log(len(densities))
    error = array_stats.mcse(np.exp(densities - exact).reshape(4, -1))
    assert np.exp(pointwise_loo(fit)[0][shortest] - exact) == pytest.approx(1, abs=4 * error)
    assert pointwise_loo(fit, integrate=False)[0][shortest] > exact + 1


@HIGH_K
def test_smoothing_only_the_uneven_weights_changes_no_interval(fits):
    elpd, k, _ = pointwise_loo(fits[SIMPLE])
    smoothed = az.loo(fits[SIMPLE].with_log_likelihood(), pointwise=True, reff=1.0)
    assert 0 < np.isfinite(k).sum() < len(k) / 2
    assert elpd == pytest.approx(smoothed.elpd_i.to_numpy(), abs=1e-3)
    assert (smoothed.pareto_k.to_numpy()[np.isnan(k)] < 0.7).all()


def test_a_response_at_the_very_end_leaves_an_interval_that_is_certain():
    data = with_sessions(SMALL, lambda index, s: {"length": s.times[-1]} if index == 0 else {})
    fit = dberm.fit(data, "berm,stray=0", priors="weak", seed=1)
    assert pointwise_loo(fit)[0][len(data.sessions[0].times) - 1] == pytest.approx(0, abs=1e-6)
    assert az.loo(fit.with_log_likelihood()).elpd == pytest.approx(dberm.compare([fit])["elpd"][0], abs=0.5)
