"""The examples of the reference run, on a small cohort and with short chains."""

import doctest
import pkgutil
import re
from functools import partial
from pathlib import Path

import pymc as pm
import pytest
from matplotlib.figure import Figure

import dberm_pymc as dberm
from tests.conftest import with_sessions

REFERENCE = (Path(__file__).parents[1] / "docs/reference.md").read_text(encoding="utf-8")
NAMES = re.findall(r"^::: (\S+)", REFERENCE, re.M)


def medpc_file(subject):
    header = f"Start Date: 01/02/24\nEnd Date: 01/02/24\nSubject: {subject}\nBox: 1\n"
    clock = "Start Time: 9:00:00\nEnd Time: 9:01:10\nH: 60.000\n"
    return f"{header}{clock}E:\n 0: 22.000 22.000 22.000\nT:\n 0: 1.500 20.250 50.750\n"


@pytest.fixture(scope="module")
def names():
    simulated = dberm.simulate("strain", subjects=3, session_length=900, resolution=0.01, seed=1)
    data = with_sessions(
        simulated, lambda i, s: {"columns": {**s.columns, "program": "EXT", "sex": "fm"[i % 2], "box": str(i)}}
    )
    fit = dberm.fit(data, "c=0,gamma=0,alpha=0,omega=0", seed=1)
    return {"dberm": dberm, "pm": pm, "data": data, "fit": fit}


@pytest.mark.parametrize("name", NAMES)
def test_each_public_name_has_examples_that_run(name, names, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    names["data"].to_frame().to_csv("responses.csv", index=False)
    Path("day1").mkdir()
    Path("day1/R1").write_text(medpc_file("R1"))
    Path("subjects.csv").write_text("subject,group\nR1,saline\n")
    if name.endswith(".fit"):
        monkeypatch.setattr(dberm, "fit", partial(dberm.fit, max_sweeps=1))
    monkeypatch.setattr(pm, "sample", partial(pm.sample, 5, tune=5, chains=1, compute_convergence_checks=False))
    monkeypatch.setattr(dberm, "power", partial(dberm.power, replicates=1))

    found = doctest.DocTestFinder().find(pkgutil.resolve_name(name), name, globs={})
    examples = [example.source for test in found for example in test.examples]
    assert examples
    scope = names | {"ax": Figure().add_subplot()}
    for source in examples:
        exec(source, scope)
