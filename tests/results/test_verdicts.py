from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dberm_pymc as dberm
from dberm_pymc.hierarchy.problem import pose
from dberm_pymc.reporting import tables
from dberm_pymc.reporting.command import command
from dberm_pymc.results.verdicts import TOO_CLOSE, CellMeans, Standard
from tests.conftest import SIMPLE, silenced, with_sessions

DRAWS = (4, 1000)


def by_parameter(effects):
    return effects.set_index("parameter")


def verdict_on(fit, name, control, treated, problem=None):
    posterior = {f"mu_{name}": np.stack([control, treated], axis=-1)}
    means = CellMeans.of(problem or fit.problem, posterior, name, Standard())
    return means.verdict(fit.problem.contrasts[name][0])


@pytest.mark.parametrize(
    ("share_on_plateau", "otherwise", "credible"),
    [(0.5, -9.0, True), (1.0, -9.0, True), (0.5, -6.0, False)],
)
def test_a_verdict_survives_a_plateau_only_if_it_does_not_rest_on_it(fit, share_on_plateau, otherwise, credible):
    rng = np.random.default_rng(1)
    on_plateau = rng.random(DRAWS) < share_on_plateau
    treated = np.where(on_plateau, rng.uniform(-15, -11, DRAWS), rng.normal(otherwise, 0.2, DRAWS))
    assert verdict_on(fit, "beta", rng.normal(-6.0, 0.2, DRAWS), treated).credible is credible


@pytest.mark.parametrize("centre", [None, -5.0])
def test_the_volume_of_a_prior_is_no_effect(fit, centre):
    """The data say only that one cell's delta is under 0.13 s, so 1% of a flat prior lies above the other's 0.11."""
    rng = np.random.default_rng(1)
    priors = {**fit.problem.priors, "delta": replace(fit.problem.priors["delta"], centre=centre, spread=100.0)}
    control, treated = rng.normal(np.log(0.11), 0.02, DRAWS), rng.uniform(-15, np.log(0.13), DRAWS)
    assert Standard().side(treated - control) == -1
    assert verdict_on(fit, "delta", control, treated, replace(fit.problem, priors=priors)).credible is None


def test_the_volume_of_two_cells_is_no_effect_either(data):
    crossed = with_sessions(data, lambda i, s: {"columns": {"group": s.group, "sex": "mf"[i % 2]}})
    problem = pose(crossed, "berm", formula="group * sex")
    rng = np.random.default_rng(1)
    mu = rng.normal(np.log(0.11), 0.02, (*DRAWS, 4))
    mu[..., 2:] = rng.uniform(-15, np.log(0.2), (*DRAWS, 2))
    means = CellMeans.of(problem, {"mu_delta": mu}, "delta", Standard())
    assert means.verdict(problem.contrasts["delta"][0]).credible is None


@pytest.mark.parametrize(("z", "credible"), [(1.7, False), (1.96, None), (2.3, True)])
def test_a_limit_within_monte_carlo_error_of_1_is_not_called(fit, z, credible):
    noise = np.random.default_rng(1).permutation(stats.norm.ppf((np.arange(4000) + 0.5) / 4000)).reshape(DRAWS)
    verdict = verdict_on(fit, "b0", np.full(DRAWS, -2.0), -2.0 + 0.1 * (z + noise))
    assert (verdict.credible, TOO_CLOSE in verdict.notes) == (credible, credible is None)


@pytest.mark.parametrize(
    ("variable", "r_hat", "withheld"),
    [("sigma_beta", 1.02, []), ("mu_beta", 1.02, ["beta"]), ("ratio_L0", 1.02, ["L0"]), ("sigma_beta", 1.06, None)],
)
def test_at_the_cap_an_effect_is_judged_by_its_own_quantities(fit, variable, r_hat, withheld):
    diagnostics = fit.diagnostics.copy()
    diagnostics.loc[diagnostics["variable"] == variable, "r_hat"] = r_hat
    capped = replace(fit, diagnostics=diagnostics)
    verdicts = by_parameter(capped.effects())["credible"][list(fit.variant.pooled)]
    assert not capped.converged
    assert verdicts.index[verdicts.isna()].tolist() == (list(fit.variant.pooled) if withheld is None else withheld)


def test_direction_level_and_equivalence_follow_from_the_draws(fit):
    draws = fit.idata.posterior["ratio_w0"].sel(term="treated / control").to_numpy()
    row = by_parameter(fit.effects(level=0.8, margin=1 / 2.5)).loc["w0"]
    assert [row.lower, row.upper] == pytest.approx(np.quantile(draws, [0.1, 0.9]), rel=1e-3)
    assert row.p_direction == max((draws > 1).mean(), (draws < 1).mean())
    assert by_parameter(fit.effects(margin=2.5))["equivalent"][["w0", "b0"]].tolist() == [True, False]
    assert "equivalent" not in fit.effects()
    assert (fit.groups(level=0.8)["upper"] < fit.groups()["upper"]).all()
    assert len(az.summary(fit.idata, var_names=["ratio_b0"])) == 1
    for wrong in ({"level": 95}, {"margin": 1}, {"margin": "wide"}):
        with pytest.raises(dberm.InputError):
            fit.effects(**wrong)


