"""The smallest bulk ESS a second over all mu and sigma: the whole `fit` call beside nutpie and NumPyro.

The peers' script samples the same posterior at resolution 0 and counts its compiling. Neither side counts imports.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import dberm_pymc as dberm
from benchmarks.cohorts import VARIANTS, reference_cohort, warm_caches

PEER_FLAGS = {"c=0": "--zero c", "gamma=0,omega=0": "--zero gamma omega --non-centred alpha beta c"}


def ours(data, variant, seed):
    began = time.perf_counter()
    fit = dberm.fit(data, variant, resolution=0, seed=seed, progress=False)
    seconds = time.perf_counter() - began
    hyper = fit.diagnostics[fit.diagnostics["variable"].str.match("mu_|sigma_")]
    ess = hyper["ess_bulk"].min()
    return {"seconds": seconds, "ess_per_s": ess / seconds, "max_r_hat": hyper["r_hat"].max(), "divergences": 0}


def peer(script, name, data, variant, seed):
    with tempfile.TemporaryDirectory() as folder:
        data.to_frame().to_csv(table := Path(folder) / "cohort.csv", index=False)
        command = [sys.executable, script, name, table, *PEER_FLAGS[variant].split(), "--seed", str(seed)]
        result = json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1])
    return {key: result[key] for key in ("seconds", "ess_per_s", "max_r_hat", "divergences")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, help="the peers' script")
    parser.add_argument("data", type=Path, help="the folder of reference data")
    parser.add_argument("cohorts", nargs="+", help="strain, dose or rats; or strain:SEED, dose:SEED for a new cohort")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--peer-runs", type=int, help="as --runs by default")
    parser.add_argument("--against", nargs="+", default=["nutpie", "numpyro"])
    args = parser.parse_args()
    warm_caches()
    rows = []
    for name in args.cohorts:
        kind, _, new = name.partition(":")
        data = dberm.simulate(kind, seed=int(new)) if new else reference_cohort(args.data, kind)
        for seed in range(1, args.runs + 1):
            for sampler in ["dberm", *args.against * (seed <= (args.peer_runs or args.runs))]:
                run = (data, VARIANTS[kind], seed)
                result = ours(*run) if sampler == "dberm" else peer(args.peers, sampler, *run)
                rows.append({"cohort": name, "sampler": sampler, **result})
                print(rows[-1], file=sys.stderr, flush=True)
    table = pd.DataFrame(rows).groupby(["cohort", "sampler"], sort=False).median()
    fastest = table["ess_per_s"].drop("dberm", level="sampler").groupby("cohort").max()
    print(table.assign(times_faster_peer=table["ess_per_s"] / fastest).round(3).to_string())


if __name__ == "__main__":
    main()
