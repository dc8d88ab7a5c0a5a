"""The default maximum-likelihood search against two heavy ones, on new cohorts."""

import argparse

import numpy as np
from scipy import optimize

import dberm_pymc as dberm
from dberm_pymc.likelihood.intervals import Intervals
from dberm_pymc.likelihood.kernel import totals
from dberm_pymc.ml.climb import climb, make_work
from dberm_pymc.ml.search import Search
from dberm_pymc.ml.selection import PHASE_1
from dberm_pymc.ml.space import make_space, to_parameters
from dberm_pymc.studies import runner
from dberm_pymc.variants import VARIANTS


def evolved(spans, variant, length, rng):
    """Differential evolution, with about 130 points for up to 200 generations, then a climb from its best ten."""
    space = make_space(spans, variant, 0.01, length)

    def loss(points):
        return -totals(np.array([to_parameters(space, z) for z in points.T.copy()]), space.table, 0.01)

    bounds = optimize.Bounds(space.lower, space.upper)
    options = {"vectorized": True, "updating": "deferred", "polish": False, "maxiter": 200, "tol": 1e-5}
    result = optimize.differential_evolution(loss, bounds, rng=rng, **options)
    best = result.population[np.argsort(result.population_energies)[:10]]
    return float(climb(space, make_work(space), best, False, 1e-6, -np.inf).max())


def gaps(setting, rng):
    data, rows = dberm.simulate(setting["study"], resolution=0.01, seed=rng), []
    for session in data.responding:
        spans = Intervals.of(session)
        usual, heavy = (Search(spans, 0.01, data.longest, effort=effort) for effort in (1, 15))
        for variant in map(VARIANTS.get, PHASE_1):
            found = usual.optimum(variant).log_likelihood
            rows.append(
                [heavy.optimum(variant).log_likelihood - found, evolved(spans, variant, data.longest, rng) - found]
            )
    return {"gaps": rows}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=2, help="of each kind")
    results = runner.run(gaps, [{"study": "strain"}, {"study": "dose"}], parser.parse_args().cohorts)
    table = np.vstack([result["gaps"] for rows in results for result in rows])
    for name, column in zip(("15 times the restarts", "differential evolution"), table.T, strict=True):
        print(
            f"{name}: of {len(column)} fits, better by over 0.05 in {(column > 0.05).sum()} (at most "
            f"{column.max():.2f}), "
            f"and worse in {(column < -0.05).sum()}"
        )


if __name__ == "__main__":
    main()
