"""General samplers on the posterior of independent groups at resolution 0, under the paper's priors.

`numpyro` samples a plain JAX statement of it. `nutpie` samples the PyMC model of `dberm.build_model`. Each returns
draws of every mu and sigma, of the shape (chain, draw, group), and its count of divergences.
"""

import numpy as np

import dberm_pymc as dberm
from dberm_pymc.hierarchy.problem import pose
from dberm_pymc.parameters import BUILD_ORDER, PAPERS, PARAMETERS, SIGMA_BOUNDS

CHAINS, TUNE, DRAWS = 4, 500, 1000
START = {"delta": 0.05, "L0": 1.0, "w0": 1.5, "b0": 0.1, "beta": 1e-3}


def nutpie(data, variant, seed):
    import nutpie

    compiled = nutpie.compile_pymc_model(dberm.build_model(data, variant, resolution=0))
    trace = nutpie.sample(compiled, tune=TUNE, draws=DRAWS, chains=CHAINS, seed=seed, progress_bar=False)
    return _of_groups(trace.posterior.data_vars), int(trace.sample_stats["diverging"].sum())


def numpyro(data, variant, seed):
    import numpyro

    numpyro.set_host_device_count(CHAINS)
    numpyro.enable_x64()
    import jax
    from numpyro import infer

    problem = pose(data, variant, resolution=0)
    groups, subjects = len(problem.design.cells), len(problem.intervals)
    start = {f"sigma_{name}": np.full(groups, 0.7) for name in PAPERS}
    start |= {f"place_{name}": np.full(subjects, 0.5) for name in PAPERS}
    for name in PAPERS:
        level = np.log(START.get(name, PARAMETERS[name].typical))
        start[f"mu_{name}"] = np.full(groups, level)
        if name in problem.variant.free:
            start[f"log_{name}"] = np.minimum(level, problem.upper_bounds(name) - 0.1)
    kernel = infer.NUTS(_model, init_strategy=infer.init_to_value(values=start))
    run = infer.MCMC(kernel, num_warmup=TUNE, num_samples=DRAWS, num_chains=CHAINS, progress_bar=False)
    run.run(jax.random.key(seed), problem, extra_fields=["diverging"])
    return _of_groups(run.get_samples(group_by_chain=True)), int(run.get_extra_fields()["diverging"].sum())


def _of_groups(draws):
    return {name: np.asarray(values) for name, values in draws.items() if name.startswith(("mu_", "sigma_"))}


def _model(problem):
    import jax.numpy as jnp
    import numpyro

    logs = {}
    for name in BUILD_ORDER:
        if name in problem.variant.free:
            logs[name] = _individuals(problem, name, logs)

    spans = problem.intervals
    owner = np.repeat(np.arange(len(spans)), [len(one) for one in spans])
    start, duration, censored = (
        np.concatenate([getattr(one, key) for one in spans]) for key in ("start", "duration", "censored")
    )
    p = {name: jnp.exp(logs[name])[owner] if name in logs else 0.0 for name in PAPERS}
    since = jnp.maximum(start - p["c"], 0)
    log_length = jnp.log(p["L0"]) - p["gamma"] * since
    w = p["omega"] + (p["w0"] - p["omega"]) * jnp.exp(-p["alpha"] * since) + 1e-300
    b = p["omega"] + (p["b0"] - p["omega"]) * jnp.exp(-p["beta"] * since) + 1e-300
    lag = jnp.maximum(duration - p["delta"], 0)
    within = log_length - w * lag + jnp.where(censored, 0, jnp.log(w))
    between = -b * lag + jnp.where(censored, 0, jnp.log(b))
    numpyro.factor("irt", (jnp.logaddexp(within, between) - jnp.logaddexp(0, log_length)).sum())


def _individuals(problem, name, logs):
    """One parameter's log values. One that a session says little about is drawn as a quantile of its group's."""
    import jax.numpy as jnp
    import numpyro
    from jax.scipy.special import ndtr, ndtri
    from numpyro import distributions as dist

    parameter, cell = PARAMETERS[name], problem.design.modelled(problem.design.cell)
    groups = [len(problem.design.cells)]
    mu = numpyro.sample(f"mu_{name}", dist.Uniform(*problem.priors[name].bounds).expand(groups))[cell]
    sigma = numpyro.sample(f"sigma_{name}", dist.Uniform(*SIGMA_BOUNDS).expand(groups))[cell]
    lower, upper = jnp.full(len(cell), problem.priors[name].bounds[0]), problem.upper_bounds(name)
    if parameter.at_least:
        lower = jnp.maximum(lower, logs[parameter.at_least])
    if parameter.at_most:
        upper = jnp.minimum(upper, logs[parameter.at_most])

    if parameter.optional or (name == "beta" and "c" in problem.variant.free):
        below, above = ndtr((lower - mu) / sigma), ndtr((upper - mu) / sigma)
        place = numpyro.sample(f"place_{name}", dist.Uniform().expand([len(cell)]))
        numpyro.factor(f"mass_{name}", jnp.log(above - below).sum())
        return mu + sigma * ndtri(below + place * (above - below))
    values = numpyro.sample(f"log_{name}", dist.Uniform(lower, upper))
    numpyro.factor(f"group_{name}", (dist.Normal(mu, sigma).log_prob(values) + jnp.log(upper - lower)).sum())
    return values
