import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import dberm_pymc as dberm
from dberm_pymc.data import clock_tick
from dberm_pymc.files import atomic, escape, unescape, write_csv
from dberm_pymc.variants import VARIANTS, parse_variant


@pytest.mark.parametrize(
    ("text", "name", "count"),
    [
        ("full", "full", 9),
        ("c, Ω = 0", "c=0,omega=0", 7),
        ("omega=0, GAMMA=0", "gamma=0,omega=0", 7),
        ("γ = α = β, c=0", "c=0,gamma=alpha=beta", 6),
        ("BERM", "berm", 4),
    ],
)
def test_variants_read_as_the_paper_writes_them(text, name, count):
    assert (parse_variant(text).name, len(parse_variant(text).free)) == (name, count)


@pytest.mark.parametrize("text", ["", "c", "c=1", "beta=0", "gamma=0,gamma=alpha=beta", "berm,c=0"])
def test_inconsistent_variants_are_refused(text):
    with pytest.raises(dberm.InputError, match="not a variant"):
        parse_variant(text)


def test_a_variant_stands_after_those_that_it_contains():
    order = list(VARIANTS.values())
    assert not any(early.contains(late) for i, early in enumerate(order) for late in order[i + 1 :])
    assert VARIANTS["full"].contains(VARIANTS["gamma=alpha=beta"])
    assert not VARIANTS["gamma=alpha=beta"].contains(VARIANTS["gamma=0,alpha=0"])


@pytest.mark.parametrize("tick", [0.0, 0.001, 0.002, 0.01, 0.1, 1.0, 1 / 30])
def test_the_tick_is_read_off_the_stamps(tick):
    times = dberm.simulate({"b0": 0.3, "L0": 2, "w0": 4}, resolution=tick, seed=1).sessions[0].times
    assert clock_tick(np.diff(times)) == pytest.approx(tick)


@pytest.mark.parametrize("label", ["=1+1", "+a", "-1", "@x", "'=1", "'quoted", "plain"])
def test_escaping_is_safe_and_reversible(label):
    assert escape(label)[0] not in "=+-@"
    assert unescape(escape(label)) == label


def test_csv_keeps_numbers_and_escapes_labels(tmp_path):
    table = pd.DataFrame({"a": ["=1+1", "b"], "x": [-0.1, 1 / 3], "ok": pd.array([True, None], "boolean")})
    write_csv(table, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines()[1:] == ["'=1+1,-0.1,true", "b,0.3333333333333333,"]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "kept").write_text("old")
    with pytest.raises(OSError, match="full"), atomic(tmp_path / "kept") as temporary:
        temporary.write_text("half")
        raise OSError("full")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept", "old")]


def test_simulation_is_seeded_and_keeps_the_order_of_eq_4():
    one, again = (dberm.simulate("dose", seed=3) for _ in range(2))
    assert one.to_frame().equals(again.to_frame())
    truth = dberm.true_values(one)
    assert ((truth.b0 <= truth.w0) & (truth.alpha <= truth.beta) & (truth.c <= 3600) & (truth.gamma == 0)).all()


def test_importing_loads_no_numerical_library():
    code = "import sys, dberm_pymc, dberm_pymc.cli; print({'numpy', 'pandas', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
