"""Sample the PyMC model with nutpie: a cross-check of the sweep, and the way to sample an extended model."""

from typing import Any

import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import xarray as xr

from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.variables import as_tree
from dberm_pymc.model.building import added_names, model_of
from dberm_pymc.results.record import Record
from dberm_pymc.sampler.chain import start_chains
from dberm_pymc.sampler.convergence import diagnose, reported, shortfall
from dberm_pymc.sampler.layout import state_values
from dberm_pymc.sampler.sampling import CHAINS

_TUNE, _FIRST_DRAWS, _MOST_KEPT = 1000, 1500, 3000


def _compile(model: pm.Model, problem: Problem, seed: int) -> Any:
    """Start where a short run of the sweep ends, which is nearer the main mode than the model's own start is."""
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
    added = [v.name for v in (*sampled.free_RVs, *sampled.deterministics) if v.name in added_names(sampled)]
    compiled = _compile(sampled, problem, seed)
    draws = min(_FIRST_DRAWS, max_draws)
    while True:
        options = {"tune": _TUNE, "chains": CHAINS, "seed": seed, "save_warmup": False, "target_accept": 0.9}
        trace = nutpie.sample(compiled, draws=draws, progress_bar=progress, **options)
        if _interrupted(trace, draws, f"log_{problem.variant.free[0]}"):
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


def _interrupted(trace: xr.DataTree, draws: int, variable: str) -> bool:
    """nutpie swallows Ctrl-C, and returns what it has: too few draws, or chains that are padded with NaN."""
    return trace.posterior.sizes["draw"] < draws or bool(trace.posterior[variable].isnull().any())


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
