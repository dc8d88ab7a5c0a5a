import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import dberm_pymc as dberm
from benchmarks import error_rates, ranks
from dberm_pymc.studies import runner

TABLE = pd.DataFrame({"parameter": ["b0"], "median": [0.1], "sigma": [0.3]})
PLAN = {"subjects": [6], "session_length": [600], "ratio": 6.0, "replicates": 4, "seed": 1}


def draw(setting, rng):
    time.sleep(setting.get("pause", 0))
    value = rng.random()
    if value < setting.get("fails", 0):
        raise ValueError("bad luck")
    return {"value": value, "process": os.getpid() * setting.get("sign", 0)}


def serial(*args, **options):
    with ThreadPoolExecutor(1) as executor:
        return runner.run(*args, executor=executor, **options)


def test_failures_are_counted_and_seeds_differ():
    (results,) = serial(draw, [{"fails": 0.5}], 40)
    assert 5 < sum(result == {"error": "ValueError: bad luck"} for result in results) < 35
    assert serial(draw, [{}], 3, seed=1) == serial(draw, [{}], 3, seed=1) != serial(draw, [{}], 3, seed=2)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_dask_and_local_processes_equal_the_serial_result():
    from distributed import LocalCluster

    with ThreadPoolExecutor(1) as executor:
        expected = dberm.power(TABLE, executor=executor, **PLAN)
    assert expected["power"][0] >= 0.5
    assert expected.loc[0, ["failed", "unconverged"]].tolist() == [0, 0]
    pd.testing.assert_frame_equal(dberm.power(TABLE, **PLAN), expected)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as local, runner.cluster(local.scheduler_address) as executor:
        pd.testing.assert_frame_equal(dberm.power(TABLE, executor=executor, **PLAN), expected)
        assert runner.run(ranks.ranks, [SETTING], 2, executor=executor) == serial(ranks.ranks, [SETTING], 2)


SETTING = {"variant": "berm", "resolution": 0.01, "design": "groups"}


@pytest.mark.skipif(sys.platform == "win32", reason="kills a process group")
def test_a_killed_study_resumes_with_nothing_lost(tmp_path):
    store, setting = tmp_path / "store.jsonl", {"pause": 0.05, "sign": 1}
    code = "import sys; from tests.studies.test_runner import *; from tests.studies.test_runner import draw\n"
    code += f"runner.run(draw, [{setting}], 40, store=sys.argv[1])"
    study = subprocess.Popen([sys.executable, "-c", code, store], start_new_session=True)
    while study.poll() is None and not (store.exists() and store.read_text().count("\n") >= 5):
        time.sleep(0.02)
    os.killpg(study.pid, signal.SIGKILL)
    study.wait()
    finished = [json.loads(line)[1] for line in store.read_text().split("\n")[1:5]]
    with store.open("a") as file:
        file.write('\n["half a line')
    (resumed,), (fresh,) = serial(draw, [setting], 40, store=store), serial(draw, [setting], 40)
    assert all(result in resumed for result in finished)
    assert 4 <= sum(result["process"] != os.getpid() for result in resumed) < 40
    assert [result["value"] for result in resumed] == [result["value"] for result in fresh]


def test_power_is_low_without_an_effect():
    with ThreadPoolExecutor(2) as executor:
        table = dberm.power(TABLE, executor=executor, **PLAN | {"ratio": 1.0, "replicates": 20})
    assert table["power"][0] <= 0.2
    assert runner.proportion(0, 20) == pytest.approx((0, 0.0564), abs=1e-4)


def test_the_band_passes_uniform_ranks_and_fails_others():
    rng = np.random.default_rng(1)

    def drawn(a):
        return [{"ranks": {f"q{i}": int(100 * rng.beta(a if i == 0 else 1, 1)) for i in range(30)}} for _ in range(300)]

    table = ranks.uniformity({"right": drawn(1), "biased": [*drawn(1.5), {"error": "x"}]}, simulations=20_000)
    assert table["uniform"].tolist() == [True, False]
    assert (table["failed"].tolist(), table["least_uniform"][1]) == ([0, 1], "q0")


def test_error_rates_count_each_kind_of_verdict():
    limits = [(1.0, 1.1, 3), (0.0, 0.5, 2), (np.nan, 1.1, 3), (0.0, 0.5, 0.9)]
    effects = [{"parameter": "b0", "credible": said, "lower": low, "upper": high} for said, low, high in limits]
    groups = [row | {"truth": 1.05} for row in effects]
    row = error_rates.rates([{"effects": effects, "groups": groups}]).loc["b0"]
    assert row.to_dict() == {
        "credible": 25,
        "withheld": 25,
        "excludes_1": 75,
        "covered": 25,
        "too_high": 50,
        "too_low": 25,
    }
