"""Draw a design's cell means, given draws of one log value a session.

Under flat priors on a mean and its SD, the mean of n values is their average plus  z'e / sqrt(n chi2(n - 2)),  where e
are the residuals and z standard normal. That is the hierarchy's own Gibbs step. Written this way it is linear in the
values, so with the same random numbers the parts of a sum have means that add up in every draw.

A subject's sessions share one z, and their residuals are corrected for leverage (Bell & McCaffrey, 2002). That allows
for any correlation between them, and so for each subject's own level, slopes and responses.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from dberm_pymc.design.regression import freedom_of
from dberm_pymc.parameters import Floats, Ints


class Drawn(NamedTuple):
    """Draws of shape (..., draw, cell), and whether each cell has enough subjects to show how they differ."""

    means: Floats
    known: np.ndarray


class MeanModel:
    """The linear model of one value a session.

    Parameters
    ----------
    basis, cell
        Columns that span the cell means, and each session's cell.
    subject, batches
        Each session's subject, and its level of each kind of batch. Batches that the cells cross are adjusted for.
        Those that the cells are confounded with replace the subjects as the independent units.
    pooled
        Whether the hierarchy pools its SDs. Independent sessions then share one.
    classical
        Whether to give the t test's intervals. A flat prior on the SD leaves one degree of freedom fewer.
    """

    def __init__(
        self, basis: Floats, cell: Ints, subject: Ints, batches: Sequence[Ints], pooled: bool, classical: bool = False
    ) -> None:
        self.rows, self.unit = basis[cell], pd.factorize(subject)[0]
        for labels in batches:
            self._allow_for(pd.factorize(labels)[0])
        self.inverse = np.linalg.pinv(self.rows)
        self.basis = np.pad(basis, [(0, 0), (0, self.rows.shape[1] - basis.shape[1])])
        self.pooled = pooled and self.unit.max() + 1 == len(cell)
        # Clusters keep their own part's spread, which is already more cautious than the hierarchy's pooled one.
        self.lost = 0 if classical or (pooled and not self.pooled) else 1

    def _allow_for(self, batch: Ints) -> None:
        indicators = np.eye(batch.max() + 1)[batch]
        widened = np.hstack([self.rows, indicators[:, 1:] - indicators[:, :1]])
        if np.linalg.matrix_rank(widened, tol=1e-7) == widened.shape[1]:
            self.rows = widened
        elif batch.max() < self.unit.max():
            self.unit = batch

    def draw(self, values: Floats, rng: np.random.Generator) -> Drawn:
        """One draw of the means for each draw of the `values`, which have the shape (..., draw, session)."""
        coefficients = values @ self.inverse.T
        residuals = values - coefficients @ self.rows.T
        if self.pooled:
            errors, unknown = self._pooled_errors(residuals, rng)
        else:
            errors, unknown = self._clustered_errors(residuals, rng)
        known = np.abs(self.basis @ self.inverse[:, unknown]).sum(axis=1) < 1e-9
        return Drawn((coefficients + errors) @ self.basis.T, known)

    def _pooled_errors(self, residuals: Floats, rng: np.random.Generator) -> tuple[Floats, np.ndarray]:
        draws, sessions = residuals.shape[-2:]
        freedom = sessions - self.rows.shape[1]
        columns = [np.sum(residuals * rng.standard_normal((draws, sessions)), axis=-1) for _ in self.inverse]
        root = np.linalg.cholesky(self.inverse @ self.inverse.T)
        chi = np.sqrt(rng.chisquare(max(freedom - self.lost, 1), (draws, 1)))
        return np.stack(columns, axis=-1) @ root.T / chi, np.full(sessions, freedom < 1)

    def _clustered_errors(self, residuals: Floats, rng: np.random.Generator) -> tuple[Floats, np.ndarray]:
        draws = residuals.shape[-2]
        part = self._parts()
        freedom = np.array([freedom_of(self.rows[part == one], self.unit[part == one]) for one in np.unique(part)])
        chi_squared = rng.chisquare(np.maximum(freedom - self.lost, 1), (draws, len(freedom)))
        inflation = np.sqrt(np.maximum(freedom, 0) / chi_squared)
        normals = rng.standard_normal((draws, self.unit.max() + 1))
        weighted = residuals * (normals[:, self.unit] * inflation[:, part])
        return weighted @ self._corrected_inverse().T, freedom[part] < 1

    def _parts(self) -> Ints:
        """For each session, which part of the study it is in. Parts share no unit and no coefficient."""
        units = self.unit.max() + 1
        size = units + self.rows.shape[1]
        session, column = np.nonzero(self.rows)
        links = coo_array((np.ones(len(session)), (self.unit[session], units + column)), (size, size))
        return pd.factorize(connected_components(links, directed=False)[1][self.unit])[0]

    def _corrected_inverse(self) -> Floats:
        """The weights of the residuals. A unit's are too small by the root of one less its leverage."""
        corrected = np.empty_like(self.inverse)
        for sessions in pd.Series(self.unit).groupby(self.unit).indices.values():
            leverage, vectors = np.linalg.eigh(self.rows[sessions] @ self.inverse[:, sessions])
            left = np.where(leverage < 1 - 1e-9, 1 - leverage, np.inf)
            corrected[:, sessions] = self.inverse[:, sessions] @ (vectors / np.sqrt(left)) @ vectors.T
        return corrected
