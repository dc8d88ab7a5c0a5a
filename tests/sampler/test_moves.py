"""Every move must leave the joint distribution of parameters and data as it is.

A draw from that distribution is a draw from its own posterior, so after any number of correct moves every
function of the parameters must have the mean that it had before.
"""

from dataclasses import replace

import numpy as np
import pytest

import dberm_pymc as dberm
from benchmarks.ranks import draw_jointly, template
from dberm_pymc.data import Session
from dberm_pymc.hierarchy.problem import pose
from dberm_pymc.likelihood.intervals import Intervals
from dberm_pymc.parameters import COUNT
from dberm_pymc.sampler.chain import Chain, start_chains, tuner_of
from dberm_pymc.sampler.layout import empty_state, make_target, set_state, state_values
from dberm_pymc.sampler.target import Kind, State

REPLICATES, LIMIT = 1200, 4.5
MEDIANS = {"delta": 0.1, "L0": 1.0, "w0": 1.0, "b0": 0.3, "tail": 0.2, "shape": 0.5, "stray": 0.03}
WEAK = {name: dberm.Prior(median=median, spread=0.5, sigma_scale=0.3) for name, median in MEDIANS.items()}


def additive():
    """Two factors without their interaction, repeated sessions, and weak priors."""
    empty = template({"variant": "berm", "resolution": 0.0, "design": "conditions"}, 100.0)
    sessions = [replace(s, columns={**s.columns, "day": s.label[-1] + "th"}) for s in empty.data.sessions]
    return pose(dberm.Data(tuple(sessions)), "berm", resolution=0.0, priors=WEAK, formula="group + day")


def slopes():
    """Subjects with slopes of their own, in batches that cross them, under the widest steady variant on a clock."""
    sessions = [
        Session(subject, np.zeros(1), 40.0, str(day), {"day": str(day), "box": str((number + day) % 3)})
        for number, subject in enumerate("abcd")
        for day in range(3)
    ]
    return pose(
        dberm.Data(tuple(sessions)), "berm,+tail,+shape", resolution=0.01, priors=WEAK, formula="day + (1 | box)"
    )


PROBLEMS = {
    "groups": lambda: template({"variant": "full", "resolution": 0.0, "design": "groups"}, 500.0),
    "additive": additive,
    "slopes": slopes,
    "subjects": lambda: template(
        {"variant": "c=0,gamma=0,alpha=0,+shape", "resolution": 0.0, "design": "conditions"}, 300.0
    ),
}
FAULTS = {
    "groups": [("scale", "jacobian"), ("stretch", "jacobian"), ("leap", "jacobian"), ("jump", "proposal")],
    "additive": [("regress", "jacobian"), ("column", "group density"), ("swap", "group density")],
    "slopes": [("scale", "jacobian"), ("regress", "jacobian")],
    "subjects": [("leap", "proposal")],
}


def draw_problem(empty, rng):
    truth, data = draw_jointly(empty, rng)
    for name, basis in empty.bases.items():
        truth[f"coef_{name}"] = np.linalg.pinv(basis) @ truth[f"mu_{name}"]
    return truth, replace(empty, data=data, intervals=[Intervals.of(session) for session in data.sessions])


def tuned_schedule(empty, rng):
    """Mixtures of the prior, and arbitrary shears and sites: poor ones, but no less valid."""
    chains = start_chains(draw_problem(empty, rng)[1], [rng])
    chain, draws = chains[0], []
    chain.advance(100, gain=0.1)
    for _ in range(400):
        set_state(empty, chain.target, chain.state, draw_problem(empty, rng)[0])
        draws.append(np.vstack([chain.state.values, chain.state.mu, chain.state.sd, chain.state.effect]).T[:COUNT])
    tuner_of(chains).learn(np.array([draws]), np.array([draws]))
    chain.schedule.passes[0] = 1
    shears = chain.schedule.shears
    shears.used[:] = True
    shears.slopes[:] += (
        rng.normal(0, 1, shears.slopes.shape) * chain.target.sessions.free * (1 - np.eye(*shears.slopes.shape[1:]))
    )
    sites = chain.schedule.sites
    sites.precision[:] = rng.exponential(8, sites.precision.shape)
    sites.slope[:] = rng.normal(0, 2, sites.slope.shape)
    return chain.schedule


def features(problem, target, state):
    values = state_values(problem, target, state)
    summary = [np.log(value).mean() if name.startswith("sigma") else value.mean() for name, value in values.items()]
    spread = [np.log(np.var(value) + 1e-4) for name, value in values.items() if value.size > 1]
    logs = [np.log(value).mean() for name, value in values.items() if name.startswith("sigma")]
    return np.array([*summary, *spread, sum(logs), state.log_likelihood.sum()])


def advance(target, state, schedule, rng, fault):
    if fault == "jacobian":  # A power of sigma less is exactly the Jacobian of log sigma left out.
        target = target._replace(spreads=target.spreads._replace(power=target.spreads.power - 1))
    if fault == "proposal":  # Its density is no longer that of its draws.
        schedule = schedule._replace(mixtures=schedule.mixtures._replace(scale=0.6 * schedule.mixtures.scale))
    # A column's move meets the group densities through its shears alone.
    widening = 16.0 if fault == "group density" else 1.0
    state.sd[:] *= widening
    Chain(target, state, schedule, rng).advance(3)
    state.sd[:] /= widening


def largest_drifts(empty, faults):
    """The largest z of any feature's change: under each kind of move, and under the faulty ones."""
    rng = np.random.default_rng(1)
    schedule = tuned_schedule(empty, rng)
    kinds = {kind.name.lower(): kind for kind in Kind if kind in schedule.moves[:, 0]}
    changes = {trial: [] for trial in [*((name, "") for name in kinds), *faults]}
    for _ in range(REPLICATES):
        truth, problem = draw_problem(empty, rng)
        target = make_target(problem)
        state = empty_state(problem, target)
        set_state(problem, target, state, truth)
        before = features(problem, target, state)
        for (name, fault), rows in changes.items():
            own = State(*map(np.copy, state))
            schedule.uses[:] = schedule.moves[:, 0] == kinds[name]
            advance(target, own, schedule, rng, fault)
            rows.append(features(problem, target, own) - before)
    assert all(np.any(rows) for rows in changes.values())
    return {
        trial: np.abs(np.mean(rows, axis=0) / (np.std(rows, axis=0) + 1e-9)).max() * np.sqrt(REPLICATES)
        for trial, rows in changes.items()
    }


@pytest.mark.parametrize("name", PROBLEMS)
def test_each_move_keeps_the_joint_distribution_and_a_faulty_one_does_not(name):
    drifts = largest_drifts(PROBLEMS[name](), FAULTS[name])
    assert {trial: z for trial, z in drifts.items() if (z > LIMIT) != bool(trial[1])} == {}
