"""Seconds for each feature through Python and the command line, at the paper's size and at ten times it."""

import argparse
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

import dberm_pymc as dberm
from benchmarks.cohorts import VARIANTS, reference_cohort, tenfold, warm_caches
from dberm_pymc.parameters import as_vector
from dberm_pymc.reporting.figures import drawing
from dberm_pymc.reporting.page import render
from dberm_pymc.sampler.convergence import diagnose, reported

DBERM = [sys.executable, "-c", "from dberm_pymc.cli import main; main()"]


class Clock(dict):
    def __call__(self, name, function, *args, **options):
        began = time.perf_counter()
        result = function(*args, **options)
        self[name] = time.perf_counter() - began
        return result


def in_new_process(function, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def peak_gb():
    """Linux only. `resource` would report the peak of the process that started this one."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e6


def through_python(table, folder):
    warm_caches()
    dberm.plots.ranks(small := dberm.fit(dberm.simulate("dose", subjects=3, seed=0), "berm", max_sweeps=1))
    dberm.check(small)
    clock = Clock()
    data = clock("read", dberm.read, table)
    selection = clock("select", dberm.select, data)
    fit = clock("fit", dberm.fit, data, "c=0", seed=1, progress=False)
    fit.ml_fits.update(selection.fits)
    clock("of which diagnostics", diagnose, *reported(fit.problem, fit.posterior))
    checks = clock("checks", dberm.check, fit)
    with drawing(fit, folder / "figures") as finish:
        figures = clock("figures", finish)
    clock("page", render, fit, checks, figures)
    clock("save", fit.save, folder / "fit.nc")
    clock("load", dberm.load, folder / "fit.nc")
    clock("compare", dberm.compare, [fit])
    return {"responses": data.responses, "sweeps": fit.record.sweeps, **clock, "Python's peak GB": peak_gb()}


def through_commands(table, folder):
    lines = {
        "--help": "--help",
        "inspect": f"inspect {table}",
        "convert": f"convert {table} --out {folder}/tidy.csv",
        "select": f"select {table} --out {folder}/selected",
        "fit": f"fit {table} --out {folder}/fitted --seed 1",
        "report": f"report {folder}/fitted/fit.nc",
        "compare": f"compare {folder}/fitted/fit.nc",
    }
    clock = Clock()
    peaks = [clock(f"dberm {name}", command, line) for name, line in lines.items()]
    return clock | {"commands' peak GB": max(peaks)}


def command(line, **environment):
    """Run a command to its end, and return its peak memory in GB."""
    process = subprocess.Popen([*DBERM, *line.split()], stdout=subprocess.DEVNULL, env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"dberm {line} failed.")
    return usage.ru_maxrss / 1e6


def sizes(args, folder):
    tenths, many, long = tenfold(args.seed)
    columns = {}
    for name, data in {"paper's size": tenths[0], "10 x subjects": many, "10 x responses": long}.items():
        data.to_frame().to_csv(table := folder / "cohort.csv", index=False)
        columns[name] = in_new_process(through_python, table, folder) | through_commands(table, folder)
    table = pd.DataFrame(columns)
    print(table.join(table.iloc[:, 1:].div(table.iloc[:, 0], axis=0).add_suffix(", ratio")).round(2).to_string())
    warm_caches()
    clock = Clock()
    for number, data in enumerate(tenths):
        clock(number, dberm.fit, data, "c=0", seed=1, progress=False)
    print("fit, for each tenth of the subjects:", np.round(list(clock.values()), 1))


def starting(args, folder):
    """The whole command with an empty cache, and then three times with a warm one."""
    clock = Clock()
    for seed, name in enumerate(["first run", "warm 1", "warm 2", "warm 3"]):
        line = f"fit {args.data}/cohorts/strain_10ms.csv --out {folder}/fitted --seed {seed}"
        clock(name, command, line, NUMBA_CACHE_DIR=str(folder / "cache"))
    print(pd.Series(clock).round(1).to_string())


def sampling(args, _):
    """Selection beside the fit, and the clock-aware likelihood beside the plain one."""
    from dberm_pymc.likelihood.intervals import Intervals
    from dberm_pymc.likelihood.kernel import totals

    warm_caches()
    for kind in ("strain", "dose"):
        data, clock = reference_cohort(args.data, kind, "_10ms"), Clock()
        clock("select", dberm.select, data)
        clock("fit", dberm.fit, data, VARIANTS[kind], seed=1, progress=False)
        truth = map(as_vector, pd.read_csv(args.data / f"cohorts/{kind}_truth.csv").iloc[:, 2:].to_dict("records"))
        jobs = [
            (np.tile(theta, (3000, 1)), Intervals.of(s).table) for theta, s in zip(truth, data.sessions, strict=True)
        ]
        for tick in (0.0, 0.01, 0.0, 0.01):
            clock(name := f"ns an IRT at {tick} s", list, (totals(*job, tick) for job in jobs))
            clock[name] *= 1e9 / 3000 / data.responses
        print(kind, {name: round(value, 2) for name, value in clock.items()})


def reading(args, folder):
    clock, rng = Clock(), np.random.default_rng(1)
    for rows in (500_000, 5_000_000):
        times = rng.exponential(0.5, (rows // 5000, 5000)).cumsum(axis=1).round(2)
        names = np.repeat([f"rat{i}" for i in range(len(times))], 5000)
        table = pd.DataFrame({"subject": names, "group": "a", "time_s": times.ravel(), "session_length_s": 3600})
        table.to_csv(path := folder / "big.csv", index=False)
        for _ in range(2):
            clock(f"pandas.read_csv, {rows:,} rows", pd.read_csv, path)
            clock(f"read, {rows:,} rows", dberm.read, path)
    for count in (100, 1000):
        (folder / str(count)).mkdir()
        for number in range(count):
            times = rng.exponential(3, 1000).cumsum().reshape(-1, 5)
            header = f"Start Date: 01/02/24\nEnd Date: 01/02/24\nSubject: r{number}\nBox: 1\n"
            header += "Start Time: 9:00:00\nEnd Time: 10:01:00\nY:\n"
            body = "".join(f"{5 * i:6}: " + " ".join(f"{t:12.2f}" for t in row) + "\n" for i, row in enumerate(times))
            (folder / str(count) / f"r{number}").write_text(header + body)
        clock(f"read, {count} MED-PC files", dberm.read, folder / str(count), times="Y", session_length=3600)
    print(pd.Series(clock).round(2).to_string())


def main():
    parts = {part.__name__: part for part in (reading, sampling, starting, sizes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of reference data")
    parser.add_argument("parts", nargs="*", choices=parts)
    parser.add_argument("--seed", type=int, default=21, help="of the cohorts in sizes")
    args = parser.parse_args()
    for name in args.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            print(f"\n## {name}", flush=True)
            parts[name](args, Path(folder))


if __name__ == "__main__":
    main()
