"""A first guess at a session's parameters, for a search or a chain to start from."""

import numpy as np

from dberm_pymc.likelihood.intervals import Intervals
from dberm_pymc.parameters import ALPHA, B0, BETA, DELTA, GAMMA, L0, OMEGA, PARAMETERS, STRAY, W0, C, Floats


def rough_estimate(spans: Intervals, resolution: float, session_length: float, strays: int = 0) -> Floats:
    """Positive values of every parameter in about the right place, if the shortest `strays` IRTs are strays."""
    span = max(session_length, 1.0)
    theta = np.array([parameter.typical for parameter in PARAMETERS.values()])
    shortest = np.sort(spans.irts)[strays:].min(initial=np.inf)
    theta[DELTA] = min(0.5 * (shortest + resolution), 0.2)
    if strays:
        theta[DELTA] = min(0.9 * shortest, 0.2)
        theta[STRAY] = strays / len(spans)

    lags = np.sort(np.append(spans.duration - theta[DELTA], 1.0).clip(resolution / 2 + 1e-3))
    theta[B0] = 1 / lags[len(lags) // 2 :].mean()
    theta[W0] = max(0.7 / lags[len(lags) // 4], 3 * theta[B0])
    theta[L0] = 1.0
    theta[[GAMMA, ALPHA]] = 0.2 / span
    theta[BETA] = 2 / span
    theta[C] = 0.2 * span
    theta[OMEGA] = 0.05 * theta[B0]
    return theta
