"""The smallest bulk ESS a second over all mu and sigma: the whole `fit` call beside nutpie and NumPyro.

All sample the same posterior at resolution 0. Warm-up counts, and so does the baselines' compiling for each data set.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time

import pandas as pd
from arviz_stats.base import array_stats

import dberm_pymc as dberm
from benchmarks import baselines
from benchmarks.cohorts import VARIANTS, warm_caches


def sweep(data, variant, seed):
    fit = dberm.fit(data, variant, resolution=0, seed=seed, progress=False)
    return {name: draws for name, draws in fit.posterior.items() if name.startswith(("mu_", "sigma_"))}, 0


SAMPLERS = {"dberm": sweep, "nutpie": baselines.nutpie, "numpyro": baselines.numpyro}
SCRIPT_FLAGS = {"strain": "--zero c", "dose": "--zero gamma omega --non-centred alpha beta c"}


def by_script(script, sampler, data, kind, seed):
    """What a program of NUTS baselines says of its own run."""
    with tempfile.TemporaryDirectory() as folder:
        data.to_frame().to_csv(table := f"{folder}/cohort.csv", index=False)
        command = [sys.executable, script, sampler, table, "--seed", str(seed), *SCRIPT_FLAGS[kind].split()]
        found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1])
    return {key: found[key] for key in ("seconds", "ess_per_s", "max_r_hat", "divergences")}


def timed(sampler, data, variant, seed):
    began = time.perf_counter()
    posterior, divergences = SAMPLERS[sampler](data, variant, seed)
    seconds = time.perf_counter() - began
    axes = {"chain_axis": 0, "draw_axis": 1}
    ess = min(array_stats.ess(draws, method="bulk", **axes).min() for draws in posterior.values())
    r_hat = max(array_stats.rhat(draws, **axes).max() for draws in posterior.values())
    return {"seconds": seconds, "ess_per_s": ess / seconds, "max_r_hat": r_hat, "divergences": divergences}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="+", help="strain:SEED or dose:SEED")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--baseline-runs", type=int, default=3)
    parser.add_argument("--against", nargs="+", default=["nutpie", "numpyro"], choices=["nutpie", "numpyro"])
    parser.add_argument("--script", help="the reference data's program of baselines, in place of benchmarks.baselines")
    args = parser.parse_args()
    warm_caches()
    rows = []
    for name in args.cohorts:
        kind, _, number = name.partition(":")
        data = dberm.simulate(kind, seed=int(number))
        for sampler, runs in {"dberm": args.runs, **dict.fromkeys(args.against, args.baseline_runs)}.items():
            for seed in range(1, runs + 1):
                if args.script and sampler != "dberm":
                    result = by_script(args.script, sampler, data, kind, seed)
                else:
                    result = timed(sampler, data, VARIANTS[kind], seed)
                rows.append({"cohort": name, "sampler": sampler, **result})
                print(rows[-1], file=sys.stderr, flush=True)
    table = pd.DataFrame(rows).groupby(["cohort", "sampler"], sort=False).median()
    fastest = table["ess_per_s"].drop("dberm", level="sampler").groupby("cohort").max()
    print(table.assign(times_faster_baseline=table["ess_per_s"] / fastest).round(3).to_string())


if __name__ == "__main__":
    main()
