import numpy as np
import pytest

import dberm_pymc as dberm
from dberm_pymc.ticks import clock_tick


@pytest.mark.parametrize("tick", [0.0, 0.001, 0.002, 0.01, 0.1, 1.0, 1 / 30])
def test_the_tick_is_read_off_the_stamps(tick):
    times = dberm.simulate({"b0": 0.3, "L0": 2, "w0": 4}, resolution=tick, seed=1).sessions[0].times
    assert clock_tick(np.diff(times)) == pytest.approx(tick)


@pytest.mark.parametrize(("tick", "digits", "late"), [(1 / 30, 3, 0), (1 / 25, 3, 0), (0.055, 3, 0), (0.1, 3, 0.002)])
def test_a_tick_may_be_coarser_than_the_last_digit(tick, digits, late):
    times = dberm.simulate({"b0": 0.1, "L0": 2, "w0": 3, "delta": 0.1}, resolution=tick, seed=2).sessions[0].times
    stamps = (times + np.random.default_rng(1).uniform(0, late, len(times))).round(digits)
    assert clock_tick(np.diff(stamps)) == pytest.approx(tick)


def test_a_fine_clock_is_never_taken_for_a_coarse_one():
    data = dberm.simulate("dose", subjects=100, resolution=0.01, seed=1)
    assert {clock_tick(np.diff(s.times)) for s in data.sessions if len(s.times) > 20} == {0.01}
