"""Whether a study shows maintained responding rather than extinction."""

from collections import defaultdict

import numpy as np

from dberm_pymc.data import Data, Session

# Responding holds up if a session's last third has at least this share of the responses in its first.
_LEAST_SHARE = 2 / 3


def is_maintained(data: Data) -> bool:
    """Whether every session was reinforced, and most of each group's were maintained to their end."""
    if not all(len(session.reinforcers) for session in data.responding):
        return False
    by_group = defaultdict(list)
    for session in data.responding:
        by_group[session.group].append(_maintained_to_the_end(session))
    return all(np.mean(sessions) > 0.5 for sessions in by_group.values())


def _maintained_to_the_end(session: Session) -> bool:
    thirds = np.linspace(session.start, session.length, 4)
    first, _, last = np.diff(np.searchsorted(session.times, thirds))
    return bool(session.reinforcers[-1] >= thirds[-2] and last >= _LEAST_SHARE * first)
