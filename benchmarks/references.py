"""Agreement with the reference posteriors and optima, and convergence on the real designs."""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

import dberm_pymc as dberm
from benchmarks.cohorts import VARIANTS, mice, pigeons, rats, reference_cohort, warm_caches
from dberm_pymc.variants import parse_variant

POSTERIORS = {"strain": "cohorts/strain", "dose": "cohorts/dose", "rats": "fentanyl/day1"}
OPTIMA = {"dose": "cohorts/dose_10ms_ml.csv", "rats": "fentanyl/day1_ml.csv"}


def posteriors(folder):
    for kind, stem in POSTERIORS.items():
        fit = dberm.fit(reference_cohort(folder, kind), VARIANTS[kind], resolution=0, seed=1, progress=False)
        gaps, shares = [], []
        for row in pd.read_csv(folder / f"{stem}_posterior.csv").itertuples():
            draws = fit.idata.posterior[f"mu_{row.parameter}"].sel(group=row.group).to_numpy()
            gap, error = (
                abs(np.median(draws) - row.mu_q50),
                np.hypot(array_stats.mcse(draws, method="median"), row.mu_mcse),
            )
            gaps.append(gap / row.mu_sd)
            shares.append(gap / max(0.15 * row.mu_sd, 4 * error))
        print(f"{kind}: converged {fit.converged}; largest gap {max(gaps):.3f} SD, {max(shares):.0%} of the tolerance")


def optima(folder):
    for kind, name in OPTIMA.items():
        data, known = reference_cohort(folder, kind, "_10ms"), pd.read_csv(folder / name)
        fits = dberm.select(data, [f"{variant},stray=0" for variant in known["variant"].unique()]).fits
        found = {name: fit.table.set_index("subject")["log_likelihood"] for name, fit in fits.items()}
        gaps = np.array([found[parse_variant(v).name][subject] - value for subject, v, value in known.to_numpy()])
        print(f"{kind}: {len(gaps)} optima; worst {gaps.min():+.3f}; {(gaps > 0.05).sum()} are higher by over 0.05")


def designs(folder):
    for name, data, options in [
        ("rats, day 1", rats(folder), {}),
        ("rats, day 1, group * sex", rats(folder), {"formula": "group * sex"}),
        ("rats, five days, group + C(day)", rats(folder, range(1, 6)), {"formula": "group + C(day)"}),
        ("mice", mice(folder), {"formula": "Strain * Sex"}),
        ("pigeons", pigeons(folder), {"variant": "berm"}),
    ]:
        began = time.perf_counter()
        fit = dberm.fit(data, seed=1, progress=False, **options)
        seconds = time.perf_counter() - began
        print(
            f"{name}: {fit.variant}, converged {fit.converged}, {fit.record.sweeps} sweeps, {seconds:.1f} s", flush=True
        )


def main():
    parts = {part.__name__: part for part in (posteriors, optima, designs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of reference data")
    parser.add_argument("parts", nargs="*", choices=parts)
    args = parser.parse_args()
    warm_caches()
    for name in args.parts or parts:
        parts[name](args.data)


if __name__ == "__main__":
    main()
