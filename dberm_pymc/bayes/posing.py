"""Pose a problem under any kind of prior, an earlier fit included.

An earlier posterior is its priors times its likelihood, so it serves as a prior exactly when its sessions stay in
the model. A parametric summary of it would not do: where individual values are uncertain, that moves group medians
by up to a posterior SD.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from dberm_pymc.bayes.priors import Choice, Hyperprior
from dberm_pymc.bayes.problem import Problem, pose
from dberm_pymc.bayes.result import Fit
from dberm_pymc.data import Data
from dberm_pymc.errors import InputError, listing
from dberm_pymc.parameters import PARAMETERS
from dberm_pymc.variants import Variant

type Priors = str | Mapping[str, Choice] | Fit


def pose_with(data: Data, variant: str | Variant, *, priors: Priors = "flat", **options: Any) -> Problem:
    """`pose`, also taking an earlier fit as the priors. A parameter that it did not estimate starts from a flat one."""
    if not isinstance(priors, Fit):
        return pose(data, variant, priors=priors, **options)
    earlier = priors.problem.everyone
    if priors.record.extended:
        raise InputError("An extended model cannot serve as a prior, for its own terms are not kept.")
    if options.get("resolution") is None and abs(priors.resolution - data.tick) > 1e-9:
        raise InputError(
            f"The earlier fit has a resolution of {priors.resolution:g} s, and these data {data.tick:g} s. "
            "Give one --resolution for both."
        )
    if not {session.group for session in data.sessions} & {session.group for session in earlier.sessions}:
        raise InputError(
            f"The earlier fit's groups are {listing({s.group: 0 for s in earlier.sessions})}. Use the same labels."
        )
    seen = {session.times.tobytes() for session in earlier.responding if len(session.times) > 5}
    if twice := [session.name for session in data.responding if session.times.tobytes() in seen]:
        raise InputError(f"The earlier fit already holds {listing(twice)}, which would then count twice.")
    renamed = tuple(replace(session, subject=f"earlier {session.subject}") for session in earlier.sessions)
    inherited = {
        name: _inherited(prior, name, earlier.longest, data.longest) for name, prior in priors.problem.priors.items()
    }
    return pose(data, variant, priors=inherited, earlier=renamed, **options)


def _inherited(prior: Hyperprior, name: str, before: float, now: float) -> Hyperprior:
    """The earlier prior, with a default bound on c raised to the longest session of both cohorts."""
    old, new = (PARAMETERS[name].log_bounds(length) for length in (before, max(before, now)))
    return replace(prior, bounds=new, mu_bounds=new) if tuple(prior.bounds) == tuple(prior.mu_bounds) == old else prior
