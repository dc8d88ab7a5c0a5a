from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dberm_pymc as dberm
from dberm_pymc.parameters import COUNT
from dberm_pymc.results import storage
from tests.conftest import SIMPLE, silenced, with_sessions

# Simulated, and written by the release that introduced each format. They must open for ever.
SAVED = Path(__file__).parent / "saved"


def test_a_fit_comes_back_whole(data, tmp_path, monkeypatch):
    labelled = with_sessions(
        silenced(data, [0]),
        lambda i, s: {"columns": {"group": s.group, "sex": "mf"[i % 2]}, "reinforcers": s.times[:1]},
    )
    fit = dberm.fit(
        labelled,
        dberm.select(labelled, [f"{SIMPLE},+tail", "berm"]),
        formula="group + sex",
        contrasts=["m / f"],
        seed=4,
    )
    fit.save(tmp_path / "fit.nc")
    monkeypatch.setattr("formulaic.Formula", None)
    again = dberm.load(tmp_path / "fit.nc")
    for table in ("groups", "effects", "sources", "curves", "subjects", "two_stage", "bouts"):
        pd.testing.assert_frame_equal(getattr(again, table)(), getattr(fit, table)())
    pd.testing.assert_frame_equal(again.selection.table, fit.selection.table)
    assert again.idata.equals(fit.idata)
    assert again.data.to_frame().equals(fit.data.to_frame())
    assert again.record == fit.record
    assert np.array_equal(again.ml.thetas, fit.ml.thetas)


def test_format_1_still_opens():
    fit = dberm.load(SAVED / "format_1.nc")
    expected = pd.read_csv(SAVED / "format_1_effects.csv")
    assert fit.effects()["ratio"][:4].tolist() == pytest.approx(expected["ratio"].tolist())
    assert (fit.variant.free, fit.ml.thetas.shape[1]) == (("delta", "L0", "w0", "b0"), COUNT)
    assert (fit.selection.best, fit.record.seed, fit.data.reading["debounce"]) == ("berm", 1, 0.02)


def test_format_2_still_opens():
    fit = dberm.load(SAVED / "format_2.nc")
    expected = pd.read_csv(SAVED / "format_2_effects.csv")
    assert fit.effects()["upper"][:4].tolist() == pytest.approx(expected["upper"][:4].tolist())
    assert fit.variant.free == ("delta", "L0", "w0", "b0", "tail", "stray")
    assert (fit.standard.level, list(fit.problem.design.random_effects)) == (0.9, ["subject", "box"])
    assert (fit.selection.best, len(fit.data.sessions) - len(fit.data.responding)) == ("berm,+tail", 1)


def test_format_3_still_opens():
    fit = dberm.load(SAVED / "format_3.nc")
    expected = pd.read_csv(SAVED / "format_3_effects.csv")
    assert fit.effects()["upper"][:5].tolist() == pytest.approx(expected["upper"][:5].tolist())
    assert np.log(fit.posterior["b0"]) == pytest.approx(fit.posterior["log_b0"])


def test_an_earlier_format_loses_nothing_when_it_is_saved_again(tmp_path):
    fit = dberm.load(SAVED / "format_2.nc")
    fit.save(tmp_path / "fit.nc")
    assert dberm.load(tmp_path / "fit.nc").idata.equals(fit.idata)


def test_individual_values_are_stored_once_in_single_precision(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    with xr.open_dataset(tmp_path / "fit.nc", group="posterior") as stored:
        assert (stored["b0"].dtype, "log_b0" in stored) == (np.float32, False)


def test_other_files_are_refused_in_words(fit, tmp_path, monkeypatch):
    fit.save(path := tmp_path / "fit.nc")
    (tmp_path / "cut.nc").write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(dberm.InputError, match="damaged"):
        dberm.load(tmp_path / "cut.nc")
    monkeypatch.setattr(storage, "FORMAT_VERSION", 99)
    fit.save(path)
    monkeypatch.undo()
    with pytest.raises(dberm.InputError, match="later release"):
        dberm.load(path)


def test_a_zeroed_block_anywhere_is_detected(fit, tmp_path):
    fit.save(path := tmp_path / "fit.nc")
    whole = path.read_bytes()
    for start in np.linspace(0, len(whole) - 4096, 24).astype(int):
        if any(whole[start : start + 4096]):
            path.write_bytes(whole[:start] + bytes(4096) + whole[start + 4096 :])
            with pytest.raises(dberm.InputError, match="damaged"):
                dberm.load(path)


def test_a_failed_save_keeps_the_earlier_file(fit, tmp_path, monkeypatch):
    def fill_the_disk(self, content):
        with self.open("wb") as file:
            file.write(content[:1000])
        raise OSError("No space left on device")

    fit.save(path := tmp_path / "fit.nc")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        replace(fit, record=replace(fit.record, seed=99)).save(path)
    assert dberm.load(path).record == fit.record
    assert list(tmp_path.iterdir()) == [path]
