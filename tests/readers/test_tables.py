from datetime import UTC, datetime

import pandas as pd
import pytest

import dberm_pymc as dberm
from dberm_pymc import data as limits

HEADER = "subject,group,time_s,session_length_s\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (tmp_path / "rats.csv").write_text(text, encoding="utf-8")
        return dberm.read(tmp_path / "rats.csv", **options)

    return read_text


def times(data):
    return {session.subject: session.times.tolist() for session in data.sessions}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,g,5,60\n\na,g,3,60\n", "line 4 .*time falls from 5 s to 3 s"),
        ("a,g,-1,60\n", "line 2 .*the time is -1 s"),
        ("a,g,61,60\n", "line 2 .*past the session's end"),
        ("a,g,1,\n", "subject a: the session's length is not known"),
        ("a,g,1,60\nb,,1,60\n", "subject b: no group"),
        ("a,g,1,60\na,h,2,60\n", "in another group"),
        ("a,g,1,60\na,g,2,90\n", "session length differs"),
        ("a,g,1,60\na,g,,60\n", "line 3: the time is missing"),
        ("a,g,1,60\na,g,oops,60\n", "line 3: 'oops' is not a number"),
        ('a,g,"1,234",6000\n', "decimal comma or a thousands separator"),
        ("a,g,1,5,60\n", "more cells than the header"),
        ("a,g,12:15,6000\n", "minutes:seconds or hours:minutes"),
        ("", "no rows"),
    ],
)
def test_errors_name_the_place(read, rows, message):
    with pytest.raises(dberm.InputError, match=message):
        read(HEADER + rows)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Animal\tTime (min)\n007\t0.025\n007\t0.5\n", {}),
        ("subject,IRT\n007,1.5\n007,28.5\n", {}),
        ("subject,time\n007,0:00:01.5\n007,0:00:30\n", {}),
        ("subject,time\n007,1.5\n,30\n", {}),
        ("subject,time\n007,1.5\nsubject,time\n007,30\n", {}),
        ("Tier,Zeit\n007,15\n007,300\n", {"subject_column": "tier", "times": "Zeit", "unit": 0.1}),
        ("subject,event,time\n007,Press,1.5\n007,pellet,2\n007,press,30\n", {"response": "press"}),
        ("subject,time,session start\n007,13/01/2024 10:00:01.5,13/01/2024 10:00:00\n007,13/01/2024 10:00:30,\n", {}),
        ("Subject,007\nGroup,all\n1,1.5\n2,30\n3,0\n", {}),
    ],
)
def test_the_same_responses_however_they_are_written(read, text, options):
    assert times(read(text, session_length=60, **options)) == {"007": [1.5, 30]}


def test_mixed_events_need_a_choice(read):
    with pytest.raises(dberm.InputError, match=r"lick \(1\), press \(1\). Choose with --response"):
        read("subject,event,time\na,press,1\na,lick,2\n", session_length=60)


def test_unknown_headers_are_not_taken_for_subjects(read):
    with pytest.raises(dberm.InputError, match="--times"):
        read("Tier,Zeit\n" + "".join(f"1,{t}.5\n" for t in range(20)), session_length=60)


def test_a_wide_table_with_a_mistyped_cell_or_a_column_of_words(read):
    with pytest.raises(dberm.InputError, match="column a, line 2: 'about 1' is not a number"):
        read("a,b,c\nabout 1,2,3\n4.5,5.5,6.5\n7,8,9\n", session_length=60)
    data = read("a,b,remarks\n1,2,fine\n4.5,5.5,\n", session_length=60)
    assert times(data) == {"a": [1, 4.5], "b": [2, 5.5]}
    assert "'remarks' holds no times" in data.notes[0]


def test_sparse_subjects_and_ties_are_ordinary(read):
    data = read(HEADER + "none,g,,60\none,g,4,60\nNA,g,4,60\nNA,g,4,60\n")
    assert times(data) == {"none": [], "one": [4], "NA": [4, 4]}


