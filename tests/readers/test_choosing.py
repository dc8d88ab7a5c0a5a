from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dberm_pymc as dberm
from dberm_pymc.design import build_design
from tests.readers.layouts import labelled

FLAGS = {"times": "Y", "session_length": 600}
CASES = Path(__file__).parent / "cases"


@pytest.fixture
def rig(tmp_path):
    """Write sessions of (subject, day of March, program) to a folder."""
    rng = np.random.default_rng(1)

    def write(*sessions, arrays=None):
        for subject, day, program in sessions:
            own = {letter: np.sort(rng.integers(1, 59_000, 20)) / 100 for letter in "YZ"} if arrays is None else arrays
            text = labelled(subject, own, date=f"03/{day:02}/24", start="10:00:00", end="10:10:05")
            (tmp_path / f"{subject}_{day}").write_text(text.replace("extinction", program))
        return tmp_path

    return write


def column(data, name):
    return [(s.subject, s.columns.get(name)) for s in data.sessions]


def table(**columns):
    return pd.DataFrame(columns)


def test_where_keeps_sessions_by_header_and_days_count_from_what_is_kept(rig):
    folder = rig(("a", 1, "FR1"), ("a", 4, "EXT"), ("a", 6, "EXT"))
    whole = dberm.read(folder, **FLAGS)
    rig(("b", 1, "FR1"), arrays={"Q": [1.0]})
    data = dberm.read(folder, where={"Program": "ext"}, **FLAGS)
    assert (column(data, "day"), column(data, "ordinal")) == ([("a", "1"), ("a", "3")], [("a", "1"), ("a", "2")])
    assert "--where Program=ext left out 2 of 4 sessions." in data.notes
    assert whole.where(program="EXT").to_frame().equals(data.to_frame())
    assert column(dberm.read(folder, where=["program!=FR1", "day=3"], **FLAGS), "date") == [("a", "2024-03-06")]
    assert column(whole.where("program!=FR1", day=3), "date") == [("a", "2024-03-06")]


@pytest.mark.parametrize(("where", "message"), [("program!=ETX", "never 'ETX'"), ("cage=1", "no column 'cage'")])
def test_a_mistyped_condition_is_refused(rig, where, message):
    folder = rig(("a", 1, "EXT"))
    with pytest.raises(dberm.InputError, match=message):
        dberm.read(folder, where=where, **FLAGS)
    with pytest.raises(dberm.InputError, match=message):
        dberm.read(folder, **FLAGS).where(where)


def test_programs_are_pooled_only_when_asked(rig):
    data = dberm.read(rig(("a", 1, "LEFT"), ("b", 1, "RIGHT")), **FLAGS)
    assert "Sessions by program: LEFT (1), RIGHT (1)." in data.notes
    for unasked in (data, dberm.read(data.to_frame())):
        with pytest.raises(dberm.InputError, match="differ in their program"):
            dberm.fit(unasked, "poisson", priors="weak")
    assert build_design(data.where("program=LEFT,RIGHT"), ["b0"]).cells == ["all"]
    assert build_design(data, ["b0"], "program").cells == ["LEFT", "RIGHT"]


def test_a_program_that_logs_no_times_does_not_make_non_responders(rig):
    rig(("a", 1, "EXT"))
    assert len(dberm.read(rig(("b", 1, "EXT"), arrays={"Y": [0.0]}), **FLAGS).sessions) == 2
    with pytest.raises(dberm.InputError, match="program 'OLD' has any time stamp"):
        dberm.read(rig(("c", 1, "OLD"), arrays={"Y": [0.0]}), **FLAGS)


def test_an_animal_that_missed_the_first_day_does_not_start_at_day_1(rig):
    days = {"a": (1, 2, 3), "missed": (2, 3), "staggered": (3, 4, 5), "next run": (20, 21)}
    data = dberm.read(rig(*((name, day, "EXT") for name in days for day in days[name])), **FLAGS)
    assert dict(reversed(column(data, "day"))) == {"a": "1", "missed": "2", "staggered": "1", "next run": "1"}
    assert any("missed (day 2)" in note for note in data.notes)


def test_two_responses_are_a_factor_within_subjects(rig):
    data = dberm.read(rig(("a", 1, "EXT"), ("b", 1, "EXT")), response={"on": "Y", "off": "Z"}, session_length=600)
    assert column(data, "response") == [("a", "on"), ("a", "off"), ("b", "on"), ("b", "off")]
    assert (
        data.sessions[1].times.tolist() == dberm.read(rig(), times="Z", session_length=600).sessions[0].times.tolist()
    )
    design = build_design(data, ["b0"])
    assert (design.cells, list(design.random_effects)) == (["on", "off"], ["subject"])
    with pytest.raises(dberm.InputError, match="differ in their response"):
        build_design(data, ["b0"], "group")


