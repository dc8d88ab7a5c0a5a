"""The real studies: what the wider model gains, and whether verdicts change with the seed."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import dberm_pymc as dberm
from benchmarks.cohorts import mice, pigeons, rats
from dberm_pymc.results.comparison import pointwise_loo

STUDIES = {
    "rats": (lambda folder: rats(folder, range(1, 6)), "group * C(day)"),
    "mice": (mice, "Strain * Sex"),
    "pigeons": (pigeons, None),
}
# LOO averages over thousands of intervals, and settles long before the slowest group mean does.
LOO_SWEEPS = {"rats": 1500, "mice": 1500, "pigeons": 250}


def loo(args):
    """The default model against the paper's choice, by leave-one-out."""
    for name, (read, formula) in STUDIES.items():
        data = read(args.data)
        options = {"formula": formula, "seed": 1, "max_sweeps": LOO_SWEEPS[name], "progress": False}
        wide, paper = (dberm.fit(data, variant, **options) for variant in (None, "paper"))
        gains = pointwise_loo(wide)[0] - pointwise_loo(paper)[0]
        error = np.sqrt(len(gains) * gains.var())
        r_hats = [round(fit.diagnostics["r_hat"].max().item(), 2) for fit in (wide, paper)]
        print(
            f"{name}: {wide.variant} over {paper.variant} by {gains.sum():.0f} (SE {error:.0f}), "
            f"{100 * gains.mean():.1f} in 100 intervals; largest R-hats {r_hats}",
            flush=True,
        )


def checks(args):
    """The day-1 rats that the distribution check flags."""
    for variant in (None, "paper"):
        fit = dberm.fit(rats(args.data), variant, seed=1, progress=False)
        table = dberm.check(fit, seed=1).table.query("check == 'distribution'")
        print(f"{fit.variant}: {(table['p_value'] <= 0.05).sum()} of {len(table)} flagged", flush=True)


def seeds(args):
    """Each effect's verdict under ten seeds."""
    for name, data in {"dose.csv": dberm.read(args.data / "cohorts/dose.csv"), "day 1": rats(args.data)}.items():
        selection = dberm.select(data)
        fits = [dberm.fit(data, selection, seed=seed, progress=False) for seed in range(1, 11)]
        verdicts = pd.DataFrame([fit.effects().set_index("parameter")["credible"] for fit in fits]).astype(object)
        verdicts = verdicts[list(fits[0].variant.core.free)].fillna("none")
        print(f"{name}: {sum(fit.converged for fit in fits)} converged", [fit.record.sweeps for fit in fits])
        print(verdicts.value_counts().to_string(), flush=True)


def main():
    parts = {part.__name__: part for part in (loo, checks, seeds)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of reference data")
    parser.add_argument("parts", nargs="*", choices=parts)
    args = parser.parse_args()
    for name in args.parts or parts:
        parts[name](args)


if __name__ == "__main__":
    main()
