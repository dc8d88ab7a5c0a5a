from pathlib import Path

import pytest

from dberm_pymc.cli.output import results_folder
from dberm_pymc.files import write_csv
from tests.conftest import cohort

QUICK = "--variant poisson"
PLAN = "--subjects 3 --session-length 300 --replicates 1"
# Each command, a file that it writes, and which of the inputs it reads.
COMMANDS = {
    "convert": ("convert {} --out out/t.csv", "t.csv", "rats.csv"),
    "simulate": ("simulate {} --subjects 1 --out out/t.csv", "t_truth.csv", "plan.csv"),
    "compare": ("compare {} --out out/t.csv", "t.csv", "fit.nc"),
    "select": (f"select {{}} {QUICK} --intervals --out out", "subjects.csv", "rats.csv"),
    "fit": (f"fit {{}} {QUICK} --out out", "subjects.csv", "rats.csv"),
    "report": ("report {} --out out", "report.html", "fit.nc"),
    "power": (f"power {{}} {PLAN} --out out", "power.csv", "plan.csv"),
}


def contents(folder="out"):
    return {
        path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and ".dberm" not in path.parts
    }


@pytest.fixture
def run(command, fit, monkeypatch):
    monkeypatch.setattr("dberm_pymc.reporting.figures._kinds", lambda _: [])
    write_csv(cohort(seed=1, subjects=3, length=300.0).to_frame(), "rats.csv")
    Path("plan.csv").write_text("parameter,median,sigma\nb0,0.1,0.3\n")
    fit.save("fit.nc")
    Path("out/figures").mkdir(parents=True)
    return command


@pytest.mark.parametrize(("line", "name", "source"), COMMANDS.values(), ids=COMMANDS)
def test_no_command_loses_an_input_a_users_file_or_its_earlier_output(run, line, name, source):
    target = Path("out", name)
    target.write_bytes(Path(source).read_bytes())
    status, printed = run(line.format(target))
    assert (status, "one of the inputs" in printed) == (2, True)
    assert contents() == {target: Path(source).read_bytes()}

    target.write_text("mine")
    Path("out/figures/mine.png").write_text("drawn by hand")
    status, printed = run(line.format(source))
    if line.endswith("--out out"):
        assert (status, "did not write" in printed, target.read_text()) == (2, True, "mine")
        target.unlink()
        assert run(line.format(source))[0] == 0
    else:
        assert (status, Path("out/earlier/1", name).read_text()) == (0, "mine")

    before = contents()
    assert run(line.format(source))[0] == 0
    assert set(before.values()) <= set(contents().values())
    assert max(Path("out/earlier").glob(f"*/{name}")).read_bytes() == before[target]
    assert Path("out/figures/mine.png").read_text() == "drawn by hand"


def test_an_excluded_file_is_still_an_input(run):
    Path("out/a.csv").write_text("subject,time\na,1\n")
    Path("out/b.csv").write_text("subject,time\nb,1\n")
    assert run("convert out --exclude a --session-length 9 --out out/a.csv")[0] == 2


def test_nothing_moves_for_bad_options_and_two_runs_never_mix(run):
    assert run(f"fit rats.csv {QUICK} --out out")[0] == 0
    before = contents()
    assert [run(f"{name} rats.csv --formula weight --out out")[0] for name in ("fit", "select")] == [2, 2]
    with results_folder(Path("out"), [], []):
        status, printed = run(f"select rats.csv {QUICK} --out out")
    assert (status, "Another run" in printed, contents()) == (2, True, before)
    assert run(f"select rats.csv {QUICK} --out out")[0] == 0
    assert [Path("out", place, "effects.csv").exists() for place in (".", "earlier/1")] == [False, True]
