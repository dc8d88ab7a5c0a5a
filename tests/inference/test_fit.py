from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, signal, stats

import dberm_pymc as dberm
from dberm_pymc.ml.climb import climb
from dberm_pymc.sampler.convergence import geweke
from dberm_pymc.sampler.run import pulls, sweep
from dberm_pymc.threads import one_core
from tests.conftest import ANIMAL, SIMPLE, cohort, with_sessions


def effect(fit, parameter):
    return fit.effects().set_index("parameter").loc[parameter]


def test_the_tables_recover_the_cohort(data, fit):
    assert fit.converged
    assert fit.diagnostics["r_hat"].max() <= 1.01
    assert fit.diagnostics[["ess_bulk", "ess_tail"]].min(axis=None) >= 400
    b0 = effect(fit, "b0")
    assert (b0.term, b0.credible, b0.lower < 3 < b0.upper) == ("treated / control", True, True)
    subjects, truth = fit.subjects().query("parameter in @fit.variant.free"), dberm.true_values(data)
    values = np.array([truth.loc[row.subject, row.parameter] for row in subjects.itertuples()])
    assert ((subjects["lower"] <= values) & (values <= subjects["upper"])).mean() > 0.85


def test_tables_have_the_public_shape(fit):
    groups = fit.groups()
    assert " ".join(groups.columns[:10]) == "group parameter median lower upper unit ess_bulk ess_tail r_hat note"
    assert " ".join(fit.effects().columns[:7]) == "term parameter ratio lower upper credible note"
    assert " ".join(fit.subjects().columns[:7]) == "subject session group parameter estimate lower upper"
    beta, half = (groups.set_index(["group", "parameter"]).loc["control", name] for name in ("beta", "half_life_b0"))
    assert [half["median"], half.lower] == pytest.approx(np.log(2) / np.array([beta["median"], beta.upper]))
    assert effect(fit, "half_life_b0").lower == pytest.approx(1 / effect(fit, "beta").upper)
    assert fit.idata.posterior["mu_b0"].dims == fit.idata.posterior["sigma_b0"].dims == ("chain", "draw", "group")


def test_the_posterior_is_the_one_that_quadrature_gives():
    """Poisson subjects have a likelihood in closed form, so mu and sigma can be integrated on a grid."""
    data = dberm.simulate({"b0": 0.02}, sigma=0.6, subjects=6, session_length=600, seed=1)
    bounds = dberm.Prior(median_bounds=(0.002, 0.2), sigma_bounds=(0.05, 3.0))
    fit = dberm.fit(data, "poisson", priors={"b0": bounds}, seed=1)
    mu, sigma, x = np.ix_(np.linspace(*np.log([0.002, 0.2]), 90), np.linspace(0.05, 3, 90), np.linspace(-9, -1, 500))
    density = 1.0
    for session in data.responding:
        log_likelihood = (len(session.times) - 1) * x - np.exp(x) * (600 - session.times[0])
        density = density * integrate.trapezoid(
            np.exp(log_likelihood - log_likelihood.max() - ((x - mu) / sigma) ** 2 / 2) / sigma
        )
    for name, grid in (("mu_b0", mu), ("sigma_b0", sigma)):
        draws, ess = fit.posterior[name], fit.diagnostics.set_index("variable")["ess_bulk"][name]
        assert draws.mean() == pytest.approx(
            (density * grid[..., 0]).sum() / density.sum(), abs=4 * draws.std() / np.sqrt(ess)
        )


def test_a_seed_fixes_the_result_on_any_number_of_cores(data, fit):
    with one_core():
        assert dberm.fit(data, SIMPLE, seed=1).idata.equals(fit.idata)
    assert not dberm.fit(data, SIMPLE, seed=2).idata.equals(fit.idata)


def test_other_data_and_designs_compile_nothing_again(fit):
    other = with_sessions(
        dberm.simulate("dose", subjects=3, seed=1), lambda i, s: {"subject": str(i % 3), "label": s.group}
    )
    dberm.fit(dberm.read(other.to_frame()), priors="weak", max_sweeps=1)
    assert [len(function.signatures) for function in (sweep, pulls, climb)] == [1, 1, 1]


