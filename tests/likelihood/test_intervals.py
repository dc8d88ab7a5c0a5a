from dataclasses import replace

import numpy as np
import pytest

import dberm_pymc as dberm
from dberm_pymc.data import Session
from dberm_pymc.likelihood.intervals import Intervals
from tests.conftest import with_sessions

SESSION = Session("rat", np.array([1.0, 2.0, 5.0, 6.0]), 10.0)


def test_the_last_interval_is_censored_and_the_latency_is_not_modelled():
    spans = Intervals.of(SESSION)
    assert spans.start.tolist() == [1, 2, 5, 6]
    assert spans.duration.tolist() == [1, 3, 1, 4]
    assert spans.censored.tolist() == [False, False, False, True]
    assert not Intervals.of(replace(SESSION, length=6.0, open_ended=True)).censored.any()


@pytest.mark.parametrize(
    ("reinforcer", "starts"), [(2.0, [1, 5, 6]), (3.0, [1, 5, 6]), (7.0, [1, 2, 5]), (0.5, [1, 2, 5, 6])]
)
def test_the_interval_after_a_reinforcer_is_left_out_and_the_one_that_earned_it_is_kept(reinforcer, starts):
    assert Intervals.of(replace(SESSION, reinforcers=np.array([reinforcer]))).start.tolist() == starts


def test_post_reinforcement_latencies():
    assert replace(SESSION, reinforcers=np.array([2.0, 7.0])).post_reinforcement_latencies.tolist() == [3.0]


def test_ties_need_a_clock():
    tied = dberm.Data((replace(SESSION, times=np.array([1.0, 1.0, 5.0])),))
    assert np.isfinite(dberm.fit_ml(tied, "berm").log_likelihood)
    with pytest.raises(dberm.InputError, match="subject rat: two responses share"):
        dberm.fit_ml(tied, "berm", resolution=0)


def test_decay_needs_the_real_end():
    with pytest.raises(dberm.InputError, match="without decay"):
        dberm.fit_ml(dberm.Data((replace(SESSION, length=6.0, open_ended=True),)), "full")


def test_two_clocks_are_refused(data):
    mixed = with_sessions(data, lambda index, s: {"times": np.floor(s.times)} if index == 0 else {})
    with pytest.raises(dberm.InputError, match="control-01 is on a clock of 1 s"):
        dberm.fit_ml(mixed, "berm")
