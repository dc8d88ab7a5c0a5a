"""How many of a session's shortest IRTs are strays.

The likelihood has a step in delta at each short IRT, which no climb crosses. So each step is tried as delta's limit,
once and under one simple variant; every variant of that session then shares the answer, and they stay nested.
"""

import numpy as np

from dberm_pymc.likelihood.intervals import Intervals
from dberm_pymc.ml.climb import climb, make_work
from dberm_pymc.ml.rough import rough_estimate
from dberm_pymc.ml.space import make_space, to_box
from dberm_pymc.parameters import DELTA, PARAMETERS
from dberm_pymc.variants import VARIANTS

_MOST_TRIED = 12
# The gain in log-likelihood that pays for the further parameter, and for having picked the best of several steps.
_PRICE = 2.0


def count_strays(spans: Intervals, resolution: float, length: float) -> int:
    """The count under which the session is likeliest; 0 unless strays pay their price."""
    counts = _candidates(spans, resolution)
    if not counts:
        return 0
    variant = VARIANTS["c=0,gamma=0,alpha=0,omega=0" if spans.censored.any() else "berm"].on_clock(resolution)
    scores = {}
    for count in (0, *counts):
        space = make_space(spans, variant, resolution, length, count)
        starts = to_box(space, np.tile(rough_estimate(spans, resolution, length, count), (2, 1)))
        starts[1, DELTA] = 1 - resolution / space.spans[DELTA]
        best = climb(space, make_work(space), starts.clip(space.lower, space.upper), False, 1e-2, -np.inf).max()
        scores[count] = best - (_PRICE if count else 0.0)
    return max(scores, key=scores.__getitem__)


def _candidates(spans: Intervals, resolution: float) -> list[int]:
    """The counts at which the widest gaps follow, among the IRTs that could be strays."""
    irts = np.sort(spans.irts)
    ceiling = np.exp(PARAMETERS["stray"].log_bounds(1.0)[1])
    most = min(int(spans.could_stray(resolution).sum()), max(int(ceiling * len(irts)), 1), len(irts) - 1)
    gaps = np.diff(irts[: most + 1])
    widest = np.argsort(-gaps, kind="stable")[:_MOST_TRIED]
    return sorted(int(index) + 1 for index in widest if gaps[index] > resolution / 2)