def test_chains_that_did_not_converge_give_no_verdicts(data):
    fit = dberm.fit(data, "full", seed=1, max_sweeps=1)
    assert not fit.converged
    assert "R-hat" in fit.failure
    assert set(fit.effects().dropna(subset="credible")["parameter"]) <= {"responses", "responders"}
    with pytest.raises(dberm.InputError, match="did not converge"):
        dberm.compare([fit])


def test_a_parameter_that_the_data_cannot_tell_from_zero_says_so(data):
    fit = dberm.fit(data, "c=0,alpha=0,omega=0", seed=1)
    flagged = fit.groups().groupby("parameter")["rests_on_prior"].all()
    assert flagged[flagged].index.tolist() == ["gamma", "half_life_L0", "persistence_L"]
    assert effect(fit, "gamma").rests_on_prior


def test_subjects_with_one_or_two_responses_are_ordinary(data):
    sparse = with_sessions(data, lambda index, s: {"times": s.times[: index + 1]} if index < 2 else {})
    assert dberm.fit(sparse, SIMPLE, seed=1).converged


def test_pairing_finds_an_effect_that_differences_between_subjects_hide():
    rng, sessions = np.random.default_rng(1), []
    for rat, level in enumerate(0.1 * np.exp(np.linspace(-1.5, 1.5, 6))):
        for group, ratio in (("off", 1), ("on", 2)):
            session = dberm.simulate({"b0": level * ratio}, sigma=0.1, session_length=1500, seed=rng).sessions[0]
            sessions.append(replace(session, subject=str(rat), label=group, columns={"group": group}))
    paired = dberm.Data(tuple(sessions))
    unpaired = with_sessions(paired, lambda index, s: {"subject": str(index)})
    assert [effect(dberm.fit(d, "poisson", seed=1), "b0").credible for d in (paired, unpaired)] == [True, False]


def test_updating_agrees_with_fitting_both_cohorts_at_once(data, fit, tmp_path):
    second = cohort(seed=2, subjects=2)
    dberm.fit(second, SIMPLE, priors=fit, seed=1).save(tmp_path / "fit.nc")
    updated = dberm.load(tmp_path / "fit.nc")
    renamed = with_sessions(second, lambda index, s: {"subject": f"second {index}"})
    together = dberm.fit(dberm.Data(data.sessions + renamed.sessions), SIMPLE, seed=1)
    for name in ("mu_delta", "mu_w0", "mu_b0", "mu_L0", "mu_beta"):
        one, other = (f.posterior[name].reshape(-1, 2) for f in (updated, together))
        assert (np.abs(np.median(one, axis=0) - np.median(other, axis=0)) < 0.2 * other.std(axis=0)).all()
        assert stats.iqr(one, axis=0) == pytest.approx(stats.iqr(other, axis=0), rel=0.2)
    assert updated.subjects()["subject"].unique().tolist() == [session.subject for session in second.sessions]
    assert updated.with_log_likelihood(200).log_likelihood.sizes["interval"] == second.responses
    assert len(dberm.check(updated).table) == 4 * len(second.sessions)
    assert updated.two_stage()["ratio"].tolist() == pytest.approx(together.two_stage()["ratio"].tolist(), rel=0.01)
    with pytest.raises(dberm.InputError, match="count twice"):
        dberm.fit(data, SIMPLE, priors=updated)


def test_an_earlier_fit_on_another_clock_is_refused_by_fit_and_build_model(fit):
    exact = dberm.simulate({"control": ANIMAL}, seed=1)
    for pose in (dberm.fit, dberm.build_model):
        with pytest.raises(dberm.InputError, match="one --resolution"):
            pose(exact, SIMPLE, priors=fit)


def test_weak_priors_serve_a_single_animal():
    fit = dberm.fit(dberm.simulate(ANIMAL, seed=1), SIMPLE, priors="weak", seed=1)
    assert fit.converged
    assert fit.effects().empty


def test_geweke_is_standard_normal_for_stationary_chains_and_not_for_drifting_ones():
    """The early window holds only a few autocorrelation times."""
    chains = signal.lfilter([1], [1, -0.95], np.random.default_rng(1).normal(size=(400, 4, 1200)))[..., 200:]
    assert geweke(chains).std() == pytest.approx(1, abs=0.2)
    assert np.median(np.abs(geweke(chains + np.linspace(0, 10, 1000)))) > 3
