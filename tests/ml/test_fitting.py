from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats

import dberm_pymc as dberm
from dberm_pymc.data import Session
from dberm_pymc.likelihood.intervals import Intervals
from dberm_pymc.ml.climb import make_work, objective
from dberm_pymc.ml.fitting import Searches
from dberm_pymc.ml.profile import DROP
from dberm_pymc.ml.space import make_space, to_box, to_parameters
from dberm_pymc.parameters import B0, NAMES
from dberm_pymc.variants import VARIANTS, parse_variant
from tests.conftest import ANIMAL, SIMPLE, cohort, silenced, with_sessions


@pytest.fixture(scope="module")
def sparse():
    return dberm.simulate("dose", subjects=2, resolution=0.01, seed=1)


def test_the_poisson_estimate_is_the_count_over_the_time(data):
    expected = [(len(s.times) - 1) / (s.length - s.times[0]) for s in data.sessions]
    assert dberm.fit_ml(data, "poisson", resolution=0).estimates[:, B0] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("name", ["full", "gamma=alpha=beta", "berm", "full,+tail,+shape"])
def test_the_box_has_the_right_gradient_and_inverse(data, name):
    space = make_space(Intervals.of(data.sessions[0]), parse_variant(name), 0.01, data.longest)
    z, work = (
        np.clip([0.6, 0.5, 2.0, -2.0, 0.7, 0.4, 1.0, 0.2345, 3.0, 0.4, 0.05, 0], space.lower, space.upper),
        make_work(space),
    )
    numeric, free = optimize.approx_fprime(z, lambda z: objective(space, work, z)[0], 1e-7), parse_variant(name).indices
    assert objective(space, work, z)[1][free] == pytest.approx(numeric[free], rel=1e-3, abs=1e-3)
    assert to_box(space, to_parameters(space, z)) == pytest.approx(z)


def test_a_larger_variant_never_scores_below_a_nested_one(sparse):
    variants = [*VARIANTS.values(), *map(parse_variant, ["full,+tail", "full,+shape", "full,+tail,+shape"])]
    fits = Searches(sparse, variants, None).fit(variants)
    for large in fits.values():
        assert all(
            (large.log_likelihoods >= s.log_likelihoods).all()
            for s in fits.values()
            if large.variant.contains(s.variant)
        )
    assert dberm.fit_ml(sparse, "c=0").log_likelihood == fits["c=0"].log_likelihood


def test_differential_evolution_finds_nothing_better(sparse):
    def loss(z, space, work):
        return objective(space, work, z)[0]

    fit = dberm.fit_ml(sparse, "gamma=0,omega=0")
    for session, found in zip(sparse.responding, fit.log_likelihoods, strict=True):
        space = make_space(Intervals.of(session), fit.variant, 0.01, sparse.longest)
        work, bounds = make_work(space), optimize.Bounds(space.lower, space.upper)
        rival = optimize.differential_evolution(loss, bounds, (space, work), rng=1, tol=1e-5, maxiter=150)
        assert -rival.fun < found + 0.05


def test_the_reported_likelihood_is_that_of_the_estimates(sparse):
    for session, row in zip(sparse.sessions, dberm.fit_ml(sparse).table.to_dict("records"), strict=True):
        spans = Intervals.of(session)
        each = dberm.log_density(spans.start, spans.duration, {n: row[n] for n in NAMES}, spans.censored, 0.01)
        assert each.sum() == pytest.approx(row["log_likelihood"])


def test_sparse_sessions_are_flagged_and_none_is_dropped():
    times = {"none": [], "one": [3.0], "two": [3.0, 3.5]}
    table = dberm.fit_ml(dberm.Data(tuple(Session(name, np.array(t), 60.0) for name, t in times.items()))).table
    assert table["note"][0] == "no responses"
    assert table["note"][1:].str.contains("too few intervals").all()
    assert "bound" in table["note"][2]
    assert np.isfinite(table["log_likelihood"][1:]).all()


def test_a_profile_interval_is_where_the_likelihood_has_fallen(data):
    fit = dberm.fit_ml(data, "poisson", resolution=0)
    for session, row in zip(data.sessions, fit.intervals().itertuples(), strict=True):
        count, span = len(session.times) - 1, session.length - session.times[0]
        drops = [count * np.log(row.estimate / end) - span * (row.estimate - end) for end in (row.lower, row.upper)]
        assert drops == pytest.approx([DROP, DROP], abs=0.03)


def test_profile_intervals_cover():
    simulated = cohort(seed=2, subjects=15)
    table, truth = dberm.fit_ml(simulated, SIMPLE).intervals(), dberm.true_values(simulated)
    values = np.array([truth.loc[row.subject, row.parameter] for row in table.itertuples()])
    assert 0.88 < np.mean((table["lower"] <= values) & (values <= table["upper"])) < 1


def test_two_stage_is_the_t_test(data):
    fit = dberm.fit_ml(data, SIMPLE)
    logs, row = np.log(fit.estimates[:, B0]), fit.two_stage().set_index("parameter").loc["b0"]
    expected = stats.ttest_ind(logs[5:], logs[:5])
    assert (row.term, row.credible) == ("treated / control", True)
    assert [row.p_value, row.p_anova] == pytest.approx([expected.pvalue] * 2)
    assert np.log([row.lower, row.upper]) == pytest.approx(expected.confidence_interval())
    paired = with_sessions(data, lambda index, s: {"subject": f"rat{index % 5}", "label": s.group})
    row = replace(fit, data=paired).two_stage().set_index("parameter").loc["b0"]
    assert row.p_value == pytest.approx(stats.ttest_rel(logs[5:], logs[:5]).pvalue)


def test_two_stage_says_that_it_compares_responders(data):
    row = dberm.fit_ml(silenced(data, [8, 9]), SIMPLE).two_stage().set_index("parameter").loc["b0"]
    assert (row.non_responders, "among responders" in row.note) == (2, True)


def test_bouts_partition_the_responses_at_the_criterion():
    fit = dberm.fit_ml(dberm.simulate(ANIMAL | {"beta": 0}, seed=1), "berm")
    irts, bouts, criterion = fit.irts(), fit.bouts(), fit.criterion()["criterion_s"].iloc[0]
    assert ((irts["p_within"] > 0.5) == (irts["irt_s"] < criterion)).all()
    assert (len(bouts), bouts["responses"].sum()) == ((irts["irt_s"] > criterion).sum() + 1, fit.data.responses)
    assert irts["p_within"].mean() == pytest.approx(2 / 3, abs=0.05)
