"""Least squares on one value a session."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from dberm_pymc.design.contrasts import Contrast
from dberm_pymc.parameters import Floats, Ints


def freedom_of(rows: Floats, cluster: Ints) -> int:
    """The number of clusters, less that of the coefficients which only comparisons between clusters inform."""
    cluster_means = pd.DataFrame(rows).groupby(cluster).transform("mean").to_numpy()
    within = np.linalg.matrix_rank(rows - cluster_means, tol=1e-9)
    between = np.linalg.matrix_rank(rows, tol=1e-9) - within
    return int(len(np.unique(cluster)) - between)


class Regression:
    """The fit of `values` by cell means in the span of `basis`.

    Sessions that share a `cluster` are not independent, and then the standard errors are clustered.
    """

    def __init__(self, basis: Floats, cell: Ints, cluster: Ints, values: Floats) -> None:
        self.values, self.cluster = values, cluster
        rows = basis[cell]
        self.hat = basis @ np.linalg.pinv(rows)
        self.errors = values - (self.hat @ values)[cell]
        self.sd = float(np.sqrt(self.errors @ self.errors / max(len(values) - rows.shape[1], 1)))
        self.freedom = freedom_of(rows, cluster)

    def weights(self, contrast: Contrast) -> Floats:
        """What each session's value counts for in a contrast."""
        return contrast.cells @ self.hat

    def estimate(self, contrast: Contrast) -> tuple[float, float]:
        """A contrast and its standard error, which is NaN if the values do not vary or are too few."""
        weights = self.weights(contrast)
        error = self.sd * float(np.linalg.norm(weights))
        if self.cluster.max() + 1 < len(self.values):
            sums = np.bincount(self.cluster, weights * self.errors)
            error = float(np.sqrt(sums @ sums * len(sums) / max(self.freedom, 1)))
        return float(weights @ self.values), error if self.freedom > 0 and error > 1e-12 else np.nan

    def anova(self) -> float:
        """The p value of the F test that independent groups have one mean."""
        between = len(self.hat) - 1
        explained = len(self.values) * np.var(self.values - self.errors)
        return float(fdtrc(between, self.freedom, explained / between / self.sd**2))
