"""The sweep as a step method for `pm.sample`."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pymc as pm
from pymc.pytensorf import compile as compile_graph
from pymc.step_methods.compound import BlockedStep
from pytensor.graph import graph_replace

from dberm_pymc.errors import InputError
from dberm_pymc.model.building import added_names, problem_of
from dberm_pymc.parameters import Floats
from dberm_pymc.sampler.chain import STAGES, Chain, start_chains, tuner_of
from dberm_pymc.sampler.density import log_posterior
from dberm_pymc.sampler.layout import set_state, state_values

# A single chain has fewer draws to learn from than `fit`'s four, so its stages are longer.
_LESSONS = np.cumsum([3 * sweeps for sweeps, _ in STAGES]).tolist()


class SweepStep(BlockedStep):
    """One sweep a step, for ``pm.sample``.

    The sweep has its own compiled copy of the log-density, so it refuses a model that is not `build_model`'s.

    Examples
    --------
    >>> model = dberm.build_model(data, "berm")
    >>> pm.sample(step=dberm.SweepStep(model=model), model=model)
    """

    name = "dberm_sweep"
    stats_dtypes_shapes: ClassVar[dict[str, Any]] = {}

    def __init__(
        self, vars: Any = None, *, model: pm.Model | None = None, blocked: bool = True, rng: Any = None
    ) -> None:
        model = pm.modelcontext(model)
        self.problem, self.vars, self.tune = problem_of(model), model.value_vars, True
        if vars is not None or added_names(model):
            raise InputError(
                "The sweep samples exactly build_model's model. For an extended one, use fit(model=model)."
            )
        self.names = [rv.name for rv in model.free_RVs]
        self.to_values = compile_graph(self.vars, model.replace_rvs_by_values(model.free_RVs))
        self.to_point = _unconstraining(model)
        self.setup_chain(np.random.default_rng(0), 0, 0)
        self._check_density(model)
        self.setup_chain(np.random.default_rng(rng), 0, 0)

    def setup_chain(self, rng: np.random.Generator, tune: int, draws: int) -> None:
        """Start afresh for each chain."""
        super().setup_chain(rng, tune, draws)
        self.chain: Chain = start_chains(self.problem, [self.rng])[0]
        self.tuner, self.history = tuner_of([self.chain]), list[Floats]()

    def step(self, point: Mapping[str, Any]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """Sweep from `point`."""
        self._set(dict(zip(self.names, self.to_values(*(point[var.name] for var in self.vars)), strict=True)))
        learning = self.tune and len(self.history) < _LESSONS[-1]
        draw = self.chain.advance(1, gain=0.15 * learning)[0]
        if learning:
            self.history.append(draw)
            if len(self.history) in _LESSONS[1:]:
                since = _LESSONS[_LESSONS.index(len(self.history)) - 1]
                self.tuner.learn(np.array([self.history[since:]]), np.array([self.history[_LESSONS[0] :]]))
        return {**point, **self._point()}, [{}]

    def _point(self) -> dict[str, Floats]:
        values = state_values(self.problem, self.chain.target, self.chain.state)
        transformed = self.to_point(*(values[name] for name in self.names))
        return {var.name: value for var, value in zip(self.vars, transformed, strict=True)}

    def _set(self, values: Mapping[str, Floats]) -> None:
        set_state(self.problem, self.chain.target, self.chain.state, values)
        if not np.isfinite(self.chain.state.log_likelihood).all():
            raise InputError("The starting point is impossible under the data. Leave out initvals.")

    def _check_density(self, model: pm.Model) -> None:
        """Data changed with `pm.set_data` leave the variables as they were, so compare the densities too."""
        log_density, gaps = model.compile_logp(jacobian=False), []
        for _ in range(3):
            self.chain.advance(3)
            gaps.append(log_density(self._point()) - log_posterior(self.chain.target, self.chain.state))
        size = sum(map(len, self.problem.intervals)) + np.abs(self.chain.state.log_likelihood).sum()
        if not np.ptp(gaps) < 1e-3 + 1e-6 * size:  # The sweep's likelihood has single precision.
            raise InputError("The model's density is no longer build_model's. Build it again from the new data.")


def _unconstraining(model: pm.Model) -> Any:
    inputs = {rv: rv.type() for rv in model.free_RVs}
    transforms = [(rv, model.rvs_to_transforms[rv]) for rv in model.free_RVs]
    outputs = [rv if transform is None else transform.forward(rv, *rv.owner.inputs) for rv, transform in transforms]
    return compile_graph(list(inputs.values()), graph_replace(outputs, inputs))
