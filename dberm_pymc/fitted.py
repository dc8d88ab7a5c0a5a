"""What either kind of fit, hierarchical or maximum-likelihood, says about single intervals and bouts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dberm_pymc.data import Data, Session
from dberm_pymc.likelihood.density import outputs
from dberm_pymc.likelihood.intervals import Intervals
from dberm_pymc.likelihood.kernel import STRAYED, WITHIN
from dberm_pymc.parameters import DELTA, STRAY, Floats
from dberm_pymc.variants import Variant


class Fitted(ABC):
    """Either kind of fit: parameters for each responding session of `data`."""

    data: Data
    variant: Variant
    resolution: float

    @property
    @abstractmethod
    def estimates(self) -> Floats:
        """One vector of the parameters for each responding session."""

    def parameter_draws(self, count: int, session: int) -> Floats:
        """Up to `count` plausible parameter vectors for one responding session."""
        return self.estimates[session][None][:count]

    @property
    def members(self) -> dict[str, list[int]]:
        """For each group that has any, the indices of its responding sessions."""
        found: dict[str, list[int]] = {}
        for index, session in enumerate(self.data.responding):
            found.setdefault(self.group_of(session), []).append(index)
        return found

    def group_of(self, session: Session) -> str:
        """The row of the group table that a session falls under."""
        return session.group

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table with the columns ``subject`` and ``session``, followed by the design's factors."""
        return table

    def irts(self) -> pd.DataFrame:
        """Every modelled IRT, with its probabilities of ending no bout (`p_within`) and of being a stray."""
        return self._joined([_keyed(session, table) for session, table in self._classified])

    def bouts(self) -> pd.DataFrame:
        """One row a bout: a run of responses joined by IRTs that more probably lie within a bout than between two."""
        return self._joined([_keyed(session, _bouts(session.times, table)) for session, table in self._classified])

    def criterion(self, points: int = 50) -> pd.DataFrame:
        """The IRT above which a bout has more probably ended, over time.

        In the paper's model it is delta + log(L w / b) / (w - b). It is delta where every IRT more probably ends a
        bout, and infinite where none does.
        """
        tables = []
        for session, theta in zip(self.data.responding, self.estimates, strict=True):
            times = np.linspace(session.start, session.length, points)
            tables.append(_keyed(session, pd.DataFrame({"time_s": times, "criterion_s": _criteria(theta, times)})))
        return self._joined(tables)

    def _joined(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        return self.labelled(pd.concat(tables, ignore_index=True))

    def strays(self) -> pd.DataFrame:
        """The rows of `irts` that are more probably strays than not."""
        irts = self.irts()
        return irts[irts["p_stray"] > 0.5].reset_index(drop=True)

    @cached_property
    def _classified(self) -> list[tuple[Session, pd.DataFrame]]:
        result = []
        for index, session in enumerate(self.data.responding):
            spans, thetas = Intervals.of(session), self.parameter_draws(100, index)
            start, irt = spans.start[~spans.censored], spans.irts
            shares = (outputs(theta, start, irt, False, self.resolution)[[WITHIN, STRAYED]] for theta in thetas)
            within, stray = np.sum(list(shares), axis=0) / len(thetas)
            table = pd.DataFrame({"start_s": start, "irt_s": irt, "p_within": within, "p_stray": stray})
            result.append((session, table))
        return result


@dataclass(frozen=True, eq=False)
class Excerpt(Fitted):
    """What the plots of single sessions need of a fit: little enough to send to other processes."""

    data: Data
    variant: Variant
    resolution: float
    medians: Floats
    draws: list[Floats]
    groups: dict[Session, str]

    @classmethod
    def of(cls, fit: Fitted, count: int) -> "Excerpt":
        """With `count` draws of each session."""
        draws = [fit.parameter_draws(count, index) for index in range(len(fit.data.responding))]
        groups = {session: fit.group_of(session) for session in fit.data.responding}
        return cls(fit.data, fit.variant, fit.resolution, fit.estimates, draws, groups)

    @property
    def estimates(self) -> Floats:
        """Those of the fit."""
        return self.medians

    def parameter_draws(self, count: int, session: int) -> Floats:
        """Up to `count` of the draws that were kept."""
        return self.draws[session][:count]

    def group_of(self, session: Session) -> str:
        """As in the fit."""
        return self.groups[session]


def _keyed(session: Session, table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({**session.key, **table}, index=table.index)


def _criteria(theta: Floats, times: Floats) -> Floats:
    """The longest IRT at each time that more probably lies within a bout: bracketed on a grid, then bisected."""
    theta = np.where(np.arange(len(theta)) == STRAY, 0.0, theta)

    def within(lags: Floats) -> np.ndarray:
        starts = np.broadcast_to(times[:, None], lags.shape)
        shares = outputs(theta, starts.ravel(), theta[DELTA] + lags.ravel(), False, 0.0)[WITHIN]
        return shares.reshape(lags.shape) > 0.5

    grid = np.geomspace(1e-9, 1e9, 600)
    inside = within(np.tile(grid, (len(times), 1)))
    last = len(grid) - 1 - inside[:, ::-1].argmax(axis=1)
    low, high = grid[last], grid[np.minimum(last + 1, len(grid) - 1)]
    for _ in range(40):
        middle = (low + high) / 2
        longer = within(middle[:, None])[:, 0]
        low, high = np.where(longer, middle, low), np.where(longer, high, middle)
    return theta[DELTA] + np.select([inside[:, -1], inside.any(axis=1)], [np.inf, low], 0.0)


def _bouts(times: Floats, irts: pd.DataFrame) -> pd.DataFrame:
    start, within = irts["start_s"].to_numpy(), irts["p_within"].to_numpy() > 0.5
    # Tied stamps start several intervals at one time; they keep their order.
    index = np.searchsorted(times, start) + np.arange(len(start)) - np.searchsorted(start, start)
    joined = np.zeros(len(times), dtype=bool)
    joined[index[within]] = True
    last = np.flatnonzero(~joined)
    first = np.append(0, last[:-1] + 1)
    numbers = np.arange(1, len(last) + 1)
    return pd.DataFrame({"bout": numbers, "start_s": times[first], "end_s": times[last], "responses": last - first + 1})
