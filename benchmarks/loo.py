"""Leave-one-out for each session's shortest IRT: plain importance sampling, delta integrated out, and exact refits."""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logsumexp

import dberm_pymc as dberm
from dberm_pymc.hierarchy.variables import session_draws
from dberm_pymc.likelihood.intervals import as_table
from dberm_pymc.likelihood.kernel import log_densities
from dberm_pymc.parameters import COUNT
from dberm_pymc.results.comparison import pointwise_loo
from dberm_pymc.sampler.sampling import sample


def exact(problem, s):
    spans = problem.intervals[s]
    shortest = int(spans.irts.argmin())
    rest = [one.subset(np.arange(len(one)) != shortest) if one is spans else one for one in problem.intervals]
    thetas = session_draws(problem, sample(replace(problem, intervals=rest), s).posterior, s).reshape(-1, COUNT)
    table = as_table(spans.start[[shortest]], spans.duration[[shortest]], False)
    return logsumexp(log_densities(thetas, table, problem.resolution)[:, 0]) - np.log(len(thetas))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=4, help="in each group")
    data, rows = dberm.simulate("dose", subjects=parser.parse_args().subjects, resolution=0.01, seed=1), []
    for variant in ("gamma=0,omega=0", "c=0,gamma=0,alpha=0,omega=0", "berm", "biexponential"):
        fit = dberm.fit(data, f"{variant},stray=0", priors="weak", seed=1, progress=False)
        firsts = np.cumsum([0, *map(len, fit.problem.intervals)])
        shortest = [first + spans.irts.argmin() for first, spans in zip(firsts, fit.problem.intervals, strict=False)]
        plain, integrated = (pointwise_loo(fit, integrate)[0] for integrate in (False, True))
        refitted = sum(exact(fit.problem, s) for s in range(len(shortest)))
        errors = {
            "plain_error": plain[shortest].sum() - refitted,
            "integrated_error": integrated[shortest].sum() - refitted,
        }
        rows.append({"variant": variant, "elpd": integrated.sum(), **errors})
    print(f"Errors are summed over {len(shortest)} sessions.\n{pd.DataFrame(rows).round(1).to_string(index=False)}")


if __name__ == "__main__":
    main()
