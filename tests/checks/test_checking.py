import numpy as np
import pytest

import dberm_pymc as dberm
from dberm_pymc.checks.statistics import measure
from dberm_pymc.data import Session
from dberm_pymc.likelihood.intervals import Intervals
from dberm_pymc.parameters import B0, COUNT, as_vector
from tests.conftest import SIMPLE, cohort, with_sessions


def test_each_check_rejects_about_one_true_session_in_twenty():
    checks = dberm.check(dberm.fit_ml(cohort(seed=1, subjects=100, length=900.0), SIMPLE), simulations=99)
    rates = (checks.table["p_value"] <= 0.05).groupby(checks.table["check"]).mean()
    assert rates.between(0.005, 0.1).all(), rates
    assert checks.table["p_value"].mean() == pytest.approx(0.5, abs=0.06)


def test_either_kind_of_fit_passes_on_its_own_data(fit):
    assert dberm.check(fit).passed
    assert "no misfit" in dberm.check(fit.ml).headline


def test_a_poisson_process_fails_on_bouts(data):
    checks = dberm.check(dberm.fit_ml(data, "poisson"))
    assert checks.passed is False
    assert checks.overall.set_index("check")["misfit"][["distribution", "dispersion"]].all()
    assert "third kind of pause" in checks.headline


def test_timed_pauses_are_found(data):
    rng = np.random.default_rng(1)

    def timed(index, session):
        irts = np.where(rng.random(400) < 0.65, 0.1 + rng.exponential(0.4, 400), rng.lognormal(2.3, 0.3, 400))
        return {"times": (times := irts.cumsum().round(2))[times < session.length]}

    assert dberm.check(dberm.fit_ml(with_sessions(data, timed), SIMPLE)).passed is False


def test_poisson_dispersion_is_variance_over_mean():
    session = dberm.simulate({"b0": 0.25}, session_length=2400, seed=1).sessions[0]
    edges = np.linspace(session.times[0], 2400, 41)
    counts = np.histogram(session.times[1:], edges)[0]
    theta = as_vector({"b0": counts.sum() / np.ptp(edges)})
    assert measure(Intervals.of(session), theta, edges).dispersion == pytest.approx(counts.var() / counts.mean())


def test_sparse_sessions_are_listed_as_unchecked():
    checks = dberm.check(dberm.fit_ml(dberm.Data((Session("a", np.array([1.0, 2.5]), 60.0),)), "berm"))
    assert checks.passed is None
    assert set(checks.table["note"]) == {"Too few IRTs to check."}


def test_the_counts_check_passes_a_true_model_and_fails_a_wrong_one(fit, monkeypatch):
    checks = dberm.check(fit, simulations=99)
    assert checks.groups["observed"].between(checks.groups["lower"], checks.groups["upper"]).all()
    assert not checks.overall.set_index("check").loc["counts", "misfit"]

    draws = type(fit).parameter_draws
    monkeypatch.setattr(
        type(fit), "parameter_draws", lambda *args: draws(*args) * np.where(np.arange(COUNT) == B0, 2, 1)
    )
    assert dberm.check(fit, simulations=99).overall.set_index("check").loc["counts", "misfit"]
