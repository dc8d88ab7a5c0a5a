"""The measures of whole groups: each session's draws, carried to the design's cells."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dberm_pymc.design import Design
from dberm_pymc.design.formulas import batch_labels
from dberm_pymc.design.means import MeanModel
from dberm_pymc.design.subsets import MEASURE, measure_design
from dberm_pymc.errors import InputError
from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.variables import Posterior
from dberm_pymc.measures import MEASURES
from dberm_pymc.parameters import HALF_LIVES, NAMES, Floats, Ints
from dberm_pymc.results.session_measures import (
    OwnMeasure,
    log_measures,
    log_own_measure,
    log_recovery,
    stated_span,
    successions,
)
from dberm_pymc.sampler.convergence import diagnose

# The chains and draws of a measure that needs no model.
_PLAIN_DRAWS = (4, 2000)


@dataclass(frozen=True, eq=False)
class Measured:
    """One measure or source.

    Attributes
    ----------
    sessions, design
        The sessions that have it, as indices among all those in the model, and their design.
    logs
        Those sessions' log values, of the shape (chain, draw, session); None if a session has no value of its own.
    mu
        The log cell means, of the shape (chain, draw, cell).
    known
        Whether each cell has enough subjects to show how they differ.
    """

    name: str
    sessions: Ints
    design: Design
    logs: Floats | None
    mu: Floats
    known: np.ndarray

    @property
    def modelled(self) -> bool:
        """Whether it comes from the chains."""
        return self.name not in MEASURES or MEASURES[self.name].modelled

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """Those of each cell mean."""
        return diagnose([(self.name, cell) for cell in self.design.cells], self.mu.transpose(2, 0, 1))


@dataclass(frozen=True, eq=False)
class Measurer:
    """The measures of one posterior. They are a function of its draws and the `seed`."""

    problem: Problem
    posterior: Posterior
    seed: int

    @cached_property
    def _of_curves(self) -> tuple[dict[str, Measured], dict[str, Measured]]:
        measures, sources = log_measures(self.problem, self.posterior)
        return self._carry(measures, self._responding), self._carry(sources, self._responding)

    @property
    def _responding(self) -> Ints:
        return np.flatnonzero(self.problem.design.responded)

    @property
    def sources(self) -> dict[str, Measured]:
        """The parts of the log mean rate."""
        return self._of_curves[1]

    @cached_property
    def measures(self) -> dict[str, Measured]:
        """All that the study and the variant have."""
        return self._responses() | {"responders": self._responders()} | self._of_curves[0] | self._recovery()

    @property
    def shown(self) -> list[str]:
        """The names of the measures, but for the share of responders if all responded."""
        everyone = all(self.problem.design.responded)
        return [name for name in self.measures if not (everyone and name == "responders")]

    def including(self, own: Mapping[str, OwnMeasure] | None) -> list[Measured]:
        """`measures`, and then the user's."""
        if own is not None and not isinstance(own, Mapping):
            raise InputError("Give measures by name, as in measures={'bout_size': lambda p: 1 + p['L0']}.")
        logs = {}
        for name, measure in (own or {}).items():
            if name in (*NAMES, *HALF_LIVES, *MEASURES):
                raise InputError(f"There is already a row called '{name}'. Give your measure another name.")
            logs[name] = log_own_measure(self.problem, self.posterior, name, measure)
        return [*self.measures.values(), *self._carry(logs, self._responding).values()]

    def _carry(self, logs: Mapping[str, Floats], sessions: Ints, plain: bool = False) -> dict[str, Measured]:
        """Every measure gets the same random numbers, so that the sources add up to the whole."""
        if not logs:
            return {}
        design = measure_design(self.problem.design, sessions)
        model = self._model(design, sessions, plain)
        found = {}
        for name, values in logs.items():
            drawn = model.draw(values.reshape(-1, len(sessions)), np.random.default_rng(self.seed))
            mu = drawn.means.reshape(*values.shape[:2], -1)
            found[name] = Measured(name, sessions, design, values, mu, drawn.known)
        return found

    def _model(self, design: Design, sessions: Ints, plain: bool) -> MeanModel:
        """A `plain` measure is compared as a t test would. The others follow the hierarchy."""
        whole, table = self.problem.design, self.problem.everyone.descriptors()
        columns = [term.column for term in whole.random_effects.values() if term.column]
        batches = [pd.factorize(batch_labels(column, table)[1])[0][sessions] for column in columns]
        cell, subject = np.asarray(design.cell), np.asarray(design.subject)
        pooled = plain or not whole.independent_groups
        return MeanModel(design.basis(MEASURE), cell, subject, batches, pooled, classical=plain)

    def _responses(self) -> dict[str, Measured]:
        """Each count, scaled to the stated length. Half a response keeps the logarithm of a silent session finite."""
        sessions = self.problem.everyone.sessions
        first, last = stated_span(self.problem.data)
        rates = [(len(session.times) + 0.5) / max(session.length - session.start, 1.0) for session in sessions]
        logs = np.broadcast_to(np.log(rates) + np.log(last - first), (*_PLAIN_DRAWS, len(sessions)))
        return self._carry({"responses": logs}, np.arange(len(sessions)), plain=True)

    def _responders(self) -> Measured:
        """Each cell's share of responding sessions, under Jeffreys' prior. Each subject counts once in a cell."""
        whole = self.problem.design
        sessions = np.arange(len(whole.cell))
        table = pd.DataFrame({"cell": whole.cell, "subject": whole.subject, "responded": whole.responded})
        by_cell = table.groupby(["cell", "subject"])["responded"].mean().groupby("cell")
        responders, subjects = by_cell.sum().to_numpy(), by_cell.size().to_numpy()
        rng = np.random.default_rng(self.seed)
        shares = rng.beta(responders + 0.5, subjects - responders + 0.5, (*_PLAIN_DRAWS, len(subjects)))
        known = np.ones(len(subjects), dtype=bool)
        return Measured("responders", sessions, measure_design(whole, sessions), None, np.log(shares), known)

    def _recovery(self) -> dict[str, Measured]:
        everyone = self.problem.everyone
        pairs = successions(everyone) if self.problem.variant.decays else []
        if not pairs:
            return {}
        place = {session: index for index, session in enumerate(everyone.sessions)}
        logs = np.stack([log_recovery(self.problem, self.posterior, *pair) for pair in pairs], axis=-1)
        return self._carry({"recovery": logs}, np.array([place[after] for _, after in pairs]))
