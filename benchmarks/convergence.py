"""How reliably and how well default fits converge, on cohorts simulated from the fits of real studies.

Each argument is a `fit.nc`, as `benchmarks.studies` leaves them.
"""

import argparse
import time
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd

import dberm_pymc as dberm
from dberm_pymc.sampler import sampling
from dberm_pymc.sampler.convergence import reported
from dberm_pymc.simulation import draw_session
from dberm_pymc.studies import runner

LONGER = 20


def cohort_like(fit, rng):
    """The same animals and design under one posterior draw, with its tails and its sparse sessions."""
    draw = rng.integers(1000)
    sessions = []
    for index, session in enumerate(fit.data.responding):
        theta = fit.parameter_draws(1000, index)[draw]
        times = draw_session(theta, session.length, rng, first=session.times[0], resolution=fit.resolution)
        sessions.append(replace(session, times=times, reinforcers=np.empty(0)))
    return dberm.Data(tuple(sessions))


def refitted(setting, rng):
    real = dberm.load(setting["fit"])
    data = cohort_like(real, rng)
    began = time.process_time()
    fit = dberm.fit(data, formula=real.record.options["formula"], seed=int(rng.integers(2**31)), progress=False)
    return {"converged": fit.converged, "sweeps": fit.record.sweeps, "core_seconds": time.process_time() - began}


def gap_from_longer_run(path):
    """The largest gap between the medians of a saved fit and of a far longer run, in posterior SDs."""
    fit = dberm.load(path)
    # A run that always seems half done goes on to its limit.
    with patch.object(sampling, "shortfall", lambda table: pd.Series(2.0, table.index)):
        longer = sampling.sample(fit.problem, fit.record.seed + 1, max_sweeps=LONGER * fit.record.sweeps)
    (keys, own), (_, other) = (reported(fit.problem, draws) for draws in (fit.posterior, longer.posterior))
    gaps = np.abs(np.median(own, axis=(1, 2)) - np.median(other, axis=(1, 2))) / other.std(axis=(1, 2))
    print(f"{path}: {len(keys)} quantities; the largest gap is {gaps.max():.3f} SD, in {keys[gaps.argmax()]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fits", nargs="+")
    parser.add_argument("--cohorts", type=int, default=34, help="for each fit")
    parser.add_argument(
        "--longer", action="store_true", help=f"set each fit beside a run {LONGER} times as long instead"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--store", default="results/convergence.jsonl")
    args = parser.parse_args()
    if args.longer:
        for path in args.fits:
            gap_from_longer_run(path)
        return
    settings = [{"fit": path} for path in args.fits]
    for path, results in zip(
        args.fits, runner.run(refitted, settings, args.cohorts, seed=args.seed, store=args.store), strict=True
    ):
        table = pd.DataFrame(results, columns=["converged", "core_seconds"])
        seconds = table["core_seconds"]
        print(f"{path}: {table['converged'].sum()} of {len(table)} converged", end="; ")
        print(f"seconds of one core: median {seconds.median():.0f}, slowest {seconds.max():.0f}")


if __name__ == "__main__":
    main()
