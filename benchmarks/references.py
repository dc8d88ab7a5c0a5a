"""Agreement with the reference posteriors and optima."""

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

import dberm_pymc as dberm
from benchmarks.cohorts import VARIANTS, reference_cohort
from benchmarks.parts import run_parts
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


if __name__ == "__main__":
    run_parts(__doc__, posteriors, optima)
