"""Small invented files, each of which stands for a kind of misreading. cases.toml gives the right results."""

import re
import tomllib
from pathlib import Path

import pandas as pd
import pytest

HERE = Path(__file__).parent
CASES = tomllib.loads((HERE / "cases.toml").read_text(encoding="utf-8"))["case"]
# Of the cases that may be either read or refused, these are refused.
REFUSED = "numeric-labels header-group-blank censored-row rows-doubled length-in-ms fed3-kinds-of-poke fed3-same-device"


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["folder"])
def test_each_case_is_read_rightly_or_refused_by_name(case, command, monkeypatch, tmp_path):
    monkeypatch.chdir(HERE / "cases" / case["folder"])
    status, printed = command(f"convert {case['args']} --out '{tmp_path / 'out.csv'}'")
    if "refuses" in case or case["folder"] in REFUSED.split():
        assert status == 2
        assert re.search(case.get("refuses") or case["or_refuses"], printed)
        return
    assert status == 0, printed
    table = pd.read_csv(tmp_path / "out.csv", dtype={"subject": str})
    measures = {
        "responses": lambda: table["time_s"].count(),
        "subjects": lambda: table["subject"].nunique(),
        "last": lambda: round(table["time_s"].max(), 6),
        "length": lambda: table["session_length_s"].max(),
        "tick": lambda: round(float(re.search(r"clock tick ([\d.]+)", printed)[1]), 4),
        "days": lambda: sorted(table["day"].unique()),
        "holds": lambda: next(cell for cell in table.astype(str).to_numpy().ravel() if cell == case["holds"]),
    }
    expected = {name: case[name] for name in measures if name in case}
    assert expected
    assert {name: measures[name]() for name in expected} == expected
