from itertools import product

import numpy as np
import pytest

import dberm_pymc as dberm
from dberm_pymc.data import Session
from dberm_pymc.design import build_design, contrasts
from dberm_pymc.hierarchy.problem import pose


def study(rows):
    return dberm.Data(
        tuple(Session(row.pop("subject"), np.arange(1.0, 4), 10.0, str(i), row) for i, row in enumerate(rows))
    )


def factorial(skip=(), each=3):
    cells = [cell for cell in product("AB", ["m", "f"]) if cell not in skip]
    return study(
        {"subject": f"{g}{s}{i}", "group": g, "sex": s, "dose": str(i), "twin": g.lower()}
        for (g, s), i in product(cells, range(each))
    )


def effects(data, formula, means, named=(), reference=None):
    design = build_design(data, ["b0"], formula, reference)
    mu = np.array([means(cell) for cell in design.cells])
    return {contrast.term: contrast.cells @ mu for contrast in contrasts(design, "b0", named)}


def test_main_effects_interaction_and_named_contrast():
    means = {"A, m": 0.0, "A, f": 1.0, "B, m": 2.0, "B, f": 7.0}
    found = effects(factorial(), "group * sex", means.get, ["B, f / A, f"])
    assert found == pytest.approx({"B / A": 4, "f / m": 3, "(B / A) x (f / m)": 4, "B, f / A, f": 6})


def test_an_additive_model_survives_an_empty_cell_and_an_interaction_does_not():
    data = factorial(skip=[("B", "f")])
    assert effects(data, "group + sex", {"A, m": 0, "A, f": 1, "B, m": 2}.get) == pytest.approx(
        {"B / A": 2, "f / m": 1}
    )
    with pytest.raises(dberm.InputError, match="'group:sex'"):
        build_design(data, ["b0"], "group * sex")


def test_numbers_are_slopes_unless_wrapped():
    def means(cell):
        return 0.5 * float(cell.split()[-1])

    assert effects(factorial(), "dose", means) == pytest.approx({"dose + 1": 0.5})
    assert effects(factorial(), "C(dose)", means) == pytest.approx({"dose 1 / dose 0": 0.5, "dose 2 / dose 0": 1})
    assert list(effects(factorial(), "log(dose + 1)", means).values()) == pytest.approx([0.5])


def test_the_reference_is_the_denominator():
    assert effects(factorial(), None, {"A": 0, "B": 2}.get, reference="B") == pytest.approx({"A / B": -2})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formula": "group + twin"}, "term 'twin'"),
        ({"formula": "group + weight"}, "'weight'"),
        ({"formula": "group +* sex"}, "cannot be read"),
        ({"formula": "group + (1 | cage)"}, "columns are"),
        ({"formula": "group + (dose | sex)"}, "slopes"),
        ({"reference": "C"}, "reference 'C'"),
        ({"contrasts": ["B / C"]}, "'C' in a contrast"),
    ],
)
def test_what_cannot_be_estimated_is_refused_by_name(options, message):
    with pytest.raises(dberm.InputError, match=message):
        pose(factorial(), "poisson", **options)


def test_one_formula_for_one_parameter():
    design = build_design(factorial(), ["L0", "b0"], {"b0": "group * sex"})
    assert [len(contrasts(design, name)) for name in ("L0", "b0")] == [1, 3]
    assert not design.independent_groups


@pytest.mark.parametrize(
    ("groups", "levels"), [("A", []), ("AA", ["subject"]), ("AB", ["subject"]), ("AABB", ["subject", "condition"])]
)
def test_random_effects_follow_the_sessions(groups, levels):
    design = build_design(study({"subject": s, "group": g} for s in "xyz" for g in groups), ["b0"])
    assert (list(design.random_effects), design.independent_groups) == (levels, not levels)


def test_small_groups_need_weak_priors():
    with pytest.raises(dberm.InputError, match="'A' has 2"):
        pose(factorial(each=1), "poisson")
    with pytest.raises(dberm.InputError, match="too few sessions"):
        pose(factorial(each=1), "poisson", formula="group + sex")
    assert not pose(factorial(each=1), "poisson", priors="weak").priors["b0"].flat


def test_a_power_is_computed_and_not_dropped():
    assert build_design(factorial(), ["b0"], "{dose**2}").values == {"dose ** 2": [0, 1, 4]}


def test_a_reference_may_be_a_number():
    assert build_design(factorial(), ["b0"], "C(dose)", reference=1).cells[0] == "dose 1"


@pytest.mark.parametrize("typed", ["1O", "1,250"])
def test_a_mistyped_covariate_does_not_become_a_factor(typed):
    data = study({"subject": str(i), "dose": dose} for i, dose in enumerate(["1", "5", typed, "20"]))
    with pytest.raises(dberm.InputError, match=f"numbers but also {typed}"):
        build_design(data, ["b0"], "dose")
    assert len(build_design(data, ["b0"], "C(dose)").cells) == 4
