"""Profile-likelihood intervals."""

from math import inf

import numpy as np
from scipy.optimize import brentq

from dberm_pymc.ml.climb import PIN_OFFSET, climb, make_work
from dberm_pymc.ml.space import Space, to_box, to_parameters
from dberm_pymc.parameters import FLOOR, Floats

# Half the 95% point of chi-squared with one degree of freedom.
DROP = 1.920729


def profile_interval(space: Space, theta: Floats, log_likelihood: float, p: int) -> tuple[float, float]:
    """Where the likelihood, maximised over the other parameters, falls `DROP` below its optimum at `theta`.

    The profile follows the optimum's own ridge outwards. An end that it never reaches is the parameter's bound.
    """
    return _end(space, theta, log_likelihood - DROP, p, -1), _end(space, theta, log_likelihood - DROP, p, 1)


def _end(space: Space, theta: Floats, level: float, p: int, sign: int) -> float:
    work, inside = make_work(space), to_box(space, theta)
    reached = inside.copy()

    def excess(log_value: float) -> float:
        moved = to_parameters(space, inside)
        moved[p] = max(np.exp(log_value) - PIN_OFFSET, 1e-300)
        starts = np.array([to_box(space, moved), inside])
        work.pin[:] = p, log_value
        values = climb(space, work, starts, False, 1e-5, -inf)
        reached[:] = starts[values.argmax()]
        return max(float(values.max()) - level, -10.0)

    near, step = float(np.log(theta[p] + PIN_OFFSET)), 0.02
    while np.log(PIN_OFFSET) <= (far := max(near + sign * step, np.log(PIN_OFFSET))) <= -FLOOR + 1 and far != near:
        if excess(far) < 0:
            excess(brentq(excess, near, far, xtol=1e-4) if excess(near) > 0 else near)
            break
        inside, near, step = reached.copy(), far, min(2 * step, 1.0)
    end = float(to_parameters(space, reached)[p])
    return 0.0 if end < PIN_OFFSET else end
