import numpy as np

from dberm_pymc.hierarchy.problem import pose
from dberm_pymc.parameters import B0
from dberm_pymc.sampler.chain import start_chains
from dberm_pymc.sampler.kept import Kept
from tests.conftest import SIMPLE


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
