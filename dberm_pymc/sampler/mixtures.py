"""Fit the mixtures that `jump` and `leap` draw from, by a few rounds of expectation-maximisation."""

import numpy as np

from dberm_pymc.parameters import Floats, Ints
from dberm_pymc.sampler.layout import Draws
from dberm_pymc.sampler.proposals import COMPONENTS, DEGREES, Mixtures
from dberm_pymc.sampler.target import Target

_ROUNDS = 5


def fit_session(target: Target, mixtures: Mixtures, index: int, s: int, draws: Draws) -> Floats:
    """Fit a mixture to a session's draws of its parameters. Returns the draws of their means."""
    free = mixtures.places[index, : mixtures.size[index]].copy()
    effects = draws.effect[:, :, target.effects.unit[:, s]] @ target.effects.weight[:, s]
    mean = draws.mu[:, free, target.means.cell[s]] + effects[:, free]
    sd = draws.sd[:, free, target.spreads.stratum[free, s]]
    fit_mixture(mixtures, index, free, draws.values[:, free, s], mean, sd)
    return mean


def fit_mixture(mixtures: Mixtures, index: int, free: Ints, x: Floats, mean: Floats, sd: Floats) -> None:
    """Fit one to draws, of shape (draw, free parameter), of some values and their group means and SDs."""
    both, log_sd, size = np.stack([x, (x - mean) / sd]), np.log(sd), len(free)
    shares = _seed(x)
    for _ in range(_ROUNDS):
        counts = shares.sum(axis=1) + 1e-9
        shares = shares / counts[:, None]
        centres = shares @ both
        variances = (shares @ both**2 - centres**2).clip(1e-12)
        standardised = np.log(variances[1]) + 2 * shares @ log_sd < np.log(variances[0])
        centre = np.where(standardised, centres[1], centres[0])
        errors = np.where(standardised[:, None], both[1], both[0]) - centre[:, None]
        covariance = (errors * shares[:, :, None]).transpose(0, 2, 1) @ errors
        # A component with few draws is widened towards the spread of them all.
        overall = np.where(standardised, *both.var(axis=1)[::-1]) + 1e-10
        covariance += np.eye(size) * (overall / (1 + counts[:, None]))[:, None]
        colour = np.linalg.cholesky(covariance).transpose(0, 2, 1)
        whiten, volume = np.linalg.inv(colour), np.log(np.diagonal(colour, axis1=1, axis2=2)).sum(axis=1)
        white = errors @ whiten
        distance = np.log1p(np.einsum("kdp,kdp->kd", white, white) / DEGREES)
        fit = (np.log(counts) - volume)[:, None] - standardised @ log_sd.T - (DEGREES + size) / 2 * distance
        shares = np.exp(fit - fit.max(axis=0))
        shares /= shares.sum(axis=0)
    # Rare modes are proposed more often than they are visited, or a chain would linger in them.
    weight = np.sqrt(counts) / np.sqrt(counts).sum()
    mixtures.size[index], mixtures.places[index, :size] = size, free
    mixtures.precision[index, free] = 1 / (x.var(axis=0) + 1e-12)
    mixtures.weight[index], mixtures.log_height[index] = weight, np.log(weight) - volume
    mixtures.standardised[index][:, free], mixtures.centre[index][:, free] = standardised, centre
    mixtures.colour[index][:, free[:, None], free], mixtures.whiten[index][:, free[:, None], free] = colour, whiten


def _seed(x: Floats) -> Floats:
    """Assign draws to the centre, and to one draw after another that lies far from those chosen."""
    scores = (x - np.median(x, axis=0)) / (x.std(axis=0) + 1e-12)
    distances = [(scores**2).sum(axis=1)]
    while len(distances) < COMPONENTS:
        far = scores[np.argsort(np.min(distances, axis=0))[int(0.97 * len(x))]]
        distances.append(((scores - far) ** 2).sum(axis=1))
    return (np.argmin(distances, axis=0) == np.arange(COMPONENTS)[:, None]).astype(float)
