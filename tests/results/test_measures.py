from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy import integrate, stats

import dberm_pymc as dberm
from dberm_pymc.design.means import MeanModel
from dberm_pymc.likelihood.averages import MEANS, averages
from dberm_pymc.parameters import as_vector
from dberm_pymc.results.session_measures import shapley
from tests.conftest import ANIMAL, SIMPLE, silenced

FULL = ANIMAL | {"gamma": 8e-4, "alpha": 5e-4, "c": 200.0, "omega": 0.004}


def plain_curves(p, t):
    since = max(t - p["c"], 0)
    length = p["L0"] * np.exp(-p["gamma"] * since)
    w = p["omega"] + (p["w0"] - p["omega"]) * np.exp(-p["alpha"] * since)
    b = p["omega"] + (p["b0"] - p["omega"]) * np.exp(-p["beta"] * since)
    return np.array([(1 + length) / ((1 + length) * p["delta"] + length / w + 1 / b), length, w, b])


@pytest.mark.parametrize(
    "change", [{}, {"beta": 0.05, "omega": 0.0}, {"beta": 0.9}, {"c": 5000.0}, {"beta": 0.02, "gamma": 1e-7}]
)
@pytest.mark.parametrize("first", [0.0, 600.0])
def test_the_means_of_the_curves_are_those_of_quadrature(change, first):
    p = FULL | change
    breaks = [t for t in p["c"] + np.array([0, 10, 100]) if first < t < 3600]
    expected = integrate.quad_vec(lambda t: plain_curves(p, t), first, 3600, points=breaks)[0] / (3600 - first)
    found = averages(as_vector(p)[None], first, 3600.0)[0]
    assert found[MEANS - 1 : MEANS + 3] == pytest.approx(expected, rel=1e-4)
    assert found[0] == pytest.approx(plain_curves(p, first)[0])


def test_shapley_values_are_mean_gains_over_all_orders():
    worth = np.random.default_rng(1).normal(size=16)
    gains = np.zeros(4)
    for order in permutations(range(4)):
        joined = 0
        for player in order:
            gains[player] += (worth[joined | 1 << player] - worth[joined]) / 24
            joined |= 1 << player
    assert shapley(worth) == pytest.approx(gains)


def test_the_sources_multiply_to_the_whole_in_every_draw():
    groups = {"a": FULL, "b": FULL | {"gamma": 3e-3}}
    data = dberm.simulate(groups, sigma=0.2, subjects=4, session_length=900, resolution=0.01, seed=1)
    measurer = dberm.fit(data, "full", seed=1, max_sweeps=1).measurer
    parts = {name: part.mu for name, part in measurer.sources.items()}
    assert list(parts) == ["delta", "L0", "w0", "b0", "decline_L", "decline_w", "decline_b"]
    assert np.diff(sum(parts.values())) == pytest.approx(np.diff(measurer.measures["mean_rate"].mu), abs=1e-9)
    declines = sum(mu for name, mu in parts.items() if name.startswith("decline"))
    assert declines == pytest.approx(measurer.measures["persistence"].mu, abs=1e-9)


def test_a_difference_in_b0_is_put_down_to_b0(fit):
    parts = fit.sources().query("kind == 'difference'").set_index("source")
    assert np.log(parts["ratio"]).abs().idxmax() == "b0"
    assert parts.loc["b0", "credible"]


def test_a_parameter_as_a_measure_gets_the_posterior_of_its_mean(fit):
    groups = fit.groups(level=0.8, measures={"mine": lambda p: p["b0"]}).set_index("parameter")
    mine, own = (np.log(groups.loc[name, ["lower", "median", "upper"]].to_numpy(float)) for name in ("mine", "b0"))
    assert np.abs(mine - own).max() < 0.1 * np.diff(own[:, ::2]).min()


@pytest.mark.parametrize(
    ("measures", "words"),
    [
        ({"b0": abs}, "already a row"),
        ({"x": 3}, "must be a function"),
        ({"x": lambda p: p["c"]}, "above 0"),
        (abs, "by name"),
    ],
)
def test_a_measure_that_cannot_be_compared_is_refused(fit, measures, words):
    with pytest.raises(dberm.InputError, match=words):
        fit.effects(measures=measures)


