from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import dberm_pymc as dberm
from dberm_pymc import plots
from dberm_pymc.data import Session
from dberm_pymc.plots.style import literal, log_axis

SESSION_PLOTS = [plots.irts, plots.rate, plots.survivor, plots.cumulative, plots.qq]


def lines(plot, fit, session):
    ax = plot(fit, session, Figure().add_subplot())
    return {line.get_label(): line.get_xydata() for line in ax.lines}


def test_the_traces_and_the_rate_are_those_of_the_fit(data, fit):
    row, drawn = fit.ml.table.iloc[1], lines(plots.irts, fit.ml, "control-02")
    assert len(drawn["IRT"]) == len(data.sessions[1].times) - 1
    assert drawn["between bouts"][-1, 1] == pytest.approx(row.delta + np.exp(row.beta * 1500) / row.b0)
    drawn = lines(plots.rate, fit, 1)
    assert drawn["observed"][:, 1].mean() * 25 == pytest.approx(len(data.sessions[1].times))
    assert drawn["predicted"][:, 1].mean() == pytest.approx(drawn["observed"][:, 1].mean(), rel=0.2)


def test_the_fitted_survivor_curve_follows_the_data(fit):
    drawn = lines(plots.survivor, fit, 7)
    assert np.abs(np.interp(drawn["observed"][:, 0], *drawn["fitted"].T) - drawn["observed"][:, 1]).max() < 0.08


@pytest.mark.parametrize("plot", SESSION_PLOTS)
def test_sessions_of_one_or_two_responses_and_odd_labels_draw(plot):
    sessions = [Session(name, np.array(t), 60.0) for name, t in {"$x_": [3.0], "$a^$ <b>": [3.0, 3.0]}.items()]
    (page,) = plots.pages(plot, dberm.fit_ml(dberm.Data(tuple(sessions))))
    page.savefig(BytesIO(), dpi=30)
    assert [ax.get_title() for ax in page.axes] == [literal(session.subject) for session in sessions]


def test_eighty_subjects_are_spread_over_pages():
    fit = dberm.fit_ml(dberm.simulate({"b0": 0.05}, subjects=80, session_length=300, seed=1), "poisson")
    assert [len(page.axes) for page in plots.pages(plots.qq, fit)] == [15, 15, 15, 15, 15, 5]


def test_prior_predictive_needs_priors_that_predict(data, fit):
    with pytest.raises(dberm.InputError, match="Flat priors"):
        plots.prior_predictive(fit)
    figure = plots.prior_predictive(dberm.fit(data, "berm", priors="weak", seed=1), animals=50)
    assert sum(bar.get_height() for bar in figure.axes[0].patches) == 50


def test_power_has_a_panel_for_each_parameter():
    table = pd.DataFrame(
        {"parameter": ["b0", "L0"], "subjects": 6, "session_length_s": 600, "ratio": 2, "power": 0.5, "mc_error": 0.1}
    )
    assert len(plots.power(table).axes) == 2


def test_ranks_draw_for_a_run_that_was_cut_short(data):
    figure = plots.ranks(dberm.fit(data, "full", seed=1, max_sweeps=1))
    assert [len(ax.lines) for ax in figure.axes] == [4] * 18


def test_the_groups_rates_are_their_counts_and_lie_about_the_fit(data, fit):
    figure = plots.response_rate(fit, ax := Figure().add_subplot(), bins=5, groups="treated", colours=["teal"])
    rows = figure.numbers
    assert rows["observed"].sum() * 300 * 5 == pytest.approx(sum(len(s.times) for s in data.sessions[5:]))
    assert ((rows["lower"] < rows["observed"]) & (rows["observed"] < rows["upper"])).sum() >= 4
    assert ax.lines[1].get_ydata() == pytest.approx(60 * rows["observed"])
    assert {line.get_color() for line in ax.lines} == {"teal"}


def test_the_default_bins_are_narrowest_at_the_start(fit):
    rows = plots.response_rate(fit).numbers
    widths = (rows["end_s"] - rows["start_s"]).to_numpy()
    assert widths[0] < widths[-1]


@pytest.mark.parametrize(
    ("plot", "options"),
    [
        (plots.forest, {"parameters": ["b0", "mean_rate"]}),
        (plots.sources, {"terms": "treated / control"}),
        (plots.sources, {"terms": ["treated", "control"]}),
        (plots.estimates, {"parameters": "persistence"}),
        (plots.trajectories, {"parameters": "rate", "colours": {"control": "black"}}),
    ],
)
def test_each_figure_draws_on_the_users_axes(fit, plot, options):
    ax = Figure().add_subplot()
    assert plot(fit, ax, **options) is ax.figure
    assert len(ax.lines) > 0
    assert len(ax.figure.numbers) > 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"parameters": "b1"}, "not among"),
        ({"ax": Figure().add_subplot()}, "3 panels"),
        ({"colours": ["x"]}, "not a colour"),
    ],
)
def test_options_that_cannot_be_drawn_are_refused(fit, options, words):
    with pytest.raises(dberm.InputError, match=words):
        plots.trajectories(fit, **options)


def test_one_vast_interval_does_not_shrink_the_others(fit, monkeypatch):
    effects = fit.effects()
    effects.loc[effects["parameter"] == "beta", ["lower", "upper"]] = 1e-9, 1e9
    monkeypatch.setattr(type(fit), "effects", lambda _: effects)
    (ax,) = plots.forest(fit).axes
    assert ax.get_xlim()[1] <= 50
    assert {"<", ">"} <= {line.get_marker() for line in ax.lines}


def test_thirty_groups_fit_on_a_page():
    groups = {f"g{number}": {"b0": 0.1} for number in range(30)}
    data = dberm.simulate(groups, sigma=0.3, subjects=3, session_length=200, seed=1)
    fit = dberm.fit(data, "poisson", seed=1, max_sweeps=1, reference="g0")
    for plot in (plots.forest, plots.sources, plots.response_rate, plots.estimates, plots.trajectories):
        assert plot(fit).get_figheight() < 12


@pytest.mark.parametrize("limits", [(0.76, 1.0), (0.9, 1.3), (30, 50), (0.01, 100)])
def test_a_logarithmic_axis_has_enough_ticks_to_be_read(limits):
    ax = Figure().add_subplot(xlim=limits)
    log_axis(ax, "x")
    assert 3 <= sum(limits[0] <= tick <= limits[1] for tick in ax.get_xticks()) <= 8
