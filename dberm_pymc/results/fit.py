"""A finished hierarchical fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from dberm_pymc.arguments import as_list, is_path
from dberm_pymc.data import Data, Session
from dberm_pymc.design import contrasts as contrasts_of
from dberm_pymc.errors import InputError
from dberm_pymc.files import PathLike
from dberm_pymc.fitted import Fitted
from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.variables import Posterior, individual_draws, session_draws
from dberm_pymc.ml.fitting import MLFit, fit_ml
from dberm_pymc.ml.selection import Selection
from dberm_pymc.ml.two_stage import two_stage
from dberm_pymc.parameters import COUNT, Floats
from dberm_pymc.results import storage, tables
from dberm_pymc.results.curves import curves
from dberm_pymc.results.effects import Judge
from dberm_pymc.results.labels import Labels
from dberm_pymc.results.measured import Measurer
from dberm_pymc.results.pointwise import LOO_DRAWS, with_log_likelihood
from dberm_pymc.results.record import Record
from dberm_pymc.results.session_measures import OwnMeasure
from dberm_pymc.results.sources import sources
from dberm_pymc.results.verdicts import Standard
from dberm_pymc.sampler.convergence import LEVEL, explain_failure, far_off, shortfall
from dberm_pymc.variants import Variant

type OwnMeasures = Mapping[str, OwnMeasure] | None

# NUTS diverges now and then on this posterior even when it agrees with the sweep; beyond this share it is not trusted.
MOST_DIVERGENT = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Fitted):
    """Draws from the posterior of Eq. A.8, and all that is needed to report them.

    Attributes
    ----------
    idata
        The draws, for any ArviZ function.
    diagnostics
        R-hat, bulk and tail ESS and Geweke's z of everything that is reported.
    record
        How the draws were made: sampler, seed, sweeps and library versions.
    selection
        The AICc selection that led to the variant, if one did.
    """

    problem: Problem
    idata: xr.DataTree
    diagnostics: pd.DataFrame
    record: Record
    selection: Selection | None = None
    ml_fits: dict[str, MLFit] = field(default_factory=dict)

    @property
    def data(self) -> Data:  # type: ignore[override]
        """The data that were fitted."""
        return self.problem.data

    @property
    def variant(self) -> Variant:  # type: ignore[override]
        """Which parameters are free."""
        return self.problem.variant

    @property
    def resolution(self) -> float:  # type: ignore[override]
        """The clock's tick that the likelihood used, in seconds."""
        return self.problem.resolution

    @property
    def failure(self) -> str:
        """Why the draws cannot be trusted and what to try; empty if they can."""
        if shortfall(self.diagnostics).max() > 1:
            return explain_failure(self.diagnostics)
        if self._divergent_share <= MOST_DIVERGENT:
            return ""
        advice = "Try weak priors or fewer parameters."
        return f"NUTS diverged in {self._divergent_share:.0%} of its draws, so no verdicts are given. {advice}"

    @property
    def _divergent_share(self) -> float:
        sizes = self.idata.posterior.sizes
        return self.record.divergences / (sizes["chain"] * sizes["draw"])

    @property
    def standard(self) -> Standard:
        """The level of the intervals, and any margin of equivalence, that the fit was asked for."""
        return Standard(self.record.options.get("level", LEVEL), self.record.options.get("margin"))

    @property
    def converged(self) -> bool:
        """Whether R-hat is at most 1.01, and bulk and tail ESS at least 400, for everything reported."""
        return not self.failure

    @cached_property
    def posterior(self) -> Posterior:
        """The draws as NumPy arrays by name."""
        return {str(name): values.to_numpy() for name, values in self.idata.posterior.data_vars.items()}

    @property
    def ml(self) -> MLFit:
        """The maximum-likelihood fit of the same variant, made when first needed and saved with the fit."""
        if self.variant.name not in self.ml_fits:
            self.ml_fits[self.variant.name] = fit_ml(self.data, self.variant, resolution=self.resolution)
        return self.ml_fits[self.variant.name]

    @property
    def selected_ml(self) -> MLFit:
        """The maximum-likelihood fit of AICc's choice; without a selection, that of the variant."""
        return self.selection.fits[self.selection.best] if self.selection else self.ml

    @cached_property
    def estimates(self) -> Floats:
        """Posterior medians: one vector of the parameters for each responding session."""
        medians = {f"log_{name}": np.median(self.posterior[f"log_{name}"], axis=(0, 1)) for name in self.variant.free}
        return individual_draws(self.problem, medians)[: len(self.data.responding)]

    def parameter_draws(self, count: int, session: int) -> Floats:
        """`count` evenly spaced draws of one responding session's parameters."""
        draws = session_draws(self.problem, self.posterior, session).reshape(-1, COUNT)
        return draws[np.linspace(0, len(draws) - 1, count).astype(int)]

    @cached_property
    def measurer(self) -> Measurer:
        """The draws of the measures and the sources."""
        return Measurer(self.problem, self.posterior, self.record.seed)

    @cached_property
    def labels(self) -> Labels:
        """The design's factors, for each group and session."""
        return Labels(self.problem)

    @property
    def members(self) -> dict[str, list[int]]:
        """For each group that has any, in the design's order, the indices of its responding sessions."""
        found = super().members
        return {label: found[label] for label in self.labels.groups.index if label in found}

    def group_of(self, session: Session) -> str:
        """The row of the group table that a session falls under."""
        return self.labels.group_of[session]

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table with the columns ``subject`` and ``session``, followed by the design's factors."""
        return self.labels.by_session(table)

    def groups(self, *, level: float | None = None, measures: OwnMeasures = None) -> pd.DataFrame:
        """Each group's median parameters, half-lives and measures with their intervals, as in ``groups.csv``.

        Parameters
        ----------
        level
            The probability of the intervals, in place of the one that the fit was made with.
        measures
            Further measures by name. Each is a function of a mapping from the parameters' names to arrays of one
            session's draws, in seconds and per second, and must give numbers above 0.

        Examples
        --------
        >>> fit.groups(measures={"bout_size": lambda p: 1 + p["L0"]})
        """
        if level is None and measures is None:
            return self._groups.copy()
        measured, standard = self.measurer.including(measures), self._judged_by(level)
        table = tables.groups(self.problem, self.posterior, self.diagnostics, measured, self.converged, standard)
        return self.labels.by_group(table)

    @cached_property
    def _groups(self) -> pd.DataFrame:
        return self.groups(measures={})

    def effects(
        self,
        contrasts: Sequence[str] = (),
        *,
        level: float | None = None,
        margin: float | None = None,
        measures: OwnMeasures = None,
    ) -> pd.DataFrame:
        """The ratios of the groups' medians, with intervals and verdicts, as in ``effects.csv``.

        Parameters
        ----------
        contrasts
            Further ratios, such as ``"high / low"`` or ``"drug, female / saline, female"``.
        level, margin
            The probability of the intervals and the margin of equivalence, in place of the fit's own.
        measures
            Further measures, as for `groups`.

        Examples
        --------
        >>> fit.effects(level=0.9, margin=1.25).query("parameter == 'mean_rate'")
        """
        named = as_list(contrasts)
        if not named and level is None and margin is None and measures is None:
            return self._effects.copy()
        judge = self._judge(named, self._judged_by(level, margin))
        return judge.effects(self.posterior, self.diagnostics, self.measurer.including(measures))

    @cached_property
    def _effects(self) -> pd.DataFrame:
        return self.effects(measures={})

    def sources(self, contrasts: Sequence[str] = (), *, level: float | None = None) -> pd.DataFrame:
        """Each group's decline, and each difference in mean rate, split among the components, as in ``sources.csv``.

        In every draw, a group's three ratios multiply to its persistence, and a contrast's seven to its ratio of mean
        rates. `contrasts` and `level` are as for `effects`.

        Examples
        --------
        >>> fit.sources().query("kind == 'difference'")
        """
        named = as_list(contrasts)
        if not named and level is None:
            return self._sources.copy()
        return sources(self.measurer, self._judge(named, self._judged_by(level)))

    @cached_property
    def _sources(self) -> pd.DataFrame:
        return self.sources(level=self.standard.level)

    def curves(self, times: ArrayLike | None = None, *, level: float | None = None) -> pd.DataFrame:
        """L, w, b and the overall rate of each group's animals: their median at each time, with its interval.

        Parameters
        ----------
        times
            Seconds from the session's start; by default, 61 that span it.
        level
            The probability of the intervals, in place of the fit's own.

        Examples
        --------
        >>> fit.curves([0, 600, 1800]).query("curve == 'b'")
        """
        return self.labels.by_group(curves(self, times, self._judged_by(level), self.record.seed))

    def subjects(self, *, level: float | None = None, measures: OwnMeasures = None) -> pd.DataFrame:
        """Each session's parameters and measures with their intervals, as in ``subjects.csv``.

        `level` and `measures` are as for `groups`.

        Examples
        --------
        >>> fit.subjects().query("parameter == 'persistence'")
        """
        measured, standard = self.measurer.including(measures), self._judged_by(level)
        return self.labelled(tables.subjects(self.problem, self.posterior, measured, self.converged, standard))

    def _judge(self, named: Sequence[str], standard: Standard) -> Judge:
        if named:
            contrasts_of(self.problem.design, "b0", named)  # Refuses one that names no level.
        trusted = self._divergent_share <= MOST_DIVERGENT and not far_off(self.diagnostics)
        return Judge(self.problem, standard, [*self.problem.named, *named], trusted)

    def _judged_by(self, level: float | None, margin: float | None = None) -> Standard:
        own = self.standard
        return Standard.checked(own.level if level is None else level, own.margin if margin is None else margin)

    def two_stage(self) -> pd.DataFrame:
        """The effects from the maximum-likelihood estimates, under AICc's choice if any, as in ``two_stage.csv``."""
        ml = self.selected_ml
        thetas = ml.thetas
        if any(len(session.times) for session in self.problem.earlier):
            earlier = fit_ml(Data(self.problem.earlier), ml.variant, resolution=self.resolution)
            thetas = np.vstack([thetas, earlier.thetas])
        return two_stage(self.problem.design, thetas, ml.variant.pooled, self.problem.named, self.standard.level)

    def with_log_likelihood(self, draws: int = LOO_DRAWS) -> xr.DataTree:
        """`idata` thinned to about `draws`, with each interval's log-likelihood, for ``az.loo`` and ``az.compare``."""
        return with_log_likelihood(self.problem, self.idata, draws, not self.record.extended)

    def save(self, path: PathLike) -> None:
        """Write the whole fit to a netCDF file for `dberm.load`. A failed write leaves an old file as it was."""
        storage.save(storage.Contents(*(getattr(self, name) for name in storage.Contents._fields)), path)

    def _status(self) -> str:
        return f"DBERM ({self.variant}) for {self.data!r}. {self.failure or 'The chains converged.'}"

    def __repr__(self) -> str:
        ratios = self.effects().iloc[:, :6]
        table = ratios if len(ratios) else self.groups().iloc[:, :6]
        return f"{self._status()}\n{table.to_string(index=False, float_format='%.3g')}"

    def _repr_html_(self) -> str:
        shown = [
            self.groups()[["group", "parameter", "median", "lower", "upper", "unit", "note"]],
            self.effects().iloc[:, :7],
        ]
        html = [table.to_html(index=False, float_format="%.3g") for table in shown if len(table)]
        return f"<p>{escape(self._status())}</p>{''.join(html)}"


def load(path: PathLike) -> Fit:
    """Restore a saved fit, without sampling and without running anything that the file holds.

    Parameters
    ----------
    path
        A ``fit.nc`` that this or any earlier release wrote.

    Examples
    --------
    >>> fit.save("fit.nc")
    >>> dberm.load("fit.nc")
    """
    return Fit(*storage.load(path))


def as_fit(fit: Any) -> Fit:
    """A fit, loaded if it is given as a path."""
    if is_path(fit):
        return load(fit)
    if not isinstance(fit, Fit):
        raise InputError(f"Expected the result of dberm.fit or a saved fit's file, not a {type(fit).__name__}.")
    return fit
