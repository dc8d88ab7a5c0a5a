import numpy as np

import dberm_pymc as dberm
from dberm_pymc.data import Session
from dberm_pymc.inference.sensitivity import neighbours
from dberm_pymc.reporting import prose


def evenly_pressing(counts_by_group):
    sessions = [
        Session(f"{group}{number}", np.linspace(1, 999, count).round(2), 1000.0, columns={"group": group})
        for group, counts in counts_by_group.items()
        for number, count in enumerate(counts)
    ]
    return dberm.Data(tuple(sessions))


def test_a_clear_finding_survives_other_priors_and_any_one_animal():
    fit = dberm.fit(evenly_pressing({"A": [90, 100, 110, 95, 105], "B": [290, 300, 310, 330, 280]}), "poisson", seed=1)
    table = dberm.sensitivity(fit)
    row = next(table.itertuples())
    assert row.ratio_flat == fit.effects()["ratio"][0]
    assert 0 < abs(row.shift) < 0.5
    assert (row.credible_weak, row.rests_on, row.not_judged, prose.fragile(table)) == (True, "", "", [])


def test_a_finding_that_needs_one_animal_names_it():
    """Under flat priors, a group of three has a far wider interval than one of four."""
    counts = {"A": [200, 260, 330, 420], "B": [1000, 1300, 1700, 2150]}
    table = dberm.sensitivity(dberm.fit(evenly_pressing(counts), "poisson", seed=1))
    assert table["credible_flat"][0]
    assert "leaving out" in table["rests_on"][0]
    assert "does not survive leaving out" in prose.fragile(table)[0]


def test_the_neighbours_differ_in_c_or_omega(fit):
    assert {variant.name for variant in neighbours(fit)} == {"gamma=0,alpha=0,omega=0", "c=0,gamma=0,alpha=0"}


def test_a_pair_is_named_only_where_neither_animal_is_enough(monkeypatch):
    monkeypatch.setattr("dberm_pymc.inference.sensitivity._FEW", 1.0)
    counts = {"A": [200, 260, 330, 420], "B": [1000, 1300, 1700, 2150]}
    row = dberm.sensitivity(dberm.fit(evenly_pressing(counts), "poisson", seed=1)).iloc[0]
    assert "leaving out" in row["rests_on"]
    assert " and " not in row["rests_on"]

    counts = {"A": [200, 260, 330, 420, 300], "B": [600, 700, 850, 1000, 780]}
    fit = dberm.fit(evenly_pressing(counts), "poisson", seed=1)
    pair = tuple(session.subject for session in fit.data.sessions[:2])
    monkeypatch.setattr("dberm_pymc.inference.sensitivity._to_leave_out", lambda *_: [pair[:1], pair[1:], pair])
    assert dberm.sensitivity(fit)["rests_on"][0] == f"leaving out {' and '.join(pair)}"
