import numpy as np
import pytest

import dberm_pymc as dberm
from dberm_pymc.data import clock_tick


@pytest.mark.parametrize("tick", [0.0, 0.001, 0.002, 0.01, 0.1, 1.0, 1 / 30])
def test_the_tick_is_read_off_the_stamps(tick):
    times = dberm.simulate({"b0": 0.3, "L0": 2, "w0": 4}, resolution=tick, seed=1).sessions[0].times
    assert clock_tick(np.diff(times)) == pytest.approx(tick)