def test_a_fit_keeps_its_level_and_margin(data, tmp_path):
    data.to_frame().to_csv(tmp_path / "data.csv", index=False)
    dberm.fit(tmp_path / "data.csv", "poisson", level=0.9, margin=1.5, seed=1).save(tmp_path / "fit.nc")
    fit = dberm.load(tmp_path / "fit.nc")
    assert "--level 0.9 --margin 1.5" in command(fit)
    (shown,) = tables.ratios(fit, fit.effects()).values()
    assert {"Ratio (90% interval)", "Equivalent"} <= set(shown)


def test_non_responders_are_compared_on_their_own_rows(data):
    sparse = silenced(data, [8, 9])
    fit = dberm.fit(sparse, SIMPLE, seed=1, priors="weak")
    effects = by_parameter(fit.effects())
    assert (effects.loc["b0", "credible"], effects.loc["b0", "non_responders"]) == (True, 2)
    assert dberm.headline(fit)[0].startswith("2 of 10 sessions had no response. Among the others")
    assert fit.subjects().query("parameter == 'b0'")["estimate"].isna().sum() == 2

    shares = stats.beta([5.5, 3.5], [0.5, 2.5]).rvs((100_000, 2), random_state=1)
    expected = np.quantile(shares[:, 1] / shares[:, 0], [0.025, 0.975])
    assert effects.loc["responders", ["lower", "upper"]].tolist() == pytest.approx(expected, rel=0.05)
    logs = np.log([len(session.times) + 0.5 for session in sparse.sessions])
    expected = stats.ttest_ind(logs[5:], logs[:5]).confidence_interval()
    assert np.log(effects.loc["responses", ["lower", "upper"]].tolist()) == pytest.approx(list(expected), abs=0.35)


def test_a_group_called_rebound_rests_on_no_bound(data):
    named = with_sessions(silenced(data, [9]), lambda i, s: {"columns": {"group": "rebound" if i > 4 else "control"}})
    sentences = dberm.headline(dberm.fit(named, SIMPLE, seed=1))
    assert any("rebound / control, these ratios" in sentence for sentence in sentences)
    assert not any("prior" in sentence for sentence in sentences)


def test_nuisance_variables_are_averaged_out_of_the_group_table(data):
    described = with_sessions(
        data, lambda i, s: {"columns": {"group": s.group, "weight": str(300 + i * i), "box": "abc"[i % 3]}}
    )
    fit = dberm.fit(described, "poisson", formula="group + weight + box", seed=1)
    for name in ("b0", "mean_rate"):
        groups = fit.groups().query("parameter == @name").reset_index()
        assert (groups["group"].tolist(), groups["sessions"].tolist()) == (["control", "treated"], [5, 5])
        ratio = fit.effects().set_index(["term", "parameter"])["ratio"]["treated / control", name]
        assert groups["median"][1] / groups["median"][0] == pytest.approx(ratio, rel=0.03)
    assert list(dberm.plots.trajectories(fit).numbers["group"].unique()) == ["control", "treated"]


def test_the_default_samples_parameters_that_aicc_drops_and_shows_them_as_limits(data):
    fit = dberm.fit(data, seed=1)
    dropped = set(fit.variant.free) - set(fit.selection.variant.free)
    assert (fit.variant.name, bool(dropped)) == ("full", True)
    assert not dropped & set(fit.two_stage()["parameter"])
    (shown,) = tables.medians(fit, fit.groups())
    negligible = fit.groups().query("negligible")
    assert shown["control"].str.fullmatch(r"(under|over) [\d.]+").sum() == (negligible["group"] == "control").sum() > 0
    assert not pd.isna(by_parameter(fit.effects()).loc["b0", "credible"])


def test_an_upper_limit_does_not_depend_on_how_deep_the_priors_floor_lies(fit):
    """The likelihood of alpha is half-normal with the scale 1e-4, whose 97.5% limit is 2.24e-4."""
    rng = np.random.default_rng(1)
    plain, reported = [], []
    for floor in (-15.0, -30.0):
        grid = np.linspace(floor, -6, 20_000)
        likelihood = stats.halfnorm.pdf(np.exp(grid), scale=1e-4)
        mu = rng.choice(grid, (4, 20_000, 2), p=likelihood / likelihood.sum())
        means = CellMeans.of(fit.problem, {"mu_beta": mu}, "beta", Standard())
        plain.append(Standard().interval(mu[..., 0])[-1])
        reported.append(Standard().interval(mu[..., 0], means.unsunk_weights(np.array([True, False])))[-1])
    assert np.exp(plain).max() < 1.4e-4
    assert np.exp(reported) == pytest.approx(2.24e-4, rel=0.2)
