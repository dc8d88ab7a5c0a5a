import numpy as np
import pandas as pd
import pytest

import dberm_pymc as dberm
from dberm_pymc.studies.power import cohort
from tests.conftest import ANIMAL

MEDIANS = ANIMAL | {"alpha": 2.5e-4}
SIGMAS = dict.fromkeys(MEDIANS, 0.7)


def test_the_groups_differ_by_the_stated_ratio_and_in_nothing_else():
    setting = {"medians": MEDIANS, "sigmas": SIGMAS, "variant": "c=0,gamma=0,omega=0", "parameter": "alpha", "ratio": 4}
    setting |= {"subjects": 900, "session_length": 10.0, "resolution": 0.0}
    logs = np.log(dberm.true_values(cohort(setting, np.random.default_rng(1)))[["alpha", "beta"]].to_numpy())
    assert np.exp(logs[900:].mean(axis=0) - logs[:900].mean(axis=0)) == pytest.approx([4, 1], rel=0.1)


def test_a_ratio_that_most_animals_could_not_take_is_refused():
    source = pd.DataFrame({"parameter": list(MEDIANS), "median": MEDIANS.values(), "sigma": 0.7})
    with pytest.raises(dberm.InputError, match="cannot be simulated"):
        dberm.power(source, ratio=20, parameters=["alpha"], session_length=[600])
