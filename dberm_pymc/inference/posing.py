"""Pose a problem under any kind of prior, an earlier fit included.

An earlier posterior is its priors times its likelihood, so it serves as a prior exactly when its sessions stay in
the model. A parametric summary of it would not do: where individual values are uncertain, that moves group medians
by up to a posterior SD.
"""

import tomllib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from dberm_pymc.arguments import as_path, is_path
from dberm_pymc.data import Data, Session
from dberm_pymc.errors import InputError, listing
from dberm_pymc.hierarchy.priors import Choice, Hyperprior, Prior
from dberm_pymc.hierarchy.problem import Problem, pose
from dberm_pymc.parameters import PARAMETERS
from dberm_pymc.readers.reading import as_data
from dberm_pymc.results.fit import Fit, load
from dberm_pymc.variants import Variant

type Priors = str | Mapping[str, Choice] | Fit


def as_priors(priors: Any) -> Priors:
    """The priors, read from an earlier fit's file or from a TOML file if they are given as a path."""
    if not is_path(priors) or priors in ("flat", "weak"):
        return priors
    path = as_path(priors)
    if not path.is_file():
        raise InputError(f"'{priors}' is not a prior. Give flat, weak, an earlier fit.nc or a TOML file.")
    if path.suffix.lower() != ".toml":
        return load(path)
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return {name: Prior(**value) if isinstance(value, dict) else value for name, value in given.items()}
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} does not describe priors: {error}") from None


def pose_with(data: Data, variant: str | Variant, *, priors: Priors = "flat", **options: Any) -> Problem:
    """`pose`, also taking an earlier fit as the priors. A parameter that it did not estimate starts from a flat one."""
    data, priors = as_data(data), as_priors(priors)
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
    if twice := [new.name for new in data.responding if any(_same_run(new, old) for old in earlier.responding)]:
        raise InputError(f"The earlier fit already holds {listing(twice)}, which would then count twice.")
    renamed = tuple(replace(session, subject=f"earlier {session.subject}") for session in earlier.sessions)
    inherited = {
        name: _inherited(prior, name, earlier.longest, data.longest) for name, prior in priors.problem.priors.items()
    }
    return pose(data, variant, priors=inherited, earlier=renamed, **options)


def _same_run(new: Session, old: Session) -> bool:
    """Whether two sessions are one recording, whatever window or debouncing either was read with."""
    same_name = new.source and (new.source, new.name) == (old.source, old.name.removeprefix("earlier "))
    if same_name and (new.start >= old.length or old.start >= new.length):
        return True
    first, last = max(new.times[0], old.times[0]), min(new.times[-1], old.times[-1])
    parts = [np.unique(times[(first <= times) & (times <= last)]) for times in (new.times, old.times)]
    fewer, more = sorted(parts, key=len)
    if len(fewer) < 5 or not np.isin(fewer, more).all():
        return False
    # On a coarse clock, a fast responder's stamps include another animal's by chance.
    share_of_ticks = len(more) * np.diff(more).min() / (last - first)
    return bool(np.array_equal(fewer, more) or share_of_ticks ** len(fewer) < 1e-6)


def _inherited(prior: Hyperprior, name: str, before: float, now: float) -> Hyperprior:
    """The earlier prior, with a default bound on c raised to the longest session of both cohorts."""
    old, new = (PARAMETERS[name].log_bounds(length) for length in (before, max(before, now)))
    return replace(prior, bounds=new, mu_bounds=new) if tuple(prior.bounds) == tuple(prior.mu_bounds) == old else prior
