"""Pose a problem under any kind of prior, an earlier fit included."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from dberm_pymc.bayes.priors import Choice
from dberm_pymc.bayes.problem import Problem, pose
from dberm_pymc.bayes.result import Fit
from dberm_pymc.bayes.updating import updated_priors
from dberm_pymc.data import Data
from dberm_pymc.variants import Variant, parse_variant

type Priors = str | Mapping[str, Choice] | Fit


def pose_with(data: Data, variant: str | Variant, *, priors: Priors = "flat", **options: Any) -> Problem:
    """`pose`, also taking an earlier fit as the priors. A parameter that it did not estimate stays flat."""
    if not isinstance(priors, Fit):
        return pose(data, variant, priors=priors, **options)
    parsed = parse_variant(variant)
    stand_ins = {name: "weak" if name in priors.variant.free else "flat" for name in parsed.free}
    problem = pose(data, parsed, priors=stand_ins, **options)
    return replace(problem, priors=updated_priors(priors, problem))
