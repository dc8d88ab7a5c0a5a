"""How reliably and how well default fits converge, on cohorts simulated from the fits of real studies.

Each argument is a `fit.nc`, as `benchmarks.studies` leaves them. One such as `fit.nc@day=5` stands for those sessions
alone, analysed as a study of their own.
"""

import argparse
import signal
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import dberm_pymc as dberm
from benchmarks.features import command
from dberm_pymc.data import Session
from dberm_pymc.parameters import NAMES
from dberm_pymc.sampler import sampling
from dberm_pymc.sampler.convergence import reported
from dberm_pymc.simulation import draw_session, draw_subject
from dberm_pymc.studies import runner

LONGER = 20
# After so many seconds of one core, a cohort counts as unconverged.
PATIENCE = 1800


def cohort_like(fit, rng):
    """The same animals and design under one posterior draw, with its tails and its sparse sessions."""
    draw = rng.integers(1000)
    sessions = []
    for index, session in enumerate(fit.data.responding):
        theta = fit.parameter_draws(1000, index)[draw]
        times = draw_session(theta, session.length, rng, first=session.times[0], resolution=fit.resolution)
        sessions.append(replace(session, times=times, reinforcers=np.empty(0)))
    return dberm.Data(tuple(sessions))


def larger_than(fit, subjects, days, rng):
    """New animals under one posterior draw of a fit of `group * C(day)`, with each of its days drawn out to several."""
    draw = rng.integers(1000)
    hyper = {name: values.reshape(-1, *values.shape[2:])[draw] for name, values in fit.posterior.items()}
    cells = np.reshape(fit.problem.design.cells, (2, -1))
    length, sessions = fit.data.longest, []

    def vector(pattern, *index):
        return np.array([hyper[key][index] if (key := pattern.format(name)) in hyper else 0.0 for name in NAMES])

    sampled = np.isin(NAMES, fit.variant.pooled)
    for subject in range(subjects):
        group, effects = subject % 2, rng.normal(0, vector("sigma_subject_{}"))
        for day in range(days):
            cell = group * cells.shape[1] + day * cells.shape[1] // days
            theta = draw_subject(np.exp(vector("mu_{}", cell) + effects) * sampled, vector("sigma_{}"), rng, length)
            times = draw_session(theta, length, rng, resolution=fit.resolution)
            columns = {"group": "ab"[group], "day": str(day + 1)}
            sessions.append(Session(f"s{subject}", times, length, str(day + 1), columns))
    return dberm.Data(tuple(sessions))


def scaling(path, seed):
    """The whole command on 12 subjects x 5 days, and on ten times as many sessions."""
    for subjects, days in ((12, 5), (40, 15)):
        data = larger_than(dberm.load(path), subjects, days, np.random.default_rng(seed))
        with tempfile.TemporaryDirectory() as folder:
            data.to_frame().to_csv(f"{folder}/cohort.csv", index=False)
            began = time.perf_counter()
            peak = command(f"fit {folder}/cohort.csv --out {folder}/fit --formula group*C(day) --seed 1")
            seconds, sweeps = time.perf_counter() - began, dberm.load(f"{folder}/fit/fit.nc").record.sweeps
        print(f"{data!r}: converged in {seconds:.0f} s and {sweeps} sweeps, within {peak:.2f} GB", flush=True)


def give_up(*_):
    raise TimeoutError(f"unconverged after {PATIENCE} s of one core")


def refitted(setting, rng):
    path, _, condition = setting["fit"].partition("@")
    real = dberm.load(path)
    data, formula = cohort_like(real, rng), real.record.options["formula"]
    if condition:
        data, formula = data.where(condition), None
    seed = int(rng.integers(2**31))

    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, PATIENCE)
    began = time.process_time()
    try:
        fit = dberm.fit(data, formula=formula, seed=seed, progress=False)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    seconds = time.process_time() - began

    saved = Path(path).with_name(f"cohort_{seed}.nc")
    fit.save(saved)
    return {"converged": fit.converged, "sweeps": fit.record.sweeps, "core_seconds": seconds, "saved": str(saved)}


def gap_from_longer_run(path):
    """The largest gap between the medians of a saved fit and of a far longer run, in posterior SDs."""
    fit = dberm.load(path)
    # A run that always seems half done goes on to its limit.
    with patch.object(sampling, "shortfall", lambda table: pd.Series(2.0, table.index)):
        longer = sampling.sample(fit.problem, fit.record.seed + 1, max_sweeps=LONGER * fit.record.sweeps)
    (keys, own), (_, other) = (reported(fit.problem, draws) for draws in (fit.posterior, longer.posterior))
    gaps = np.abs(np.median(own, axis=(1, 2)) - np.median(other, axis=(1, 2))) / other.std(axis=(1, 2))
    print(f"{path}: {fit.record.sweeps} sweeps beside {longer.sweeps}; {len(keys)} quantities", end="; ")
    print(f"{(gaps > 0.15).sum()} lie over 0.15 SD apart; at most {gaps.max():.3f}, in {keys[gaps.argmax()]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fits", nargs="+")
    parser.add_argument("--cohorts", type=int, default=34, help="for each fit")
    parser.add_argument(
        "--longer", action="store_true", help=f"set each fit beside a run {LONGER} times as long instead"
    )
    parser.add_argument("--scaling", action="store_true", help="time a study ten times the size of the first instead")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--store", default="results/convergence.jsonl")
    args = parser.parse_args()
    if args.scaling:
        scaling(args.fits[0], args.seed)
        return
    if args.longer:
        for path in args.fits:
            gap_from_longer_run(path)
        return
    settings = [{"fit": path} for path in args.fits]
    for path, results in zip(
        args.fits, runner.run(refitted, settings, args.cohorts, seed=args.seed, store=args.store), strict=True
    ):
        table = pd.DataFrame(results, columns=["converged", "core_seconds"])
        seconds = table["core_seconds"].fillna(PATIENCE)
        print(f"{path}: {table['converged'].sum()} of {len(table)} converged", end="; ")
        print(f"seconds of one core: median {seconds.median():.0f}, slowest {seconds.max():.0f}")
        for result in results:
            if "error" in result:
                print(result["error"])


if __name__ == "__main__":
    main()
