"""The PyMC model under NUTS: plain `pm.sample` on a small model, and nutpie beside the sweep on a decaying one."""

import time

import arviz as az
import numpy as np
import pymc as pm
from arviz_stats.base import array_stats

import dberm_pymc as dberm
from benchmarks.scenarios import two_groups

DECAYING = "c=0,gamma=0,alpha=0,omega=0"


def plain_sample(data):
    began = time.perf_counter()
    with dberm.build_model(data, DECAYING, priors="weak"):
        trace = pm.sample(random_seed=1, progressbar=False)
    r_hat = max(float(values.max()) for values in az.rhat(trace).data_vars.values())
    divergences = int(trace.sample_stats["diverging"].sum())
    print(f"pm.sample: largest R-hat {r_hat:.3f}, {divergences} divergences, {time.perf_counter() - began:.0f} s")


def beside_the_sweep(data):
    options = {"priors": "weak", "seed": 1, "progress": False}
    swept = dberm.fit(data, DECAYING, **options)
    nuts = dberm.fit(data, DECAYING, sampler="nutpie", max_sweeps=1500, **options)
    in_sds, in_errors = [], []
    for name in (f"{kind}_{parameter}" for parameter in swept.variant.pooled for kind in ("mu", "sigma")):
        both = [fit.posterior[name] for fit in (swept, nuts)]
        gap = np.abs(both[0].mean(axis=(0, 1)) - both[1].mean(axis=(0, 1)))
        in_sds.extend(gap / both[0].std(axis=(0, 1)))
        in_errors.extend(gap / np.hypot(*(array_stats.mcse(draws, chain_axis=0, draw_axis=1) for draws in both)))
    print(
        f"nutpie: R-hat {nuts.diagnostics['r_hat'].max():.3f}, {nuts.record.divergences} divergences. The largest of "
        f"{len(in_sds)} gaps is {max(in_sds):.2f} posterior SD, and {max(in_errors):.1f} Monte Carlo errors."
    )


if __name__ == "__main__":
    small = two_groups(np.random.default_rng(1), subjects=3, length=600.0)
    plain_sample(small)
    beside_the_sweep(small)
