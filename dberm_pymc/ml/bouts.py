"""What any fit says about single intervals and bouts."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd

from dberm_pymc.data import Data, Session
from dberm_pymc.likelihood.density import outputs, trajectories
from dberm_pymc.likelihood.intervals import Intervals
from dberm_pymc.likelihood.kernel import WITHIN
from dberm_pymc.parameters import DELTA, Floats
from dberm_pymc.variants import Variant


class Fitted(ABC):
    """Either kind of fit: parameters for each responding session of `data`."""

    data: Data
    variant: Variant
    resolution: float

    @property
    @abstractmethod
    def estimates(self) -> Floats:
        """One vector of the nine parameters for each responding session."""

    def parameter_draws(self, count: int, session: int) -> Floats:
        """Up to `count` plausible parameter vectors for one responding session."""
        return self.estimates[session][None][:count]

    def irts(self) -> pd.DataFrame:
        """Every modelled IRT with `p_within`, its probability of lying within a bout."""
        return pd.concat([_labelled(session, table) for session, table in self._classified()], ignore_index=True)

    def bouts(self) -> pd.DataFrame:
        """One row a bout: a run of responses joined by IRTs that more probably lie within a bout than between two."""
        tables = [_labelled(session, _bouts(session.times, table)) for session, table in self._classified()]
        return pd.concat(tables, ignore_index=True)

    def criterion(self, points: int = 50) -> pd.DataFrame:
        """The IRT above which a bout has more probably ended, over time: delta + log(L w / b) / (w - b).

        It is delta where every IRT more probably ends a bout, and infinite where none does.
        """
        tables = []
        for session, theta in zip(self.data.responding, self.estimates, strict=True):
            times = np.linspace(session.start, session.length, points)
            length, w, b = trajectories(theta, times)
            with np.errstate(divide="ignore", invalid="ignore"):
                lag = np.where(length * w > b, np.log(length * w / b) / np.maximum(w - b, 0), 0)
            tables.append(_labelled(session, pd.DataFrame({"time_s": times, "criterion_s": theta[DELTA] + lag})))
        return pd.concat(tables, ignore_index=True)

    def _classified(self) -> list[tuple[Session, pd.DataFrame]]:
        result = []
        for index, session in enumerate(self.data.responding):
            spans, thetas = Intervals.of(session), self.parameter_draws(100, index)
            start, irt = spans.start[~spans.censored], spans.irts
            within = sum(outputs(theta, start, irt, False, self.resolution)[WITHIN] for theta in thetas) / len(thetas)
            result.append((session, pd.DataFrame({"start_s": start, "irt_s": irt, "p_within": within})))
        return result


def _labelled(session: Session, table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({**session.key, **table}, index=table.index)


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
