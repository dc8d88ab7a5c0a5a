import os
import re
import signal
import subprocess
import sys
import time
from functools import partial
from html import unescape
from pathlib import Path

import pandas as pd
import pytest

import dberm_pymc as dberm
from dberm_pymc.files import write_csv
from tests.conftest import SIMPLE, cohort, with_sessions

LABELS = {"control": "=1+1", "treated": "<b>$x_ [/i] $"}


@pytest.fixture
def run(command):
    data = cohort(seed=1, subjects=3, length=900.0)
    write_csv(with_sessions(data, lambda _, s: {"columns": {"group": LABELS[s.group]}}).to_frame(), "rats.csv")
    return command


def test_the_whole_analysis_and_the_command_that_repeats_it(run, monkeypatch):
    status, printed = run("fit rats.csv --out first --debounce 0.02 --reference =1+1")
    assert status == 0
    assert "<b>$x_ [/i] $ / =1+1" in " ".join(printed.split())
    assert max(map(len, printed.splitlines())) <= 100
    assert Path("first/sources.csv").read_text().startswith("term,source,ratio,lower,upper")
    assert Path("first/figures/response_rate.csv").read_text().startswith("group,start_s,end_s,observed,fitted")
    names = "groups.csv effects.csv subjects.csv selection.csv ml.csv two_stage.csv fit.nc report.html figures/irts.pdf"
    assert all(Path("first", name).stat().st_size for name in names.split())
    assert set(pd.read_csv("first/groups.csv")["group"]) == {"'=1+1", LABELS["treated"]}
    page = Path("first/report.html").read_text(encoding="utf-8")
    assert "<b>" not in page
    assert "&lt;b&gt;$x_" in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))

    assert run("report first/fit.nc --out rebuilt")[0] == 0
    assert re.sub('base64,[^"]*', "", Path("rebuilt/report.html").read_text(encoding="utf-8")) == re.sub(
        'base64,[^"]*', "", page
    )

    monkeypatch.setattr("dberm_pymc.reporting.figures._kinds", lambda _: [])
    assert run(unescape(re.search("<pre>dberm (.*)</pre>", page)[1]))[0] == 0
    assert Path("results/effects.csv").read_text() == Path("first/effects.csv").read_text()
    status, printed = run("compare first/fit.nc")
    assert (status, "elpd" in printed) == (0, True)


def test_unconverged_chains_exit_3_with_results_and_no_verdicts(run, monkeypatch):
    monkeypatch.setattr("dberm_pymc.reporting.figures._kinds", lambda _: [])
    status, printed = run("fit rats.csv --out out --variant full --max-sweeps 1")
    assert (status, "did not converge" in printed) == (3, True)
    judged = pd.read_csv("out/effects.csv").dropna(subset="credible")
    assert set(judged["parameter"]) <= {"responses", "responders"}  # They need no chains.
    assert "of its starting value" not in printed


def test_priors_and_formulas_from_the_command_line(run, monkeypatch):
    monkeypatch.setattr("dberm_pymc.reporting.figures._kinds", lambda _: [])
    Path("priors.toml").write_text('default = "weak"\n[b0]\nmedian = 0.5\nsigma_scale = 0.4\n')
    assert run("fit rats.csv --out out --variant berm --priors priors.toml --formula 'L0 ~ 1' --seed 1")[0] == 0
    fit = dberm.load("out/fit.nc")
    assert fit.effects()["parameter"].tolist() == ["delta", "w0", "b0", "responses", "responders", "mean_rate"]
    assert "about 0.5" in fit.problem.priors["b0"].description


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit missing.csv --out out", "no such file"),
        ("fit rats.csv --out out --variant c=2", "not a variant"),
        ("fit rats.csv --out rats.csv/out", "cannot be written"),
        ("fit rats.csv --out out --priors strong", "strong"),
        ("convert rats.csv --out rats.csv", "one of the inputs"),
        ("fit rats.csv --out out --formula group --formula 1", "both 'group' and '1'"),
        ("fit rats.csv --out out --variant berm --formula 'c ~ group'", "formula for c"),
        ("report rats.csv", "not a fit"),
        ("power rats.csv --out out", "needs the columns"),
    ],
)
def test_bad_input_exits_2_with_a_message(run, line, message):
    status, printed = run(line)
    assert (status, message in printed) == (2, True)


def test_ctrl_c_in_a_finaliser_still_stops_the_command(run, monkeypatch, request):
    # A shell's background jobs ignore Ctrl-C.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(partial(signal.signal, signal.SIGINT, before))

    class Interrupted:
        def __del__(self):
            raise KeyboardInterrupt

    def slowly(*_, **__):
        Interrupted()
        for _ in range(500):
            time.sleep(0.01)

    monkeypatch.setattr("dberm_pymc.inspect", slowly)
    assert run("inspect rats.csv") == (130, "")


def test_simulate_convert_and_inspect(run):
    assert run("simulate dose --out dose.csv --subjects 2 --seed 1")[0] == 0
    assert run("convert dose.csv --out tidy.csv")[0] == 0
    assert Path("tidy.csv").read_text() == Path("dose.csv").read_text()
    assert "high-02" in run("inspect dose.csv")[1]


def test_select_loads_neither_pymc_nor_matplotlib(run):
    code = f"""
import sys
from dberm_pymc.cli import app
app(["select", "rats.csv", "--out", "out", "--variant", "{SIMPLE}"], standalone_mode=False)
assert not {{"pymc", "pytensor", "matplotlib"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=False).returncode == 0


def test_help_loads_no_numerical_library():
    code = """
import sys
from dberm_pymc.cli import app
app(["fit", "--help"], standalone_mode=False)
print({"numpy", "pandas", "numba", "scipy"} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "--session-length" in printed
    assert printed.endswith("set()\n")


def test_output_that_lacks_greek_letters_spells_them_out():
    code = "from dberm_pymc.cli.terminal import say; say('Δ9, b₀, β 1\N{EN DASH}2 ☃')"
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert printed.decode("cp1252").strip() == "Delta9, b0, beta 1\N{EN DASH}2 \\u2603"
