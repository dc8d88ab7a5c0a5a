"""How far each effect depends on the prior."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dberm_pymc.errors import InputError
from dberm_pymc.hierarchy.priors import resolve
from dberm_pymc.hierarchy.problem import check_size
from dberm_pymc.parameters import PAPERS
from dberm_pymc.results import tables
from dberm_pymc.results.fit import Fit, as_fit
from dberm_pymc.sampler.convergence import shortfall
from dberm_pymc.sampler.sampling import sample

_COLUMNS = ["ratio", "lower", "upper", "credible"]


def sensitivity(fit: Fit) -> pd.DataFrame:
    """Each effect under flat and under weak priors, sampling whichever of the two `fit` does not have.

    `shift` is the move of the log ratio from flat to weak, in half-widths of the flat interval.
    """
    fit = as_fit(fit)
    if fit.record.extended:
        raise InputError("An extended model's priors are its own: refit it with others to compare them.")
    problem, found = fit.problem, {}
    check_size(problem, [name for name in problem.bases if name in PAPERS])
    for kind in ("flat", "weak"):
        if fit.record.options.get("priors") == kind:
            effects = fit.effects()
        else:
            priors = resolve(kind, fit.variant.free, problem.everyone.longest)
            other = replace(problem, priors=priors)
            run = sample(other, fit.record.seed)
            effects = tables.effects(other, run.posterior, run.diagnostics, shortfall(run.diagnostics).max() <= 1)
        found[kind] = effects.set_index(["term", "parameter"])[_COLUMNS].add_suffix(f"_{kind}")
    table = pd.concat(found.values(), axis=1).reset_index()
    moved, width = table["ratio_weak"] / table["ratio_flat"], table["upper_flat"] / table["lower_flat"]
    return table.assign(shift=2 * np.log(moved.astype(float)) / np.log(width.astype(float)))
