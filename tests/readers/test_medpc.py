import numpy as np
import pandas as pd
import pytest

import dberm_pymc as dberm
from tests.readers import layouts
from tests.readers.layouts import labelled

TIMES = np.arange(10.0, 590, 10)
FLAGS = {"times": "Y", "session_length": 600}


@pytest.fixture
def saved(tmp_path):
    def save(*blocks, name="rig"):
        (tmp_path / name).write_text("".join(blocks), newline="")
        return tmp_path / name

    return save


@pytest.mark.parametrize(("unit", "message"), [(1, "would fit: --unit 0.1"), (0.01, "fill it better: --unit 0.1")])
def test_the_unit_is_checked_in_both_directions(saved, unit, message):
    path = saved(labelled("a", {"Y": 10 * TIMES}))
    assert dberm.read(path, unit=0.1, **FLAGS).sessions[0].times.tolist() == TIMES.tolist()
    with pytest.raises(dberm.InputError, match=message):
        dberm.read(path, unit=unit, **FLAGS)


def test_codes_are_numbers(saved):
    path = saved(labelled("a", {"Y": [100.1, 200.01, 300.1, 400.11]}))
    counts = [
        dberm.read(path, packing="time.code", response=code, **FLAGS).responses for code in (".1", ".10", 0.1, ".01")
    ]
    assert counts == [2, 2, 2, 1]
    with pytest.raises(dberm.InputError, match=r"never occurs. The events are 0.01 \(1\), 0.1 \(2\)"):
        dberm.read(path, packing="time.code", response=1, **FLAGS)


def test_a_press_logged_under_two_codes_counts_once(saved):
    path = saved(labelled("a", {"Y": np.repeat(TIMES, 2) + np.tile([0.1, 0.2], len(TIMES))}))
    data = dberm.read(path, packing="time.code", response=[0.1, 0.2], **FLAGS)
    assert data.responses == len(TIMES)
    assert "second code" in data.notes[0]


def test_blank_subjects_are_known_by_their_box(saved):
    path = saved(labelled("", {"Y": TIMES}, box=1), labelled("0", {"Y": TIMES + 1}, box=2))
    assert [s.subject for s in dberm.read(path, **FLAGS).sessions] == ["box 1", "box 2"]


def test_two_days_are_two_sessions(saved):
    data = dberm.read(saved(labelled("a", {"Y": TIMES}), labelled("a", {"Y": TIMES + 1}, date="03/29/24")), **FLAGS)
    assert [s.columns["day"] for s in data.sessions] == ["1", "3"]
    assert "Several sessions" in data.notes[0]
    assert [s.columns["ordinal"] for s in data.sessions] == ["1", "2"]


def test_a_false_start_must_be_excluded_by_name(saved):
    path = saved(labelled("a", {"Y": [1.0]}, start="23:50:00", end="23:50:20"), labelled("a", {"Y": TIMES}))
    with pytest.raises(dberm.InputError, match='--exclude "a@2024-03-27 23:50:00"'):
        dberm.read(path, **FLAGS)
    assert dberm.read(path, exclude="a@2024-03-27 23:50:00", **FLAGS).responses == len(TIMES)


def test_a_file_given_twice_is_refused(saved):
    with pytest.raises(dberm.InputError, match="given 2 times"):
        dberm.read(saved(labelled("a", {"Y": TIMES})), saved(labelled("a", {"Y": TIMES}), name="copy"), **FLAGS)


def test_the_header_is_not_taken_for_the_length(saved):
    with pytest.raises(dberm.InputError, match="length is not known"):
        dberm.read(saved(labelled("a", {"Y": TIMES})), times="Y")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.rstrip()[:-2], "middle of a row"),
        (lambda text: text.replace("      20.000", "", 1), "missing or repeated before index 5"),
        (lambda text: text[: text.rindex("    55:")], "55 times, but E holds 58"),
        (lambda text: text.replace("     30.000", "      3.000"), "array Y, index 2.*falls from 20 s to 3 s"),
    ],
)
def test_damage_is_named(saved, damage, message):
    path = saved(damage(labelled("a", {"E": np.ones(len(TIMES)), "Y": TIMES})))
    with pytest.raises(dberm.InputError, match=message):
        dberm.read(path, codes="E", response=1, **FLAGS)


def test_reinforcers_by_code_or_array(saved):
    path = saved(labelled("a", {"E": [1, 5, 1, 1], "T": [100, 100, 200, 500], "V": [100, 0], "Y": [100, 200, 500]}))
    by_code = dberm.read(path, times="T", codes="E", response=1, reinforcer=5, session_length=600)
    assert (
        by_code.sessions[0].reinforcers.tolist()
        == dberm.read(path, reinforcer="V", **FLAGS).sessions[0].reinforcers.tolist()
        == [100]
    )


def test_subjects_on_only_one_side_are_named(saved):
    path = saved(labelled("a", {"Y": TIMES}), labelled("b", {"Y": TIMES + 1}))
    table = pd.DataFrame({"Rat": ["B", "a", "z"], "Group": ["low", "high", "low"], "sex": ["f", "m", "m"]})
    data = dberm.read(path, subjects=table, **FLAGS)
    assert [(s.subject, s.group, s.columns["sex"]) for s in data.sessions] == [("b", "low", "f"), ("a", "high", "m")]
    assert any("lists z" in note for note in data.notes)
    assert any("on its column 'Rat'" in note for note in data.notes)
    with pytest.raises(dberm.InputError, match="no row for b"):
        dberm.read(path, subjects=table[1:], **FLAGS)


@pytest.mark.parametrize(
    ("layout", "flags"),
    [
        (layouts.parallel, "--times T --codes E --response CODE --session-length H"),
        (layouts.code_plus_time, "--times B --packing code+time --base 10000 --response CODE --session-length H"),
        (
            layouts.ticks_plus_code,
            "--times W --packing ticks+code --base 1000 --response CODE --unit 0.002 --start-code CODE "
            "--session-length H",
        ),
        (layouts.array_per_event, "--times Y --session-length H"),
    ],
)
def test_inspect_suggests_the_flags(tmp_path, layout, flags):
    path, _ = layouts.write(layout, tmp_path, {"a": np.sort(np.random.default_rng(1).integers(1, 59_000, 200))})
    assert dberm.inspect(path).suggestions[0] == flags
