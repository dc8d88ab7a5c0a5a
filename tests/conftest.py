import os
import shlex
import sys
from dataclasses import replace

import numpy as np
import pytest

import dberm_pymc as dberm
from dberm_pymc import cli

os.environ["MPLBACKEND"] = "agg"

ANIMAL = {"delta": 0.12, "L0": 2.0, "w0": 2.5, "b0": 0.08, "beta": 1.5e-3}
SIMPLE = "c=0,gamma=0,alpha=0,omega=0"


def cohort(seed, subjects=5, ratio=3.0, length=1500.0):
    """Two groups that differ in b0 alone, on a 0.01 s clock."""
    groups = {"control": ANIMAL, "treated": ANIMAL | {"b0": ANIMAL["b0"] * ratio}}
    return dberm.simulate(groups, sigma=0.25, subjects=subjects, session_length=length, resolution=0.01, seed=seed)


def with_sessions(data, change):
    return dberm.Data(tuple(replace(s, **change(index, s)) for index, s in enumerate(data.sessions)))


def silenced(data, indices):
    return with_sessions(data, lambda index, s: {"times": np.empty(0)} if index in indices else {})


@pytest.fixture(scope="session")
def data():
    return cohort(seed=1)


@pytest.fixture(scope="session")
def fit(data):
    return dberm.fit(data, SIMPLE, seed=1)


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Run a command line in an empty folder, for its exit status and what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)  # `main` replaces it.

    def run(line):
        monkeypatch.setattr(sys, "argv", ["dberm", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, "".join(capsys.readouterr())

    return run