def drawn_limits(model, values, weights):
    means = model.draw(np.tile(values, (100_000, 1)), np.random.default_rng(1)).means
    return np.quantile(means @ weights, [0.05, 0.95])


def flat_sigma_limits(values):
    count = len(values)
    scale = np.sqrt(values.var() / (count - 2))
    return stats.t.ppf([0.05, 0.95], count - 2, values.mean(), scale)


def t_limits(values):
    return list(stats.ttest_1samp(values.ravel(), 0).confidence_interval(0.9))


def test_a_contrast_within_subjects_rests_on_their_differences_and_one_between_batches_on_their_means():
    rng = np.random.default_rng(1)
    values = rng.normal(0, 3, (8, 1)) + rng.normal(0, 0.3, (8, 2))
    cell, subject = np.tile([0, 1], 8), np.repeat(np.arange(8), 2)
    paired = MeanModel(np.eye(2), cell, subject, [], pooled=True)
    assert drawn_limits(paired, values.ravel(), [-1, 1]) == pytest.approx(t_limits(np.diff(values)), abs=0.01)

    nested = MeanModel(np.eye(2), subject // 4, np.arange(16), [subject], pooled=True)
    assert drawn_limits(nested, values.ravel(), [1, 0]) == pytest.approx(t_limits(values[:4].mean(1)), abs=0.15)

    crossed = MeanModel(np.eye(2), cell, np.arange(16), [subject], pooled=True)
    assert drawn_limits(crossed, values.ravel(), [-1, 1]) == pytest.approx(flat_sigma_limits(np.diff(values)), abs=0.01)


def test_one_subject_a_group_gets_no_verdict_on_a_measure(data):
    fit = dberm.fit(dberm.Data(data.sessions[4:6]), "berm", priors="weak", seed=1)
    row = fit.effects().set_index("parameter").loc["mean_rate"]
    assert (row["note"], row["credible"] is True) == ("too few subjects to show how they differ", False)


@pytest.fixture(scope="module")
def days():
    sessions = []
    for day in (1, 2, 3):
        cohort = dberm.simulate({"a": ANIMAL, "b": ANIMAL}, sigma=0.1, subjects=3, session_length=1200, seed=day)
        sessions += [replace(s, label=str(day), columns={**s.columns, "day": str(day)}) for s in cohort.sessions]
    return dberm.fit(silenced(dberm.Data(tuple(sessions)), [0]), SIMPLE, formula="group * C(day)", seed=1)


def test_recovery_needs_a_session_before(days):
    groups = days.groups().query("parameter == 'recovery'")
    assert list(groups["day"]) == ["day 2", "day 3"] * 2
    assert ((groups["lower"] < np.exp(1.5e-3 * 1200)) & (np.exp(1.5e-3 * 1200) < groups["upper"])).all()
    terms = list(days.effects(["day 1 / day 3"]).query("parameter == 'recovery'")["term"])
    assert terms == ["b / a", "day 3 / day 2", "(b / a) x (day 3 / day 2)"]
    first = days.subjects().query("parameter == 'recovery' and subject == 'a-01'").dropna(subset="estimate")
    assert list(first["day"]) == ["3"]


def test_curves_are_the_median_over_the_animals(fit):
    curves = fit.curves([0, 1000]).set_index(["group", "curve", "time_s"])
    animals = fit.subjects().pivot(index="subject", columns="parameter", values="estimate")[:5]
    row = curves.loc["control", "b", 1000]
    assert row["median"] == pytest.approx(np.median(animals["b0"] * np.exp(-1000 * animals["beta"])), rel=0.1)
    assert row["lower"] < row["median"] < row["upper"]
    with pytest.raises(dberm.InputError, match="in seconds"):
        fit.curves([-1])


def test_the_group_table_serves_to_simulate_from(fit):
    assert len(dberm.simulate(fit.groups(), subjects=2, seed=1).sessions) == 4


def test_the_persistence_of_a_decay_that_the_data_do_not_show_rests_on_the_prior(data):
    groups = dberm.fit(data, "c=0,gamma=0,omega=0", seed=1, max_sweeps=600).groups()
    flagged = groups.groupby("parameter")["rests_on_prior"].all()
    assert (flagged["persistence_w"], flagged["persistence"]) == (True, False)
