"""Tail, shape and strays in the hierarchical fit. The files in verdicts/ are simulated, with two groups alike."""

from pathlib import Path

import pytest

import dberm_pymc as dberm
from dberm_pymc.reporting import prose
from dberm_pymc.reporting.command import command
from dberm_pymc.reporting.methods import methods
from tests.conftest import ANIMAL, SIMPLE

VERDICTS = Path(__file__).parent / "verdicts"


def credible(fit):
    effects = fit.effects()
    return effects["parameter"][effects["credible"].fillna(False)].tolist()


@pytest.mark.parametrize("name", ["one_stray_each", "one_tie_each"])
def test_one_stray_a_session_decides_nothing_unless_strays_are_ruled_out(name):
    data = dberm.read(VERDICTS / f"{name}.csv")
    fit = dberm.fit(data, SIMPLE, seed=1)
    assert (fit.converged, credible(fit)) == (True, [])
    assert set(fit.strays()["subject"]) == {session.subject for session in data.sessions if session.group == "drug"}
    assert f"{len(fit.strays())} short IRTs" in prose.strays(fit)
    assert "could be strays" in methods(fit)

    paper = dberm.fit(data, "paper", seed=1)
    assert "delta" in credible(paper)
    assert "No component was added" in methods(paper)
    assert "--variant paper" in command(paper)


def test_tail_and_shape_are_recovered_and_predict_better():
    truth = ANIMAL | {"tail": 0.4, "shape": 1.0}
    data = dberm.simulate(truth, sigma=0.2, subjects=8, session_length=1500, resolution=0.01, seed=1)
    wide, narrow = (dberm.fit(data, variant, priors="weak", seed=1) for variant in (f"{SIMPLE},+tail,+shape", SIMPLE))
    rows = wide.groups().set_index("parameter").loc[["tail", "shape"]]
    assert ((rows["lower"] < [0.4, 1.0]) & (rows["upper"] > [0.4, 1.0]) & (rows["upper"] < 4 * rows["lower"])).all()
    table = dberm.compare({"wide": wide, "narrow": narrow})
    assert (table["fit"][0], table["elpd_diff"][1] < -4 * table["diff_se"][1]) == ("wide", True)
    assert [dberm.check(fit).passed for fit in (wide, narrow)] == [True, False]


def test_subjects_own_slopes_make_no_effect_and_chance_strays_no_bouts():
    data = dberm.read(VERDICTS / "own_slopes.csv")
    selection = dberm.select(data, ["poisson", "berm"])
    fit = dberm.fit(data, selection, formula="group * day", seed=1)
    assert (selection.best, fit.converged, credible(fit)) == ("poisson", True, [])
