"""Coverage, false effects and power at the paper's own medians and sample sizes."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from dberm_pymc.data import Data, Session
from dberm_pymc.inference.fitting import fit
from dberm_pymc.ml.selection import select
from dberm_pymc.parameters import NAMES, Floats
from dberm_pymc.simulation import STUDY_SIZES, draw_session, draw_subject, population
from dberm_pymc.studies.runner import Setting

TICK = 0.01


@cache
def _true_medians(study: str, column: str) -> Floats:
    """The population's medians, which Eq. 4's constraints move a little from the table's."""
    rng, (medians, sigmas) = np.random.default_rng(0), population(study, None)[column]
    return np.median([draw_subject(medians, sigmas, rng, STUDY_SIZES[study][1]) for _ in range(5000)], axis=0)


def analyse(setting: Setting, rng: np.random.Generator) -> dict[str, Any]:
    """One replicate: groups A and B from two `columns` of a `study`, through selection and each of the `priors`."""
    study, columns = setting["study"], dict(zip("AB", setting["columns"], strict=True))
    (count, length), groups = STUDY_SIZES[study], population(study, None)
    thetas = {(g, i): draw_subject(*groups[column], rng, length) for g, column in columns.items() for i in range(count)}
    sessions = [
        Session(f"{group}{number}", draw_session(theta, length, rng, resolution=TICK), length, columns={"group": group})
        for (group, number), theta in thetas.items()
    ]
    data, seed = Data(tuple(sessions)), int(rng.integers(2**31))
    selection = select(data)
    result: dict[str, Any] = {"variant": selection.best}
    result["two-stage"] = {"converged": True, "effects": _verdicts(selection.fits[selection.best].two_stage())}
    for priors in setting["priors"]:
        fitted = fit(data, selection, seed=seed, priors=priors, progress=False)
        covered = [
            [row.parameter, bool(row.lower <= truth <= row.upper), row.rests_on_prior]
            for row in fitted.groups().query("parameter in @PAPERS").itertuples()
            if (truth := _true_medians(study, columns[row.group])[NAMES.index(row.parameter)]) > 0
        ]
        result[priors] = {"converged": fitted.converged, "effects": _verdicts(fitted.effects()), "covered": covered}
        result[priors]["sweeps"] = fitted.record.sweeps
    return result


def _verdicts(effects: pd.DataFrame) -> dict[str, list[Any]]:
    return {
        row.parameter: [None if pd.isna(row.credible) else bool(row.credible), row.lower, row.ratio, row.upper]
        for row in effects.itertuples()
        if row.parameter in NAMES
    }


def rates(results: Sequence[Mapping[str, Any]], method: str) -> pd.DataFrame:
    """By parameter, over the replicates in which it was sampled.

    `credible` is the share called credible, `withheld` the share without a verdict, and `excludes_1` what the
    paper's rule would call credible. `coverage` is that of the group medians; `coverage_unflagged` leaves out the
    rows that say they describe the prior.
    """
    runs = [result[method] for result in results if method in result]
    effects = pd.DataFrame(
        [
            (name, credible is True, credible is None, lower > 1 or upper < 1)
            for run in runs
            for name, (credible, lower, _, upper) in run["effects"].items()
        ],
        columns=["parameter", "credible", "withheld", "excludes_1"],
    )
    effects = pd.concat([effects, effects.assign(parameter="all")]).groupby("parameter")
    table = effects.mean().assign(estimated=effects.size())
    if rows := [row for run in runs for row in run.get("covered", [])]:
        covered = pd.DataFrame(rows, columns=["parameter", "covered", "flagged"])
        covered = pd.concat([covered, covered.assign(parameter="all")])
        table["coverage"] = covered.groupby("parameter")["covered"].mean()
        table["coverage_unflagged"] = covered[~covered["flagged"]].groupby("parameter")["covered"].mean()
    return table.loc[[name for name in (*NAMES, "all") if name in table.index]]
