"""How often the one component in which two groups differ has the largest ratio among the sources."""

import argparse

import numpy as np
import pandas as pd

import dberm_pymc as dberm
from dberm_pymc.studies import runner

# Long bouts, so that every component bears on the rate; and w well above b, so that there are bouts to be found.
ANIMAL = {"delta": 0.15, "L0": 6.0, "w0": 2.0, "b0": 0.1, "gamma": 2e-4, "alpha": 2e-4, "beta": 1e-3}
CHANGES = {
    "delta": {"delta": 1.5},
    "L0": {"L0": 1.5},
    "w0": {"w0": 0.5},
    "b0": {"b0": 0.04},
    "decline_L": {"gamma": 5e-3},
    "decline_w": {"alpha": 4e-3},
    "decline_b": {"beta": 4e-3},
}
# alpha is at most beta, so both groups need a faster decay of bout initiation, and more of their time within bouts.
FOR_ALPHA = {"beta": 5e-3, "L0": 25.0, "b0": 0.25}
# A ratio's median settles long before every quantity has converged.
MAX_SWEEPS = 1000


def largest_source(setting, rng):
    """Two groups of six for 15 minutes, whose subjects' log parameters have an SD of 0.2."""
    control = ANIMAL | FOR_ALPHA if setting["source"] == "decline_w" else ANIMAL
    groups = {"control": control, "treated": control | CHANGES[setting["source"]]}
    data = dberm.simulate(groups, sigma=0.2, subjects=6, session_length=900, resolution=0.01, seed=rng)
    fit = dberm.fit(data, seed=int(rng.integers(2**31)), max_sweeps=MAX_SWEEPS, progress=False)
    logs = np.log(fit.sources().query("kind == 'difference'").set_index("source")["ratio"])

    parts = sum(np.diff(part.mu) for part in fit.measurer.sources.values())
    whole = np.diff(fit.measurer.measures["mean_rate"].mu)
    return {
        "found": logs.abs().idxmax() == setting["source"],
        "ratio": float(np.exp(np.median(whole))),
        "largest_gap": float(np.abs(parts - whole).max()),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=10, help="for each source")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--store", default="results/sources.jsonl")
    args = parser.parse_args()
    settings = [{"source": source} for source in CHANGES]
    results = runner.run(largest_source, settings, args.cohorts, seed=args.seed, store=args.store)
    table = pd.concat(dict(zip(CHANGES, map(pd.DataFrame, results), strict=True)))
    summary = {"found": "sum", "ratio": "median", "largest_gap": "max"}
    print(table.groupby(level=0, sort=False).agg(summary).to_string())


if __name__ == "__main__":
    main()
