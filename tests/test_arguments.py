import numpy as np
import pytest

import dberm_pymc as dberm
from dberm_pymc.files import write_csv
from tests.conftest import ANIMAL, SIMPLE


@pytest.fixture
def home(data, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    for group in ("control", "treated"):
        write_csv(data.where(group=group).to_frame(), tmp_path / f"{group}.csv")
    return tmp_path


@pytest.mark.parametrize("describe", [lambda name: name[-1], lambda name: {"group": name[-1]}])
def test_a_pattern_in_the_home_folder_and_a_mapping_of_subjects(data, home, describe):
    read = dberm.read("~/*.csv", subjects={s.subject: describe(s.subject) for s in data.sessions}, unit=np.int64(1))
    assert (read.responses, read.values_of("group")) == (data.responses, list("12345"))


def test_numpy_numbers_and_paths_go_wherever_the_command_takes_them(home):
    options = {"resolution": np.float32(0.01), "seed": np.int64(1), "priors": {"b0": dberm.Prior(median=np.float32(1))}}
    dberm.fit("~/*.csv", "poisson", **options).save("~/fit.nc")
    assert dberm.load("~/fit.nc").resolution == 0.01
    assert dberm.compare(["~/fit.nc"])["variant"].tolist() == ["poisson"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: dberm.read(3), "file's name"),
        (lambda data: dberm.read("a.csv", unit="fast"), "--unit must be a finite number"),
        (lambda data: dberm.read("a.csv", window=5), "--window takes"),
        (lambda data: dberm.read("a.csv", subjects=[1]), "--subjects must be"),
        (lambda data: dberm.fit([1, 2]), "result of dberm.read"),
        (lambda data: dberm.fit(data, seed=1.5), "whole number"),
        (lambda data: dberm.fit(data, formula=["group"]), "formula is text"),
        (lambda data: dberm.fit(data, priors=3), "not a prior"),
        (lambda data: dberm.report(data), "result of dberm.fit"),
        (lambda data: dberm.simulate({"b0": 0.1, "beta": "0.001"}), "beta must be a finite number"),
        (lambda data: dberm.simulate({"a": ANIMAL}, sigma={"A": {"b0": 0.3}}), "sigma has a group A"),
    ],
)
def test_anything_else_is_an_input_error(data, call, message):
    with pytest.raises(dberm.InputError, match=message):
        call(data)


def test_a_value_beside_the_groups_holds_for_them_all():
    data = dberm.simulate({"a": {"b0": 0.1}, "b": {"b0": 0.1, "delta": 0.3}, "delta": 0.2}, session_length=60)
    assert dberm.true_values(data)["delta"].tolist() == [0.2, 0.3]


@pytest.mark.parametrize("options", [{"window": (100, 900)}, {"debounce": 0.3}])
def test_an_earlier_fits_own_sessions_are_known_when_trimmed(data, fit, options):
    with pytest.raises(dberm.InputError, match="count twice"):
        dberm.fit(dberm.read(data.to_frame(), **options), SIMPLE, priors=fit)
