from dataclasses import replace

import numpy as np
import pytest

import dberm_pymc as dberm
from dberm_pymc.hierarchy.problem import pose
from dberm_pymc.hierarchy.starts import starting_centres
from dberm_pymc.parameters import B0, BETA, COUNT, OMEGA, SHAPE, C
from dberm_pymc.sampler.chain import start_chains, tuner_of
from dberm_pymc.sampler.kept import Kept
from dberm_pymc.sampler.layout import Draws
from dberm_pymc.sampler.mixtures import Sample, fit_mixture
from dberm_pymc.sampler.proposals import empty_mixtures
from dberm_pymc.sampler.scouts import scout
from dberm_pymc.sampler.target import Kind
from dberm_pymc.sampler.transport import fit_sites
from tests.conftest import ANIMAL, SIMPLE


def test_thinning_keeps_the_draws_evenly_spaced_and_ends_at_the_last():
    record = Kept(np.arange(1.0, 902.0)[None])
    record.make_room(2500)
    assert (record.thin, record.draws[0, -1], set(np.diff(record.draws[0]))) == (4, 901, {4})


def test_a_thinned_chain_is_every_third_sweep_of_the_same_chain(data):
    problem = pose(data, SIMPLE)
    whole, thinned = (start_chains(problem, [np.random.default_rng(1)])[0] for _ in range(2))
    assert np.array_equal(whole.advance(12)[2::3], thinned.advance(4, thin=3))


def test_the_starts_are_possible_and_wider_apart_than_the_posterior(fit):
    chains = start_chains(fit.problem, np.random.default_rng(1).spawn(8))
    assert all(np.isfinite(chain.state.log_likelihood).all() for chain in chains)
    starts = np.array([chain.state.values[:, B0] for chain in chains])
    assert (starts.std(axis=0) > 1.5 * fit.posterior["log_b0"].std(axis=(0, 1))).all()


def test_a_small_study_gets_more_than_the_fewest_draws_that_converge(fit):
    assert fit.posterior["mu_b0"].shape[1] >= 750


def test_a_history_takes_later_draws_at_the_wider_spacing():
    history = Kept(np.arange(1.0, 801.0)[None])
    history.add(Kept(np.arange(802.0, 1602.0, 2)[None], thin=2))
    assert (history.sweeps, set(np.diff(history.draws[0]))) == (1600, {2})


def test_a_mixture_learns_a_narrow_mode_from_one_short_stay():
    rng = np.random.default_rng(1)
    points = rng.normal(0, 3, (2000, COUNT))
    points[700:730] = rng.normal(2, 0.02, (30, COUNT))
    mixtures = empty_mixtures(1)
    mixtures.size[0], mixtures.places[0, :3] = 3, (0, 1, 2)
    fit_mixture(mixtures, 0, Sample.of(points, np.zeros_like(points), np.ones_like(points)), 0.5)
    on_the_mode = (np.abs(mixtures.centre[0, :3] - 2) < 0.05).all(axis=0) & (mixtures.scale[0, :3] < 0.1).all(axis=0)
    assert mixtures.weight[0, on_the_mode].sum() > 0.015 * mixtures.weight[0].sum()


def test_sites_recover_a_normal_likelihood():
    """One session's likelihood has the SD 0.5 about 1, and the other's is flat."""
    rng = np.random.default_rng(1)
    mean, sd = rng.normal(0, 1, (4000, 2)), rng.uniform(0.5, 3, (4000, 2))
    precision = np.array([4.0, 0.0])
    total = precision + sd**-2
    sites = fit_sites(rng.normal((precision + mean / sd**2) / total, total**-0.5), mean, sd)
    assert sites.precision == pytest.approx(precision, rel=0.15, abs=0.01)
    assert sites.centre[0] + sites.slope[0] / sites.precision[0] == pytest.approx(1, abs=0.05)


def test_a_mixture_regresses_what_it_draws_on_what_is_given():
    rng = np.random.default_rng(1)
    points = rng.normal(0, 1, (2000, COUNT))
    points[:, 1] = 2 * points[:, 0] + rng.normal(0, 0.1, 2000)
    mixtures = empty_mixtures(1)
    mixtures.size[0], mixtures.given[0], mixtures.places[0, :2] = 2, 1, (0, 1)
    fit_mixture(mixtures, 0, Sample.of(points, np.zeros_like(points), np.ones_like(points)), 0.0)
    heaviest = mixtures.weight[0].argmax()
    assert mixtures.slopes[0, 1, 0, heaviest] == pytest.approx(2, abs=0.1)
    assert mixtures.scale[0, 1, heaviest] < 0.3


def test_scouts_reach_a_stop_although_subjects_could_leave_their_means_and_leave_the_chains_alone():
    days = [
        replace(session, label=str(day), columns={"day": str(day)})
        for day in range(3)
        for session in dberm.simulate(ANIMAL | {"beta": 0.01}, subjects=4, session_length=1500, seed=day).sessions
    ]
    problem = pose(dberm.Data(tuple(days)), "gamma=0,alpha=0", formula="C(day)")
    chains = start_chains(problem, np.random.default_rng(1).spawn(4))
    for chain in chains:
        chain.advance(60, gain=0.2)
    before = [chain.state.values.copy() for chain in chains]
    stop = scout(problem, chains)[0]
    values = np.exp(np.median(Draws.of(chains[0].target, stop.draws).values, axis=(0, 2)))
    assert (values[C] > 200, values[BETA] > 0.05, values[OMEGA] < 1e-4) == (True, True, True)
    assert all(np.array_equal(chain.state.values, values) for chain, values in zip(chains, before, strict=True))


def test_a_session_that_stays_in_a_mode_gets_most_of_the_jumps(data):
    chains = start_chains(pose(data, SIMPLE), np.random.default_rng(1).spawn(4))
    draws = np.array([chain.advance(260, gain=0.1)[100:] for chain in chains])
    draws[0, :, B0, 3] += 1.0
    tuner_of(chains).learn(draws, draws)
    schedule = chains[0].schedule
    jumps = schedule.uses[schedule.moves[:, 0] == Kind.JUMP]
    assert jumps[3] > 0.5 * jumps.sum()


def test_long_sessions_with_a_rhythm_start_at_their_best_peak_under_a_decline_too():
    data = dberm.simulate(ANIMAL | {"beta": 0.0, "shape": 3.0}, subjects=3, session_length=3000, seed=1)
    problem = pose(data, "full,+shape")
    polished, rough = (np.exp(starting_centres(problem, kind).logs[:, SHAPE]) for kind in (True, False))
    assert polished == pytest.approx(3.0, rel=0.2)
    assert rough != pytest.approx(3.0, rel=0.2)
