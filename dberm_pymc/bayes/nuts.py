"""Sample the PyMC model with nutpie: a cross-check of the sweep, and the way to sample an extended model."""

from typing import Any

import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import xarray as xr
from pymc.logprob.transforms import Transform
from pymc.model.transform.conditioning import change_value_transforms

from dberm_pymc.bayes.convergence import diagnose, reported, shortfall
from dberm_pymc.bayes.model import model_of
from dberm_pymc.bayes.posterior import as_tree, state_values
from dberm_pymc.bayes.problem import Problem
from dberm_pymc.bayes.record import Record
from dberm_pymc.bayes.sampling import CHAINS
from dberm_pymc.bayes.sweep.chain import start_chains

_TUNE, _FIRST_DRAWS, _MOST_KEPT = 1000, 1500, 3000


class _Quantile(Transform):
    """Non-centring within bounds: a value becomes the normal score of its quantile in its truncated group density."""

    name, ndim_supp = "quantile", 0

    def _parts(self, inputs: tuple[Any, ...]) -> tuple[Any, Any, Any, Any]:
        mu, sigma, lower, upper = inputs[-4:]
        below = pm.math.invprobit((lower - mu) / sigma)
        return mu, sigma, below, pm.math.invprobit((upper - mu) / sigma) - below

    def forward(self, value: Any, *inputs: Any) -> Any:
        mu, sigma, below, mass = self._parts(inputs)
        # Only starting points come this way, and one far in a tail would be infinite.
        return pm.math.probit((pm.math.invprobit((value - mu) / sigma) - below) / mass).clip(-3, 3)

    def backward(self, value: Any, *inputs: Any) -> Any:
        mu, sigma, below, mass = self._parts(inputs)
        return mu + sigma * pm.math.probit(below + mass * pm.math.invprobit(value))

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        mu, sigma, _, mass = self._parts(inputs)
        return pm.math.log(sigma * mass) + (((self.backward(value, *inputs) - mu) / sigma) ** 2 - value**2) / 2


def _non_centred(model: pm.Model, problem: Problem) -> pm.Model:
    """The same model in coordinates that spare NUTS the funnels of the weakly identified parameters."""
    weak = {"gamma", "alpha", "omega", "c", *["beta"] * ("c" in problem.variant.free)} & set(problem.variant.free)
    transforms = {model[f"log_{name}"]: _Quantile() for name in sorted(weak)}
    return change_value_transforms(model, transforms) if transforms else model


def _compile(model: pm.Model, problem: Problem, seed: int) -> Any:
    """Start where a short run of the sweep ends. Bounds 30 log units apart make jitter absurd for all but the SDs."""
    chain = start_chains(problem, [np.random.default_rng(seed)])[0]
    chain.advance(50, gain=0.2)
    values = state_values(problem, chain.target, chain.state)
    start = {rv.name: values[rv.name] for rv in model.free_RVs if rv.name in values}
    jittered = {rv for rv in model.free_RVs if rv.name not in start or rv.name.startswith("sigma_")}
    return nutpie.compile_pymc_model(model, initial_points=start, jitter_rvs=jittered, freeze_model=False)


def sample_nuts(
    problem: Problem, model: pm.Model | None, seed: int, max_draws: int, progress: bool
) -> tuple[xr.DataTree, pd.DataFrame, Record]:
    """nutpie cannot resume, so a run that has not converged is repeated at greater length, up to `max_draws`."""
    sampled = model or model_of(problem)
    added = [v.name for v in (*sampled.free_RVs, *sampled.deterministics) if v.name not in sampled.dberm_variables]
    compiled = _compile(_non_centred(sampled, problem), problem, seed)
    draws = min(_FIRST_DRAWS, max_draws)
    while True:
        options = {"tune": _TUNE, "chains": CHAINS, "seed": seed, "save_warmup": False, "target_accept": 0.9}
        trace = nutpie.sample(compiled, draws=draws, progress_bar=progress, **options)
        if trace.posterior.sizes["draw"] < draws:  # nutpie swallows Ctrl-C and returns what it has.
            raise KeyboardInterrupt
        thin = -(-draws // _MOST_KEPT)
        kept = trace.isel(draw=slice(None, None, thin))
        posterior = {str(name): values.to_numpy() for name, values in kept.posterior.data_vars.items()}
        tables = [diagnose(*reported(problem, posterior)), *(_diagnose_added(name, posterior[name]) for name in added)]
        diagnostics = pd.concat(tables, ignore_index=True)
        short = shortfall(diagnostics).max()
        if short <= 1 or draws >= max_draws:
            break
        draws = min(int(draws * np.clip(1.5 * short, 2, 6)), max_draws)
    divergences = int(kept.sample_stats["diverging"].sum())
    record = Record("nutpie", seed, _TUNE + draws, thin, divergences, extended=model is not None)
    return _with_additions(as_tree(problem, posterior), kept, added), diagnostics, record


def _with_additions(idata: xr.DataTree, trace: xr.DataTree, added: list[str]) -> xr.DataTree:
    """Copy the user's own variables, and the sampler's statistics, from nutpie's trace."""
    renumbered = {"draw": np.arange(trace.posterior.sizes["draw"])}
    own = trace.posterior.to_dataset()[added].assign_coords(renumbered)
    statistics = trace.sample_stats.to_dataset()[["diverging", "energy"]].assign_coords(renumbered)
    idata["posterior"] = idata["posterior"].to_dataset().merge(own, join="outer")
    idata["sample_stats"] = statistics.drop_attrs()
    return idata


def _diagnose_added(name: str, draws: np.ndarray) -> pd.DataFrame:
    columns = draws.reshape(*draws.shape[:2], -1).transpose(2, 0, 1).astype(float)
    varying = np.flatnonzero(np.ptp(columns, axis=(1, 2)) > 0)
    return diagnose([(name, str(index)) for index in varying], columns[varying]) if len(varying) else pd.DataFrame()