def test_debounce_window_and_exclude_are_applied_and_recorded(read):
    text = HEADER + "".join(f"a,g,{t},60\n" for t in (1, 20, 20.02, 20.04, 20.06, 50)) + "b,g,1,60\n"
    assert "switch bounce: a (3)" in read(text).notes[0]
    data = read(text, debounce=0.05, window=(10, 40), exclude="b")
    assert (times(data), data.sessions[0].length) == ({"a": [20, 20.06]}, 40)
    assert {"debounce": 0.05, "window": [10, 40], "exclude": ["b"]}.items() <= data.reading.items()
    assert len(data.notes) == 3


def test_the_group_column_may_be_in_the_subjects_table(read):
    table = pd.DataFrame({"subject": ["a"], "arm": ["low"]})
    assert read("subject,time\na,1\n", session_length=9, subjects=table, group_column="arm").sessions[0].group == "low"
    with pytest.raises(dberm.InputError, match="no single column 'leg'"):
        read("subject,time\na,1\n", session_length=9, subjects=table, group_column="leg")


def test_a_frame_reads_back_equal(data):
    assert dberm.read(data.to_frame()).to_frame().equals(data.to_frame())


def test_reinforcers_from_a_table(read):
    table = pd.DataFrame({"subject": ["a"], "time_s": [2.5]})
    assert read(HEADER + "a,g,2.5,60\n", reinforcers=table).sessions[0].reinforcers.tolist() == [2.5]
    with pytest.raises(dberm.InputError, match="reinforcers for a, but"):
        read(HEADER + "b,g,2.5,60\n", reinforcers=table)


def test_a_workbook_with_two_tables_needs_a_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name in ("one", "two"):
            pd.DataFrame({"subject": [name], "time": [1.5]}).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(dberm.InputError, match="sheets one, two"):
        dberm.read(tmp_path / "book.xlsx", session_length=60)
    assert times(dberm.read(tmp_path / "book.xlsx", session_length=60, sheet="two")) == {"two": [1.5]}


def test_limits(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RESPONSES", 1)
    with pytest.raises(dberm.InputError, match="the limits are"):
        read(HEADER + "a,g,1,60\na,g,2,60\n")


def test_fed3(read):
    rows = [
        ("6/1/2022 23:59:50", "Pellet"),
        ("6/1/2022 23:59:58", "Left"),
        ("6/2/2022 0:00:03", "LeftWithPellet"),
        ("6/2/2022 0:00:09", "Left"),
    ]
    text = "MM:DD:YYYY hh:mm:ss,Device_Number,Event,Poke_Time\n" + "".join(f"{t},7,{event},nan\n" for t, event in rows)
    assert times(read(text, response="AnyLeft", session_length=60)) == {"FED007": [8, 13, 19]}


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::PendingDeprecationWarning")
def test_nwb(tmp_path):
    import pynwb

    file = pynwb.NWBFile(
        "extinction", "1", datetime(2024, 1, 1, tzinfo=UTC), subject=pynwb.file.Subject(subject_id="r1")
    )
    presses = pynwb.TimeSeries(name="press", data=[1, 1], unit="n/a", timestamps=[1.5, 30.0])
    file.create_processing_module("behavior", "events").add(presses)
    pokes = file.create_time_intervals("poke", "nose pokes")
    pokes.add_interval(start_time=4.0, stop_time=4.2)
    with pynwb.NWBHDF5IO(tmp_path / "r1.nwb", "w") as io:
        io.write(file)
    assert times(dberm.read(tmp_path / "r1.nwb", response="press", session_length=60)) == {"r1": [1.5, 30]}
    assert times(dberm.read(tmp_path / "r1.nwb", response=["press", "poke"], session_length=60)) == {"r1": [1.5, 4, 30]}
    (tmp_path / "bad.nwb").write_bytes((tmp_path / "r1.nwb").read_bytes()[:5000])
    with pytest.raises(dberm.InputError, match="cannot be read as NWB"):
        dberm.read(tmp_path / "bad.nwb")
