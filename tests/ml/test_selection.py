import numpy as np
import pytest

import dberm_pymc as dberm
from dberm_pymc.data import Session
from dberm_pymc.ml.selection import rank
from tests.conftest import ANIMAL, with_sessions

# n, and then k, log ML, AICc and delta for each phase of the paper's Tables 2 and 3.
PAPER = [
    (9542, [(108, -15810, 31839, 22), (96, -15812, 31817, 0), (96, -15903, 32000, 183), (84, -15903, 31976, 159)]),
    (
        9542,
        [
            (96, -15812, 31817, 0),
            (84, -15891, 31952, 135),
            (84, -15895, 31960, 143),
            (72, -16127, 32399, 582),
            (72, -16084, 32313, 496),
        ],
    ),
    (3521, [(180, -10359, 21097, 26), (160, -10440, 21216, 145), (160, -10368, 21071, 0), (140, -10445, 21183, 112)]),
    (
        3521,
        [
            (160, -10368, 21071, 35),
            (140, -10372, 21036, 0),
            (140, -10389, 21070, 34),
            (120, -10411, 21071, 36),
            (120, -10418, 21085, 49),
        ],
    ),
]


@pytest.mark.parametrize(("n", "rows"), PAPER)
def test_the_papers_aicc(n, rows):
    table = rank(("1", "variant", k, n, value) for k, value, _, _ in rows)
    assert table["aicc"].tolist() == pytest.approx([row[2] for row in rows], abs=1.5)
    assert table["delta"].tolist() == pytest.approx([row[3] for row in rows], abs=3)
    assert table["weight"].sum() == pytest.approx(1)


def test_three_phases_and_the_baselines(data):
    selection = dberm.select(data)
    table = selection.table
    assert table["phase"].tolist() == ["1"] * 4 + ["2"] * 5 + ["baseline"] * 3 + ["3"] * 4
    assert dberm.select(data, "paper").table.equals(table[:12])
    assert table["variant"][4] == table["variant"][table["aicc"][:4].idxmin()]
    assert selection.best == table["variant"][table["aicc"][4:12].idxmin()]
    assert selection.fits[selection.best].variant.decays
    assert set(table["n"]) == {data.responses}
    assert table["k"][0] == 9 * len(data.sessions)


@pytest.mark.parametrize(
    ("params", "best", "words"), [(ANIMAL | {"beta": 0}, "berm", "no decline"), ({"b0": 0.2}, "poisson", "no bouts")]
)
def test_a_baseline_that_wins_is_said_plainly(params, best, words):
    selection = dberm.select(dberm.simulate(params, subjects=12, session_length=1200, resolution=0.01, seed=1))
    assert selection.best == best
    assert words in selection.summary


def test_too_few_intervals_for_a_variant():
    sparse = dberm.Data((Session("a", np.array([1.0, 1.4, 9.0, 30.0, 30.5, 41.0]), 60.0),))
    selection = dberm.select(sparse)
    assert np.isinf(selection.table["aicc"][:9]).all()
    assert "cannot win" in selection.summary
    with pytest.raises(dberm.InputError, match="only 6"):
        dberm.select(sparse, ["full"])


@pytest.mark.parametrize("wider", [{"tail": 0.5}, {"shape": 1.5}, {"tail": 0.5, "shape": 1.5}])
def test_the_third_phase_adds_what_the_animals_have(wider):
    data = dberm.simulate(ANIMAL | wider | {"b0": 0.2, "beta": 5e-4}, subjects=6, resolution=0.01, seed=1)
    selection = dberm.select(data)
    assert selection.variant.extensions == tuple(wider)
    assert selection.fits[selection.best].table[list(wider)].median().to_dict() == pytest.approx(wider, rel=0.3)


@pytest.mark.parametrize(
    ("beta", "unfed", "sampled"),
    [(3e-4, 0, "c=0,omega=0"), (3e-4, 1, "full"), (3e-3, 0, "full")],
    ids=["maintained", "one session in extinction", "a steep decline"],
)
def test_only_responding_that_is_reinforced_and_holds_up_goes_without_a_delay_and_an_asymptote(beta, unfed, sampled):
    data = dberm.simulate(ANIMAL | {"b0": 2.0, "w0": 20.0, "beta": beta}, subjects=3, session_length=1500, seed=1)
    fed = with_sessions(data, lambda index, s: {"reinforcers": np.arange(50.0, 1500, 100)} if index >= unfed else {})
    selection = dberm.select(fed)
    assert selection.wide_enough.core.name == sampled
    assert ("were not considered" in selection.summary) == (sampled != "full")
    assert "full" in dberm.select(fed, "paper").fits