def test_rows_on_another_lever_still_take_time_and_leave_a_non_responder():
    rows = table(subject=list("aaab"), irt=[1.0, 2, 4, 8], arm=["on", "off", "on", "off"])
    data = dberm.read(rows, where="arm=on", session_length=10)
    assert [s.times.tolist() for s in data.sessions] == [[1, 7], []]
    assert "--where arm=on left out 2 rows." in data.notes


def test_rows_that_are_left_out_need_not_be_valid():
    rows = table(subject=["a", "a", "b", None], time=["1", "2", "oops", "3"], keep=["y", "y", "n", "n"])
    assert [s.subject for s in dberm.read(rows, where="keep=y", session_length=10).sessions] == ["a"]


def test_a_subject_with_no_row_in_a_phase_is_not_guessed_at():
    rows = table(subject=list("aaab"), time=[5.0, 1, 2, 3], phase=["train", "ext", "ext", "train"])
    with pytest.raises(dberm.InputError, match="leaves no row of b"):
        dberm.read(rows, where="phase=ext", session_length=10)
    assert dberm.read(rows, where="phase=ext", exclude="b", session_length=10).responses == 2


@pytest.mark.parametrize("origin", [100, "door", "first"])
def test_origin_sets_time_zero(origin):
    rows = table(subject="a", time=[100.0, 101.5, 130], door=100)
    assert dberm.read(rows, origin=origin, session_length=60).sessions[0].times.tolist() == [0, 1.5, 30]


def test_silence_is_refused_only_if_it_is_everyones():
    def study(*offsets):
        return pd.concat(table(subject=f"r{i}", time=t + np.sqrt(np.arange(9.0) + i)) for i, t in enumerate(offsets))

    assert dberm.read(study(1, 1, 1, 400), session_length=600).responses == 36
    for offset, flag in ((1, "--unit"), (590, "--origin")):
        with pytest.raises(dberm.InputError, match=flag):
            dberm.read(study(*[offset] * 4), session_length=600)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,Mean\n1.5,2.5,2\n3.5,4.5,4\n", "Mean looks like a summary"),
        ("sal,,drug,\na,b,c,d\n1.5,2.5,3.5,4.5\n", "two rows of labels"),
        ("a,b,c,d\nsal,sal,drug,drug\n1.5,2.5,3.5,4.5\n", "two rows of labels"),
        ("a,b,c,d\n1,1,2,2\n5.5,6.5,7.5,8.5\n", "look like groups"),
        ("a,b\n1.5,#N/A\n2.5,#N/A\n", "column b.*spreadsheet's error"),
        ("subject,time,cut\na,1,\na,9,x\nb,2,\nb,9,x\n", "column 'cut'"),
    ],
)
def test_what_is_not_a_response_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(dberm.InputError, match=message):
        dberm.read(tmp_path / "t.csv", session_length=10)


def test_fed3_pokes_under_every_name_and_as_plain_pokes(tmp_path):
    file = CASES / "fed3-kinds-of-poke/FED001_030424_00.CSV"
    assert dberm.read(file, response="AnyLeft", session_length=600).responses == 8
    assert dberm.read(file, response="Left", where="Event=Left", session_length=600).responses == 3
    pd.read_csv(file).assign(Event="Poke").to_csv(tmp_path / "pokes.csv", index=False)
    assert dberm.read(tmp_path / "pokes.csv", response="Left", session_length=600).responses == 8


def test_a_folder_may_hold_its_key_and_our_own_results(rig, command):
    folder = rig(("a", 1, "EXT"), ("b", 1, "EXT"))
    (folder / "key.csv").write_text("subject,sex\na,f\nb,m\n")
    lines = ["convert . --out tidy.csv", "select . --variant poisson --out results"] * 2
    assert [command(f"{line} --times Y --session-length 600")[0] for line in lines] == [0] * 4
    assert column(dberm.read(folder, subjects=folder / "key.csv", **FLAGS), "sex") == [("a", "f"), ("b", "m")]


def test_inspect_lists_a_folder_and_a_tables_columns(rig):
    found = dberm.inspect(rig(("a", 1, "FR1"), ("a", 2, "EXT"), ("b", 2, "EXT")))
    assert found.tables["By program"].iloc[:, :3].to_numpy().tolist() == [["EXT", 2, 2], ["FR1", 1, 1]]
    assert "reads 40 responses" in dberm.inspect(rig(), where="date=2024-03-02", **FLAGS).outcome
    levers = dberm.inspect(CASES / "two-levers/t.csv")
    assert "active (512), inactive (255)" in repr(levers)
    assert "is not read" in levers.outcome


@pytest.mark.parametrize(
    ("file", "flags"),
    [("codes-forgotten/k1", "--codes E"), ("packing-forgotten/r", "time.code --relative --response CODE --unit 0.1")],
)
def test_inspect_does_not_suggest_times_without_their_codes(file, flags):
    (suggestion,) = dberm.inspect(CASES / file).suggestions
    assert flags in suggestion
