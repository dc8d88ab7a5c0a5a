"""An earlier fit's posterior as the prior for the next cohort.

For each parameter, the cell means are taken as normal given the SD between sessions, and each SD as generalised
inverse Gaussian. That holds the normal-inverse-gamma posterior of a well-identified parameter exactly.
Correlations between parameters, and the flat tail of one that the data cannot tell from zero, are lost.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from dberm_pymc.bayes.posterior import total_sd
from dberm_pymc.bayes.priors import Hyperprior
from dberm_pymc.bayes.problem import Problem
from dberm_pymc.bayes.result import Fit
from dberm_pymc.errors import InputError, listing
from dberm_pymc.parameters import Floats


def updated_priors(earlier: Fit, problem: Problem) -> dict[str, Hyperprior]:
    """Priors for `problem`, whose own are kept for any parameter that `earlier` did not estimate."""
    old, new = earlier.problem.design, problem.design
    if not earlier.converged:
        raise InputError("The earlier fit did not converge, so it cannot serve as a prior.")
    if unknown := [cell for cell in new.cells if cell not in old.cells]:
        raise InputError(
            f"The earlier fit knows {listing(old.cells)}, but not {listing(unknown)}. Use the same labels."
        )
    shared = [name for name in problem.variant.free if name in earlier.variant.free]
    if (old.independent_groups, list(old.random_effects)) != (new.independent_groups, list(new.random_effects)) or any(
        old.formulas[name] != new.formulas[name] for name in shared
    ):
        raise InputError("The earlier fit has another design. Use the same formula and the same pattern of sessions.")
    seen = {session.times.tobytes() for session in earlier.data.responding if len(session.times) > 5}
    if twice := [session.name for session in problem.data.responding if session.times.tobytes() in seen]:
        raise InputError(f"The earlier fit already holds {listing(twice)}, which would then count twice.")
    cells = [list(old.cells).index(cell) for cell in new.cells]
    return {**problem.priors, **{name: _updated(earlier, problem.priors[name], name, cells) for name in shared}}


def _updated(earlier: Fit, base: Hyperprior, name: str, cells: list[int]) -> Hyperprior:
    mu = earlier.posterior[f"mu_{name}"][..., cells].reshape(-1, len(cells))
    sd = total_sd(earlier.problem, earlier.posterior, name)[..., cells].reshape(mu.shape)
    # Draws with a tiny SD would otherwise decide both averages, though in them the data's own noise sets the spread.
    weights = 1 / np.maximum(sd, np.quantile(sd, 0.25, axis=0))
    centre = (mu * weights**2).sum(axis=0) / (weights**2).sum(axis=0)
    scores = (mu - centre) * weights
    covariance = scores.T @ scores / len(scores)
    sigmas = [earlier.posterior[f"{prefix}_{name}"] for prefix in earlier.problem.sigma_names]
    if earlier.problem.design.independent_groups:
        covariance, sigmas = np.diag(np.diag(covariance)), [sigmas[0][..., cell] for cell in cells]
    return replace(
        base,
        description=f"the posterior of an earlier fit of {len(earlier.data.responding)} sessions, approximated",
        centre=centre.tolist(),
        covariance=covariance.tolist(),
        sigma_shape=[_sigma_shape(draws.ravel()) for draws in sigmas],
    )


def _sigma_shape(draws: Floats) -> list[float]:
    """The maximum-likelihood (a, b, c) of sigma^a exp(-b sigma^2 - c / sigma^2)."""
    scale = float(np.median(draws))
    grid = np.linspace(-12, 8, 2000)

    def statistics(logs: Floats) -> Floats:
        return np.array([logs, -np.exp(2 * logs), -np.exp(-2 * logs)])

    observed, nodes = statistics(np.log(draws / scale).clip(-12, 8)).mean(axis=1), statistics(grid)
    units = np.array([1.0, 1 / -observed[1], 1 / -observed[2]])

    def loss(x: Floats) -> tuple[float, Floats]:
        density = (x * units) @ nodes + grid
        return logsumexp(density) - (x * units) @ observed, (nodes @ softmax(density) - observed) * units

    bounds = [(None, None), (1e-6, None), (0, None)]
    a, b, c = minimize(loss, np.array([0.0, 0.5, 0.5]), jac=True, method="L-BFGS-B", bounds=bounds).x * units
    return [float(a), float(b / scale**2), float(c * scale**2)]
